// Decides which blocks run on which SM.
//
// A policy sets a quota for each SM and application. The controller evicts the blocks beyond a
// quota, and launches one block a cycle wherever a quota and the SM's room allow, SMs in turn.
// Between events no state changes.
module partition_controller
  import gpu_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
#(
    parameter int NumSms = preset_pkg::NumSms,
    parameter int NumBlocks = preset_pkg::NumBlocks,  // these four are for one SM
    parameter int NumWarps = preset_pkg::NumWarps,
    parameter int NumRegisters = preset_pkg::NumRegisters,
    parameter int SharedBytes = preset_pkg::SharedBytes,
    parameter int ActiveKernels = preset_pkg::ActiveKernels,
    parameter int DramLinesPerKilocycle = 1000,  // these two let `auto` predict a switch
    parameter int SwitchOverhead = 400
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    // The host. Policy, mechanism and knobs hold for the whole run.
    input  policy_name_t      policy_i,
    output logic              policy_known_o,
    input  mechanism_choice_e mechanism_i,
    input  knob_t             knobs_i        [NumKnobs],
    input  app_settings_t     apps_i         [ MaxApps],
    input  logic              command_valid_i,
    output logic              command_ready_o,  // the application's last kernel has ended
    input  command_t          command_i,
    output app_mask_t         kernel_done_o,    // a pulse

    // The SMs. A launch always fits, so it is always taken.
    output logic [NumSms-1:0] launch_valid_o,
    output launch_t           launch_o,
    output logic [NumSms-1:0] preempt_valid_o,
    output preempt_t          preempt_o,
    input  logic              exit_valid_i,
    // verilator lint_off UNUSEDSIGNAL
    input  block_exit_t       exit_i,                   // the counts are for the host
    // verilator lint_on UNUSEDSIGNAL
    input  sm_status_t        status_i       [NumSms],

    // The slowdown counters.
    output share_t    shares_o       [MaxApps],
    output logic      handover_o,                // an SM is changing hands
    input  logic      epoch_valid_i,             // a pulse: the three below are new
    input  logic      epoch_settled_i,
    input  estimate_t hsm_i          [MaxApps],
    input  estimate_t combined_i     [MaxApps]
);
  localparam int Contexts = NumSms * NumBlocks;
  localparam resources_t Capacity = '{
      blocks: 6'(NumBlocks),
      warps: 7'(NumWarps),
      registers: 20'(NumRegisters),
      shared_bytes: 20'(SharedBytes)
  };

  typedef logic [index_bits(NumSms)-1:0] sm_t;
  typedef logic [index_bits(Contexts)-1:0] context_t;
  typedef logic [NumSms-1:0] sm_mask_t;

  policy_if gpu (
      .clk_i,
      .rst_ni
  );

  // ---------------------------------------------------------------- The tables

  logic launch, launch_rerun, admissible, admit, write_quotas;
  sm_t launch_sm, walk_sm;
  app_t launch_app;
  decision_t decision;
  resources_t needs[MaxApps];
  sm_row_t rows[NumSms];
  quotas_t blocks[NumSms];
  app_mask_t eligible[NumSms];
  sm_mask_t open, spare, reserved;

  kernel_table #(
      .Contexts(Contexts),
      .ActiveKernels(ActiveKernels),
      .Capacity(Capacity)
  ) u_kernels (
      .clk_i,
      .rst_ni,
      .command_valid_i,
      .command_ready_o,
      .command_i,
      .kernel_done_o,
      .admissible_o   (admissible),
      .admit_i        (admit),
      .launch_i       (launch),
      .launch_app_i   (launch_app),
      .launch_o,
      .rerun_o        (launch_rerun),
      .exit_valid_i,
      .exit_app_i     (exit_i.app),
      .exit_outcome_i (exit_i.outcome),
      .exit_block_i   (exit_i.block),
      .exit_context_i (exit_i.context_id),
      .exit_wakes_at_i(exit_i.wakes_at),
      .active_o       (gpu.active),
      .waiting_o      (gpu.waiting),
      .by_arrival_o   (gpu.by_arrival),
      .needs_o        (needs),
      .rows_o         (gpu.kernels),
      .ready_at_o     (gpu.ready_at)
  );

  sm_mask_t write_mask, exit_mask;

  assign write_mask = sm_mask_t'(write_quotas) << walk_sm;
  assign exit_mask  = sm_mask_t'(exit_valid_i) << exit_i.sm;

  for (genvar sm = 0; sm < NumSms; sm++) begin : g_sm
    sm_entry u_entry (
        .clk_i,
        .rst_ni,
        .write_i     (write_mask[sm]),
        .quotas_i    (decision.quotas),
        .launch_i    (launch_valid_o[sm]),
        .launch_app_i(launch_app),
        .exit_i      (exit_mask[sm]),
        .exit_app_i  (exit_i.app),
        .waiting_i   (gpu.waiting),
        .needs_i     (needs),
        .room_i      (status_i[sm].room),
        .row_o       (rows[sm]),
        .blocks_o    (blocks[sm]),
        .eligible_o  (eligible[sm])
    );
  end

  always_comb begin
    for (int sm = 0; sm < NumSms; sm++) begin
      open[sm] = eligible[sm] != '0;
      spare[sm] = rows[sm].spare;
      reserved[sm] = rows[sm].reserved;
    end
  end

  // ---------------------------------------------------------------- Launching

  rr_arbiter #(
      .Ports(NumSms)
  ) u_launch_turn (
      .clk_i,
      .rst_ni,
      .req_i        (open),
      .grant_valid_o(launch),
      .grant_ready_i(1'b1),
      .grant_index_o(launch_sm)
  );

  assign launch_valid_o = sm_mask_t'(launch) << launch_sm;
  assign launch_app = lowest(first_of(gpu.by_priority, eligible[launch_sm]));

  // ---------------------------------------------------------------- What policies and counters see

  logic [12:0] resident_q[MaxApps];  // blocks
  cycle_t restore_cycles_q[MaxApps];
  sm_counts_t held_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      resident_q <= '{default: '0};
      restore_cycles_q <= '{default: '0};
      held_q <= '0;
    end else begin
      if (!(launch && exit_valid_i && launch_app == exit_i.app)) begin
        if (launch) resident_q[launch_app] <= resident_q[launch_app] + 1'b1;
        if (exit_valid_i) resident_q[exit_i.app] <= resident_q[exit_i.app] - 1'b1;
      end
      if (exit_valid_i && exit_i.running_at >= exit_i.launched_at)
        restore_cycles_q[exit_i.app] <= exit_i.running_at - exit_i.launched_at;
      if (write_quotas)
        for (int a = 0; a < MaxApps; a++)
          held_q[a] <= held_q[a] + sm_count_t'(decision.quotas[a] != '0) - sm_count_t'(gpu.sm.holders[a]);
    end
  end

  assign gpu.num_sms = sm_count_t'(NumSms);
  assign gpu.capacity = Capacity;
  assign gpu.knobs = knobs_i;
  assign gpu.held = held_q;
  assign gpu.restore_cycles = restore_cycles_q;
  assign gpu.hsm = hsm_i;
  assign gpu.combined = combined_i;
  assign gpu.epoch_settled = epoch_settled_i;

  // An application that a full active queue keeps out must get no SMs: the kernels in the queue may need them to end.
  always_comb begin
    automatic logic queue_has_room = $countones(gpu.active) < ActiveKernels;
    for (int a = 0; a < MaxApps; a++) begin
      gpu.apps[a] = apps_i[a];
      if (apps_i[a].weight == '0) gpu.apps[a].weight = 8'd1;
      gpu.present[a] = gpu.active[a] || (apps_i[a].present && queue_has_room);
    end
  end

  // An application's place is the number of those that go before it.
  always_comb begin
    gpu.by_priority = '0;
    for (int mine = 0; mine < MaxApps; mine++) begin
      automatic app_t place = '0;
      for (int other = 0; other < MaxApps; other++)
        if ({apps_i[gpu.by_arrival[other]].prio, other < mine} > {apps_i[gpu.by_arrival[mine]].prio, 1'b0})
          place++;
      gpu.by_priority[place] = gpu.by_arrival[mine];
    end
  end

  always_comb begin
    automatic app_mask_t resident = '0, awake = '0;
    for (int sm = 0; sm < NumSms; sm++) begin
      resident |= status_i[sm].resident;
      awake |= status_i[sm].awake;
    end
    gpu.asleep = resident & ~awake;
  end

  always_comb begin
    gpu.hungry  = '0;
    gpu.running = '0;
    for (int a = 0; a < MaxApps; a++) begin
      automatic logic [24:0] alone = '0;
      shares_o[a] = '{sms: held_q[a], default: '0};
      if (gpu.active[a]) begin
        gpu.hungry[a] = gpu.waiting[a] && gpu.kernels[a].unfinished > 25'(held_q[a]);
        gpu.running[a] = resident_q[a] != '0;
        alone = 25'(gpu.kernels[a].fit) * 25'(NumSms);
        if (gpu.kernels[a].unfinished < alone) alone = gpu.kernels[a].unfinished;
        shares_o[a].warps = 14'(resident_q[a]) * 14'(needs[a].warps);
        shares_o[a].warps_alone = 14'(alone) * 14'(needs[a].warps);
      end
    end
  end

  assign handover_o = write_quotas || reserved != '0;

  // ---------------------------------------------------------------- Asking the policy

  logic asked, order, overdue;
  app_t order_app;
  mechanism_choice_e choice;
  mechanism_e mechanism;
  cycle_t patience, order_at;

  table_walker #(
      .NumSms(NumSms)
  ) u_walker (
      .clk_i,
      .rst_ni,
      .now_i,
      .apps_i,
      .situation_i  ({gpu.active, gpu.waiting, gpu.hungry, gpu.running, gpu.asleep}),
      .spare_i      (spare),
      .reserved_i   (reserved),
      .epoch_valid_i,
      .kernel_done_i(kernel_done_o != '0),
      .arriving_i   (command_valid_i && command_ready_o),
      .admissible_i (admissible),
      .admit_o      (admit),
      .asked_o      (asked),
      .planning_o   (gpu.planning),
      .began_at_o   (gpu.now),
      .epoch_ended_o(gpu.epoch_ended),
      .sm_o         (walk_sm),
      .quotas_i     (gpu.sm.quotas),
      .involved_i   (gpu.sm.resident | eligible[walk_sm]),
      .decision_i   (decision),
      .mechanism_i,
      .write_o      (write_quotas),
      .order_o      (order),
      .order_app_o  (order_app),
      .order_at_o   (order_at),
      .choice_o     (choice),
      .patience_i   (patience),
      .overdue_o    (overdue)
  );

  assign gpu.sm_id = sm_id_t'(walk_sm);
  assign gpu.sm = rows[walk_sm];

  policy_bank u_policies (
      .gpu,
      .name_i    (policy_i),
      .known_o   (policy_known_o),
      .asked_i   (asked),
      .decision_o(decision)
  );

  // ---------------------------------------------------------------- Evicting

  block_count_t order_resident, order_keep;

  assign order_resident = blocks[walk_sm][order_app];
  assign order_keep = gpu.sm.quotas[order_app];

  mechanism_chooser #(
      .NumSms(NumSms),
      .Contexts(Contexts),
      .DramLinesPerKilocycle(DramLinesPerKilocycle),
      .SwitchOverhead(SwitchOverhead)
  ) u_chooser (
      .clk_i,
      .rst_ni,
      .now_i,
      .kernel_done_i   (kernel_done_o),
      .launch_i        (launch),
      .launch_sm_i     (launch_sm),
      .launch_app_i    (launch_app),
      .launch_context_i(context_t'(launch_o.context_id)),
      .launch_resume_i (launch_o.resume),
      .launch_rerun_i  (launch_rerun),
      .exit_i          (exit_valid_i),
      .exit_sm_i       (sm_t'(exit_i.sm)),
      .exit_app_i      (exit_i.app),
      .exit_context_i  (context_t'(exit_i.context_id)),
      .exit_done_i     (exit_i.outcome == OutcomeDone),
      .asked_i         (order && order_resident > order_keep),
      .asked_at_i      (order_at),
      .choice_i        (overdue ? UseSwitch : choice),
      .latency_bound_i (knobs_i[int'(KnobLatencyBound)]),
      .sm_i            (walk_sm),
      .app_i           (order_app),
      .resident_i      (order_resident),
      .evicted_i       (order_resident - order_keep),
      .context_lines_i (gpu.kernels[order_app].kernel.context_lines),
      .stored_i        (status_i[walk_sm].stored[order_app]),
      .mechanism_o     (mechanism),
      .patience_o      (patience)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) gpu.unyielding <= '0;
    else if (kernel_done_o != '0) gpu.unyielding <= gpu.unyielding & ~kernel_done_o;
    else if (order && overdue && order_resident > order_keep) gpu.unyielding[order_app] <= 1'b1;
  end

  // An order that keeps every block takes back an earlier one.
  assign preempt_valid_o = sm_mask_t'(order && order_resident != '0) << walk_sm;
  assign preempt_o = order ? '{apps: only(order_app), keep: order_keep, mechanism: mechanism} : '0;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && launch)
      launch_fits: assert (fits(launch_o.kernel.needs, status_i[launch_sm].room));
    if (rst_ni && gpu.planning) begin
      automatic sm_counts_t held = '0;
      for (int sm = 0; sm < NumSms; sm++)
        for (int a = 0; a < MaxApps; a++)
          if (rows[sm].holders[a]) begin
            held[a] += 1'b1;
            if (rows[sm].resident == '0 && gpu.waiting[a] && status_i[sm].room == Capacity)
              no_sm_idles_while_a_block_waits: assert (launch && open[sm]);
          end
      tokens_are_conserved: assert (held == held_q);
    end
  end
`endif
endmodule
