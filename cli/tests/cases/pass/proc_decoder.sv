// Decoders of many bits, loops over lanes, and a loop that its own result ends, against plain arithmetic.
module tb;
  localparam int Sources = 3, Targets = 20;
  logic clk = 0;
  logic [63:0] noise = 1;
  logic [Sources-1:0] valid = 0;
  logic [4:0] target[Sources] = '{default: 0};
  logic [Targets-1:0] first_again, wanted;
  logic [127:0] merged;
  logic [4:0] visited;
  logic stopped;
  int checks = 0;

  for (genvar t = 0; t < Targets; t++) begin : g_target
    logic [Sources-1:0] want;
    for (genvar s = 0; s < Sources; s++) assign want[s] = valid[s] && target[s] == t;
    assign first_again[t] = valid[0] && target[0] == t;
    assign wanted[t] = want != 0;
  end

  always_comb for (int lane = 0; lane < 16; lane++) merged[lane*8+:8] = noise[lane] ? noise[lane+:8] : 8'(lane);

  always_comb begin
    {stopped, visited} = 0;
    for (int i = 0; i < 16; i++)
      if (noise[i] && !stopped) begin
        stopped = noise[16+i];
        visited++;
      end
  end

  always #5 clk = ~clk;

  always @(posedge clk) begin
    noise <= noise * 64'd6364136223846793005 + 64'd1442695040888963407;
    if (noise[63]) valid <= noise[62:60];
    for (int s = 0; s < Sources; s++) if (noise[56+s]) target[s] <= noise[32+5*s+:5];
  end

  initial begin
    repeat (300) begin
      logic [31:0] expected;
      logic [15:0] stops;
      @(negedge clk);
      expected = 0;
      foreach (target[s]) expected |= 32'(valid[s]) << target[s];
      checks += wanted == expected[Targets-1:0];
      checks += first_again == Targets'(32'(valid[0]) << target[0]);
      checks += 8'(merged >> 8 * noise[43:40]) == (noise[noise[43:40]] ? 8'(noise >> noise[43:40]) : 8'(noise[43:40]));
      stops = noise[15:0] & noise[31:16];
      checks += visited == $countones(noise[15:0] & (stops ^ 16'(stops - 1)));
    end
    $display("%0d checks hold", checks);
    $finish;
  end
endmodule
