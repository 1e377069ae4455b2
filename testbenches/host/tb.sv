// The whole GPU under a host that is fed from files, so one build runs any scenario of a preset.
// `warptick gpu` writes those files, and `--export` leaves them in a folder.
//
// Plusargs: [+workload=DIR] [+cycles=N] [+log] [+vcd=PATH]. With EXTERNAL_CLOCK defined, clk is a port.
`ifdef EXTERNAL_CLOCK
module tb (
    input  logic clk,
    output logic running
);
`else
module tb (
    output logic running  // with a port, `warptick test` does not run it without a workload
);
  logic clk = 1'b0;
  always #5 clk = ~clk;
`endif
  import gpu_pkg::*;
  import isa_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
  import host_pkg::*;
  import preset_pkg::NumSms, preset_pkg::NumSchedulers;

  logic [2:0] reset_q = '0;
  logic rst_n;
  always @(posedge clk) if (!rst_n) reset_q <= reset_q + 1'b1;
  assign rst_n = reset_q[2];

  string vcd;
  initial
    if ($value$plusargs("vcd=%s", vcd)) begin
      $dumpfile(vcd);
      $dumpvars(0, u_gpu);
    end

  cycle_t now;
  policy_name_t policy;
  mechanism_choice_e mechanism;
  knob_t knobs[NumKnobs];
  app_settings_t apps[MaxApps];
  logic policy_known, command_valid, command_ready;
  command_t command;
  app_mask_t kernel_done;

  logic epoch_valid, epoch_settled;
  cycle_t epoch_end;
  word_t epoch_cycles, epoch_counts[MaxApps][NumCounters];
  share_sums_t epoch_shares[MaxApps];
  estimate_t hsm[MaxApps], combined[MaxApps];

  logic [NumSchedulers-1:0] fetch_valid[NumSms];
  fetch_t fetch[NumSms][NumSchedulers];
  fetched_t fetched[NumSms][NumSchedulers];
  logic [NumSms-1:0] gather_valid, launch_valid;
  gather_t gather[NumSms];
  lane_lines_t gathered[NumSms];

  launch_t launch;
  logic exit_valid, probe_ready;
  block_exit_t block_exit;
  probe_t probe;
  total_t total;
  sm_waits_t waits[NumSms];
  sm_status_t status[NumSms];

  gpu_top u_gpu (
      .clk_i          (clk),
      .rst_ni         (rst_n),
      .now_o          (now),
      .policy_i       (policy),
      .policy_known_o (policy_known),
      .mechanism_i    (mechanism),
      .knobs_i        (knobs),
      .apps_i         (apps),
      .command_valid_i(command_valid),
      .command_ready_o(command_ready),
      .command_i      (command),
      .kernel_done_o  (kernel_done),
      .epoch_valid_o  (epoch_valid),
      .epoch_end_o    (epoch_end),
      .epoch_cycles_o (epoch_cycles),
      .epoch_settled_o(epoch_settled),
      .epoch_counts_o (epoch_counts),
      .epoch_shares_o (epoch_shares),
      .hsm_o          (hsm),
      .combined_o     (combined),
      .fetch_valid_o  (fetch_valid),
      .fetch_o        (fetch),
      .fetched_i      (fetched),
      .gather_valid_o (gather_valid),
      .gather_o       (gather),
      .gathered_i     (gathered),
      .launch_valid_o (launch_valid),
      .launch_o       (launch),
      .exit_valid_o   (exit_valid),
      .exit_o         (block_exit),
      .probe_i        (probe),
      .probe_ready_o  (probe_ready),
      .total_o        (total),
      .waits_o        (waits),
      .status_o       (status)
  );

  plan_t plan;
  source_t sources[MaxApps];
  total_t owed_instructions[MaxApps];
  cycle_t arrival[MaxApps];
  app_mask_t owing, submitted, completed;

  host_driver u_driver (
      .clk_i              (clk),
      .running_i          (running),
      .now_i              (now),
      .policy_o           (policy),
      .mechanism_o        (mechanism),
      .knobs_o            (knobs),
      .apps_o             (apps),
      .sources_o          (sources),
      .command_valid_o    (command_valid),
      .command_ready_i    (command_ready),
      .command_o          (command),
      .kernel_done_i      (kernel_done),
      .plan_o             (plan),
      .owed_instructions_o(owed_instructions),
      .arrival_o          (arrival),
      .owing_o            (owing),
      .submitted_o        (submitted),
      .completed_o        (completed)
  );

  host_monitor u_monitor (
      .clk_i              (clk),
      .rst_ni             (rst_n),
      .now_i              (now),
      .running_o          (running),
      .plan_i             (plan),
      .owed_instructions_i(owed_instructions),
      .arrival_i          (arrival),
      .owing_i            (owing),
      .submitted_i        (submitted),
      .completed_i        (completed),
      .launch_valid_i     (launch_valid),
      .launch_i           (launch),
      .exit_valid_i       (exit_valid),
      .exit_i             (block_exit),
      .kernel_done_i      (kernel_done),
      .epoch_valid_i      (epoch_valid),
      .epoch_end_i        (epoch_end),
      .epoch_cycles_i     (epoch_cycles),
      .epoch_settled_i    (epoch_settled),
      .epoch_counts_i     (epoch_counts),
      .epoch_shares_i     (epoch_shares),
      .hsm_i              (hsm),
      .combined_i         (combined),
      .waits_i            (waits),
      .status_i           (status),
      .probe_o            (probe),
      .probe_ready_i      (probe_ready),
      .total_i            (total)
  );

  for (genvar sm = 0; sm < NumSms; sm++) begin : g_feeder
    host_feeder #(
        .Ports(NumSchedulers)
    ) u_feeder (
        .clk_i         (clk),
        .rst_ni        (rst_n),
        .sources_i     (sources),
        .fetch_valid_i (fetch_valid[sm]),
        .fetch_i       (fetch[sm]),
        .fetched_o     (fetched[sm]),
        .gather_valid_i(gather_valid[sm]),
        .gather_i      (gather[sm]),
        .gathered_o    (gathered[sm])
    );
  end

  always @(posedge rst_n) if (!policy_known) $fatal(1, "this build has no policy `%0s`", policy);

endmodule
