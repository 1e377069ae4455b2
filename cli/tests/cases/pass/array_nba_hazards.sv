// Non-blocking updates read old values whatever the order: arrays that feed each other, swaps, and reads after writes.
module tb;
  logic clk = 0;
  always #5 clk = ~clk;
  logic [31:0] a[64], b[64], c[64];
  logic [5:0] i = 0;
  logic [31:0] x = 1, y = 2, seen = 0, sum;
  initial for (int k = 0; k < 64; k++) begin
    a[k] = k;
    b[k] = 100 + k;
    c[k] = 7 * k;
  end
  always @(posedge clk) a[i] <= b[i] + x;
  always @(posedge clk) b[i] <= a[i] + y;
  always @(posedge clk) x <= y;
  always @(posedge clk) y <= x + a[i];
  always @(posedge clk) begin
    c[i] <= seen;
    seen <= c[i] + c[i+6'd1];
    for (int k = 1; k < 64; k++) if (x[k%32]) c[k] <= c[k-1];
    i <= i + {5'd0, x[0]};
  end
  initial begin
    repeat (5) begin
      repeat (20) @(negedge clk);
      sum = 0;
      for (int k = 0; k < 64; k++) sum = sum * 31 + a[k] + 3 * b[k] + 5 * c[k];
      $display("%0d %h %h %h", i, x, seen, sum);
    end
    $finish;
  end
endmodule
