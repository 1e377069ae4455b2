// error: 5 tri-state
module tb;
  logic enable = 0;
  wire bus;
  assign bus = enable ? 1'b1 : 1'bz;
endmodule
