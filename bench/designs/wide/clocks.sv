// A ring of Gray-coded FIFOs between four unrelated clocks. A cycle is one of the first clock.
module crossing (
    input  logic        write_clk,
    input  logic        push,
    input  logic [31:0] write_data,
    output logic        full,
    input  logic        read_clk,
    input  logic        pop,
    output logic [31:0] read_data,
    output logic        empty
);
  logic [31:0] slots[16];
  logic [4:0] written = 0, read = 0, written_gray, read_gray;
  logic [1:0][4:0] written_seen = 0, read_seen = 0;
  assign written_gray = written ^ (written >> 1);
  assign read_gray = read ^ (read >> 1);
  assign full = written_gray == (read_seen[1] ^ 5'b11000);
  assign empty = read_gray == written_seen[1];
  assign read_data = empty ? 0 : slots[read[3:0]];

  always @(posedge write_clk) begin
    read_seen <= {read_seen[0], read_gray};
    if (push && !full) begin
      slots[written[3:0]] <= write_data;
      written <= written + 1;
    end
  end

  always @(posedge read_clk) begin
    written_seen <= {written_seen[0], written_gray};
    if (pop && !empty) read <= read + 1;
  end
endmodule

module tb;
  localparam int Domains = 4;
  int cycle = 0, cycles = 20000;
  initial void'($value$plusargs("cycles=%d", cycles));

  for (genvar d = 0; d < Domains; d++) begin : g_domain
    localparam int Next = (d + 1) % Domains;
    logic clk = 0, full, empty;
    logic [31:0] hash = d + 1, data;
    always #(5 + 2 * d) clk = ~clk;
    always @(posedge clk) hash <= hash * 32'd69069 + data + 32'(full) + 32'(empty);
    crossing u (
        .write_clk(clk),
        .push(hash[20]),
        .write_data(hash),
        .full,
        .read_clk(g_domain[Next].clk),
        .pop(g_domain[Next].hash[25]),
        .read_data(g_domain[Next].data),
        .empty(g_domain[Next].empty)
    );
  end

  always @(posedge g_domain[0].clk) begin
    cycle <= cycle + 1;
    if (cycle == cycles) begin
      $display("RESULT cycles=%0d signature=%h", cycle, g_domain[0].hash);
      $finish;
    end
  end
endmodule
