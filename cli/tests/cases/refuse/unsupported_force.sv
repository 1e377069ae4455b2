// error: 4 force
module tb;
  logic a;
  initial force a = 1;
endmodule
