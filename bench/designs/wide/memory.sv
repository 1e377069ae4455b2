// Random reads and writes of a 64 MB memory. The start includes writing a sixteenth of it to +scratch=PATH
// and reading that back with $readmemh.
module tb (
`ifdef EXTERNAL_CLOCK
    input logic clk
`endif
);
`ifndef EXTERNAL_CLOCK
  logic clk = 0;
  always #5 clk = ~clk;
`endif
  localparam int Words = 1 << 24;
  logic [31:0] memory[Words];
  logic [31:0] noise = 1, word = 0, signature = 0;
  int cycle = 0, cycles = 20000, file;
  string path;

  initial begin
    void'($value$plusargs("cycles=%d", cycles));
    if (!$value$plusargs("scratch=%s", path)) $fatal(1, "missing +scratch=PATH");
    for (int i = 0; i < Words; i++) memory[i] = 0;
    file = $fopen(path, "w");
    for (int i = 0; i < Words / 16; i++) $fdisplay(file, "%h", i * 32'h9e37_79b9);
    $fclose(file);
    $readmemh(path, memory, 0, Words / 16 - 1);
  end

  always @(posedge clk) begin
    noise <= noise * 32'd1664525 + 32'd1013904223;
    word  <= memory[noise[31:8]];
    if (noise[17]) memory[{noise[19:8], noise[31:20]}] <= word + noise;
    signature <= {signature[30:0], signature[31]} ^ word;
    cycle <= cycle + 1;
    if (cycle == cycles) begin
      $display("RESULT cycles=%0d signature=%h", cycle, signature);
      $finish;
    end
  end
endmodule
