// Round-robin arbiter: grants the first requester after the last one that was served.
//
// A requester that keeps asking is served within Ports grants. The grant follows req_i in the same
// cycle, and may move to another requester until it is taken.
module rr_arbiter #(
    parameter int unsigned Ports = 2,
    localparam int unsigned IndexWidth = Ports > 1 ? $clog2(Ports) : 1
) (
    input logic clk_i,
    input logic rst_ni,

    input logic [Ports-1:0] req_i,

    output logic                  grant_valid_o,
    input  logic                  grant_ready_i,  // the grant is taken, and the turn moves on
    output logic [IndexWidth-1:0] grant_index_o
);
  logic [Ports-1:0] unserved_q;  // the ports above the last one served
  logic [Ports-1:0] candidates;

  assign grant_valid_o = req_i != '0;
  assign candidates = (req_i & unserved_q) != '0 ? req_i & unserved_q : req_i;

  always_comb begin
    grant_index_o = '0;
    for (int i = Ports - 1; i >= 0; i--) if (candidates[i]) grant_index_o = IndexWidth'(i);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) unserved_q <= '1;
    else if (grant_valid_o && grant_ready_i) unserved_q <= {Ports{1'b1}} << grant_index_o << 1;
  end
endmodule
