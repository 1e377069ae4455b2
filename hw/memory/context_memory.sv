// One channel's share of the saved contexts, and the way to them past the L2.
//
// Each request is a full DRAM access, and takes effect when the DRAM answers. Only the first Words
// lines hold data: they are the warp and block state. The rest stand for registers and shared memory.
module context_memory
  import gpu_pkg::*, memory_pkg::*;
#(
    parameter int Words = 16,
    parameter int Slots = 4,  // requests in flight
    localparam int SlotWidth = index_bits(Slots)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic          req_valid_i,
    output logic          req_ready_o,
    input  mem_msg_t      req_i,
    input  key_t          req_key_i,    // its line, within this channel
    input  context_data_t req_data_i,

    // A request is taken together with its DRAM access, which is tagged with its slot.
    output logic               dram_valid_o,
    input  logic               dram_ready_i,
    output dram_pkg::request_t dram_o,

    // The DRAM's answer is taken together with the reply.
    input  logic                 done_valid_i,
    input  logic [SlotWidth-1:0] done_slot_i,
    input  logic                 rsp_ready_i,
    output mem_msg_t             rsp_o,
    output context_data_t        rsp_data_o
);
  typedef logic [SlotWidth-1:0] slot_t;
  typedef logic [index_bits(Words)-1:0] word_t;

  context_data_t words_q[Words];

  logic [Slots-1:0] free_q, holds_data_q;
  mem_msg_t msg_q[Slots];
  word_t word_q[Slots];
  context_data_t data_q[Slots];

  slot_t slot;

  always_comb begin
    slot = '0;
    for (int i = Slots - 1; i >= 0; i--) if (free_q[i]) slot = slot_t'(i);
  end

  assign dram_valid_o = req_valid_i && free_q != '0;
  assign req_ready_o = dram_ready_i && free_q != '0;

  always_comb begin
    dram_o = '0;
    if (req_valid_i) begin
      dram_o = '{write: req_i.kind == MemContextWrite, app: req_i.app, tag: dram_pkg::dram_tag_t'(slot),
                 address: dram_address(1'b1, req_key_i)};
    end
  end

  always_comb begin
    rsp_o = '0;
    rsp_data_o = '0;
    if (done_valid_i) begin
      rsp_o = msg_q[done_slot_i];
      if (rsp_o.kind == MemContextRead && holds_data_q[done_slot_i]) rsp_data_o = words_q[word_q[done_slot_i]];
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      free_q <= '1;
    end else begin
      if (req_valid_i && req_ready_o) begin
        free_q[slot] <= 1'b0;
        holds_data_q[slot] <= req_key_i.line < Words;
        msg_q[slot] <= req_i;
        word_q[slot] <= word_t'(req_key_i.line);
        data_q[slot] <= req_data_i;
      end
      if (done_valid_i && rsp_ready_i) begin
        free_q[done_slot_i] <= 1'b1;
        if (rsp_o.kind == MemContextWrite && holds_data_q[done_slot_i]) begin
          words_q[word_q[done_slot_i]] <= data_q[done_slot_i];
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && done_valid_i) begin
      each_request_is_answered_once : assert (!free_q[done_slot_i]);
    end
  end
endmodule
