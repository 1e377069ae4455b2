// Counts the misses of a shared cache that an application would not have had alone.
//
// For one set in every Stride it keeps, for each application, the tags that the set would hold if
// nobody else used it. A miss that hits there counts for all the sets that the sample stands for.
module shadow_tags
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int Sets = 4,
    parameter int Ways = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input logic access_i,
    input key_t key_i,
    input logic missed_i,  // in the real cache

    output event_t event_o  // in the next cycle
);
  localparam int Stride = 32;
  localparam int Sampled = (Sets + Stride - 1) / Stride;
  typedef logic [index_bits(MaxApps*Sampled)-1:0] row_t;

  line_t lines_q[MaxApps*Sampled][Ways];  // the most recent first
  logic [Ways-1:0] valid_q[MaxApps*Sampled];

  always_ff @(posedge clk_i) begin
    event_o <= '0;
    if (!rst_ni) begin
      valid_q <= '{default: '0};
    end else if (access_i) begin
      automatic int unsigned set = spread(64'(key_i), Sets);
      if (set < Sampled) begin
        automatic row_t row = row_t'(32'(key_i.app) * Sampled + set);
        automatic logic found = valid_q[row][0] && lines_q[row][0] == key_i.line;
        lines_q[row][0] <= key_i.line;
        for (int way = 1; way < Ways; way++) begin
          if (!found) lines_q[row][way] <= lines_q[row][way-1];
          found |= valid_q[row][way] && lines_q[row][way] == key_i.line;
        end
        if (!found) valid_q[row] <= valid_q[row] << 1 | Ways'(1);
        if (found && missed_i) event_o <= count(CountL2SharingMisses, key_i.app, 23'(Sets / Sampled));
      end
    end
  end
endmodule
