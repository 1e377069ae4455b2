// A fixed split. Each application that is present gets the `sms` that it asks for, the most urgent
// first while they last. Those that ask for none share the rest evenly.
module policy_fixed
  import gpu_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  sm_counts_t shares_q;

  always_ff @(posedge gpu.clk_i) begin
    if (asked_i && gpu.planning) begin
      automatic sm_count_t left = gpu.num_sms;
      automatic sm_counts_t asked = '0;
      automatic app_mask_t flexible = '0;
      for (int place = 0; place < MaxApps; place++) begin
        automatic app_t app = gpu.by_priority[place];
        if (gpu.present[app]) begin
          asked[app] = gpu.apps[app].sms < left ? gpu.apps[app].sms : left;
          flexible[app] = gpu.apps[app].sms == '0;
          left -= asked[app];
        end
      end
      shares_q <= asked | even_shares(left, flexible);
    end
  end

  always_comb begin
    decision_o = '0;
    if (asked_i) decision_o.quotas = towards(shares_q, gpu.held, gpu.sm.holders);
  end
endmodule
