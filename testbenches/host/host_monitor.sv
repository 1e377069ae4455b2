// Watches a run and ends it: when every application has done what it owes, at the cycle limit, or
// with an error when the GPU is stuck. The closing RESULT line folds in every block's exit, every
// epoch's estimates and every counter.
//
// With +log it also prints each event as `@KIND CYCLE APP FIELD...`, for studies/src/host/log.rs.
module host_monitor
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
  import host_pkg::*;
  import preset_pkg::NumSms;
(
    input  logic   clk_i,
    input  logic   rst_ni,
    input  cycle_t now_i,
    output logic   running_o,

    // From the driver.
    input plan_t     plan_i,
    input total_t    owed_instructions_i[MaxApps],
    input cycle_t    arrival_i          [MaxApps],
    input app_mask_t owing_i,
    input app_mask_t submitted_i,
    input app_mask_t completed_i,

    // From the GPU.
    input logic [NumSms-1:0] launch_valid_i,
    input launch_t           launch_i,
    input logic              exit_valid_i,
    input block_exit_t       exit_i,
    input app_mask_t         kernel_done_i,
    input logic              epoch_valid_i,
    input cycle_t            epoch_end_i,
    input word_t             epoch_cycles_i,
    input logic              epoch_settled_i,
    input word_t             epoch_counts_i[MaxApps][NumCounters],
    input share_sums_t       epoch_shares_i[MaxApps],
    input estimate_t         hsm_i         [MaxApps],
    input estimate_t         combined_i    [MaxApps],
    input sm_waits_t         waits_i       [ NumSms],
    input sm_status_t        status_i      [ NumSms],

    output probe_t probe_o,
    input  logic   probe_ready_i,
    input  total_t total_i
);
  // A probe wakes every bank of counters, so sweeps grow rarer as the run grows longer.
  localparam cycle_t LongestInterval = 32768, ShortestInterval = 256;
  localparam cycle_t SweepsForEachDoubling = 64;

  // verilator lint_off BLKSEQ
  logic logging;
  logic [63:0] digest = 64'hcbf2_9ce4_8422_2325;
  cycle_t arrivals[MaxApps];  // of each application's current request
  initial logging = $test$plusargs("log") != 0;

  function automatic void absorb(logic [63:0] value);
    digest = ({digest[34:0], digest[63:35]} ^ value) * 64'h9e37_79b9_7f4a_7c15;
  endfunction

  // ---------------------------------------------------------------- Events

  cycle_t alive_at = '0;  // the last sign of progress, or of having no work

  task automatic note_launch();
    for (int sm = 0; sm < NumSms; sm++)
      if (launch_valid_i[sm]) $display("@launch %0d %0d %0d %0d", now_i, launch_i.app, sm, launch_i.block);
  endtask

  task automatic note_exit();
    absorb({now_i, exit_i.block});
    absorb(64'({exit_i.sm, exit_i.app, exit_i.outcome}));
    if (exit_i.outcome != OutcomeSaved) absorb({exit_i.instructions, exit_i.store_lines});
    if (exit_i.outcome == OutcomeDone) absorb({exit_i.signature, exit_i.load_lines});
    if (exit_i.outcome == OutcomeDone) alive_at = now_i;
    if (logging)
      $display("@exit %0d %0d %0d %0d %0d %0d %0d %0d %0d %0d %0d", now_i, exit_i.app, exit_i.block, int'(exit_i.outcome),
               exit_i.running_at, exit_i.preempted, exit_i.preempted_at, exit_i.signature, exit_i.instructions,
               exit_i.load_lines, exit_i.store_lines);
  endtask

  // A request completes in the cycle after its last kernel.
  task automatic note_completions();
    for (int app = 0; app < plan_i.apps; app++) begin
      if (completed_i[app]) $display("@request %0d %0d %0d", now_i - 1'b1, app, arrivals[app]);
      if (kernel_done_i[app]) begin
        $display("@kernel %0d %0d", now_i, app);
        arrivals[app] = arrival_i[app];
      end
    end
  endtask

  task automatic note_epoch(int app);
    share_sums_t shares = epoch_shares_i[app];
    absorb(64'({hsm_i[app].progress, combined_i[app].progress}));
    if (logging) begin
      $write("@epoch %0d %0d %0d", epoch_end_i, app, epoch_cycles_i);
      for (int counter = 0; counter < NumCounters; counter++) $write(" %0d", epoch_counts_i[app][counter]);
      $write(" settled=%0d sm_cycles=%0d warp_cycles=%0d warp_cycles_alone=%0d busy_cycles=%0d", epoch_settled_i,
             shares.sms, shares.warps, shares.warps_alone, shares.busy);
      $write(" hsm_memory_bound=%0d combined_memory_bound=%0d", hsm_i[app].memory_bound, combined_i[app].memory_bound);
      $display(" estimate_hsm=%0d estimate_combined=%0d", hsm_i[app].progress, combined_i[app].progress);
    end
  endtask

  // ---------------------------------------------------------------- Sweeps of the counters

  typedef enum logic [1:0] {
    Running,
    Ending,    // the run is over, but a sweep is under way
    LastSweep
  } phase_e;

  phase_e phase_q = Running;
  probe_t probe_q = '0;
  probe_t answered_q = '0;  // the probe whose total is on total_i
  cycle_t sweep_at_q = ShortestInterval, interval_q = ShortestInterval, ended_at_q = '0;
  app_mask_t enough = '0;  // has issued the instructions that it owes
  logic [63:0] activity = '0, last_activity = '0;

  assign probe_o   = probe_q;
  assign running_o = rst_ni && phase_q == Running;

  function automatic probe_t after(probe_t probe);
    if (int'(probe.app) + 1 < plan_i.apps) return '{valid: 1'b1, counter: probe.counter, app: probe.app + 1'b1};
    return '{valid: probe.counter.next() != CountNone, counter: probe.counter.next(), app: '0};
  endfunction

  task automatic report_stuck();
    $display("Nothing has issued, and memory has answered nothing, since cycle %0d.", alive_at);
    $display("Applications with a kernel in the GPU (bit 0 is the first): %b", submitted_i);
    for (int sm = 0; sm < NumSms; sm++)
      if (status_i[sm].resident == '0) $display("SM %0d holds no block: it waits for the controller", sm);
      else begin
        $write("SM %0d holds applications %b: %0d warps running, %0d waiting for results, %0d at a barrier", sm,
               status_i[sm].resident, waits_i[sm].warps_running, waits_i[sm].warps_with_results_due,
               waits_i[sm].warps_at_barrier);
        if (waits_i[sm].l1_refuses) $write("; the L1 refuses a request");
        if (waits_i[sm].crossbar_refuses) $write("; the crossbar refuses a request");
        if (waits_i[sm].context_unit_busy) $write("; the context unit is busy");
        $display("");
      end
    $fatal(1, "the GPU is stuck at cycle %0d", now_i);
  endtask

  task automatic note_total();
    counter_e counter = answered_q.counter;
    if (logging) $display("@count %0d %0d %0d %0d", now_i - 1'b1, answered_q.app, int'(counter), total_i);
    if (phase_q == LastSweep) absorb(64'(total_i));
    if (counter == CountIssued) enough[answered_q.app] = total_i >= owed_instructions_i[answered_q.app];
    if (counter inside {CountIssued, CountL1Hits, CountL2Hits, CountDramReads, CountDramWrites, CountContextLinesSaved,
                        CountContextLinesRestored})
      activity += 64'(total_i);
    if (!probe_q.valid) end_sweep();
  endtask

  task automatic end_sweep();
    if (activity != last_activity) alive_at = now_i;
    last_activity = activity;
    activity = '0;
    if (phase_q == LastSweep) begin
      $display("RESULT cycles=%0d signature=%h", ended_at_q, digest);
      $finish;
    end else if (phase_q == Running && now_i - alive_at > plan_i.stuck_cycles) report_stuck();
  endtask

  // ---------------------------------------------------------------- The end

  function automatic logic is_paid();
    for (int app = 0; app < plan_i.apps; app++) if (owed_instructions_i[app] != '0 && !enough[app]) return 1'b0;
    return 1'b1;
  endfunction

  task automatic end_run(logic hit_limit);
    phase_q <= Ending;
    ended_at_q <= now_i;
    if (logging)
      for (int app = 0; app < plan_i.apps; app++) $display("@end %0d %0d %0d %0d", now_i, app, hit_limit, arrival_i[app]);
  endtask

  always @(posedge clk_i)
    if (rst_ni) begin
      if (phase_q == Running) begin
        if (exit_valid_i) note_exit();
        if (logging && (kernel_done_i | completed_i) != '0) note_completions();
        if (logging && launch_valid_i != '0) note_launch();
        if (epoch_valid_i) for (int app = 0; app < plan_i.apps; app++) note_epoch(app);
        if (submitted_i == '0) alive_at = now_i;
        if (owing_i == '0 && plan_i.ends_early && is_paid()) end_run(1'b0);
        else if (now_i >= plan_i.max_cycles) end_run(1'b1);
      end

      if (answered_q.valid) note_total();
      if (probe_q.valid) begin
        answered_q <= probe_ready_i ? probe_q : '0;
        if (probe_ready_i) probe_q <= after(probe_q);
      end else if (answered_q.valid) answered_q <= '0;
      else if (phase_q == Ending || now_i >= sweep_at_q) begin
        probe_q <= '{valid: 1'b1, counter: CountIssued, app: '0};
        if (phase_q == Ending) phase_q <= LastSweep;
        sweep_at_q <= now_i + (logging ? interval_q : LongestInterval);
        if (now_i >= 2 * SweepsForEachDoubling * interval_q && interval_q < LongestInterval) interval_q <= 2 * interval_q;
      end
    end
  // verilator lint_on BLKSEQ

endmodule
