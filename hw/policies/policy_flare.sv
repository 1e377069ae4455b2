// FLARE-style sharing within SMs (after Han et al., LCPC 2019).
//
// The most urgent application is latency-critical; the others are best-effort, and divide the SMs
// evenly. While it has a kernel, they give up its `blocks` blocks on each of its `sms` SMs (by
// default, half of their blocks on every SM), and more if not one of its blocks would fit.
module policy_flare
  import gpu_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  app_t critical_q;
  app_mask_t best_effort_q;

  // The application that runs on an SM: they take turns by the SM's number.
  function automatic app_mask_t tenant(sm_id_t sm, app_mask_t apps);
    app_mask_t left = apps;
    sm_id_t skip = apps == '0 ? '0 : sm % sm_id_t'($countones(apps));
    for (int a = 0; a < MaxApps; a++) if (sm_id_t'(a) < skip) left &= left - 1'b1;
    return left & -left;
  endfunction

  function automatic block_count_t kept_by(app_t app);
    block_count_t fit = gpu.kernels[app].fit;
    block_count_t given = gpu.apps[critical_q].blocks;
    // A block fits an empty SM, so no field of this difference borrows from the next.
    resources_t beside = gpu.capacity - gpu.kernels[critical_q].kernel.needs;
    block_count_t most = blocks_in(beside, gpu.kernels[app].kernel.needs);
    block_count_t kept = given == '0 ? fit / 2 : given < fit ? fit - given : '0;
    return kept < most ? kept : most;
  endfunction

  always_ff @(posedge gpu.clk_i) begin
    if (asked_i && gpu.planning) begin
      automatic app_t critical = lowest(gpu.present);
      for (int a = 0; a < MaxApps; a++)
        if (gpu.present[a] && gpu.apps[a].prio > gpu.apps[critical].prio) critical = app_t'(a);
      critical_q <= critical;
      best_effort_q <= gpu.active & ~only(critical);
    end
  end

  always_comb begin
    automatic app_mask_t host = '0;
    decision_o = '0;
    if (asked_i && !gpu.planning) begin
      host = tenant(gpu.sm_id, best_effort_q);
      decision_o.quotas = whole_sm(host);
      if (gpu.active[critical_q] && (host == '0 || gpu.apps[critical_q].sms == '0 ||
                                     sm_count_t'(gpu.sm_id) < gpu.apps[critical_q].sms)) begin
        decision_o.quotas[critical_q] = Unlimited;
        if (host != '0) decision_o.quotas[lowest(host)] = kept_by(lowest(host));
      end
    end
  end
endmodule
