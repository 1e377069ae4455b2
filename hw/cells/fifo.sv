// First-in, first-out queue. An item pushed in one cycle can be popped in the next.
//
// Both handshake outputs come straight from registers, so a fifo cuts every combinational path.
// A full fifo takes nothing, even while it is popped: full rate needs a Depth of 2.
module fifo #(
    parameter type data_t = logic [7:0],
    parameter int unsigned Depth = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic  in_valid_i,
    output logic  in_ready_o,
    input  data_t in_data_i,

    output logic  out_valid_o,
    input  logic  out_ready_i,
    output data_t out_data_o    // meaningful only with out_valid_o
);
  localparam int unsigned SlotWidth = Depth > 1 ? $clog2(Depth) : 1;
  typedef logic [SlotWidth-1:0] slot_t;
  typedef logic [$clog2(Depth+1)-1:0] count_t;

  data_t items_q[Depth];
  slot_t head_q, tail_q;
  count_t count_q;
  logic push, pop;

  function automatic slot_t after(slot_t slot);
    return slot == slot_t'(Depth - 1) ? '0 : slot + 1'b1;
  endfunction

  assign in_ready_o = count_q != count_t'(Depth);
  assign out_valid_o = count_q != '0;
  assign out_data_o = items_q[head_q];
  assign push = in_valid_i && in_ready_o;
  assign pop = out_valid_o && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q  <= '0;
      tail_q  <= '0;
      count_q <= '0;
    end else begin
      if (push) begin
        items_q[tail_q] <= in_data_i;
        tail_q <= after(tail_q);
      end
      if (pop) head_q <= after(head_q);
      if (push != pop) count_q <= push ? count_q + 1'b1 : count_q - 1'b1;
    end
  end
endmodule
