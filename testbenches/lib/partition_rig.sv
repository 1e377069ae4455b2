// The partition controller among simple models of its SMs and its counters.
//
// A block here is a number of cycles of work. The models share nothing with the controller, and
// check it from outside: every block is done exactly once, with the work that it had saved.
module partition_rig
  import gpu_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
  import partition_rig_pkg::*;
#(
    parameter int NumSms = 4,
    parameter int NumBlocks = 4,
    parameter int ActiveKernels = 8
) (
    input logic clk_i,
    input logic rst_ni,

    input  policy_name_t policy_i,
    output logic         policy_known_o,
    input  run_t         run_i,

    // Both act on app_i. Submit only for an application that is not busy.
    input app_t    app_i,
    input logic    configure_i,
    input tenant_t tenant_i,
    input logic    submit_i,
    input job_t    job_i,

    output app_mask_t busy_o,
    output standing_t standing_o[MaxApps]
);
  localparam int Warps = 16;
  localparam int Contexts = NumSms * NumBlocks;
  localparam int SaveCycles = 20;
  localparam int Epoch = 200;

  cycle_t now;
  knob_t knobs[NumKnobs];
  app_settings_t apps[MaxApps];
  command_t command;
  logic command_ready, exit_valid, handover, epoch_valid, epoch_settled;
  app_mask_t kernel_done;
  logic [NumSms-1:0] launch_valid, preempt_valid;
  launch_t launch;
  preempt_t preempt;
  block_exit_t exit_message;
  sm_status_t status[NumSms];
  share_t shares[MaxApps];
  estimate_t estimates[MaxApps];

  partition_controller #(
      .NumSms(NumSms),
      .NumBlocks(NumBlocks),
      .NumWarps(Warps),
      .NumRegisters(1024),
      .SharedBytes(1024),
      .ActiveKernels(ActiveKernels),
      .DramLinesPerKilocycle(1000 * NumSms),
      .SwitchOverhead(2 * SaveCycles)
  ) dut (
      .clk_i,
      .rst_ni,
      .now_i          (now),
      .policy_i,
      .policy_known_o,
      .mechanism_i    (mechanism_choice_e'(run_i.mechanism[2:0])),
      .knobs_i        (knobs),
      .apps_i         (apps),
      .command_valid_i(submit_i),
      .command_ready_o(command_ready),
      .command_i      (command),
      .kernel_done_o  (kernel_done),
      .launch_valid_o (launch_valid),
      .launch_o       (launch),
      .preempt_valid_o(preempt_valid),
      .preempt_o      (preempt),
      .exit_valid_i   (exit_valid),
      .exit_i         (exit_message),
      .status_i       (status),
      .shares_o       (shares),
      .handover_o     (handover),
      .epoch_valid_i  (epoch_valid),
      .epoch_settled_i(epoch_settled),
      .hsm_i          (estimates),
      .combined_i     (estimates)
  );

  always_comb begin
    for (int k = 0; k < NumKnobs; k++) knobs[k] = knob_default(knob_e'(k));
    knobs[int'(KnobEpoch)] = Epoch;
    knobs[int'(KnobLatencyBound)] = run_i.latency_bound;
    knobs[int'(KnobSlice)] = run_i.slice;

    command = '{app: app_i, arrival: now, last: 1'b1, default: '0};
    command.kernel.grid_blocks = 25'(job_i.blocks);
    command.kernel.context_lines = 12'd1;
    command.kernel.needs = '{blocks: 6'd1, warps: 7'(job_i.warps), registers: 20'd32, shared_bytes: '0};
  end

  // ---------------------------------------------------------------- The counters

  int unsigned percent_per_sm[MaxApps];
  logic unsettled;

  always @(posedge clk_i) begin
    now <= rst_ni ? now + 1'b1 : 40'd1;
    epoch_valid <= rst_ni && now % 40'(Epoch) == 0;
    if (!rst_ni) begin
      apps <= '{default: '0};
      percent_per_sm <= '{default: 0};
      estimates <= '{default: '0};
      {unsettled, epoch_settled} <= '0;
    end else begin
      if (configure_i) begin
        percent_per_sm[app_i] <= tenant_i.percent_per_sm;
        apps[app_i] <= '{
            present: tenant_i.present != 0,
            prio: 8'(tenant_i.prio),
            weight: 8'(tenant_i.weight),
            target: fraction_t'(tenant_i.target_percent * 65536 / 100),
            sms: sm_count_t'(tenant_i.sms),
            blocks: block_count_t'(tenant_i.blocks),
            deadline: tenant_i.deadline
        };
      end
      if (handover) unsettled <= 1'b1;
      if (now % 40'(Epoch) == 0) begin
        {unsettled, epoch_settled} <= {handover, !unsettled};
        for (int a = 0; a < MaxApps; a++) begin
          automatic word_t slope = word_t'(percent_per_sm[a]) * One / 100;
          estimates[a] <= '{
              progress: fraction_t'(smaller(slope * word_t'(shares[a].sms), One)),
              progress_per_sm: fraction_t'(slope),
              default: '0
          };
        end
      end
    end
  end

  // ---------------------------------------------------------------- The SMs

  typedef enum logic [1:0] {Unstarted, OnSm, Preempted, Done} place_e;

  typedef struct packed {
    place_e      place;
    logic        saved;
    context_id_t context_id;
    int unsigned work;
    cycle_t      wakes_at;
  } block_t;

  typedef struct packed {
    logic       used;
    app_t       app;
    logic [7:0] block;
    cycle_t     launched_at;
    logic       victim;
    mechanism_e mechanism;
    logic       stopped;
    outcome_e   outcome;
    cycle_t     leaves_at;
  } slot_t;

  job_t jobs[MaxApps];
  block_t grid[MaxApps][MostBlocks];
  slot_t slots[NumSms][NumBlocks];
  standing_t standing[MaxApps];
  int unsigned queued[MaxApps];  // preempted blocks that the controller knows of
  int unsigned finished[MaxApps];

  task automatic take_order(int sm);
    int kept = 0;
    for (int s = 0; s < NumBlocks; s++)
      if (slots[sm][s].used && preempt.apps[slots[sm][s].app] && !slots[sm][s].stopped) begin
        slots[sm][s].victim = kept >= int'(preempt.keep);
        slots[sm][s].mechanism = preempt.mechanism;
        kept++;
      end
  endtask

  task automatic take_launch(int sm);
    block_t block = grid[launch.app][launch.block[7:0]];
    int free = 0;
    assert (fits(launch.kernel.needs, status[sm].room)) else $fatal(1, "SM %0d is oversubscribed", sm);
    assert (32'(launch.block) < jobs[launch.app].blocks && block.place inside {Unstarted, Preempted})
    else $fatal(1, "block %0d is launched twice", launch.block);
    assert ((block.place == Preempted) == (queued[launch.app] != 0))
    else $fatal(1, "a fresh block goes before a preempted one");
    assert (launch.resume == block.saved && (!block.saved || launch.context_id == block.context_id))
    else $fatal(1, "block %0d does not resume from its own save area", launch.block);
    assert (int'(launch.context_id) < Contexts) else $fatal(1, "no such save area");
    for (int b = 0; b < jobs[launch.app].blocks; b++)
      if (b != int'(launch.block) && grid[launch.app][b].place inside {OnSm, Preempted})
        assert (grid[launch.app][b].context_id != launch.context_id) else $fatal(1, "a save area is shared");

    if (block.place == Preempted) queued[launch.app]--;
    block.place = OnSm;
    block.context_id = launch.context_id;
    grid[launch.app][launch.block[7:0]] = block;
    for (int s = NumBlocks - 1; s >= 0; s--) if (!slots[sm][s].used) free = s;
    slots[sm][free] = '0;
    slots[sm][free].used = 1'b1;
    slots[sm][free].app = launch.app;
    slots[sm][free].block = launch.block[7:0];
    slots[sm][free].launched_at = now;
  endtask

  task automatic run_block(int sm, int s);
    slot_t slot = slots[sm][s];
    job_t job = jobs[slot.app];
    block_t block = grid[slot.app][slot.block];
    if (now >= block.wakes_at) begin
      block.work++;
      standing[slot.app].work++;
      if (job.io_cycles != 0 && block.work % 32 == 0) block.wakes_at = now + 40'(job.io_cycles);
    end
    slot.stopped   = 1'b1;
    slot.leaves_at = now;
    if (block.work >= job.length + 32'(slot.block) * 7919 % (job.spread + 1)) begin
      slot.outcome = OutcomeDone;
    end else if (!slot.victim || slot.mechanism == MechDrain) begin
      slot.stopped = 1'b0;
    end else if (slot.mechanism == MechYield) begin
      slot.stopped = block.work % 16 == 0;
      slot.outcome = OutcomeSaved;
    end else if (slot.mechanism == MechFlush && block.work < job.stores_at) begin
      slot.outcome = OutcomeFlushed;
      {block.work, block.wakes_at} = '0;
    end else begin
      slot.outcome   = OutcomeSaved;
      slot.leaves_at = now + 40'(SaveCycles);
    end
    slots[sm][s] = slot;
    grid[slot.app][slot.block] = block;
  endtask

  task automatic send_exit(int sm, int s);
    slot_t slot = slots[sm][s];
    block_exit_t message = '0;
    message.sm = sm_id_t'(sm);
    message.app = slot.app;
    message.block = block_id_t'(slot.block);
    message.context_id = grid[slot.app][slot.block].context_id;
    message.outcome = slot.outcome;
    message.launched_at = slot.launched_at;
    message.running_at = slot.launched_at;
    message.wakes_at = grid[slot.app][slot.block].wakes_at;
    exit_message <= message;
    slots[sm][s].used = 1'b0;
  endtask

  // The controller learns of an exit in the cycle after the SM sends it.
  task automatic book_exit();
    app_t app = exit_message.app;
    logic [7:0] block = exit_message.block[7:0];
    grid[app][block].place = exit_message.outcome == OutcomeDone ? Done : Preempted;
    grid[app][block].saved = exit_message.outcome == OutcomeSaved;
    if (exit_message.outcome == OutcomeDone) finished[app]++;
    else queued[app]++;
    case (exit_message.outcome)
      OutcomeDone:  standing[app].done++;
      OutcomeSaved: standing[app].saved++;
      default:      standing[app].flushed++;
    endcase
  endtask

  task automatic publish();
    for (int a = 0; a < MaxApps; a++) {standing[a].sms, standing[a].blocks} = '0;
    for (int sm = 0; sm < NumSms; sm++) begin
      sm_status_t next = '0;
      next.room = '{blocks: 6'(NumBlocks), warps: 7'(Warps), registers: 20'd1024, shared_bytes: 20'd1024};
      for (int s = 0; s < NumBlocks; s++)
        if (slots[sm][s].used) begin
          app_t app = slots[sm][s].app;
          next.room -= {6'd1, 7'(jobs[app].warps), 20'd32, 20'd0};
          if (!next.resident[app]) standing[app].sms++;
          standing[app].blocks++;
          next.resident[app] = 1'b1;
          next.stored[app] |= grid[app][slots[sm][s].block].work >= jobs[app].stores_at;
          next.awake[app] |= grid[app][slots[sm][s].block].wakes_at <= now;
        end
      status[sm] <= next;
    end
    standing_o <= standing;
  endtask

  always @(posedge clk_i) begin
    automatic logic sent = 1'b0;
    if (!rst_ni) begin
      busy_o <= '0;
      standing = '{default: '0};
      queued = '{default: 0};
      for (int sm = 0; sm < NumSms; sm++) slots[sm] = '{default: '0};
    end else begin
      assert ($onehot0(launch_valid)) else $fatal(1, "two launches in one cycle");
      for (int a = 0; a < MaxApps; a++)
        if (kernel_done[a]) begin
          assert (busy_o[a] && finished[a] == jobs[a].blocks) else $fatal(1, "a kernel ends out of turn");
          busy_o[a] <= 1'b0;
        end
      if (submit_i) begin
        assert (command_ready) else $fatal(1, "a command for an idle application is refused");
        busy_o[app_i] <= 1'b1;
        jobs[app_i] = job_i;
        finished[app_i] = 0;
        for (int b = 0; b < job_i.blocks; b++) grid[app_i][b] = '0;
      end
      for (int sm = 0; sm < NumSms; sm++) begin
        if (preempt_valid[sm]) take_order(sm);
        if (launch_valid[sm]) take_launch(sm);
      end
      if (exit_valid) book_exit();
      for (int sm = 0; sm < NumSms; sm++)
        for (int s = 0; s < NumBlocks; s++)
          if (slots[sm][s].used) begin
            if (!slots[sm][s].stopped) run_block(sm, s);
            else if (!sent && now > slots[sm][s].leaves_at) begin
              send_exit(sm, s);
              sent = 1'b1;
            end
          end
    end
    exit_valid <= sent;
    publish();
  end
endmodule
