// One scheduler and its warps: fetch, instruction buffers, scoreboard and issue.
//
// It issues at most one instruction a cycle, and fetches that warp's next in the same cycle. The
// answer bypasses the buffer, so a lone warp can issue every cycle. A warp is tested for hazards
// only when it has a new instruction or a new result.
module warp_scheduler
  import gpu_pkg::*, isa_pkg::*, sm_pkg::*;
#(
    parameter int Warps = 16,
    parameter bit GreedyThenOldest = 1,  // else loose round-robin
    // A latency is the distance to a dependent instruction, 1 .. 64. An interval is the distance
    // to the unit's next instruction.
    parameter int AluLatency = 4,
    parameter int SfuLatency = 20,
    parameter int SfuInterval = 4,
    parameter int DoubleLatency = 8,
    parameter int DoubleInterval = 2,
    parameter int SharedLatency = 24,
    parameter int SharedInterval = 2,
    localparam type warps_t = logic [Warps-1:0],
    localparam type warp_t = logic [index_bits(Warps)-1:0]
) (
    input logic clk_i,
    input logic rst_ni,

    // Fills a free slot. The warp spends its first issue slot on a fetch.
    input logic        put_valid_i,
    input warp_t       put_warp_i,
    input warp_owner_t put_owner_i,
    input warp_state_t put_state_i,

    // Empties and wipes a slot that has no result outstanding.
    input  logic   take_valid_i,
    input  warp_t  take_warp_i,
    output taken_t taken_o,

    input  warps_t hold_i,   // these must not issue
    output logic   quiet_o,  // no held warp has anything outstanding

    // Barriers. An arrival is signalled in the cycle before it shows in parked_o or ended_o.
    output logic     arrival_valid_o,
    output arrival_t arrival_o,
    output warps_t   parked_o,
    output warps_t   ended_o,
    input  warps_t   release_i,

    // The answer comes in the next cycle.
    output logic     fetch_valid_o,
    output fetch_t   fetch_o,
    input  fetched_t fetched_i,

    // To the coalescer, which later frees the access's destination on one of two ports.
    output logic    access_valid_o,
    input  logic    access_ready_i,
    output access_t access_o,
    input  logic    loaded_valid_i,
    input  warp_t   loaded_warp_i,
    input  reg_t    loaded_name_i,
    input  logic    stored_valid_i,
    input  warp_t   stored_warp_i,

    output event_pkg::event_t issued_o,
    output event_pkg::event_t unit_used_o,  // by that instruction, if it is a slow one

    // Read only while `census_i` is high.
    input  logic   census_i,
    output warps_t results_due_o
);
  typedef logic [ScoreboardNames-1:0] names_t;
  typedef logic [63:0] wheel_t;

  typedef enum logic [2:0] {
    UnitAlu,
    UnitSfu,
    UnitDouble,
    UnitShared,
    UnitMemory
  } unit_e;

  typedef struct packed {
    warp_t warp;
    reg_t  name;
  } writeback_t;

  function automatic unit_e unit_of(op_e op, logic [5:0] lanes);
    case (op)
      OpSfu: return UnitSfu;
      OpDouble: return UnitDouble;
      OpShared: return UnitShared;
      OpLoad, OpLoadUncached, OpAtomic, OpStore, OpLocalLoad, OpLocalStore:
      return lanes != '0 ? UnitMemory : UnitAlu;
      default: return UnitAlu;
    endcase
  endfunction

  function automatic int latency_of(unit_e unit);
    case (unit)
      UnitSfu: return SfuLatency;
      UnitDouble: return DoubleLatency;
      UnitShared: return SharedLatency;
      default: return AluLatency;
    endcase
  endfunction

  function automatic warps_t only(warp_t warp);
    return warps_t'(1) << warp;
  endfunction

  // ---------------------------------------------------------------- State

  warp_owner_t owner_q[Warps];
  pc_t pc_q[Warps];
  signature_t signature_q[Warps];
  logic [29:0] instructions_q[Warps];

  fetched_t buffer_q[Warps];
  names_t needs_q[Warps];  // the names that the buffered instruction reads or writes
  // Names with a result outstanding. An access with no destination holds name 0.
  names_t pending_q[Warps];

  warps_t live_q, parked_q, ended_q;
  warps_t unfetched_q;  // just put
  warps_t stalled_q;  // has an instruction and, when last tested, a hazard
  warps_t ready_q;  // has an instruction and no hazard
  warps_t loading_q;  // has issued a load since the last one returned
  warps_t written_q;  // got a result in the last cycle
  warps_t wants_sfu_q, wants_double_q, wants_shared_q, wants_memory_q;
  logic [5:0] sfu_wait_q, double_wait_q, shared_wait_q;

  warp_t last_q;  // the warp that was picked last
  logic fetching_q;  // fetched_i is its next instruction

  // The fixed-latency units share one result bus. Bit i of booked_q says that it is taken i
  // cycles from now, by wheel_q[turn_q + i].
  wheel_t booked_q;
  logic [5:0] turn_q;
  writeback_t wheel_q[$bits(wheel_t)];

  // ---------------------------------------------------------------- Decode and scoreboard

  names_t fetched_needs;
  warps_t ready, stalled, wants_sfu, wants_double, wants_shared, wants_memory;

  always_comb begin : decode
    automatic unit_e unit = unit_of(fetched_i.instr.op, fetched_i.instr.lanes);

    fetched_needs = names_t'(1) << fetched_i.instr.dst;
    for (int i = 0; i < 4; i++) fetched_needs |= names_t'(1) << fetched_i.instr.src[i];
    fetched_needs[0] = unit == UnitMemory && fetched_i.instr.dst == '0;
    if (fetched_i.instr.op inside {OpFence, OpEnd}) fetched_needs = '1;

    wants_sfu = wants_sfu_q;
    wants_double = wants_double_q;
    wants_shared = wants_shared_q;
    wants_memory = wants_memory_q;
    if (fetching_q) begin
      wants_sfu[last_q] = unit == UnitSfu;
      wants_double[last_q] = unit == UnitDouble;
      wants_shared[last_q] = unit == UnitShared;
      wants_memory[last_q] = unit == UnitMemory;
    end
  end

  always_comb begin : scoreboard
    automatic warps_t retest = stalled_q & written_q;

    ready = ready_q;
    for (int w = 0; w < Warps; w++) begin
      if (retest[w]) ready[w] = (needs_q[w] & pending_q[w]) == '0;
    end
    stalled = stalled_q & ~ready;

    if (fetching_q) begin
      if ((fetched_needs & pending_q[last_q]) == '0) ready |= only(last_q);
      else stalled |= only(last_q);
    end
  end

  // ---------------------------------------------------------------- Pick

  warps_t candidates;
  logic picked, issue;
  warp_t pick;
  fetched_t head;  // the picked warp's instruction

  always_comb begin : eligibility
    candidates = ready;
    if (sfu_wait_q != '0) candidates &= ~wants_sfu;
    if (double_wait_q != '0) candidates &= ~wants_double;
    if (shared_wait_q != '0) candidates &= ~wants_shared;
    if (access_valid_o) candidates &= ~wants_memory;
    candidates = (candidates | unfetched_q) & ~parked_q & ~hold_i;
  end

  assign picked = candidates != '0;

  if (GreedyThenOldest) begin : g_greedy_then_oldest
    warps_t older_q[Warps];  // the warps that came before this one

    always_ff @(posedge clk_i) begin
      if (put_valid_i) begin
        for (int w = 0; w < Warps; w++) if (live_q[w]) older_q[w][put_warp_i] <= 1'b0;
        older_q[put_warp_i] <= live_q;
      end
    end

    always_comb begin
      pick = last_q;
      if (!candidates[last_q]) begin
        for (int w = 0; w < Warps; w++) begin
          if (candidates[w]) begin
            if ((older_q[w] & candidates) == '0) pick = warp_t'(w);
          end
        end
      end
    end
  end else begin : g_round_robin
    warps_t after_last, turn;
    assign after_last = candidates & ({Warps{1'b1}} << last_q << 1);
    assign turn = after_last != '0 ? after_last : candidates;
    always_comb begin
      pick = last_q;
      for (int w = Warps - 1; w >= 0; w--) if (turn[w]) pick = warp_t'(w);
    end
  end

  assign issue = picked && !unfetched_q[pick];
  assign head  = fetching_q && pick == last_q ? fetched_i : buffer_q[pick];

  // ---------------------------------------------------------------- Issue

  logic leads;
  assign leads = head.instr.op inside {OpLoad, OpLoadUncached, OpAtomic, OpLocalLoad} &&
                 head.instr.lanes != '0 && !loading_q[pick];

  always_comb begin : issue_outputs
    fetch_valid_o = picked;
    fetch_o = '0;
    arrival_valid_o = 1'b0;
    arrival_o = '0;
    issued_o = '0;
    unit_used_o = '0;
    if (picked) begin
      fetch_o.id = owner_q[pick].id;
      fetch_o.pc = issue ? head.next_pc : pc_q[pick];
    end
    if (issue) begin
      if (head.instr.op == OpEnd) fetch_valid_o = 1'b0;
      else issued_o = event_pkg::count(event_pkg::CountIssued, owner_q[pick].id.app);
      case (head.instr.op)
        OpSfu: unit_used_o = event_pkg::count(event_pkg::CountSfuIssued, owner_q[pick].id.app);
        OpDouble: unit_used_o = event_pkg::count(event_pkg::CountDoubleIssued, owner_q[pick].id.app);
        OpShared: unit_used_o = event_pkg::count(event_pkg::CountSharedIssued, owner_q[pick].id.app);
        default: if (leads) unit_used_o = event_pkg::count(event_pkg::CountLeadingLoads, owner_q[pick].id.app);
      endcase

      if (head.instr.op inside {OpBarrier, OpYield, OpHostIo, OpEnd}) begin
        arrival_valid_o = 1'b1;
        arrival_o.block_slot = owner_q[pick].block_slot;
        arrival_o.yield_point = head.instr.op inside {OpYield, OpHostIo};
        if (head.instr.op == OpHostIo) arrival_o.io_cycles = head.operand[31:0];
      end
    end
  end

  always_ff @(posedge clk_i) begin : step
    automatic warps_t written = '0;
    automatic wheel_t booked = booked_q >> 1;

    ready_q <= ready;
    stalled_q <= stalled;
    parked_q <= parked_q & ~release_i;
    fetching_q <= fetch_valid_o;
    if (sfu_wait_q != '0) sfu_wait_q <= sfu_wait_q - 1'b1;
    if (double_wait_q != '0) double_wait_q <= double_wait_q - 1'b1;
    if (shared_wait_q != '0) shared_wait_q <= shared_wait_q - 1'b1;
    if (access_ready_i) access_valid_o <= 1'b0;

    if (fetching_q) begin
      buffer_q[last_q] <= fetched_i;
      needs_q[last_q] <= fetched_needs;
      wants_sfu_q <= wants_sfu;
      wants_double_q <= wants_double;
      wants_shared_q <= wants_shared;
      wants_memory_q <= wants_memory;
    end

    // Results. They never name the same register, nor the one that issue claims below.
    if (booked_q[0]) begin
      pending_q[wheel_q[turn_q].warp][wheel_q[turn_q].name] <= 1'b0;
      written |= only(wheel_q[turn_q].warp);
    end
    if (loaded_valid_i) begin
      pending_q[loaded_warp_i][loaded_name_i] <= 1'b0;
      written |= only(loaded_warp_i);
      loading_q[loaded_warp_i] <= 1'b0;
    end
    if (stored_valid_i) begin
      pending_q[stored_warp_i][0] <= 1'b0;
      written |= only(stored_warp_i);
    end
    written_q <= written;

    if (picked) begin
      last_q <= pick;
      unfetched_q[pick] <= 1'b0;
      ready_q[pick] <= 1'b0;
    end

    if (issue && head.instr.op == OpEnd) begin
      ended_q[pick] <= 1'b1;
    end else if (issue) begin
      automatic unit_e unit = unit_of(head.instr.op, head.instr.lanes);
      automatic signature_t signature = fold(signature_q[pick], head.instr);

      pc_q[pick] <= head.next_pc;
      signature_q[pick] <= signature;
      instructions_q[pick] <= instructions_q[pick] + 1'b1;
      if (arrival_valid_o) parked_q[pick] <= 1'b1;
      if (unit == UnitSfu) sfu_wait_q <= 6'(SfuInterval - 1);
      if (unit == UnitDouble) double_wait_q <= 6'(DoubleInterval - 1);
      if (unit == UnitShared) shared_wait_q <= 6'(SharedInterval - 1);

      if (unit == UnitMemory) begin
        pending_q[pick][head.instr.dst] <= 1'b1;
        if (leads) loading_q[pick] <= 1'b1;
        access_valid_o <= 1'b1;
        access_o <= '{owner: owner_q[pick], signature: signature, operand: head.operand,
                      instr: head.instr};
      end else if (head.instr.dst != '0 && latency_of(unit) > 1) begin
        // The first free turn of the bus. That of the longest latency is always free.
        automatic wheel_t free = ~booked & (~wheel_t'(0) << (latency_of(unit) - 2));
        automatic logic [5:0] delay = '0;
        for (int i = $bits(wheel_t) - 1; i >= 0; i--) if (free[i]) delay = 6'(i);

        booked[delay] = 1'b1;
        wheel_q[6'(turn_q+delay+1'b1)] <= '{warp: pick, name: head.instr.dst};
        pending_q[pick][head.instr.dst] <= 1'b1;
      end
    end

    booked_q <= booked;
    if (booked != '0) turn_q <= turn_q + 1'b1;

    if (put_valid_i) begin
      owner_q[put_warp_i] <= put_owner_i;
      pc_q[put_warp_i] <= put_state_i.pc;
      signature_q[put_warp_i] <= put_state_i.signature;
      instructions_q[put_warp_i] <= put_state_i.instructions;
      pending_q[put_warp_i] <= '0;
      live_q[put_warp_i] <= 1'b1;
      parked_q[put_warp_i] <= put_state_i.parked;
      ended_q[put_warp_i] <= put_state_i.ended;
      unfetched_q[put_warp_i] <= !put_state_i.ended;
    end

    if (take_valid_i) begin
      pc_q[take_warp_i] <= '0;
      signature_q[take_warp_i] <= '0;
      instructions_q[take_warp_i] <= '0;
      live_q[take_warp_i] <= 1'b0;
      parked_q[take_warp_i] <= 1'b0;
      ended_q[take_warp_i] <= 1'b0;
      unfetched_q[take_warp_i] <= 1'b0;
      stalled_q[take_warp_i] <= 1'b0;
      ready_q[take_warp_i] <= 1'b0;
    end

    if (!rst_ni) begin
      live_q <= '0;
      parked_q <= '0;
      ended_q <= '0;
      unfetched_q <= '0;
      stalled_q <= '0;
      ready_q <= '0;
      written_q <= '0;
      loading_q <= '0;
      sfu_wait_q <= '0;
      double_wait_q <= '0;
      shared_wait_q <= '0;
      last_q <= '0;
      fetching_q <= 1'b0;
      booked_q <= '0;
      turn_q <= '0;
      access_valid_o <= 1'b0;
    end
  end

  // ---------------------------------------------------------------- Outward state

  assign parked_o = parked_q;
  assign ended_o  = ended_q;

  always_comb begin
    taken_o = '0;
    if (take_valid_i) begin
      taken_o.warp = owner_q[take_warp_i].id.warp;
      taken_o.state = '{pc: pc_q[take_warp_i], signature: signature_q[take_warp_i],
                        instructions: instructions_q[take_warp_i],
                        parked: parked_q[take_warp_i], ended: ended_q[take_warp_i]};
    end
  end

  always_comb begin
    automatic warps_t asked = census_i ? live_q : hold_i;
    results_due_o = '0;
    for (int w = 0; w < Warps; w++) if (asked[w]) results_due_o[w] = pending_q[w] != '0;
    quiet_o = (results_due_o & hold_i) == '0 && !(fetching_q && hold_i[last_q]);
  end

  // ---------------------------------------------------------------- Assertions

`ifndef SYNTHESIS
  function automatic logic has_hazard(names_t pending, reg_t [4:0] names);
    for (int i = 0; i < 5; i++) if (names[i] != '0 && pending[names[i]]) return 1'b1;
    return 1'b0;
  endfunction

  always_ff @(posedge clk_i) begin
    if (rst_ni && issue) begin
      no_issue_over_a_hazard :
      assert (!has_hazard(pending_q[pick], {head.instr.src, head.instr.dst}));
      no_issue_past_a_barrier_or_the_end :
      assert (live_q[pick] && !parked_q[pick] && !ended_q[pick]);
    end
    if (rst_ni && loaded_valid_i) begin
      a_reply_finds_its_own_warp :
      assert (live_q[loaded_warp_i] && pending_q[loaded_warp_i][loaded_name_i]);
    end
    if (rst_ni && put_valid_i) no_slot_is_filled_twice : assert (!live_q[put_warp_i]);
    if (rst_ni && take_valid_i) begin
      nothing_is_saved_with_a_load_in_flight :
      assert (live_q[take_warp_i] && pending_q[take_warp_i] == '0);
    end
  end
`endif

  if (AluLatency < 1 || SfuLatency < 1 || DoubleLatency < 1 || SharedLatency < 1 ||
      AluLatency > 64 || SfuLatency > 64 || DoubleLatency > 64 || SharedLatency > 64 ||
      SfuInterval < 1 || DoubleInterval < 1 || SharedInterval < 1 ||
      SfuInterval > 64 || DoubleInterval > 64 || SharedInterval > 64) begin : g_bad_timing
    $fatal(1, "the latency and the interval of each execution unit must be from 1 to 64");
  end
endmodule
