// Priority without preemption: when a kernel ends, the most urgent one gets the whole GPU.
module policy_npq
  import gpu_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  app_mask_t holder_q;

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) holder_q <= '0;
    else if (asked_i && gpu.planning && (holder_q & gpu.active) == '0)
      holder_q <= first_of(gpu.by_priority, gpu.active);
  end

  always_comb begin
    decision_o = '0;
    if (asked_i) decision_o.quotas = whole_sm(holder_q);
  end
endmodule
