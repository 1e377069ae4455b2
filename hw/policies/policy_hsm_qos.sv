// HSM-QoS (Zhao, Jahre and Eeckhout, ASPLOS 2020).
//
// Starts from an even split. After each epoch, an application with a `target` gets the fewest SMs
// on which it is predicted to reach it. The others get the rest, and keep at least one each.
module policy_hsm_qos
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
  app_t giver, taker;
  logic move;

  function automatic logic reaches_target(app_t app, sm_count_t sms);
    return word_t'(gpu.hsm[app].progress_per_sm) * word_t'(sms) >= word_t'(gpu.apps[app].target);
  endfunction

  always_comb begin
    automatic app_mask_t lacking = '0, surplus = '0;
    automatic app_t largest = '0, smallest = '0;  // among the best-effort applications
    automatic sm_count_t most = '0, least = '1;
    {giver, taker, move} = '0;
    if (asked_i && gpu.planning && gpu.epoch_ended && gpu.epoch_settled) begin
      for (int a = 0; a < MaxApps; a++)
        if (present_q[a] && gpu.apps[a].target != '0) begin
          lacking[a] = !reaches_target(app_t'(a), shares_q[a]);
          surplus[a] = shares_q[a] > 1 && reaches_target(app_t'(a), shares_q[a] - 1'b1);
        end else if (present_q[a]) begin
          if (shares_q[a] > most) {largest, most} = {app_t'(a), shares_q[a]};
          if (shares_q[a] < least) {smallest, least} = {app_t'(a), shares_q[a]};
        end
      giver = surplus != '0 ? lowest(surplus) : largest;
      taker = lacking != '0 ? lowest(first_of(gpu.by_priority, lacking)) : smallest;
      move  = surplus != '0 ? lacking != '0 || least != '1 : lacking != '0 && most > 1;
    end
  end

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) begin
      {shares_q, present_q} <= '0;
    end else if (move) begin
      shares_q[giver] <= shares_q[giver] - 1'b1;
      shares_q[taker] <= shares_q[taker] + 1'b1;
    end else if (asked_i && gpu.planning && present_q != gpu.present) begin
      present_q <= gpu.present;
      shares_q  <= even_shares(gpu.num_sms, gpu.present);
    end
  end

  always_comb begin
    decision_o = '0;
    decision_o.still_planning = move;
    if (asked_i) decision_o.quotas = towards(shares_q, gpu.held, gpu.sm.holders);
  end
endmodule
