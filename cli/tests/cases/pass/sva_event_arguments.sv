// A clock as the argument of a property, or of a sampled-value function.
module tb;
  logic clk = 0, a = 0;
  always #5 clk = ~clk;
  property holds(event tick, untyped x); @tick x |=> x; endproperty
  property passed_on(tick); holds(tick, a); endproperty
  assert property (passed_on(posedge clk)) else $display("%0t dropped", $time);
  always @(posedge clk) begin
    if ($rose(a, @(posedge clk))) $display("%0t rose", $time);
    if ($past(a, 2, , @(posedge clk))) $display("%0t was high", $time);
  end
  initial begin
    #10 a = 1;
    #10 a = 0;
    #30 $finish;
  end
endmodule
