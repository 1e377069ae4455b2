// One streaming multiprocessor: front end, context unit, L1 and counters. The L1 and the context
// unit take turns at one crossbar port.
module sm
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*, event_pkg::*;
  import preset_pkg::NumSchedulers, preset_pkg::NumBlocks;
(
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,
    input sm_id_t sm_i,

    // The partition controller.
    input  logic        launch_valid_i,
    output logic        launch_ready_o,   // the block fits
    input  launch_t     launch_i,
    input  logic        preempt_valid_i,
    input  preempt_t    preempt_i,
    output logic        exit_valid_o,
    input  logic        exit_ready_i,
    output block_exit_t exit_o,
    output sm_status_t  status_o,

    // The host. Answers come in the next cycle, and hold.
    output logic [NumSchedulers-1:0] fetch_valid_o,
    output fetch_t                   fetch_o[NumSchedulers],
    input  fetched_t                 fetched_i[NumSchedulers],
    output logic                     gather_valid_o,
    output gather_t                  gather_o,
    input  lane_lines_t              gathered_i,

    // The crossbar. A request does not change until it is taken.
    output logic          req_valid_o,
    input  logic          req_ready_i,
    output mem_msg_t      req_o,
    output context_data_t req_data_o,
    input  logic          rsp_valid_i,
    output logic          rsp_ready_o,
    input  mem_msg_t      rsp_i,
    input  context_data_t rsp_data_i,

    input  probe_t    probe_i,
    output total_t    total_o,
    output sm_waits_t waits_o   // as of the last probe
);
  logic put_valid, take_valid, retire_valid, quiet;
  logic [index_bits(NumBlocks)-1:0] admit_slot, leaving;
  put_t put;
  taken_t taken;
  tally_t tally;
  barrier_t barrier;
  logic [NumBlocks-1:0] hold, yield, ended, at_yield, stored;

  logic access_valid, access_ready, loaded_valid;
  mem_msg_t access;
  mem_tag_t loaded_tag;

  logic miss_valid, fill_ready, context_valid, context_turn, context_reply;
  mem_msg_t miss, context_req;

  localparam int IssueLanes = 2 * NumSchedulers;
  event_t issue_events[IssueLanes], access_events[2], l1_events[L1EventLanes];
  event_t context_event, crossbar_event;
  logic [6:0] warps_running, warps_with_results_due, warps_at_barrier;

  sm_front_end u_front_end (
      .*,
      .admit_valid_i(launch_valid_i),
      .admit_ready_o(launch_ready_o),
      .admit_app_i(launch_i.app),
      .admit_needs_i(launch_i.kernel.needs),
      .admit_slot_o(admit_slot),
      .put_valid_i(put_valid),
      .put_i(put),
      .leaving_i(leaving),
      .take_valid_i(take_valid),
      .taken_o(taken),
      .tally_o(tally),
      .barrier_o(barrier),
      .retire_valid_i(retire_valid),
      .hold_i(hold),
      .yield_i(yield),
      .ended_o(ended),
      .at_yield_o(at_yield),
      .stored_o(stored),
      .quiet_o(quiet),
      .req_valid_o(access_valid),
      .req_ready_i(access_ready),
      .req_o(access),
      .rsp_valid_i(loaded_valid),
      .rsp_tag_i(loaded_tag),
      .issue_events_o(issue_events),
      .access_events_o(access_events),
      .census_i(probe_i.valid),
      .warps_running_o(warps_running),
      .warps_with_results_due_o(warps_with_results_due),
      .warps_at_barrier_o(warps_at_barrier)
  );

  context_unit u_context (
      .*,
      .launch_valid_i(launch_valid_i && launch_ready_o),
      .launch_slot_i(admit_slot),
      .put_valid_o(put_valid),
      .put_o(put),
      .leaving_o(leaving),
      .take_valid_o(take_valid),
      .taken_i(taken),
      .tally_i(tally),
      .barrier_i(barrier),
      .retire_valid_o(retire_valid),
      .hold_o(hold),
      .yield_o(yield),
      .ended_i(ended),
      .at_yield_i(at_yield),
      .stored_i(stored),
      .quiet_i(quiet),
      .req_valid_o(context_valid),
      .req_ready_i(req_ready_i && context_turn),
      .req_o(context_req),
      .rsp_valid_i(rsp_valid_i && context_reply),
      .rsp_i(context_reply ? rsp_i : '0),
      .event_o(context_event)
  );

  l1_cache u_l1 (
      .*,
      .core_req_valid_i(access_valid),
      .core_req_ready_o(access_ready),
      .core_req_i(access),
      .core_rsp_valid_o(loaded_valid),
      .core_rsp_tag_o(loaded_tag),
      .mem_req_valid_o(miss_valid),
      .mem_req_ready_i(req_ready_i && !context_turn),
      .mem_req_o(miss),
      .mem_rsp_valid_i(rsp_valid_i && !context_reply),
      .mem_rsp_ready_o(fill_ready),
      .mem_rsp_i(rsp_i),
      .events_o(l1_events)
  );

  // ---------------------------------------------------------------- The crossbar port

  logic refused, refused_q, context_turn_q;
  cycle_t refused_since_q;

  assign context_turn = refused_q ? context_turn_q : context_valid && !(miss_valid && context_turn_q);
  assign req_valid_o = context_valid || miss_valid;
  assign req_o = context_turn ? context_req : miss;
  assign refused = req_valid_o && !req_ready_i;

  assign context_reply = rsp_i.kind inside {MemContextWrite, MemContextRead};
  assign rsp_ready_o = context_reply || fill_ready;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      refused_q <= 1'b0;
      context_turn_q <= 1'b0;
    end else if (req_valid_o) begin
      refused_q <= refused;
      context_turn_q <= context_turn;
      if (refused && !refused_q) refused_since_q <= now_i;
    end
  end

  // ---------------------------------------------------------------- Counters

  // A stall is counted when it ends, so that it changes no state while it lasts.
  always_comb begin
    crossbar_event = '0;
    if (refused_q && !refused && !context_turn) begin
      crossbar_event = count(CountCrossbarStalls, miss.app, 23'(now_i - refused_since_q));
    end
  end

  localparam int OwnLanes = 4;
  event_t events[OwnLanes+IssueLanes+L1EventLanes];

  assign events[0] = context_event;
  assign events[1] = crossbar_event;
  assign events[2] = access_events[0];
  assign events[3] = access_events[1];
  for (genvar s = 0; s < IssueLanes; s++) begin : g_issue_lane
    assign events[OwnLanes+s] = issue_events[s];
  end
  for (genvar lane = 0; lane < L1EventLanes; lane++) begin : g_l1_lane
    assign events[OwnLanes+IssueLanes+lane] = l1_events[lane];
  end

  counter_bank #(
      .EventLanes(OwnLanes + IssueLanes + L1EventLanes)
  ) u_counters (
      .*,
      .events_i(events)
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      waits_o <= '0;
    end else if (probe_i.valid) begin
      waits_o <= '{
          warps_running: warps_running,
          warps_with_results_due: warps_with_results_due,
          warps_at_barrier: warps_at_barrier,
          l1_refuses: access_valid && !access_ready,
          crossbar_refuses: refused,
          context_unit_busy: hold != '0
      };
    end
  end
endmodule
