// Repetition, `throughout`, `and`, `or`, `not`, named sequences with arguments, default clocking and an asynchronous `disable iff`.
module tb;
  logic clk = 0;
  always #5 clk = ~clk;
  // Bit n of a trace is the value sampled at edge n, which is at time 10n+5; bit n of a result marks an event there.
  logic [15:0] a_trace = 16'b0000_0111_0011_0010;
  logic [15:0] b_trace = 16'b0010_0000_0100_1000;
  always @(posedge clk) begin
    a_trace <= a_trace >> 1;
    b_trace <= b_trace >> 1;
  end
  wire a = a_trace[0], b = b_trace[0];
  logic pulse = 0;
  logic [15:0] repeated = 0, named = 0, never = 0, either = 0, both = 0, during = 0, ended = 0, covered = 0, inner = 0, rose = 0;
  int late = 0;
  default clocking @(posedge clk);
  endclocking
  sequence later(x, n = 2); ##n x; endsequence
  property answered(request, answer); request |-> later(answer); endproperty
  assert property (a [*2] |=> b) else repeated[$time/10] = 1;
  assert property (answered(a, .answer(b))) else named[$time/10] = 1;
  assert property (not (a ##1 b)) else never[$time/10] = 1;
  assert property (a |-> (##1 a) or (##2 b)) else either[$time/10] = 1;
  assert property (a |-> (##1 a) and (##2 b)) else both[$time/10] = 1;
  assert property (a |=> !a throughout (##[1:3] b)) else during[$time/10] = 1;
  assert property (disable iff (pulse) a |-> ##2 b) else ended[$time/10] = 1;
  cover property (a [*1:3] ##1 b) covered[$time/10] = 1;
  assert property (a |-> ##[1:$] b) begin if (b) late++; end
  always @(posedge clk) begin
    if (a) assert property (##1 !b) else inner[$time/10] = 1;
    if ($rose(a)) rose[$time/10] = 1;
  end
  initial begin
    #97 pulse = 1;
    #1 pulse = 0;
  end
  initial begin
    repeat (16) @(negedge clk);
    $display("repeated %b\nnamed    %b\nnever    %b\neither   %b\nboth     %b", repeated, named, never, either, both);
    $display("during   %b\nended    %b\ncovered  %b\ninner    %b\nrose     %b", during, ended, covered, inner, rose);
    $display("%0d", late);
    $finish(0);
  end
endmodule
