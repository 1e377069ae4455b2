// HSM-Fair (Zhao, Jahre and Eeckhout, ASPLOS 2020).
//
// Starts from an even split. After an epoch whose estimated fairness is below the threshold, SMs
// pass from the application with the most progress to the one with the least, until they meet.
module policy_hsm_fair
  import gpu_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  sm_counts_t shares_q;
  app_mask_t present_q;
  logic moving_q;
  app_t ahead, behind;
  logic move;

  function automatic word_t predicted(app_t app, sm_count_t sms);
    return word_t'(gpu.hsm[app].progress_per_sm) * word_t'(sms);
  endfunction

  always_comb begin
    automatic word_t most = '0, least = '1;
    {ahead, behind, move} = '0;
    if (asked_i && gpu.planning && gpu.epoch_ended && gpu.epoch_settled) begin
      for (int a = 0; a < MaxApps; a++)
        if (present_q[a] && shares_q[a] != '0) begin
          automatic word_t progress = predicted(app_t'(a), shares_q[a]);
          if (progress >= most && shares_q[a] > 1) {ahead, most} = {app_t'(a), progress};
          if (progress < least) {behind, least} = {app_t'(a), progress};
        end
      move = most > least && predicted(ahead, shares_q[ahead] - 1'b1) > least &&
          (moving_q || least * 1000 < most * word_t'(gpu.knobs[int'(KnobFairnessPermille)]));
    end
  end

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) begin
      {shares_q, present_q, moving_q} <= '0;
    end else if (asked_i && gpu.planning) begin
      moving_q <= move;
      if (move) begin
        shares_q[ahead]  <= shares_q[ahead] - 1'b1;
        shares_q[behind] <= shares_q[behind] + 1'b1;
      end else if (present_q != gpu.present) begin
        present_q <= gpu.present;
        shares_q  <= even_shares(gpu.num_sms, gpu.present);
      end
    end
  end

  always_comb begin
    decision_o = '0;
    decision_o.still_planning = move;
    if (asked_i) decision_o.quotas = towards(shares_q, gpu.held, gpu.sm.holders);
  end
endmodule
