// At time 0, an `always` that waits for an event starts first, and one that delays takes its turn in source order.
module tb;
  int half_period;
  logic clk = 0;
  event start;
  initial begin
    half_period = 4;
    ->start;
  end
  always #half_period clk = ~clk;
  always begin
    @start $display("%0t started", $time);
    repeat (2) @(posedge clk) $display("%0t edge", $time);
    $finish;
  end
endmodule
