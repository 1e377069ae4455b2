// error: 5 rst_n macro
`define FLOP(q, d) always_ff @(posedge clk) q <= rst_n ? d : '0;
module tb;
  logic clk, rst_ni, state;
  `FLOP(state, !state)
endmodule
