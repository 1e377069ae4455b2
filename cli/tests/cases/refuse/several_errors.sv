// error: 6 counter
// One run reports each of these, with a suggestion where a name is misspelt.
module tb;
  typedef struct packed {logic valid; logic [3:0] data;} flit_t;
  flit_t flit; int counter;
  initial conuter = 1;
  initial flit.vaild = 1;
  adder u(.a(1'b0), .summ());
endmodule
module adder(input logic a, output logic sum);
  assign sum = a;
endmodule
