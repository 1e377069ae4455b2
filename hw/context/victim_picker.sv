// Turns orders to preempt into a mark on each block that has to leave.
//
// The oldest blocks stay, since they are the nearest to their end. A mark stands until the block
// stops, or until a later order for its application replaces it.
module victim_picker
  import gpu_pkg::*;
#(
    parameter int Blocks = 16,
    localparam type blocks_t = logic [Blocks-1:0],
    localparam type block_t = logic [index_bits(Blocks)-1:0]
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    input logic   admit_valid_i,
    input block_t admit_slot_i,
    input app_t   admit_app_i,

    input logic     preempt_valid_i,
    input preempt_t preempt_i,

    input  blocks_t ended_i,
    input  blocks_t at_yield_i,
    output blocks_t yield_o,     // to stop at their next yield point
    output blocks_t stopped_o,   // stopped for good: they will be saved or flushed

    // The mark on the block that is leaving.
    input  block_t     leaving_i,
    input  logic       retire_valid_i,
    output logic       preempted_o,
    output mechanism_e mechanism_o,
    output cycle_t     preempted_at_o
);
  app_t app_q[Blocks];
  blocks_t older_q[Blocks];  // the blocks that came before this one
  mechanism_e mechanism_q[Blocks];
  cycle_t preempted_at_q[Blocks];
  blocks_t resident_q, marked_q, yield_q, stopped_q;

  always_ff @(posedge clk_i) begin : step
    automatic blocks_t stopped = stopped_q | (yield_q & at_yield_i);

    stopped_q <= stopped;

    if (preempt_valid_i) begin
      automatic blocks_t addressed = '0;
      for (int b = 0; b < Blocks; b++) addressed[b] = preempt_i.apps[app_q[b]];
      addressed &= resident_q & ~stopped & ~ended_i;

      for (int b = 0; b < Blocks; b++) begin
        if (addressed[b]) begin
          automatic logic victim = $countones(older_q[b] & addressed) >= preempt_i.keep;
          marked_q[b] <= victim;
          yield_q[b] <= victim && preempt_i.mechanism == MechYield;
          stopped_q[b] <= victim && preempt_i.mechanism inside {MechSwitch, MechFlush};
          mechanism_q[b] <= preempt_i.mechanism;
          if (!marked_q[b]) preempted_at_q[b] <= now_i;
        end
      end
    end

    if (admit_valid_i) begin
      resident_q[admit_slot_i] <= 1'b1;
      app_q[admit_slot_i] <= admit_app_i;
      for (int b = 0; b < Blocks; b++) if (resident_q[b]) older_q[b][admit_slot_i] <= 1'b0;
      older_q[admit_slot_i] <= resident_q;
    end

    if (retire_valid_i) begin
      resident_q[leaving_i] <= 1'b0;
      marked_q[leaving_i] <= 1'b0;
      yield_q[leaving_i] <= 1'b0;
      stopped_q[leaving_i] <= 1'b0;
    end

    if (!rst_ni) begin
      resident_q <= '0;
      marked_q <= '0;
      yield_q <= '0;
      stopped_q <= '0;
    end
  end

  assign yield_o = yield_q;
  assign stopped_o = stopped_q;
  assign preempted_o = marked_q[leaving_i];
  assign mechanism_o = preempted_o ? mechanism_q[leaving_i] : MechDrain;
  assign preempted_at_o = preempted_o ? preempted_at_q[leaving_i] : '0;
endmodule
