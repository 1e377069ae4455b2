// First come, first served: the oldest kernel has the whole GPU until it ends.
module policy_fcfs
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  always_comb begin
    decision_o = '0;
    if (asked_i) decision_o.quotas = whole_sm(first_of(gpu.by_arrival, gpu.active));
  end
endmodule
