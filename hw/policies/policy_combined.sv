// Chooses both the partition and the mechanism, from what it measures as it goes.
//
// With no deadline it tries four layouts for a settled epoch each, and keeps the one with the most
// progress in all. Two of them divide the GPU by what the `combined` estimator says that each
// application needs. If none beats running alone, the applications take turns.
//
// The request with the earliest deadline is critical. An application's first request gets the whole
// GPU, which measures it. Later ones get as many SMs as the last one shows that they need, and the
// whole GPU only once there is just time left to finish at full speed. The SMs are their own: on a
// shared one, older warps would issue first and make their speed hard to foresee.
//
// Blocks are asked to yield, which saves no registers. If they do not in time they are switched,
// and their kernel gets `auto` from then on.
module policy_combined
  import gpu_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
(
    policy_if.policy gpu,
    input logic asked_i,
    output decision_t decision_o
);
  // ---------------------------------------------------------------- Requests with deadlines

  typedef struct packed {
    cycle_t      arrival;
    logic        last;            // the running kernel ends the request
    logic [31:0] blocks;          // of its kernels so far
    logic        rushing;         // it has the whole GPU
    logic [31:0] wait_cycles;     // these three are of the first request: lost while the others left,
    logic [31:0] solo_cycles;     // the rest of its time (0 until it ends),
    logic [31:0] request_blocks;  // and its blocks
    sm_count_t   sms;
  } request_t;

  request_t request_q[MaxApps];
  app_mask_t active_q;

  // The SMs on which a request would end with a tenth of its time to spare, if it took so long on `sms`.
  function automatic sm_count_t sms_in_time(sm_count_t sms, cycle_t took, cycle_t waited, cycle_t deadline);
    cycle_t allowed = larger(minus(deadline - deadline * 13 / 128, waited), 1);
    return sm_count_t'(smaller(word_t'(sms) * minus(took, waited) / allowed + 1'b1, word_t'(gpu.num_sms)));
  endfunction

  // The request as it stands after the application's kernel has started or ended.
  function automatic request_t followed(app_t app);
    request_t request = request_q[app];
    cycle_t took = gpu.now - request.arrival;
    if (gpu.active[app]) begin
      if (request.last) {request.blocks, request.rushing} = '0;
      request.arrival = gpu.kernels[app].arrival;
      request.last = gpu.kernels[app].last;
      request.blocks += 32'(gpu.kernels[app].kernel.grid_blocks);
    end else if (request.last) begin
      // One that had to rush ran on more SMs than it was given.
      if (request.rushing) request.sms += (gpu.num_sms - request.sms) / 2 + 1'b1;
      if (request.solo_cycles == '0) begin
        // Most of the others' blocks leave long before the last. To guess too short a wait is the safe side.
        request.wait_cycles = 32'(smaller(cycle_t'(request.wait_cycles) / 2, took / 4));
        request.solo_cycles = 32'(took) - request.wait_cycles;
        {request.request_blocks, request.sms} = {request.blocks, gpu.num_sms};
      end
      request.sms = sms_in_time(request.sms, took, cycle_t'(request.wait_cycles), cycle_t'(gpu.apps[app].deadline));
    end
    return request;
  endfunction

  function automatic cycle_t due(app_t app);
    return gpu.kernels[app].arrival + cycle_t'(gpu.apps[app].deadline);
  endfunction

  // The last cycle at which the whole GPU could still finish the request, once others have left it.
  // They are fewer than at its arrival, and it runs meanwhile. Its last wave does not wait for them.
  function automatic cycle_t last_chance(app_t app);
    logic [63:0] solo = 64'(request_q[app].solo_cycles), all = 64'(request_q[app].request_blocks);
    logic [63:0] started = 64'(request_q[app].blocks);
    logic [63:0] left = 64'(gpu.kernels[app].unfinished) + (all > started ? all - started : '0);
    logic [63:0] leaving = gpu.waiting[app] || all > started ? 64'(request_q[app].wait_cycles) / 2 : '0;
    logic [63:0] margin = 64'(gpu.apps[app].deadline) / 32;
    cycle_t needed = solo == '0 ? '1 : cycle_t'(solo * left / all + leaving + margin);
    return due(app) > needed ? due(app) - needed : '0;
  endfunction

  // ---------------------------------------------------------------- The search for a layout

  // In the order of the search.
  typedef enum logic [2:0] {
    WarmingUp,   // as EvenParts, and not judged
    EvenSms,     // nobody can be starved here, so this is where needs are measured
    SmsByNeed,
    PartsByNeed, // of every SM
    EvenParts,
    Turns
  } layout_e;
  typedef logic [6:0] need_t;  // in 64ths of the GPU, at least 1

  localparam logic [7:0] EpochsBetweenSearches = 128;
  localparam word_t WorthSharing = One - One / 50;  // turns lose as much in their hand-overs

  layout_e layout_q, best_q;
  logic searching_q;
  logic [7:0] age_q;  // epochs since the search ended
  word_t best_stp_q;
  app_mask_t present_q, critical_q;
  // Both from the first trial. Later ones are judged by instructions, which cancels the estimates' errors.
  need_t need_q[MaxApps];
  word_t worth_q[MaxApps];
  logic epoch_seen_q, stale, learn, changed;

  // A walk plans in up to three steps: it follows requests, learns from the epoch, and divides the GPU.
  assign stale = asked_i && gpu.planning && active_q != gpu.active;
  assign learn = asked_i && gpu.planning && !stale && (present_q != gpu.present || gpu.epoch_ended && !epoch_seen_q);

  function automatic need_t need_of(app_t app);
    return need_t'(gpu.combined[app].sms_needed >> 10) + 1'b1;
  endfunction

  // A need that has doubled or halved is another kernel's.
  always_comb begin
    changed = 1'b0;
    if (learn && !searching_q && gpu.epoch_settled)
      for (int a = 0; a < MaxApps; a++)
        changed |= gpu.combined[a].issued != '0 &&
            (need_of(app_t'(a)) / 2 > need_q[a] + 7'd2 || need_q[a] / 2 > need_of(app_t'(a)) + 7'd2);
  end

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni || asked_i && !stale) epoch_seen_q <= gpu.rst_ni && gpu.planning;
    if (!gpu.rst_ni || learn && (present_q != gpu.present || changed || age_q == EpochsBetweenSearches)) begin
      layout_q <= WarmingUp;
      {searching_q, age_q} <= {1'b1, 8'd0};
      present_q <= gpu.rst_ni ? gpu.present : '0;
    end else if (learn && !searching_q) begin
      age_q <= age_q + 1'b1;
    end else if (learn && gpu.epoch_settled && critical_q == '0 && $countones(gpu.active) > 1) begin
      automatic word_t stp = '0;
      automatic layout_e best = layout_q;
      for (int a = 0; a < MaxApps; a++)
        if (layout_q == EvenSms) begin
          {need_q[a], worth_q[a]} <= {need_of(app_t'(a)), gpu.combined[a].worth};
          stp += word_t'(gpu.combined[a].progress);
        end else if (layout_q != WarmingUp) begin
          stp += worth_q[a] == '0 ? word_t'(gpu.combined[a].progress)
                                  : word_t'(64'(32'(worth_q[a])) * 64'(32'(gpu.combined[a].issued)) / 64'(One));
        end
      if (layout_q > EvenSms && stp <= best_stp_q) begin
        best = best_q;
        stp  = best_stp_q;
      end
      best_q <= best;
      best_stp_q <= stp;
      searching_q <= layout_q != EvenParts;
      layout_q <= layout_q != EvenParts ? layout_e'(layout_q + 1'b1) : stp < WorthSharing ? Turns : best;
    end
  end

  // ---------------------------------------------------------------- The plan

  sm_count_t critical_sms_q;
  sm_counts_t shares_q;  // of the others, in SMs' worth, before the critical application takes its own
  cycle_t rush_at_q, turn_ends_q;
  app_t turn_q;

  // One SM for each, and the rest by need.
  function automatic sm_counts_t by_need(app_mask_t apps);
    sm_count_t count = sm_count_t'($countones(apps));
    logic [9:0] needs = '0;
    sm_count_t left = gpu.num_sms - count;
    for (int a = 0; a < MaxApps; a++) if (apps[a]) needs += 10'(need_q[a]);
    by_need = '0;
    for (int a = 0; a < MaxApps; a++)
      if (apps[a]) begin
        by_need[a] = sm_count_t'((16'(left) * 16'(need_q[a]) + (16'(needs) >> 1)) / 16'(needs));
        {left, needs} = {left - by_need[a], needs - 10'(need_q[a])};
        by_need[a]++;
      end
  endfunction

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) begin
      {active_q, critical_q, turn_q, turn_ends_q} <= '0;
      for (int a = 0; a < MaxApps; a++) request_q[a] <= '{last: 1'b1, default: '0};
    end else if (stale) begin
      automatic app_t app = lowest(active_q ^ gpu.active);
      request_q[app] <= followed(app);
      active_q[app]  <= gpu.active[app];
    end else if (asked_i && gpu.planning && !learn) begin
      automatic app_mask_t timed = '0, others = '0;
      automatic app_t critical = '0, turn = turn_q;
      automatic sm_count_t sms = '0;
      automatic cycle_t rush_at = '0;
      for (int a = 0; a < MaxApps; a++)
        if (gpu.active[a] && gpu.apps[a].deadline != '0) begin
          if (timed == '0 || due(app_t'(a)) < due(critical)) critical = app_t'(a);
          timed = only(critical);
        end
      if (timed != '0) begin
        if ({request_q[critical].wait_cycles, request_q[critical].solo_cycles} == '0 && gpu.running == timed)
          request_q[critical].wait_cycles <= 32'(gpu.now - request_q[critical].arrival);
        rush_at = last_chance(critical);
        sms = request_q[critical].sms;
        if (request_q[critical].rushing || gpu.now >= rush_at) begin
          request_q[critical].rushing <= 1'b1;
          {sms, rush_at} = {gpu.num_sms, cycle_t'(0)};
        end
      end
      {critical_q, critical_sms_q, rush_at_q} <= {timed, sms, rush_at};

      others = gpu.active & ~timed;
      if (layout_q == Turns || sm_count_t'($countones(others)) > gpu.num_sms) begin
        automatic app_mask_t later = others & ~((only(turn) << 1) - 1'b1);
        if (!others[turn] || gpu.now >= turn_ends_q) begin
          turn = lowest(later != '0 ? later : others);
          {turn_q, turn_ends_q} <= {turn, gpu.now + cycle_t'(gpu.knobs[int'(KnobSlice)])};
        end
        others &= only(turn);
      end
      shares_q <= layout_q inside {SmsByNeed, PartsByNeed} ? by_need(others) : even_shares(gpu.num_sms, others);
    end
  end

  // ---------------------------------------------------------------- Quotas

  function automatic quotas_t own_sms();
    sm_count_t first = '0;
    own_sms = '0;
    for (int a = 0; a < MaxApps; a++) begin
      if (sm_count_t'(gpu.sm_id) - first < shares_q[a]) own_sms[a] = Unlimited;
      first += shares_q[a];
    end
  endfunction

  // Parts are rounded down to whole blocks, and the largest takes the room that this leaves.
  function automatic quotas_t parts_of_sm();
    logic [8:0] room = 9'd256;  // in 256ths of the SM
    app_t largest = '0;
    parts_of_sm = '0;
    for (int a = 0; a < MaxApps; a++) if (shares_q[a] > shares_q[largest]) largest = app_t'(a);
    for (int a = 0; a < MaxApps; a++)
      if (shares_q[a] != '0 && app_t'(a) != largest) begin
        parts_of_sm[a] = block_count_t'(14'(gpu.kernels[a].fit) * 14'(shares_q[a]) / 14'(gpu.num_sms));
        room -= 9'({parts_of_sm[a], 8'b0} / 14'(gpu.kernels[a].fit));
      end
    if (shares_q != '0) parts_of_sm[largest] = block_count_t'(14'(gpu.kernels[largest].fit) * 14'(room) >> 8);
  endfunction

  // The critical application's SMs are spread evenly, so that each of the others loses its part.
  function automatic logic is_critical_sm();
    return sm_count_t'(16'(gpu.sm_id) * 16'(critical_sms_q) % 16'(gpu.num_sms)) < critical_sms_q;
  endfunction

  always_comb begin
    automatic logic too_large = 1'b0;
    decision_o = '0;
    decision_o.still_planning = stale || learn;
    if (asked_i && !gpu.planning) begin
      decision_o.quotas = parts_of_sm();
      for (int a = 0; a < MaxApps; a++) too_large |= shares_q[a] != '0 && decision_o.quotas[a] == '0;
      if (too_large || layout_q inside {EvenSms, SmsByNeed}) decision_o.quotas = own_sms();
      // Room that nobody else waits for is not left empty.
      for (int a = 0; a < MaxApps; a++)
        if (gpu.active[a] && (gpu.waiting & ~only(app_t'(a))) == '0) decision_o.quotas[a] = Unlimited;
      if (critical_sms_q == gpu.num_sms || is_critical_sm() && ((gpu.waiting | gpu.sm.resident) & critical_q) != '0)
        decision_o.quotas = whole_sm(critical_q);

      decision_o.own_mechanism = 1'b1;
      decision_o.mechanism = (gpu.sm.resident & gpu.unyielding) != '0 ? UseAuto : UseYield;
      decision_o.patience = critical_q != '0 ? gpu.apps[lowest(critical_q)].deadline / 4 + 1
                                             : gpu.knobs[int'(KnobLatencyBound)] + 1;
      decision_o.wake_at = rush_at_q;
    end
  end
endmodule
