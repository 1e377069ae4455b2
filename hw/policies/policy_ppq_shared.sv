// Priority with preemption, shared: a kernel takes the SMs that it can use from less urgent ones,
// which run on the rest.
module policy_ppq_shared
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  always_comb begin
    decision_o = '0;
    if (asked_i)
      decision_o.quotas = whole_sm(
          first_of(gpu.by_priority, gpu.hungry | (gpu.sm.spare ? '0 : gpu.sm.holders)));
  end
endmodule
