// warning: 5 undriven
// Only `forgotten` is reported: a full `unique case` and a scratch variable make no latch.
module tb;
  logic [1:0] choice = 0;
  logic forgotten, y, z, scratch;
  always_comb begin
    unique case (choice)
      0: y = forgotten;
      1: y = 1;
    endcase
    z = 0;
    if (y) begin
      scratch = choice[0];
      z = scratch;
    end
  end
endmodule
