// `line moves what `__FILE__ and `__LINE__ give.
module tb;
`line 100 "made from.py" 0
  initial $display("%s:%0d", `__FILE__,
                   `__LINE__);
endmodule
