// Priority with preemption, exclusive: the most urgent kernel takes the whole GPU at once, and
// nothing else runs until it ends.
module policy_ppq
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  always_comb begin
    decision_o = '0;
    if (asked_i) decision_o.quotas = whole_sm(first_of(gpu.by_priority, gpu.active));
  end
endmodule
