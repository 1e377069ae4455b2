// Separate bits, a shared loop variable, a starting value, and two ports of one memory.
module tb;
  logic clk = 0;
  logic [3:0] halves, inverse, mirror, count;
  logic [3:0] memory [4];
  integer i;
  assign halves[1:0] = 2'b01;
  always_comb halves[3:2] = 2'b00;
  always_comb for (i = 0; i < 4; i++) inverse[i] = !halves[i];
  always_comb for (i = 0; i < 4; i++) mirror[i] = halves[3 - i];
  initial count = 1;
  always_ff @(posedge clk) count <= count + 1;
  always_ff @(posedge clk) memory[count[1:0]] <= 5;
  always_ff @(posedge clk) memory[~count[1:0]] <= 6;
  initial begin
    #1 clk = 1;
    #1 $display("%b %b %0d %0d %0d", inverse, mirror, count, memory[1], memory[2]);
  end
endmodule
