// GLoop's weighted fair time slices (Suzuki et al., SoCC 2017).
//
// One application holds the whole GPU. If another is ready, the holder is stopped when its slice
// ends or when all its blocks wait for host I/O. It is charged for its time over its weight, until
// its last block has left. The ready application that has been charged least goes next.
module policy_gloop
  import gpu_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  typedef enum logic [1:0] {Free, Held, Stopping} state_e;
  typedef logic signed [47:0] charge_t;  // in 256ths of a cycle, above the last winner's

  state_e state_q;
  app_t holder_q;
  cycle_t granted_q, slice_end_q;
  charge_t charged_q[MaxApps];

  app_mask_t ready, rivals;
  app_t winner;
  cycle_t slice, first_ready_at;
  logic grant, stop, release_gpu;

  assign slice = cycle_t'(gpu.knobs[int'(KnobSlice)]);

  always_comb begin
    {ready, rivals, winner, grant, stop, release_gpu} = '0;
    first_ready_at = '0;
    if (asked_i) begin
      for (int a = 0; a < MaxApps; a++)
        if (gpu.waiting[a]) begin
          if (gpu.ready_at[a] <= gpu.now) ready[a] = 1'b1;
          else if (first_ready_at == '0 || gpu.ready_at[a] < first_ready_at)
            first_ready_at = gpu.ready_at[a];
        end
      winner = lowest(first_of(gpu.by_arrival, ready));
      for (int a = 0; a < MaxApps; a++)
        if (ready[a] && charged_q[a] < charged_q[winner]) winner = app_t'(a);
      rivals = ready & ~only(holder_q);
      grant = state_q == Free && ready != '0;
      stop = state_q == Held && (!gpu.active[holder_q] || rivals != '0 &&
          (gpu.now >= slice_end_q || gpu.asleep[holder_q]));
      release_gpu = state_q == Stopping && !gpu.running[holder_q] && gpu.held[holder_q] == '0;
    end
  end

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) begin
      state_q  <= Free;
      holder_q <= '0;
      for (int a = 0; a < MaxApps; a++) charged_q[a] <= '0;
    end else if (asked_i && gpu.planning) begin
      if (grant) begin
        state_q <= Held;
        holder_q <= winner;
        granted_q <= gpu.now;
        slice_end_q <= gpu.now + gpu.restore_cycles[winner] + slice;
        // An application that sleeps or pauses keeps up to a slice of credit; a newcomer has none.
        for (int a = 0; a < MaxApps; a++) begin
          automatic charge_t floor = gpu.present[a] ? -charge_t'({slice, 8'b0}) : '0;
          automatic charge_t lead = charged_q[a] - (charged_q[winner] > 0 ? charged_q[winner] : 0);
          charged_q[a] <= lead > floor ? lead : floor;
        end
      end
      if (stop) state_q <= Stopping;
      if (release_gpu) begin
        state_q <= Free;
        charged_q[holder_q] <= charged_q[holder_q] +
            charge_t'({gpu.now - granted_q, 8'b0} / 48'(gpu.apps[holder_q].weight));
      end
    end
  end

  always_comb begin
    decision_o = '0;
    if (asked_i) begin
      decision_o.still_planning = release_gpu;
      decision_o.wake_at = first_ready_at;
      if (state_q == Held) begin
        decision_o.quotas = whole_sm(only(holder_q));
        if (rivals != '0) decision_o.wake_at = slice_end_q;
      end
    end
  end
endmodule
