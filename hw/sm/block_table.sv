// The thread blocks of one SM: admission, their warps' slots, barriers, host I/O and what they
// have touched. Blocks of any kernels share the SM as far as its resources go.
//
// Barriers are examined for one block a cycle, and only after something has happened to it.
module block_table
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*;
#(
    parameter int Warps = 64,
    parameter int Blocks = 16,
    parameter int Registers = 65536,
    parameter int SharedBytes = 49152,
    parameter int Schedulers = 4,  // each has a run of Warps / Schedulers slots
    localparam type warps_t = logic [Warps-1:0],
    localparam type blocks_t = logic [Blocks-1:0],
    localparam type block_t = logic [index_bits(Blocks)-1:0]
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    // The context unit's side; see sm_front_end.
    input  logic        admit_valid_i,
    output logic        admit_ready_o,
    input  app_t        admit_app_i,
    input  resources_t  admit_needs_i,
    output block_t      admit_slot_o,
    input  logic        put_valid_i,
    input  put_t        put_i,
    input  block_t      leaving_i,
    input  logic        take_valid_i,
    input  logic        retire_valid_i,
    output tally_t      tally_o,
    output barrier_t    barrier_o,
    input  blocks_t     hold_i,
    input  blocks_t     yield_i,
    output blocks_t     ended_o,
    output blocks_t     at_yield_o,
    output blocks_t     stored_o,
    output sm_status_t  status_o,

    // The schedulers' side.
    output warp_owner_t put_owner_o,  // with the slot that a PutWarp fills
    output warp_slot_t  take_slot_o,  // the slot that a take empties
    output warps_t      hold_warps_o,
    output warps_t      release_o,
    output warps_t      live_o,
    input  warps_t      parked_i,
    input  warps_t      ended_i,

    input logic [Schedulers-1:0] arrival_valid_i,
    input arrival_t              arrival_i[Schedulers],
    input logic                  touched_valid_i,
    input touched_t              touched_i
);
  localparam int WarpsEach = Warps / Schedulers;
  localparam resources_t Capacity = '{
      blocks: 6'(Blocks),
      warps: 7'(Warps),
      registers: 20'(Registers),
      shared_bytes: 20'(SharedBytes)
  };

  function automatic block_t first_of(blocks_t blocks);
    first_of = '0;
    for (int b = Blocks - 1; b >= 0; b--) if (blocks[b]) first_of = block_t'(b);
  endfunction

  function automatic warp_slot_t first_slot_of(warps_t warps);
    first_slot_of = '0;
    for (int w = Warps - 1; w >= 0; w--) if (warps[w]) first_slot_of = warp_slot_t'(w);
  endfunction

  app_t app_q[Blocks];
  resources_t needs_q[Blocks];
  warps_t warps_q[Blocks];
  tally_t tally_q[Blocks];
  barrier_t barrier_q[Blocks];

  resources_t room_q;
  warps_t live_q;
  blocks_t resident_q, ended_q, stored_q;
  blocks_t unexamined_q;
  blocks_t yielded_q;  // kept at a yield point by yield_i
  blocks_t asleep_q;  // waiting for host I/O
  cycle_t alarm_q;  // no sleeper wakes before this

  block_t admitted, put_block, touched_block;
  assign admitted = first_of(~resident_q);
  assign put_block = block_t'(put_i.block_slot);
  assign touched_block = block_t'(touched_i.block_slot);

  // ---------------------------------------------------------------- Slots

  logic admit;
  warps_t put_warp, take_warp;  // the slot that fills or empties, if any

  assign admit = admit_valid_i && admit_ready_o;
  assign admit_ready_o = fits(admit_needs_i, room_q);
  assign admit_slot_o = admitted;

  // A new warp goes to the scheduler that has the fewest.
  always_comb begin : place
    automatic warps_t free = '0;
    put_owner_o = '0;
    if (put_valid_i) begin
      for (int s = 0; s < Schedulers; s++) begin
        automatic warps_t own = ~live_q & (warps_t'({WarpsEach{1'b1}}) << s * WarpsEach);
        if ($countones(own) > $countones(free)) free = own;
      end
      put_owner_o.block_slot = put_i.block_slot;
      put_owner_o.id = '{app: app_q[put_block], block: put_i.block, warp: put_i.warp,
                         slot: first_slot_of(free)};
    end
  end

  assign take_slot_o = take_valid_i ? first_slot_of(warps_q[leaving_i]) : '0;
  assign put_warp = warps_t'(put_valid_i && put_i.what == PutWarp) << put_owner_o.id.slot;
  assign take_warp = warps_t'(take_valid_i) << take_slot_o;
  assign tally_o = hold_i[leaving_i] ? tally_q[leaving_i] : '0;
  assign barrier_o = hold_i[leaving_i] ? barrier_q[leaving_i] : '0;

  always_comb begin
    hold_warps_o = '0;
    for (int b = 0; b < Blocks; b++) if (hold_i[b]) hold_warps_o |= warps_q[b];
  end

  // ---------------------------------------------------------------- Barriers

  typedef enum logic [2:0] {
    VerdictWait,
    VerdictEnd,
    VerdictSleep,
    VerdictYield,
    VerdictRelease
  } verdict_e;

  blocks_t to_examine;
  block_t examined;
  verdict_e verdict;
  cycle_t wakes_at;

  assign to_examine = unexamined_q & ~hold_i;
  assign examined   = first_of(to_examine);

  always_comb begin : examine
    verdict   = VerdictWait;
    wakes_at  = '0;
    release_o = '0;
    if (to_examine != '0) begin
      automatic warps_t unended = warps_q[examined] & ~ended_i;
      automatic barrier_t barrier = barrier_q[examined];

      if (unended == '0) begin
        verdict = VerdictEnd;
      end else if ((unended & ~parked_i) == '0) begin
        wakes_at = barrier.io_cycles != '0 ? now_i + cycle_t'(barrier.io_cycles) : barrier.wakes_at;
        if (wakes_at > now_i) verdict = VerdictSleep;
        else if (barrier.yield_point && yield_i[examined]) verdict = VerdictYield;
        else verdict = VerdictRelease;
      end
      if (verdict == VerdictRelease) release_o = unended;
    end
  end

  // ---------------------------------------------------------------- State

  always_ff @(posedge clk_i) begin : step
    automatic blocks_t unexamined = unexamined_q;
    automatic cycle_t alarm = alarm_q;

    if (to_examine != '0) unexamined[examined] = 1'b0;
    if (asleep_q != '0) begin
      if (now_i >= alarm_q) begin
        unexamined |= asleep_q;
        alarm = '1;
      end
    end
    unexamined |= yielded_q & ~yield_i;
    yielded_q <= yielded_q & yield_i;

    case (verdict)
      VerdictEnd: ended_q[examined] <= 1'b1;
      VerdictSleep: begin
        asleep_q[examined] <= 1'b1;
        barrier_q[examined].io_cycles <= '0;
        barrier_q[examined].wakes_at <= wakes_at;
        if (wakes_at < alarm) alarm = wakes_at;
      end
      VerdictYield: begin
        asleep_q[examined]  <= 1'b0;
        yielded_q[examined] <= 1'b1;
      end
      VerdictRelease: begin
        asleep_q[examined]  <= 1'b0;
        barrier_q[examined] <= '0;
      end
      default: ;
    endcase

    for (int s = 0; s < Schedulers; s++) begin
      if (arrival_valid_i[s]) begin
        automatic block_t block = block_t'(arrival_i[s].block_slot);
        unexamined[block] = 1'b1;
        if (arrival_i[s].yield_point) begin
          barrier_q[block].yield_point <= 1'b1;
          barrier_q[block].io_cycles <= arrival_i[s].io_cycles;
        end
      end
    end

    if (touched_valid_i) begin
      automatic tally_t tally = tally_q[touched_block];
      tally.line_sum += touched_i.line_sum;
      tally.load_lines += 32'(touched_i.load_lines);
      tally.store_lines += 32'(touched_i.store_lines);
      tally_q[touched_block] <= tally;
      if (touched_i.store_lines != '0) stored_q[touched_block] <= 1'b1;
    end

    if (put_valid_i) begin
      unexamined[put_block] = 1'b1;
      case (put_i.what)
        PutTally: begin
          automatic tally_t tally = tally_t'(put_i.data);
          tally_q[put_block]  <= tally;
          stored_q[put_block] <= tally.store_lines != '0;
        end
        PutBarrier: barrier_q[put_block] <= barrier_t'(put_i.data);
        default: warps_q[put_block] <= warps_q[put_block] | put_warp;
      endcase
    end
    if (take_valid_i) warps_q[leaving_i] <= warps_q[leaving_i] & ~take_warp;
    live_q <= (live_q | put_warp) & ~take_warp;

    if (admit || retire_valid_i) begin
      // No field overflows or underflows, so one adder serves them all.
      room_q <= room_q - (admit ? admit_needs_i : '0) + (retire_valid_i ? needs_q[leaving_i] : '0);
    end
    if (admit) begin
      resident_q[admitted] <= 1'b1;
      app_q[admitted] <= admit_app_i;
      needs_q[admitted] <= admit_needs_i;
      warps_q[admitted] <= '0;
      tally_q[admitted] <= '0;
      barrier_q[admitted] <= '0;
    end
    if (retire_valid_i) begin
      unexamined[leaving_i] = 1'b0;
      resident_q[leaving_i] <= 1'b0;
      ended_q[leaving_i] <= 1'b0;
      stored_q[leaving_i] <= 1'b0;
      yielded_q[leaving_i] <= 1'b0;
      asleep_q[leaving_i] <= 1'b0;
    end

    unexamined_q <= unexamined;
    alarm_q <= alarm;

    if (!rst_ni) begin
      room_q <= Capacity;
      live_q <= '0;
      resident_q <= '0;
      ended_q <= '0;
      stored_q <= '0;
      unexamined_q <= '0;
      yielded_q <= '0;
      asleep_q <= '0;
      alarm_q <= '1;
    end
  end

  assign live_o = live_q;
  assign ended_o = ended_q;
  assign stored_o = stored_q;
  assign at_yield_o = yielded_q | asleep_q;

  always_comb begin
    status_o = '0;
    status_o.room = room_q;
    for (int b = 0; b < Blocks; b++) begin
      if (resident_q[b]) begin
        status_o.resident[app_q[b]] = 1'b1;
        if (stored_q[b]) status_o.stored[app_q[b]] = 1'b1;
        if (!asleep_q[b]) status_o.awake[app_q[b]] = 1'b1;
      end
    end
  end

  // ---------------------------------------------------------------- Assertions

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && admit) begin
      a_block_has_1_to_32_warps :
      assert (admit_needs_i.blocks == 1 && admit_needs_i.warps inside {[1 : 32]});
    end
    if (rst_ni && (admit || retire_valid_i)) begin
      no_resource_is_oversubscribed : assert (fits(room_q, Capacity));
      slots_match_the_room : assert ($countones(resident_q) + int'(room_q.blocks) == Blocks);
    end
    if (rst_ni && put_warp != '0) begin
      a_block_keeps_to_its_warps :
      assert (hold_i[put_block] && $countones(warps_q[put_block]) < needs_q[put_block].warps);
    end
    if (rst_ni && retire_valid_i) begin
      a_block_leaves_no_warp_behind : assert (resident_q[leaving_i] && warps_q[leaving_i] == '0);
    end
  end
`endif

  if (Warps > MaxWarps || Blocks > MaxBlocks || Blocks < 1 || Schedulers < 1 ||
      WarpsEach < 1 || WarpsEach * Schedulers != Warps) begin : g_bad_size
    $fatal(1, "an SM has 1 to 32 blocks and 1 to 64 warps, shared evenly among its schedulers");
  end
  if (Registers >= 2 ** 20 || SharedBytes >= 2 ** 20) begin : g_bad_capacity
    $fatal(1, "an SM has fewer than 2**20 registers and bytes of shared memory");
  end
endmodule
