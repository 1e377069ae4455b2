// fails: 4 tb.check 15 limit
// A failure shows its source, time, instance and operands.
module watcher(input logic clk, input logic [7:0] level, limit);
  always @(posedge clk) assert (level + 8'd1 <= limit);
endmodule
module tb;
  logic clk = 0;
  logic [7:0] level = 0;
  watcher check(.clk, .level, .limit(8'd9));
  always #5 clk = !clk;
  initial begin
    #10 level = 12;
    #10 $finish;
  end
endmodule
