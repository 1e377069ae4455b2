// Holds writes back and lets them go in batches, so that the data bus seldom turns round.
//
// Reads pass straight through, except during a drain. A drain sends all the writes held when it
// starts. It starts when the buffer is full, when the DRAM has nothing else to do, when a read
// needs a held write's address, or when MaxPasses reads have overtaken a write.
module dram_write_buffer
  import dram_pkg::*;
#(
    parameter int unsigned Depth = 32,
    parameter int unsigned MaxPasses = 512
) (
    input logic clk_i,
    input logic rst_ni,

    input logic dram_idle_i,

    input  logic     in_valid_i,
    output logic     in_ready_o,  // depends on the request
    input  request_t in_i,

    output logic     out_valid_o,
    input  logic     out_ready_i,
    output request_t out_o
);
  localparam int unsigned SlotWidth = Depth > 1 ? $clog2(Depth) : 1;
  typedef logic [SlotWidth-1:0] slot_t;
  typedef logic [$clog2(MaxPasses+1)-1:0] passes_t;

  request_t writes_q[Depth];  // a ring
  logic [Depth-1:0] held_q, batch_q;
  slot_t head_q, tail_q;
  passes_t passes_q;
  logic draining, full, conflict, overdue, read_may_pass, start_drain;

  function automatic slot_t after(slot_t slot);
    return slot == slot_t'(Depth - 1) ? '0 : slot + 1'b1;
  endfunction

  always_comb begin
    conflict = 1'b0;
    if (in_valid_i && !in_i.write) begin
      for (int i = 0; i < Depth; i++) begin
        if (held_q[i]) conflict |= writes_q[i].address == in_i.address;
      end
    end
  end

  assign draining = batch_q != '0;
  assign full = held_q == '1;
  assign overdue = passes_q == passes_t'(MaxPasses);
  assign start_drain = !draining && held_q != '0 && (full || dram_idle_i || conflict || overdue);
  assign read_may_pass = !draining && !conflict;

  assign in_ready_o = in_i.write ? !full : read_may_pass && out_ready_i;
  assign out_valid_o = draining || (in_valid_i && !in_i.write && read_may_pass);
  assign out_o = draining ? writes_q[head_q] : in_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      held_q   <= '0;
      batch_q  <= '0;
      head_q   <= '0;
      tail_q   <= '0;
      passes_q <= '0;
    end else begin
      if (in_valid_i && in_ready_o) begin
        if (in_i.write) begin
          writes_q[tail_q] <= in_i;
          held_q[tail_q] <= 1'b1;
          tail_q <= after(tail_q);
        end else if (held_q != '0) begin
          passes_q <= passes_q + 1'b1;
        end
      end
      if (start_drain) begin
        batch_q  <= held_q;
        passes_q <= '0;
      end else if (draining && out_ready_i) begin
        held_q[head_q] <= 1'b0;
        batch_q[head_q] <= 1'b0;
        head_q <= after(head_q);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && draining && out_ready_i) begin
      oldest_write_goes_first : assert (held_q[head_q] && batch_q[head_q]);
    end
  end
endmodule
