// Runs the warps of the thread blocks that it is given, and sends their accesses to the L1.
//
// Blocks come and go through the context unit, a line of state at a time:
//   in:   admit, hold, put each warp (and the tally and barrier, on a restore), stop holding
//   out:  hold, wait for quiet_o unless the block has ended, take each warp, retire
module sm_front_end
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*, event_pkg::*;
#(
    parameter int Warps = preset_pkg::NumWarps,
    parameter int Blocks = preset_pkg::NumBlocks,
    parameter int Registers = preset_pkg::NumRegisters,
    parameter int SharedBytes = preset_pkg::SharedBytes,
    parameter int Schedulers = preset_pkg::NumSchedulers,
    parameter int GreedyThenOldest = preset_pkg::GreedyThenOldest,
    parameter int AluLatency = preset_pkg::AluLatency,
    parameter int SfuLatency = preset_pkg::SfuLatency,
    parameter int SfuInterval = preset_pkg::SfuInterval,
    parameter int DoubleLatency = preset_pkg::DoubleLatency,
    parameter int DoubleInterval = preset_pkg::DoubleInterval,
    parameter int SharedLatency = preset_pkg::SharedLatency,
    parameter int SharedInterval = preset_pkg::SharedInterval,
    localparam type blocks_t = logic [Blocks-1:0],
    localparam type block_t = logic [index_bits(Blocks)-1:0]
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,
    input sm_id_t sm_i,

    // Admission. Ready says that the block fits.
    input  logic        admit_valid_i,
    output logic        admit_ready_o,
    input  app_t        admit_app_i,
    input  resources_t  admit_needs_i,
    output block_t      admit_slot_o,
    output sm_status_t  status_o,

    // State of a held block, in and out. These are always taken.
    input  logic        put_valid_i,
    input  put_t        put_i,
    input  block_t      leaving_i,       // the block that the next five refer to
    input  logic        take_valid_i,    // gives up any one of its warps, in the same cycle
    output taken_t      taken_o,
    output tally_t      tally_o,
    output barrier_t    barrier_o,
    input  logic        retire_valid_i,  // frees its slot and resources

    // A bit for each block slot.
    input  blocks_t hold_i,      // issue nothing
    input  blocks_t yield_i,     // go no further than the next yield point
    output blocks_t ended_o,
    output blocks_t at_yield_o,
    output blocks_t stored_o,    // final once the block is held and quiet
    output logic    quiet_o,     // no held block has anything outstanding

    // Instructions and gather addresses. Answers come in the next cycle, and hold.
    output logic [Schedulers-1:0] fetch_valid_o,
    output fetch_t                fetch_o[Schedulers],
    input  fetched_t              fetched_i[Schedulers],
    output logic                  gather_valid_o,
    output gather_t               gather_o,
    input  lane_lines_t           gathered_i,

    // The L1.
    output logic     req_valid_o,
    input  logic     req_ready_i,
    output mem_msg_t req_o,
    input  logic     rsp_valid_i,
    input  mem_tag_t rsp_tag_i,

    output event_t issue_events_o[2*Schedulers],
    output event_t access_events_o[2],

    // Counts of warps, given only while `census_i` is high.
    input  logic       census_i,
    output logic [6:0] warps_running_o,
    output logic [6:0] warps_with_results_due_o,
    output logic [6:0] warps_at_barrier_o
);
  localparam int WarpsEach = Warps / Schedulers;
  typedef logic [Warps-1:0] warps_t;
  typedef logic [index_bits(WarpsEach)-1:0] warp_t;
  typedef logic [index_bits(Schedulers)-1:0] scheduler_t;

  function automatic scheduler_t scheduler_of(warp_slot_t slot);
    return scheduler_t'(32'(slot) / unsigned'(WarpsEach));
  endfunction

  function automatic warp_t warp_of(warp_slot_t slot);
    return warp_t'(32'(slot) % unsigned'(WarpsEach));
  endfunction

  warps_t live, hold_warps, release_warps, parked, ended, results_due;
  warp_owner_t put_owner;
  warp_slot_t take_slot, stored_slot;
  result_t loaded;
  touched_t touched;
  logic loaded_valid, stored_valid, touched_valid, granted, coalescer_ready;
  scheduler_t grant;

  logic [Schedulers-1:0] quiet, arrival_valid, access_valid;
  arrival_t arrival[Schedulers];
  access_t access[Schedulers];
  taken_t taken[Schedulers];

  block_table #(
      .Warps(Warps),
      .Blocks(Blocks),
      .Registers(Registers),
      .SharedBytes(SharedBytes),
      .Schedulers(Schedulers)
  ) u_blocks (
      .*,
      .put_owner_o(put_owner),
      .take_slot_o(take_slot),
      .hold_warps_o(hold_warps),
      .release_o(release_warps),
      .live_o(live),
      .parked_i(parked),
      .ended_i(ended),
      .arrival_valid_i(arrival_valid),
      .arrival_i(arrival),
      .touched_valid_i(touched_valid),
      .touched_i(touched)
  );

  assign loaded = loaded_valid ? rsp_tag_i : '0;

  for (genvar s = 0; s < Schedulers; s++) begin : g_scheduler
    localparam int First = s * WarpsEach;

    warp_scheduler #(
        .Warps(WarpsEach),
        .GreedyThenOldest(GreedyThenOldest != 0),
        .AluLatency(AluLatency),
        .SfuLatency(SfuLatency),
        .SfuInterval(SfuInterval),
        .DoubleLatency(DoubleLatency),
        .DoubleInterval(DoubleInterval),
        .SharedLatency(SharedLatency),
        .SharedInterval(SharedInterval)
    ) u_scheduler (
        .clk_i,
        .rst_ni,
        .put_valid_i(put_valid_i && put_i.what == PutWarp && scheduler_of(put_owner.id.slot) == s),
        .put_warp_i(warp_of(put_owner.id.slot)),
        .put_owner_i(put_owner),
        .put_state_i(put_i.data),
        .take_valid_i(take_valid_i && scheduler_of(take_slot) == s),
        .take_warp_i(warp_of(take_slot)),
        .taken_o(taken[s]),
        .hold_i(hold_warps[First+:WarpsEach]),
        .quiet_o(quiet[s]),
        .arrival_valid_o(arrival_valid[s]),
        .arrival_o(arrival[s]),
        .parked_o(parked[First+:WarpsEach]),
        .ended_o(ended[First+:WarpsEach]),
        .release_i(release_warps[First+:WarpsEach]),
        .fetch_valid_o(fetch_valid_o[s]),
        .fetch_o(fetch_o[s]),
        .fetched_i(fetched_i[s]),
        .access_valid_o(access_valid[s]),
        .access_ready_i(granted && coalescer_ready && grant == s),
        .access_o(access[s]),
        .loaded_valid_i(loaded_valid && scheduler_of(loaded.slot) == s),
        .loaded_warp_i(warp_of(loaded.slot)),
        .loaded_name_i(loaded.name),
        .stored_valid_i(stored_valid && scheduler_of(stored_slot) == s),
        .stored_warp_i(warp_of(stored_slot)),
        .issued_o(issue_events_o[s]),
        .unit_used_o(issue_events_o[Schedulers+s]),
        .census_i,
        .results_due_o(results_due[First+:WarpsEach])
    );
  end

  assign quiet_o = &quiet;
  assign taken_o = taken[scheduler_of(take_slot)];

  rr_arbiter #(
      .Ports(Schedulers)
  ) u_access_arbiter (
      .clk_i,
      .rst_ni,
      .req_i(access_valid),
      .grant_valid_o(granted),
      .grant_ready_i(coalescer_ready),
      .grant_index_o(grant)
  );

  coalescer #(
      .Warps(Warps)
  ) u_coalescer (
      .*,
      .access_valid_i(granted),
      .access_ready_o(coalescer_ready),
      .access_i(access[grant]),
      .loaded_valid_o(loaded_valid),
      .stored_valid_o(stored_valid),
      .stored_slot_o(stored_slot),
      .touched_valid_o(touched_valid),
      .touched_o(touched),
      .events_o(access_events_o)
  );

  always_comb begin
    warps_running_o = '0;
    warps_with_results_due_o = '0;
    warps_at_barrier_o = '0;
    if (census_i) begin
      warps_running_o = 7'($countones(live & ~ended));
      warps_with_results_due_o = 7'($countones(results_due));
      warps_at_barrier_o = 7'($countones(parked));
    end
  end
endmodule
