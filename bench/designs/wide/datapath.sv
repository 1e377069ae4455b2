// A busy pipeline of 512-bit adders, shifters and byte-lane merges.
module stage #(
    parameter int Turn = 1
) (
    input  logic         clk,
    input  logic [511:0] in,
    output logic [511:0] out = 0
);
  logic [511:0] sum, shifted, merged;
  assign sum = in + {out[511-Turn:0], out[511-:Turn]};
  assign shifted = sum >> in[8:0];
  always_comb
    for (int lane = 0; lane < 64; lane++) merged[lane*8+:8] = in[lane] ? shifted[lane*8+:8] : out[lane*8+:8];
  always @(posedge clk) out <= sum > out ? sum ^ merged : ~sum - merged;
endmodule

module tb (
`ifdef EXTERNAL_CLOCK
    input logic clk
`endif
);
`ifndef EXTERNAL_CLOCK
  logic clk = 0;
  always #5 clk = ~clk;
`endif
  localparam int Stages = 8;
  int cycle = 0, cycles = 20000;
  initial void'($value$plusargs("cycles=%d", cycles));

  logic [511:0] link[Stages+1];
  assign link[0] = link[Stages] ^ {16{cycle}};
  for (genvar s = 0; s < Stages; s++) begin : g_stage
    stage #(.Turn(37 * s + 11)) u (.clk, .in(link[s]), .out(link[s+1]));
  end

  always @(posedge clk) begin
    cycle <= cycle + 1;
    if (cycle == cycles) begin
      $display("RESULT cycles=%0d signature=%h", cycle, link[Stages]);
      $finish;
    end
  end
endmodule
