// Moves thread blocks into and out of an SM: start, restore, finish, flush and save.
//
// A save area holds the block's tally, its barrier, a line for each warp, and then the rest of its
// registers and shared memory, which take time and bandwidth but carry no data. A yield leaves
// that rest out. Lines go one a cycle, and a block's lines follow the last block's without waiting
// for answers. This unit keeps no copy of what it saves.
module context_unit
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*, event_pkg::*;
#(
    parameter int Blocks = preset_pkg::NumBlocks,
    localparam type blocks_t = logic [Blocks-1:0],
    localparam type block_t = logic [index_bits(Blocks)-1:0]
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,
    input sm_id_t sm_i,

    // A launch that the front end admits in this cycle, and the slot that it gets.
    input logic        launch_valid_i,
    input launch_t     launch_i,
    input block_t      launch_slot_i,

    // Always taken. It does not reach a block that is launched in the same cycle.
    input logic     preempt_valid_i,
    input preempt_t preempt_i,

    // The block's resources are free by the time this is valid.
    output logic        exit_valid_o,
    input  logic        exit_ready_i,
    output block_exit_t exit_o,

    // The front end; see sm_front_end.
    output logic        put_valid_o,
    output put_t        put_o,
    output block_t      leaving_o,
    output logic        take_valid_o,
    input  taken_t      taken_i,
    input  tally_t      tally_i,
    input  barrier_t    barrier_i,
    output logic        retire_valid_o,
    output blocks_t     hold_o,
    output blocks_t     yield_o,
    input  blocks_t     ended_i,
    input  blocks_t     at_yield_i,
    input  blocks_t     stored_i,
    input  logic        quiet_i,

    // Memory. Replies come in any order and are always taken.
    output logic          req_valid_o,
    input  logic          req_ready_i,
    output mem_msg_t      req_o,
    output context_data_t req_data_o,
    input  logic          rsp_valid_i,
    input  mem_msg_t      rsp_i,
    input  context_data_t rsp_data_i,

    output event_t event_o
);
  typedef logic [11:0] index_t;  // of a line in a save area

  localparam index_t TallyLine = 0;
  localparam index_t BarrierLine = 1;
  localparam index_t FirstWarpLine = index_t'(ContextHeaderLines);
  // Beside the tally: the save area holds registers and shared memory too.
  localparam int WholeBit = $bits(tally_t);

  typedef struct packed {
    app_t        app;
    block_id_t   block;
    context_id_t context_id;
    index_t      state_lines;
    index_t      whole_lines;
  } resident_t;

  typedef enum logic [2:0] {
    OutIdle,
    OutChoose,  // between finishing, flushing and saving
    OutWarps,   // taking each warp, and writing it if the block is being saved
    OutRest,    // writing the header, then registers and shared memory
    OutExit
  } out_e;

  function automatic block_t first_of(blocks_t blocks);
    first_of = '0;
    for (int b = Blocks - 1; b >= 0; b--) if (blocks[b]) first_of = block_t'(b);
  endfunction

  resident_t resident_q[Blocks];
  cycle_t launched_at_q[Blocks], running_at_q[Blocks];
  index_t lines_due_q[Blocks];  // puts or replies before the block may run or leave

  blocks_t arriving_q;  // admitted but not in place, for one of the next three reasons
  blocks_t to_start_q, to_read_state_q, to_read_rest_q;
  blocks_t saving_q, saved_q;

  // ---------------------------------------------------------------- Who leaves

  out_e out_q;
  block_t leaving_q;
  outcome_e outcome_q;
  index_t out_line_q;
  signature_t signature_q;
  logic [31:0] instructions_q;

  blocks_t stopped, evictable;
  logic preempted;
  mechanism_e mechanism;
  cycle_t preempted_at;

  victim_picker #(
      .Blocks(Blocks)
  ) u_victims (
      .*,
      .admit_valid_i(launch_valid_i),
      .admit_slot_i(launch_slot_i),
      .admit_app_i(launch_i.app),
      .stopped_o(stopped),
      .leaving_i(leaving_q),
      .retire_valid_i(retire_valid_o),
      .preempted_o(preempted),
      .mechanism_o(mechanism),
      .preempted_at_o(preempted_at)
  );

  assign hold_o = arriving_q | stopped | ended_i;
  assign evictable = stopped & ~arriving_q & ~saving_q;
  assign leaving_o = leaving_q;

  // ---------------------------------------------------------------- The way out

  resident_t leaver;
  logic port_free, whole, saves, write;
  index_t write_line;
  context_data_t write_data;

  assign leaver = resident_q[leaving_q];
  assign port_free = !req_valid_o || req_ready_i;
  assign whole = mechanism != MechYield;
  assign saves = outcome_q == OutcomeSaved;
  assign take_valid_o = out_q == OutWarps && (port_free || !saves);
  assign write = port_free && saves && out_q inside {OutWarps, OutRest};
  assign retire_valid_o = out_q == OutExit && !exit_valid_o;

  always_comb begin
    write_line = out_line_q;
    write_data = '0;
    if (out_q == OutWarps) begin
      write_line = FirstWarpLine + index_t'(taken_i.warp);
      write_data = taken_i.state;
    end else if (out_line_q == TallyLine) begin
      write_data = context_data_t'(tally_i);
      write_data[WholeBit] = whole;
    end else if (out_line_q == BarrierLine) begin
      write_data = context_data_t'(barrier_i);
    end
  end

  // ---------------------------------------------------------------- The way in

  logic reading_q, starting_q, read, start;
  block_t reader_q, starter_q, answered;
  index_t read_line_q, read_end_q;
  logic [4:0] start_warp_q;
  context_line_t answered_line;

  assign answered = block_t'(rsp_i.tag);
  assign answered_line = rsp_i.line;
  assign read = reading_q && port_free && !write;
  assign start = starting_q && !rsp_valid_i;

  always_comb begin
    put_valid_o = 1'b0;
    put_o = '0;
    event_o = '0;
    if (rsp_valid_i && rsp_i.kind == MemContextRead) begin
      event_o = count(CountContextLinesRestored, rsp_i.app);
      if (answered_line.index < resident_q[answered].state_lines) begin
        put_valid_o = 1'b1;
        case (answered_line.index)
          TallyLine: put_o.what = PutTally;
          BarrierLine: put_o.what = PutBarrier;
          default: put_o.what = PutWarp;
        endcase
        put_o.block_slot = block_slot_t'(answered);
        put_o.block = resident_q[answered].block;
        put_o.warp = 5'(answered_line.index - FirstWarpLine);
        put_o.data = rsp_data_i;
      end
    end else if (rsp_valid_i) begin
      event_o = count(CountContextLinesSaved, rsp_i.app);
    end else if (start) begin
      automatic warp_state_t fresh = '0;
      fresh.signature = first_signature(resident_q[starter_q].block, start_warp_q);
      put_valid_o = 1'b1;
      put_o = '{what: PutWarp, block_slot: block_slot_t'(starter_q),
                block: resident_q[starter_q].block, warp: start_warp_q, data: fresh};
    end
  end

  // ---------------------------------------------------------------- State

  function automatic mem_msg_t request(mem_kind_e kind, block_t block, index_t index);
    context_line_t line = '{zero: '0, context_id: resident_q[block].context_id, index: index};
    return '{kind: kind, app: resident_q[block].app, sm: sm_i, tag: mem_tag_t'(block), line: line};
  endfunction

  always_ff @(posedge clk_i) begin : step
    if (req_ready_i) req_valid_o <= 1'b0;
    if (exit_ready_i) exit_valid_o <= 1'b0;

    if (write) begin
      req_valid_o <= 1'b1;
      req_o <= request(MemContextWrite, leaving_q, write_line);
      req_data_o <= write_data;
    end else if (read) begin
      req_valid_o <= 1'b1;
      req_o <= request(MemContextRead, reader_q, read_line_q);
    end

    // Admission.
    if (launch_valid_i) begin
      automatic block_t block = launch_slot_i;
      automatic index_t warps = index_t'(launch_i.kernel.needs.warps);
      automatic index_t state_lines = FirstWarpLine + warps;
      automatic index_t asked = launch_i.kernel.context_lines;

      resident_q[block] <= '{app: launch_i.app, block: launch_i.block,
                             context_id: launch_i.context_id, state_lines: state_lines,
                             whole_lines: asked > state_lines ? asked : state_lines};
      launched_at_q[block] <= now_i;
      lines_due_q[block] <= launch_i.resume ? state_lines : warps;
      arriving_q[block] <= 1'b1;
      to_start_q[block] <= !launch_i.resume;
      to_read_state_q[block] <= launch_i.resume;
    end

    // Fresh warps, one a cycle.
    if (start) begin
      start_warp_q <= start_warp_q + 1'b1;
      if (lines_due_q[starter_q] == 1) starting_q <= 1'b0;
    end else if (!starting_q && to_start_q != '0) begin
      starting_q <= 1'b1;
      starter_q <= first_of(to_start_q);
      start_warp_q <= '0;
      to_start_q[first_of(to_start_q)] <= 1'b0;
    end

    // Reads. The rest of a context is asked for once its tally has said that there is one.
    if (read) begin
      read_line_q <= read_line_q + 1'b1;
      if (read_line_q + 1'b1 == read_end_q) reading_q <= 1'b0;
    end else if (!reading_q && (to_read_state_q | to_read_rest_q) != '0) begin
      automatic block_t block = first_of(to_read_state_q | to_read_rest_q);
      reading_q <= 1'b1;
      reader_q <= block;
      if (to_read_state_q[block]) begin
        to_read_state_q[block] <= 1'b0;
        read_line_q <= '0;
        read_end_q <= resident_q[block].state_lines;
      end else begin
        to_read_rest_q[block] <= 1'b0;
        read_line_q <= resident_q[block].state_lines;
        read_end_q <= resident_q[block].whole_lines;
      end
    end

    // A reply or a fresh warp brings one block a line nearer to running or leaving.
    if (rsp_valid_i || start) begin
      automatic block_t block = rsp_valid_i ? answered : starter_q;
      automatic index_t rest = resident_q[block].whole_lines - resident_q[block].state_lines;
      automatic index_t due = lines_due_q[block] - 1'b1;

      if (put_valid_o && put_o.what == PutTally && rsp_data_i[WholeBit] && rest != '0) begin
        to_read_rest_q[block] <= 1'b1;
        due += rest;
      end
      lines_due_q[block] <= due;
      if (due == '0 && arriving_q[block]) begin
        arriving_q[block]   <= 1'b0;
        running_at_q[block] <= now_i;
      end else if (due == '0) begin
        saved_q[block] <= 1'b1;
      end
    end

    case (out_q)
      // Blocks that only have to report go first, since they free room at once.
      OutIdle: begin
        if (saved_q != '0) begin
          leaving_q <= first_of(saved_q);
          outcome_q <= OutcomeSaved;
          out_q <= OutExit;
        end else if (ended_i != '0 || (evictable != '0 && quiet_i)) begin
          leaving_q <= first_of(ended_i != '0 ? ended_i : evictable);
          out_q <= OutChoose;
        end
      end

      OutChoose: begin
        if (ended_i[leaving_q]) begin
          outcome_q <= OutcomeDone;
        end else if (mechanism == MechFlush && !stored_i[leaving_q]) begin
          outcome_q <= OutcomeFlushed;
        end else begin
          outcome_q <= OutcomeSaved;
          saving_q[leaving_q] <= 1'b1;
          lines_due_q[leaving_q] <= whole ? leaver.whole_lines : leaver.state_lines;
        end
        signature_q <= tally_i.line_sum;
        instructions_q <= '0;
        out_line_q <= FirstWarpLine;
        out_q <= OutWarps;
      end

      OutWarps: begin
        if (take_valid_o) begin
          signature_q <= signature_q + taken_i.state.signature;
          instructions_q <= instructions_q + 32'(taken_i.state.instructions);
          out_line_q <= out_line_q + 1'b1;
          if (out_line_q + 1'b1 == leaver.state_lines) begin
            out_line_q <= TallyLine;
            out_q <= saves ? OutRest : OutExit;
          end
        end
      end

      OutRest: begin
        if (write) begin
          automatic index_t next = out_line_q == BarrierLine ? leaver.state_lines : out_line_q + 1'b1;
          out_line_q <= next;
          if (next == (whole ? leaver.whole_lines : leaver.state_lines)) out_q <= OutIdle;
        end
      end

      default: begin
        if (retire_valid_o) begin
          exit_valid_o <= 1'b1;
          exit_o <= '{
              sm: sm_i,
              app: leaver.app,
              block: leaver.block,
              context_id: leaver.context_id,
              outcome: outcome_q,
              preempted: preempted,
              mechanism: saves && whole ? MechSwitch : mechanism,
              launched_at: launched_at_q[leaving_q],
              running_at: running_at_q[leaving_q],
              preempted_at: preempted_at,
              wakes_at: saves ? barrier_i.wakes_at : '0,
              signature: saves ? '0 : signature_q,
              instructions: saves ? '0 : instructions_q,
              load_lines: tally_i.load_lines,
              store_lines: tally_i.store_lines
          };
          saving_q[leaving_q] <= 1'b0;
          saved_q[leaving_q] <= 1'b0;
          out_q <= OutIdle;
        end
      end
    endcase

    if (!rst_ni) begin
      req_valid_o <= 1'b0;
      exit_valid_o <= 1'b0;
      arriving_q <= '0;
      to_start_q <= '0;
      to_read_state_q <= '0;
      to_read_rest_q <= '0;
      saving_q <= '0;
      saved_q <= '0;
      reading_q <= 1'b0;
      starting_q <= 1'b0;
      leaving_q <= '0;
      out_q <= OutIdle;
    end
  end

  logic unused_fields;
  assign unused_fields = ^{launch_i.kernel, rsp_i.sm, answered_line};

  // ---------------------------------------------------------------- Assertions

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && rsp_valid_i) begin
      a_reply_never_reaches_the_next_owner :
      assert ((rsp_i.kind == MemContextRead ? arriving_q[answered] : saving_q[answered]) &&
              rsp_i.app == resident_q[answered].app &&
              answered_line.context_id == resident_q[answered].context_id);
      no_more_lines_move_than_the_context_has :
      assert (lines_due_q[answered] != '0 && answered_line.index < resident_q[answered].whole_lines);
    end
    if (rst_ni && retire_valid_o) begin
      every_line_has_moved : assert (lines_due_q[leaving_q] == '0);
      no_flush_after_a_store : assert (outcome_q != OutcomeFlushed || tally_i.store_lines == '0);
      only_a_victim_leaves_early : assert (outcome_q == OutcomeDone || preempted);
    end
    if (rst_ni && take_valid_o && outcome_q == OutcomeDone) begin
      every_warp_of_a_finished_block_has_ended : assert (taken_i.state.ended);
    end
  end
`endif
endmodule
