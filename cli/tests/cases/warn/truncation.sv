// warning: 5 bits
module tb;
  logic [7:0] wide = 0;
  logic [3:0] narrow;
  assign narrow = wide;
endmodule
