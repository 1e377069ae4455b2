// error: 3 wand
module tb;
  wand line;
  assign line = 1;
endmodule
