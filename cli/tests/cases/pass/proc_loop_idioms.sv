// Loops that become bit scans give what the plain loop gives: first and last match, rotation, counts and masked passes.
module tb;
  logic clk = 0;
  always #5 clk = ~clk;
  logic [99:0] v = 100'h1;
  logic [7:0] key[100];
  logic [2:0] start = 0;
  int lowest, highest, first, turn, count, total, match;
  logic found, parity;
  logic [99:0] hits;
  initial for (int k = 0; k < 100; k++) key[k] = 8'(k * 37);
  always @(posedge clk) begin
    v <= {v[86:0], v[99:87]} ^ (v * 100'd5) ^ 100'(start);
    start <= start + 3'd3;
  end
  always @* begin
    lowest = -1; highest = -1; first = -1; turn = -1; count = 0; total = 0; match = -1; found = 0; parity = 0;
    for (int k = 99; k >= 3; k--) if (v[k]) lowest = k;
    for (int k = 0; k < 90; k++) if (v[k] && k > start) highest = k;
    for (int k = 0; k < 100; k++) if (!found && !v[k]) begin found = 1; first = k; end
    for (int k = 6; k >= 0; k--) if (v[(start + k) % 7]) turn = (start + k) % 7;
    for (int k = 0; k < 100; k++) begin count += v[k]; parity ^= v[k]; end
    for (int k = 0; k < 100; k++) if (v[k]) total = total * 3 + key[k];
    for (int k = 0; k < 100; k++) if (v[k] && key[k][2:0] == start) match = k;
    for (int k = 0; k < 100; k++) hits[k] = v[k] && k != start;
  end
  initial begin
    repeat (12) @(negedge clk) $display("%0d %0d %0d %0d %0d %b %0d %0d %h", lowest, highest, first, turn, count, parity, total, match, hits);
    $finish;
  end
endmodule
