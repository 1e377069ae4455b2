// An input left out of an ordered list takes its default; one left empty by name does not.
module pass_on(input logic [7:0] in = 8'd10, output logic [7:0] out);
  assign out = in;
endmodule
module tb;
  logic [7:0] ordered, named;
  pass_on a(, ordered);
  pass_on b(.in(), .out(named));
  initial #1 $display("%0d %0d", ordered, named);
endmodule
