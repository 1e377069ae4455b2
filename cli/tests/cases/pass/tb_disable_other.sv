// Disabling a block from another process ends its wait and its forks; a blocking write in clocked logic wakes a thread before the updates.
module tb;
  logic clk = 0;
  always #5 clk = ~clk;
  int ticks = 0, q = 0;
  event tick;
  always @(posedge clk) begin
    q <= q + 1;
    ->tick;
  end
  initial begin
    begin : work
      fork
        forever @(tick) $display("%0d tick sees q=%0d", $time, q);
        forever #4 ticks++;
      join
    end
    $display("%0d stopped after %0d", $time, ticks);
    #20 $display("%0d still %0d", $time, ticks);
    $finish;
  end
  initial #27 disable work;
endmodule
