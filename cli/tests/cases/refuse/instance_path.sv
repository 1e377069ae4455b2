// error: 4 tb.pair.right
// The fault shows only under one instance's parameters, so the message names that instance.
module leaf #(parameter int N = 1);
  if (N > 4) $error("N is %0d, but at most 4 fit", N);
endmodule
module two;
  leaf #(2) left();
  leaf #(8) right();
endmodule
module tb;
  two pair();
endmodule
