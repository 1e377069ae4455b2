// After #0 the clocked logic has run but its updates have not landed; a delayed <= lands at its own time.
module tb;
  logic clk = 0;
  always #5 clk = ~clk;
  logic [7:0] d = 1, q = 0, late = 0;
  always @(posedge clk) q <= d;
  always @(posedge clk) late <= #12 q;
  initial begin
    repeat (4) begin
      @(posedge clk);
      #0 d = d + 8'd3;
      $display("%0d q=%0d late=%0d", $time, q, late);
    end
    #1 $finish;
  end
endmodule
