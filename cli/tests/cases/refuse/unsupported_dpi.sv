// error: 3 DPI
module tb;
  import "DPI-C" function int twice(int n);
  initial $display(twice(2));
endmodule
