// Answers one SM's fetches and gathers from a table of test kernels.
module test_feeder
  import gpu_pkg::*, isa_pkg::*, test_kernel_pkg::*;
  import preset_pkg::NumSchedulers;
#(
    parameter int Apps = 3
) (
    input logic         clk_i,
    input logic         rst_ni,
    input test_kernel_t kernels_i[Apps],

    input  logic [NumSchedulers-1:0] fetch_valid_i,
    input  fetch_t                   fetch_i[NumSchedulers],
    output fetched_t                 fetched_o[NumSchedulers],
    input  logic                     gather_valid_i,
    input  gather_t                  gather_i,
    output lane_lines_t              gathered_o
);
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      for (int s = 0; s < NumSchedulers; s++) begin
        if (fetch_valid_i[s]) begin
          automatic warp_id_t id = fetch_i[s].id;
          fetched_o[s] <= instruction_at(
              kernels_i[int'(id.app)], int'(id.block), int'(id.warp), int'(fetch_i[s].pc)
          );
        end
      end
      if (gather_valid_i) gathered_o <= gather_lines(gather_i.handle);
    end
  end
endmodule
