// The blocks of one application's kernel that are on no SM: those not yet started, and the queue
// of preempted ones. It also lends each started block a save area until it is done.
//
// Preempted blocks go first. So no more blocks are started and unfinished than the GPU can hold,
// which bounds both the queue and the save areas.
module block_pool
  import gpu_pkg::*;
#(
    parameter int Contexts = 32  // blocks that the GPU can hold
) (
    input logic clk_i,
    input logic rst_ni,

    input logic        start_i,  // only when no block is unfinished
    input logic [24:0] grid_blocks_i,

    output logic        waiting_o,
    input  logic        take_i,
    output block_id_t   block_o,
    output context_id_t context_o,
    output logic        resume_o,
    output logic        rerun_o,    // the block was flushed

    input logic        exit_i,
    input outcome_e    exit_outcome_i,
    input block_id_t   exit_block_i,
    input context_id_t exit_context_i,
    input cycle_t      exit_wakes_at_i,

    output logic [24:0] unfinished_o,
    output cycle_t      ready_at_o     // when the first waiting block has its host I/O back
);
  typedef struct packed {
    block_id_t   block;
    context_id_t context_id;
    logic        saved;
  } preempted_t;

  logic [24:0] started_q, unstarted_q, unfinished_q;
  cycle_t first_wake_q;
  logic done, preempted, any_preempted, any_returned, queue_has_room, returned_has_room, fresh;
  preempted_t arriving, head;
  context_id_t returned;

  assign done = exit_i && exit_outcome_i == OutcomeDone;
  assign preempted = exit_i && !done;
  assign arriving = '{
          block: exit_block_i,
          context_id: exit_context_i,
          saved: exit_outcome_i == OutcomeSaved
      };

  fifo #(
      .data_t(preempted_t),
      .Depth (Contexts)
  ) u_preempted (
      .clk_i,
      .rst_ni,
      .in_valid_i (preempted),
      .in_ready_o (queue_has_room),
      .in_data_i  (arriving),
      .out_valid_o(any_preempted),
      .out_ready_i(take_i),
      .out_data_o (head)
  );

  // The first Contexts blocks of a kernel use the save areas in order; later ones, those returned.
  assign fresh = started_q < 25'(Contexts);

  fifo #(
      .data_t(context_id_t),
      .Depth (Contexts)
  ) u_returned (
      .clk_i,
      .rst_ni     (rst_ni && !start_i),
      .in_valid_i (done),
      .in_ready_o (returned_has_room),
      .in_data_i  (exit_context_i),
      .out_valid_o(any_returned),
      .out_ready_i(take_i && !any_preempted && !fresh),
      .out_data_o (returned)
  );

  // A block that has left its SM is seen here a little later, so room alone is not enough.
  assign waiting_o = any_preempted || unstarted_q != '0 && (fresh || any_returned);
  assign block_o = any_preempted ? head.block : block_id_t'(started_q);
  assign context_o = any_preempted ? head.context_id : fresh ? context_id_t'(started_q) : returned;
  assign resume_o = any_preempted && head.saved;
  assign rerun_o = any_preempted && !head.saved;
  assign unfinished_o = unfinished_q;
  assign ready_at_o = any_preempted ? first_wake_q : '0;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      started_q <= '0;
      unstarted_q <= '0;
      unfinished_q <= '0;
    end else if (start_i) begin
      started_q <= '0;
      unstarted_q <= grid_blocks_i;
      unfinished_q <= grid_blocks_i;
    end else begin
      if (take_i && !any_preempted) begin
        started_q   <= started_q + 1'b1;
        unstarted_q <= unstarted_q - 1'b1;
      end
      if (done) unfinished_q <= unfinished_q - 1'b1;
      if (preempted && (!any_preempted || exit_wakes_at_i < first_wake_q))
        first_wake_q <= exit_wakes_at_i;
    end
  end

`ifndef SYNTHESIS
  // Follows each save area: the block that has it, and whether that block is on an SM.
  typedef enum logic [1:0] {Unused, OnSm, Queued} use_e;
  typedef logic [index_bits(Contexts)-1:0] slot_t;

  use_e use_q[Contexts];
  block_id_t user_q[Contexts];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      use_q <= '{default: Unused};
    end else begin
      if (start_i) one_kernel_at_a_time: assert (unfinished_q == '0 && grid_blocks_i != '0);
      if (take_i) begin
        preempted_blocks_go_first:
        assert (waiting_o && use_q[slot_t'(context_o)] == (any_preempted ? Queued : Unused));
        use_q[slot_t'(context_o)]  <= OnSm;
        user_q[slot_t'(context_o)] <= block_o;
      end
      if (exit_i) begin
        block_leaves_once:
        assert (use_q[slot_t'(exit_context_i)] == OnSm && user_q[slot_t'(exit_context_i)] == exit_block_i);
        nothing_overflows: assert (done ? returned_has_room : queue_has_room);
        use_q[slot_t'(exit_context_i)] <= done ? Unused : Queued;
      end
    end
  end
`endif
endmodule
