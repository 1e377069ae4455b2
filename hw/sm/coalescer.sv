// Turns each memory instruction into one request for each distinct line, one a cycle, and reports
// when all of a load's lines are back. Accesses are served whole and in order.
module coalescer
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*, event_pkg::*;
#(
    parameter int Warps = 64  // in the SM
) (
    input logic   clk_i,
    input logic   rst_ni,
    input sm_id_t sm_i,

    input  logic    access_valid_i,
    output logic    access_ready_o,
    input  access_t access_i,

    // The answer comes in the next cycle and holds until the next request.
    output logic        gather_valid_o,
    output gather_t     gather_o,
    input  lane_lines_t gathered_i,

    // To the L1, which answers every line but a store's, a cycle later at the soonest.
    output logic     req_valid_o,
    input  logic     req_ready_i,
    output mem_msg_t req_o,
    input  logic     rsp_valid_i,
    input  result_t  rsp_tag_i,

    output logic       loaded_valid_o,   // rsp_tag_i is the last line of its load
    output logic       stored_valid_o,   // a store's last line leaves
    output warp_slot_t stored_slot_o,
    output logic       touched_valid_o,  // any access's last line leaves
    output touched_t   touched_o,

    output event_t events_o[2]
);
  typedef logic [LineBits+$bits(line_t)-1:0] address_t;
  typedef logic [Lanes-1:0] lanes_t;
  typedef logic [5:0] line_count_t;
  typedef logic [$clog2(Warps*ScoreboardNames)-1:0] load_t;

  localparam int LineBytes = 1 << LineBits;

  function automatic mem_kind_e kind_of(op_e op);
    case (op)
      OpLoadUncached: return MemLoadUncached;
      OpAtomic: return MemAtomic;
      OpStore, OpLocalStore: return MemStore;
      default: return MemLoad;
    endcase
  endfunction

  // The access that is being sent.
  logic busy_q, gather_q;
  op_e op_q;
  app_t app_q;
  block_slot_t block_slot_q;
  result_t tag_q;
  signature_t signature_q, line_sum_q;
  line_count_t sent_q, unanswered_q;
  // A strided access steps from line to line; a gather crosses off lanes.
  address_t address_q;
  logic [22:0] step_q;
  line_t last_line_q;
  lanes_t lanes_q, lanes_left;

  // The lines still to come for each load that has been sent whole.
  line_count_t lines_due_q[Warps*ScoreboardNames];

  line_t line;
  logic last, send, accept, answers_current;

  always_comb begin : next_line
    line = address_q[LineBits+:$bits(line_t)];
    last = line == last_line_q;
    lanes_left = lanes_q;
    if (busy_q && gather_q) begin
      automatic logic [4:0] first = '0;
      for (int i = Lanes - 1; i >= 0; i--) if (lanes_q[i]) first = 5'(i);
      line = gathered_i[first];
      for (int i = 0; i < Lanes; i++) if (lanes_q[i]) lanes_left[i] = gathered_i[i] != line;
      last = lanes_left == '0;
    end
  end

  assign req_valid_o = busy_q;
  assign req_o = '{kind: kind_of(op_q), app: app_q, sm: sm_i, tag: tag_q, line: line};
  assign send = req_valid_o && req_ready_i;

  assign access_ready_o = !busy_q || (send && last);
  assign accept = access_valid_i && access_ready_o;
  assign gather_valid_o = accept && access_i.instr.gather;
  assign gather_o = gather_valid_o ? '{id: access_i.owner.id, handle: access_i.operand} : '0;

  assign answers_current = rsp_valid_i && busy_q && rsp_tag_i == tag_q;
  assign loaded_valid_o = rsp_valid_i && !answers_current && lines_due_q[load_t'(rsp_tag_i)] == 1;
  assign touched_valid_o = send && last;
  assign stored_valid_o = touched_valid_o && req_o.kind == MemStore;
  assign stored_slot_o = stored_valid_o ? tag_q.slot : '0;

  always_comb begin : report
    touched_o = '0;
    events_o[0] = '0;
    events_o[1] = '0;
    if (touched_valid_o) begin
      touched_o.block_slot = block_slot_q;
      touched_o.line_sum   = line_sum_q + fold(signature_q, 64'(line));
      if (op_q inside {OpLoad, OpLoadUncached}) touched_o.load_lines = sent_q + 1'b1;
      if (op_q inside {OpStore, OpAtomic}) touched_o.store_lines = sent_q + 1'b1;
      events_o[0] = count(CountMemoryIssued, app_q);
      if (sent_q != '0) events_o[1] = count(CountDivergentIssued, app_q);
    end
  end

  always_ff @(posedge clk_i) begin : step
    automatic line_count_t unanswered = unanswered_q + 6'(send) - 6'(answers_current);

    unanswered_q <= unanswered;
    if (rsp_valid_i && !answers_current) begin
      lines_due_q[load_t'(rsp_tag_i)] <= lines_due_q[load_t'(rsp_tag_i)] - 1'b1;
    end

    if (send && last) begin
      busy_q <= 1'b0;
      lines_due_q[load_t'(tag_q)] <= unanswered;
    end else if (send) begin
      sent_q <= sent_q + 1'b1;
      line_sum_q <= line_sum_q + fold(signature_q, 64'(line));
      address_q <= address_q + address_t'(step_q);
      lanes_q <= lanes_left;
    end

    if (accept) begin
      automatic logic [22:0] stride = access_i.instr.stride;
      automatic logic [4:0] last_lane = 5'(access_i.instr.lanes - 1'b1);
      automatic address_t first = address_t'(access_i.operand);

      busy_q <= 1'b1;
      gather_q <= access_i.instr.gather;
      op_q <= access_i.instr.op;
      app_q <= access_i.owner.id.app;
      block_slot_q <= access_i.owner.block_slot;
      tag_q <= '{slot: access_i.owner.id.slot, name: access_i.instr.dst};
      signature_q <= access_i.signature;
      line_sum_q <= '0;
      sent_q <= '0;
      unanswered_q <= '0;
      address_q <= first;
      // Lanes less than a line apart leave no line out between the first and the last.
      step_q <= stride < 23'(LineBytes) ? 23'(LineBytes) : stride;
      last_line_q <= line_t'((first + address_t'(stride) * address_t'(last_lane)) >> LineBits);
      lanes_q <= ~(~lanes_t'(0) << access_i.instr.lanes);
    end

    if (!rst_ni) busy_q <= 1'b0;
  end

  logic unused_sources;
  assign unused_sources = ^access_i.instr.src;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && accept) begin
      an_access_has_1_to_32_lanes : assert (access_i.instr.lanes inside {[1 : 32]});
      a_store_has_no_destination :
      assert (kind_of(access_i.instr.op) != MemStore || access_i.instr.dst == '0);
    end
    if (rst_ni && send) an_access_has_at_most_32_lines : assert (sent_q < 6'(Lanes));
    if (rst_ni && rsp_valid_i) begin
      every_reply_was_asked_for :
      assert ((answers_current ? unanswered_q : lines_due_q[load_t'(rsp_tag_i)]) != '0);
    end
  end
`endif
endmodule
