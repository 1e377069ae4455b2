// Dynamic Spatial Sharing (Tanasic et al., ISCA 2014).
//
// The active kernels divide one token for each SM by weight. An SM costs a token when it is
// reserved, and a kernel may run into debt so that no SM idles. SMs pass from the poorest kernel
// to the richest that can use one, until the two differ by at most a token.
module policy_dss
  import gpu_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  sm_counts_t budget_q;

  function automatic int tokens(app_t app);
    return int'(budget_q[app]) - int'(gpu.held[app]);
  endfunction

  always_ff @(posedge gpu.clk_i) begin
    if (asked_i && gpu.planning) begin
      automatic logic [15:0] weights = '0;
      automatic sm_count_t left = gpu.num_sms;
      automatic sm_counts_t budget = '0;
      for (int a = 0; a < MaxApps; a++) if (gpu.active[a]) weights += 16'(gpu.apps[a].weight);
      for (int a = 0; a < MaxApps; a++)
        if (gpu.active[a]) begin
          budget[a] = sm_count_t'(16'(gpu.num_sms) * 16'(gpu.apps[a].weight) / weights);
          left -= budget[a];
        end
      // The remainder goes to the first kernels admitted.
      for (int place = 0; place < MaxApps; place++)
        if (gpu.active[gpu.by_arrival[place]] && left != '0) begin
          budget[gpu.by_arrival[place]] += 1'b1;
          left--;
        end
      budget_q <= budget;
`ifndef SYNTHESIS
      tokens_are_conserved: assert (gpu.active == '0 || left == '0);
`endif
    end
  end

  always_comb begin
    automatic app_t owner = lowest(gpu.sm.holders);
    automatic app_t rich = '0;
    automatic logic owner_is_poorest = 1'b1;
    decision_o = '0;
    if (asked_i) begin
      rich = lowest(first_of(gpu.by_arrival, gpu.hungry));
      for (int a = 0; a < MaxApps; a++) begin
        if (gpu.hungry[a] && tokens(app_t'(a)) > tokens(rich)) rich = app_t'(a);
        if (gpu.held[a] != '0 && tokens(app_t'(a)) < tokens(owner)) owner_is_poorest = 1'b0;
      end
      if (gpu.sm.spare || (gpu.hungry != '0 && owner_is_poorest && tokens(rich) > tokens(owner) + 1))
        decision_o.quotas = whole_sm(only(rich) & gpu.hungry);
      else decision_o.quotas = gpu.sm.quotas;
    end
  end
endmodule
