// A typedef reaches a type through an array of interface ports, and through an interface inside another.
interface word_if #(parameter int WIDTH = 1);
  typedef logic [WIDTH-1:0] word_t;
endinterface

interface bus_if #(parameter int WIDTH = 1);
  typedef logic [2*WIDTH-1:0] pair_t;
  word_if #(WIDTH) inner ();
endinterface

module user (bus_if one, bus_if many[2]);
  typedef one.pair_t pair_t;
  typedef one.inner.word_t word_t;
  typedef many[1].pair_t other_t;
  typedef word_t [2:0] triple_t;
  initial $display("%0d %0d %0d %0d", $bits(pair_t), $bits(word_t), $bits(other_t), $bits(triple_t));
endmodule

module tb;
  bus_if #(5) one ();
  bus_if #(7) many[2] ();
  user u (.*);
endmodule
