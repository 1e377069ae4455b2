// Counts each application's events in each epoch, and estimates its slowdown from them.
//
// At an epoch's edge it reads every running total of the GPU, one a cycle and always in the same
// order, and subtracts the last reading. So every event falls in exactly one epoch. An epoch that
// is shorter than this work lasts until the work is done.
module slowdown_counters
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
#(
    parameter machine_t Machine = '1
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    input logic [31:0] epoch_i,  // cycles, at most LongestEpoch
    input logic [31:0] slope_permille_i,
    input logic [31:0] intercept_permille_i,

    input share_t shares_i  [MaxApps],
    input logic   handover_i,

    output probe_t probe_o,
    input  total_t total_i,  // in the next cycle

    // The last epoch. All of it is valid with the pulse, and until the next epoch's edge.
    output logic        epoch_valid_o,
    output cycle_t      epoch_end_o,
    output word_t       epoch_cycles_o,
    output logic        epoch_settled_o,                        // no SM changed hands in it
    output word_t       counts_o       [MaxApps][NumCounters],  // saturate
    output share_sums_t sums_o         [MaxApps],
    output estimate_t   hsm_o          [MaxApps],
    output estimate_t   combined_o     [MaxApps]
);
  // Keeps the estimators' products within a word.
  localparam logic [31:0] LongestEpoch = 32'd1 << 20;

  typedef enum logic [1:0] {Counting, Reading, Estimating} state_e;

  state_e state_q;
  cycle_t due_at_q;
  logic epoch_edge;

  assign epoch_edge = state_q == Counting && now_i >= due_at_q;

  // ---------------------------------------------------------------- Shares of the GPU

  share_sums_t sums_q[MaxApps];
  app_mask_t sharing;
  logic handover_q;

  always_comb for (int a = 0; a < MaxApps; a++) sharing[a] = shares_i[a] != '0;

  function automatic share_sums_t added(share_sums_t sums, share_t share);
    return '{
        sms: plus(sums.sms, word_t'(share.sms)),
        warps: plus(sums.warps, word_t'(share.warps)),
        warps_alone: plus(sums.warps_alone, word_t'(share.warps_alone)),
        busy: plus(sums.busy, word_t'(share.warps_alone != '0))
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      sums_q <= '{default: '0};
      handover_q <= 1'b0;
    end else if (epoch_edge) begin
      sums_o <= sums_q;
      epoch_settled_o <= !handover_q;
      handover_q <= handover_i;
      for (int a = 0; a < MaxApps; a++) sums_q[a] <= added('0, shares_i[a]);
    end else begin
      if (handover_i) handover_q <= 1'b1;
      for (int a = 0; a < MaxApps; a++) if (sharing[a]) sums_q[a] <= added(sums_q[a], shares_i[a]);
    end
  end

  // ---------------------------------------------------------------- Events

  typedef logic [index_bits(NumCounters)-1:0] column_t;

  total_t last_total_q[MaxApps][NumCounters];
  probe_t answered_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      probe_o <= '0;
      answered_q <= '0;
      for (int a = 0; a < MaxApps; a++) last_total_q[a] <= '{default: '0};
    end else if (epoch_edge) begin
      probe_o <= '{valid: 1'b1, counter: counter_e'(0), app: '0};
    end else if (state_q == Reading) begin
      answered_q <= probe_o;
      if (probe_o.valid) begin
        probe_o.app <= probe_o.app + 1'b1;
        if (probe_o.app == '1) probe_o.counter <= counter_e'(probe_o.counter + 1'b1);
        if (probe_o.app == '1 && int'(probe_o.counter) == NumCounters - 1) probe_o <= '0;
      end
      if (answered_q.valid) begin
        automatic column_t column = column_t'(answered_q.counter);
        automatic total_t gained = total_i - last_total_q[answered_q.app][column];
        counts_o[answered_q.app][column] <= gained >> $bits(word_t) != '0 ? '1 : word_t'(gained);
        last_total_q[answered_q.app][column] <= total_i;
      end
    end
  end

  // ---------------------------------------------------------------- Estimates

  app_t app_q;
  logic hsm_due_q, combined_due_q, hsm_done, combined_done;
  estimate_t hsm, combined;
  word_t counts[NumCounters];
  share_sums_t sums;

  assign counts = counts_o[app_q];
  assign sums   = sums_o[app_q];

  hsm_estimator #(
      .Machine(Machine)
  ) u_hsm (
      .clk_i,
      .rst_ni,
      .slope_permille_i    (word_t'(slope_permille_i)),
      .intercept_permille_i(word_t'(intercept_permille_i)),
      .valid_i             (hsm_due_q),
      .cycles_i            (epoch_cycles_o),
      .counts_i            (counts),
      .sm_cycles_i         (sums.sms),
      .done_o              (hsm_done),
      .estimate_o          (hsm)
  );

  combined_estimator #(
      .Machine(Machine)
  ) u_combined (
      .clk_i,
      .rst_ni,
      .valid_i   (combined_due_q),
      .cycles_i  (epoch_cycles_o),
      .counts_i  (counts),
      .sums_i    (sums),
      .done_o    (combined_done),
      .estimate_o(combined)
  );

  logic [31:0] epoch;
  logic started_q;  // on the estimates of app_q

  assign epoch = epoch_i < LongestEpoch ? epoch_i : LongestEpoch;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Counting;
      epoch_end_o <= '0;
      due_at_q <= cycle_t'(epoch);
      {app_q, started_q, hsm_due_q, combined_due_q, epoch_valid_o} <= '0;
      hsm_o <= '{default: '0};
      combined_o <= '{default: '0};
    end else begin
      epoch_valid_o <= 1'b0;
      if (epoch_edge) begin
        state_q <= Reading;
        epoch_cycles_o <= now_i - epoch_end_o;
        epoch_end_o <= now_i;
        due_at_q <= now_i + cycle_t'(epoch);
      end else if (state_q == Reading) begin
        if (!probe_o.valid) state_q <= Estimating;
      end else if (state_q == Estimating) begin
        if (hsm_done) {hsm_due_q, hsm_o[app_q]} <= {1'b0, hsm};
        if (combined_done) {combined_due_q, combined_o[app_q]} <= {1'b0, combined};
        if (!started_q && sums.busy != '0) begin
          {started_q, hsm_due_q, combined_due_q} <= '1;
        end else if (!hsm_due_q && !combined_due_q) begin
          if (!started_q) {hsm_o[app_q], combined_o[app_q]} <= '0;
          started_q <= 1'b0;
          app_q <= app_q + 1'b1;
          if (app_q == '1) begin
            state_q <= Counting;
            epoch_valid_o <= 1'b1;
          end
        end
      end
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && answered_q.valid)
      totals_never_fall: assert (total_i >= last_total_q[answered_q.app][column_t'(answered_q.counter)]);
    if (rst_ni && epoch_valid_o)
      for (int a = 0; a < MaxApps; a++) begin
        shares_fit_the_epoch:
        assert (sums_o[a].busy <= epoch_cycles_o && sums_o[a].sms <= epoch_cycles_o * word_t'(Machine.sms));
        progress_is_a_fraction: assert (hsm_o[a].progress <= 17'(One) && combined_o[a].progress <= 17'(One));
      end
  end
`endif
endmodule
