// Joins the partition controller to the slowdown counters, whose estimates its policies may use.
module gpu_control
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
  import preset_pkg::*;
(
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    // From the host. Policy, mechanism and knobs hold from reset to the end of the run.
    input  policy_name_t      policy_i,
    output logic              policy_known_o,
    input  mechanism_choice_e mechanism_i,
    input  knob_t             knobs_i        [NumKnobs],
    input  app_settings_t     apps_i         [ MaxApps],
    input  logic              command_valid_i,
    output logic              command_ready_o,  // the application's last kernel has ended
    input  command_t          command_i,
    output app_mask_t         kernel_done_o,    // a pulse

    // The last epoch, valid with the pulse.
    output logic        epoch_valid_o,
    output cycle_t      epoch_end_o,
    output word_t       epoch_cycles_o,
    output logic        epoch_settled_o,                        // no SM changed hands in it
    output word_t       epoch_counts_o [MaxApps][NumCounters],
    output share_sums_t epoch_shares_o [MaxApps],
    output estimate_t   hsm_o          [MaxApps],
    output estimate_t   combined_o     [MaxApps],

    // The SMs.
    output logic [NumSms-1:0] launch_valid_o,
    input  logic [NumSms-1:0] launch_ready_i,
    output launch_t           launch_o,
    output logic [NumSms-1:0] preempt_valid_o,
    output preempt_t          preempt_o,
    input  logic              exit_valid_i,
    input  block_exit_t       exit_i,
    input  sm_status_t        status_i       [NumSms],

    output probe_t probe_o,
    input  total_t total_i
);
  function automatic int lines_per_kilocycle(int gigabytes_per_second);
    return int'(longint'(gigabytes_per_second) * 1_000_000 / (longint'(CoreMhz) << LineBits));
  endfunction

  localparam int DramStandard = DramIsHbm != 0 ? dram_pkg::Hbm2 : dram_pkg::Gddr5;

  // verilator lint_off UNUSEDSIGNAL
  function automatic int activates_per_kilocycle(dram_pkg::timing_t timing);
    int ticks_for_32 = timing.aw32 > 8 * timing.faw ? timing.aw32 : 8 * timing.faw;
    return 32_000 * dram_pkg::native_mhz(DramStandard) / ticks_for_32 * NumChannels / CoreMhz;
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  localparam machine_t Machine = '{
      sms: NumSms,
      issue_width: NumSchedulers,
      dram_lines_per_kilocycle: lines_per_kilocycle(DramGbps),
      activates_per_kilocycle: activates_per_kilocycle(dram_pkg::native_timing(DramStandard)),
      noc_lines_per_kilocycle: lines_per_kilocycle(NocGbps),
      port_lines_per_kilocycle: 1000 * NumSms * SmPortBytes >> LineBits,
      mshrs: NumSms * L1Mshrs,
      alu_latency: AluLatency,
      sfu: '{SfuLatency, SfuInterval},
      fp64: '{DoubleLatency, DoubleInterval},
      shared: '{SharedLatency, SharedInterval},
      l1_latency: L1Latency,
      l2_latency: L2Latency,
      dram_latency: DramLatency
  };

  share_t shares[MaxApps];
  logic handover;

  partition_controller #(
      .DramLinesPerKilocycle(Machine.dram_lines_per_kilocycle),
      .SwitchOverhead(2 * (L2Latency + DramLatency))
  ) u_controller (
      .*,
      .shares_o       (shares),
      .handover_o     (handover),
      .epoch_valid_i  (epoch_valid_o),
      .epoch_settled_i(epoch_settled_o),
      .hsm_i          (hsm_o),
      .combined_i     (combined_o)
  );

  slowdown_counters #(
      .Machine(Machine)
  ) u_counters (
      .*,
      .epoch_i             (knobs_i[int'(KnobEpoch)]),
      .slope_permille_i    (knobs_i[int'(KnobHsmSlopePermille)]),
      .intercept_permille_i(knobs_i[int'(KnobHsmInterceptPermille)]),
      .shares_i            (shares),
      .handover_i          (handover),
      .counts_o            (epoch_counts_o),
      .sums_o              (epoch_shares_o)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i)
    if (rst_ni && launch_valid_o != '0) every_launch_is_taken: assert ((launch_valid_o & launch_ready_i) != '0);
`endif
endmodule
