// A wildcard import serves only the uses that follow it.
package p;
  localparam int X = 1, Y = 10;
endpackage

module tb;
  localparam int X = 2, Y = 20;
  if (1) begin : g
    localparam int Before = X;
    import p::*;
    localparam int After = Y;
  end
  initial $display("%0d %0d", g.Before, g.After);
endmodule
