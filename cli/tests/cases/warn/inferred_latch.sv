// warning: 4 latch
module tb;
  logic enable = 0, d = 0, q;
  always_comb if (enable) q = d;
endmodule
