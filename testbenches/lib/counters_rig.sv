// The slowdown counters behind two counter banks, as in a GPU of two units.
//
// It keeps its own tally of the events and shares that it is given, and checks each epoch against
// it: the counts add up to the events, and HSM's estimate is that of the formula in floating point.
module counters_rig
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
#(
    parameter int NumSms = 8,
    parameter int IssueWidth = 2,
    parameter int DramLinesPerKilocycle = 1000
) (
    input logic        clk_i,
    input logic        rst_ni,
    input logic [31:0] epoch_i,

    // Each bank has two lanes. Lane k raises this event if bit k is set.
    input logic [ 3:0] lanes_i,
    input logic [ 5:0] counter_i,
    input app_t        app_i,
    input logic [22:0] amount_i,

    // Sets what app_i has of the GPU from the next cycle on.
    input logic        share_i,
    input logic [ 7:0] sms_i,
    input logic [13:0] warps_i,
    input logic [13:0] warps_alone_i,
    input logic        handover_i,

    output logic  epoch_valid_o,
    output word_t epoch_cycles_o,
    output logic  settled_o,
    output word_t counts_o      [MaxApps][NumCounters],
    output word_t hsm_o         [MaxApps],
    output word_t combined_o    [MaxApps]
);
  localparam int SlopePermille = 700, InterceptPermille = 200;
  localparam machine_t Machine = '{
      sms: NumSms,
      issue_width: IssueWidth,
      dram_lines_per_kilocycle: DramLinesPerKilocycle,
      activates_per_kilocycle: DramLinesPerKilocycle / 2,
      noc_lines_per_kilocycle: 2 * DramLinesPerKilocycle,
      port_lines_per_kilocycle: 500 * NumSms,
      mshrs: 32 * NumSms,
      alu_latency: 4,
      sfu: '{20, 4},
      fp64: '{20, 8},
      shared: '{20, 2},
      l1_latency: 20,
      l2_latency: 100,
      dram_latency: 100
  };

  cycle_t now, epoch_end;
  probe_t probe;
  total_t totals[2];
  share_t shares[MaxApps];
  share_sums_t sums[MaxApps];
  estimate_t hsm[MaxApps], combined[MaxApps];
  event_t raised;

  assign raised = count(counter_e'(counter_i), app_i, amount_i);

  for (genvar b = 0; b < 2; b++) begin : g_bank
    event_t events[2];
    assign events[0] = lanes_i[2*b] ? raised : '0;
    assign events[1] = lanes_i[2*b+1] ? raised : '0;
    counter_bank #(
        .EventLanes(2)
    ) u_bank (
        .clk_i,
        .rst_ni,
        .events_i(events),
        .probe_i (probe),
        .total_o (totals[b])
    );
  end

  slowdown_counters #(
      .Machine(Machine)
  ) dut (
      .clk_i,
      .rst_ni,
      .now_i               (now),
      .epoch_i,
      .slope_permille_i    (SlopePermille),
      .intercept_permille_i(InterceptPermille),
      .shares_i            (shares),
      .handover_i,
      .probe_o             (probe),
      .total_i             (totals[0] + totals[1]),
      .epoch_valid_o,
      .epoch_end_o         (epoch_end),
      .epoch_cycles_o,
      .epoch_settled_o     (settled_o),
      .counts_o,
      .sums_o              (sums),
      .hsm_o               (hsm),
      .combined_o          (combined)
  );

  always_comb
    for (int a = 0; a < MaxApps; a++) begin
      hsm_o[a] = word_t'(hsm[a].progress);
      combined_o[a] = word_t'(combined[a].progress);
    end

  // ---------------------------------------------------------------- The check

  localparam longint Full = longint'({$bits(word_t) {1'b1}});

  longint unread[MaxApps][NumCounters];  // events since the counter was last probed
  longint expected[MaxApps][NumCounters];
  longint sm_cycles[MaxApps], warp_cycles[MaxApps];  // not yet reported
  longint closed_sm_cycles[MaxApps], closed_warp_cycles[MaxApps];
  share_t last_shares[MaxApps];
  cycle_t last_end;

  function automatic real counted(int app, counter_e counter);
    return real'(expected[app][int'(counter)]);
  endfunction

  task automatic check_estimate(int app);
    real cycles = real'(epoch_cycles_o), issued = counted(app, CountIssued);
    real accesses = counted(app, CountDramReads) + counted(app, CountDramWrites);
    real hits = counted(app, CountDramRowHits);
    real hit_rate = accesses == 0.0 ? 0.0 : hits < accesses ? hits / accesses : 1.0;
    real supply = cycles * DramLinesPerKilocycle * (SlopePermille * hit_rate + InterceptPermille) / 1.0e6;
    real wanted = accesses * cycles * NumSms * IssueWidth;  // the demand, times `issued`
    real progress, error;
    // Within rounding of the boundary, either class is right.
    if (wanted > 1.002 * supply * issued) assert (hsm[app].memory_bound) else $fatal(1, "not memory-bound");
    if (wanted < 0.998 * supply * issued) assert (!hsm[app].memory_bound) else $fatal(1, "not compute-bound");
    progress = hsm[app].memory_bound ? accesses / supply : real'(closed_sm_cycles[app]) / cycles / NumSms;
    if (progress > 1.0) progress = 1.0;
    error = real'(hsm[app].progress) / 65536.0 - progress;
    assert (error * error <= (0.01 * progress + 1.0 / 65536.0) * (0.01 * progress + 1.0 / 65536.0))
    else $fatal(1, "application %0d: the estimate is %0d / 65536, not %f", app, hsm[app].progress, progress);
  endtask

  task automatic check_epoch();
    for (int a = 0; a < MaxApps; a++) begin
      for (int c = 0; c < NumCounters; c++)
        assert (longint'(counts_o[a][c]) == (expected[a][c] < Full ? expected[a][c] : Full))
        else $fatal(1, "application %0d, counter %0d: %0d, not %0d", a, c, counts_o[a][c], expected[a][c]);
      assert (longint'(sums[a].sms) == closed_sm_cycles[a] && longint'(sums[a].warps) == closed_warp_cycles[a])
      else $fatal(1, "application %0d: its shares do not add up", a);
      if (sums[a].busy != '0) check_estimate(a);
      else assert (hsm[a] == '0 && combined[a] == '0) else $fatal(1, "an idle application has an estimate");
      for (int c = 0; c < NumCounters; c++) expected[a][c] = -1;
    end
  endtask

  always @(posedge clk_i) begin
    if (!rst_ni) begin
      now <= '0;
      shares <= '{default: '0};
      last_shares = '{default: '0};
      sm_cycles = '{default: 0};
      warp_cycles = '{default: 0};
      last_end = '0;
      for (int a = 0; a < MaxApps; a++) unread[a] = '{default: 0};
    end else begin
      now <= now + 1'b1;
      if (share_i) shares[app_i] <= '{sms: sms_i, warps: warps_i, warps_alone: warps_alone_i};
      if (epoch_valid_o) check_epoch();

      // An edge shows one cycle late, so the shares are added up one cycle late too.
      if (epoch_end != last_end) begin
        assert (epoch_cycles_o == epoch_end - last_end) else $fatal(1, "the epoch's length is wrong");
        last_end = epoch_end;
        closed_sm_cycles = sm_cycles;
        closed_warp_cycles = warp_cycles;
        sm_cycles = '{default: 0};
        warp_cycles = '{default: 0};
      end
      for (int a = 0; a < MaxApps; a++) begin
        sm_cycles[a] += longint'(last_shares[a].sms);
        warp_cycles[a] += longint'(last_shares[a].warps);
      end
      last_shares = shares;

      if (probe.valid) begin
        expected[probe.app][int'(probe.counter)] = unread[probe.app][int'(probe.counter)];
        unread[probe.app][int'(probe.counter)] = 0;
      end
      unread[app_i][int'(counter_i)] += longint'(amount_i) * $countones(lanes_i);
    end
  end
endmodule
