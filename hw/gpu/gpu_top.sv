// The whole GPU, sized by preset_pkg. The host supplies commands, instructions and policy at run
// time, so one build serves every workload.
module gpu_top
  import gpu_pkg::*, isa_pkg::*, event_pkg::*, estimate_pkg::*, partition_pkg::*;
  import preset_pkg::NumSms, preset_pkg::NumSchedulers;
(
    input  logic   clk_i,
    input  logic   rst_ni,  // synchronous; hold it for two cycles or more
    output cycle_t now_o,   // cycles since reset

    // Policy and commands; see gpu_control.
    input  policy_name_t      policy_i,
    output logic              policy_known_o,
    input  mechanism_choice_e mechanism_i,
    input  knob_t             knobs_i[NumKnobs],
    input  app_settings_t     apps_i[MaxApps],
    input  logic              command_valid_i,
    output logic              command_ready_o,
    input  command_t          command_i,
    output app_mask_t         kernel_done_o,

    // The last epoch; see gpu_control.
    output logic        epoch_valid_o,
    output cycle_t      epoch_end_o,
    output word_t       epoch_cycles_o,
    output logic        epoch_settled_o,
    output word_t       epoch_counts_o[MaxApps][NumCounters],
    output share_sums_t epoch_shares_o[MaxApps],
    output estimate_t   hsm_o[MaxApps],
    output estimate_t   combined_o[MaxApps],

    // Instructions and gather addresses. The host answers in the next cycle, and holds its answer.
    output logic [NumSchedulers-1:0] fetch_valid_o[NumSms],
    output fetch_t                   fetch_o[NumSms][NumSchedulers],
    input  fetched_t                 fetched_i[NumSms][NumSchedulers],
    output logic [NumSms-1:0]        gather_valid_o,
    output gather_t                  gather_o[NumSms],
    input  lane_lines_t              gathered_i[NumSms],

    // Blocks as they come and go, for the host to watch.
    output logic [NumSms-1:0] launch_valid_o,
    output launch_t           launch_o,
    output logic              exit_valid_o,
    output block_exit_t       exit_o,
    output sm_status_t        status_o[NumSms],

    // Counters. The answer to a probe that is taken comes in the next cycle. Probes change no timing.
    input  probe_t    probe_i,
    output logic      probe_ready_o,
    output total_t    total_o,
    output sm_waits_t waits_o[NumSms]
);
  logic [NumSms-1:0] launch_ready, preempt_valid, exit_valid, exit_ready;
  preempt_t preempt;
  block_exit_t exits[NumSms];
  logic [index_bits(NumSms)-1:0] exiting;

  logic [NumSms-1:0] req_valid, req_ready, rsp_valid, rsp_ready;
  mem_msg_t req[NumSms], rsp[NumSms];
  context_data_t req_data[NumSms], rsp_data[NumSms];

  probe_t probe, epoch_probe;
  total_t sm_totals[NumSms], memory_total;

  always_ff @(posedge clk_i) now_o <= rst_ni ? now_o + 1'b1 : '0;

  gpu_control u_control (
      .*,
      .now_i(now_o),
      .launch_ready_i(launch_ready),
      .preempt_valid_o(preempt_valid),
      .preempt_o(preempt),
      .exit_valid_i(exit_valid_o),
      .exit_i(exit_o),
      .status_i(status_o),
      .probe_o(epoch_probe),
      .total_i(total_o)
  );

  for (genvar s = 0; s < NumSms; s++) begin : g_sm
    sm u_sm (
        .clk_i,
        .rst_ni,
        .now_i(now_o),
        .sm_i(sm_id_t'(s)),
        .launch_valid_i(launch_valid_o[s]),
        .launch_ready_o(launch_ready[s]),
        .launch_i(launch_o),
        .preempt_valid_i(preempt_valid[s]),
        .preempt_i(preempt),
        .exit_valid_o(exit_valid[s]),
        .exit_ready_i(exit_ready[s]),
        .exit_o(exits[s]),
        .status_o(status_o[s]),
        .fetch_valid_o(fetch_valid_o[s]),
        .fetch_o(fetch_o[s]),
        .fetched_i(fetched_i[s]),
        .gather_valid_o(gather_valid_o[s]),
        .gather_o(gather_o[s]),
        .gathered_i(gathered_i[s]),
        .req_valid_o(req_valid[s]),
        .req_ready_i(req_ready[s]),
        .req_o(req[s]),
        .req_data_o(req_data[s]),
        .rsp_valid_i(rsp_valid[s]),
        .rsp_ready_o(rsp_ready[s]),
        .rsp_i(rsp[s]),
        .rsp_data_i(rsp_data[s]),
        .probe_i(probe),
        .total_o(sm_totals[s]),
        .waits_o(waits_o[s])
    );
  end

  memory_system u_memory (
      .clk_i,
      .rst_ni,
      .req_valid_i(req_valid),
      .req_ready_o(req_ready),
      .req_i(req),
      .req_data_i(req_data),
      .rsp_valid_o(rsp_valid),
      .rsp_ready_i(rsp_ready),
      .rsp_o(rsp),
      .rsp_data_o(rsp_data),
      .probe_i(probe),
      .total_o(memory_total)
  );

  // One block a cycle reports to the controller.
  rr_arbiter #(
      .Ports(NumSms)
  ) u_exit_arbiter (
      .clk_i,
      .rst_ni,
      .req_i(exit_valid),
      .grant_valid_o(exit_valid_o),
      .grant_ready_i(1'b1),
      .grant_index_o(exiting)
  );

  assign exit_ready = NumSms'(exit_valid_o) << exiting;
  assign exit_o = exit_valid_o ? exits[exiting] : '0;

  // The slowdown counters have first call on the probe.
  assign probe_ready_o = !epoch_probe.valid;
  assign probe = epoch_probe.valid ? epoch_probe : probe_i;

  always_comb begin
    total_o = memory_total;
    for (int s = 0; s < NumSms; s++) total_o += sm_totals[s];
  end

  if (NumSms < 1 || NumSms > MaxSms) begin : g_bad_size
    $fatal(1, "a GPU has 1 to 128 SMs");
  end
endmodule
