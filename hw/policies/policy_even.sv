// An even split of the SMs among the applications that are present. An application keeps its SMs
// between its kernels, and lends none.
module policy_even
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  always_comb begin
    decision_o = '0;
    if (asked_i)
      decision_o.quotas = towards(even_shares(gpu.num_sms, gpu.present), gpu.held, gpu.sm.holders);
  end
endmodule
