// Chooses both the partition and the mechanism, from what it measures as it goes.
//
// Applications share every SM, each with some sixteenths of it. One that the `combined` estimator
// finds memory-bound is cut down to what it needs to keep its bandwidth. If all are, they would
// block each other at an SM's port, so each gets SMs of its own.
//
// The request with the earliest deadline is critical. An application's first request gets the whole
// GPU, which measures it. Later ones get a part that is adjusted after each, and the whole GPU only
// once there is just time left to finish at full speed.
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
  localparam sm_count_t Whole = 16;
  localparam sm_count_t Least = 2;

  // ---------------------------------------------------------------- Requests with deadlines

  typedef struct packed {
    cycle_t      arrival;
    logic        last;            // the running kernel ends the request
    logic [31:0] blocks;          // of its kernels so far
    logic        rushing;         // it has the whole GPU
    logic [31:0] wait_cycles;     // these three are of the first request: until the others had left,
    logic [31:0] solo_cycles;     // from then to its end (0 until it ends),
    logic [31:0] request_blocks;  // and its blocks
    sm_count_t   part;
  } request_t;

  request_t request_q[MaxApps];
  app_mask_t active_q;

  // The request as it stands after the application's kernel has started or ended.
  function automatic request_t followed(app_t app);
    request_t request = request_q[app];
    cycle_t deadline = cycle_t'(gpu.apps[app].deadline);
    cycle_t took = gpu.now - request.arrival;
    if (gpu.active[app]) begin
      if (request.last) {request.blocks, request.rushing} = '0;
      request.arrival = gpu.kernels[app].arrival;
      request.last = gpu.kernels[app].last;
      request.blocks += 32'(gpu.kernels[app].kernel.grid_blocks);
    end else if (request.last && request.solo_cycles == '0) begin
      request.solo_cycles = 32'(took) - request.wait_cycles;
      request.request_blocks = request.blocks;
      request.part = took >= deadline ? Whole : sm_count_t'(
          cycle_t'(request.solo_cycles) * cycle_t'(Whole) / (deadline - cycle_t'(request.wait_cycles))) + 1'b1;
    end else if (request.last && (request.rushing || took > deadline)) begin
      request.part = request.part + Least < Whole ? request.part + Least : Whole;
    end else if (request.last && took < deadline - deadline / 8 && request.part > Least) begin
      request.part--;
    end
    return request;
  endfunction

  function automatic cycle_t due(app_t app);
    return gpu.kernels[app].arrival + cycle_t'(gpu.apps[app].deadline);
  endfunction

  // The last cycle at which the whole GPU could still finish the request, once others have left it.
  // They are fewer than at its arrival, and it runs meanwhile.
  function automatic cycle_t last_chance(app_t app);
    logic [63:0] solo = 64'(request_q[app].solo_cycles), all = 64'(request_q[app].request_blocks);
    logic [63:0] started = 64'(request_q[app].blocks);
    logic [63:0] left = 64'(gpu.kernels[app].unfinished) + (all > started ? all - started : '0);
    cycle_t needed = solo == '0 ? '1 : cycle_t'(solo * left / all + 64'(request_q[app].wait_cycles) / 2);
    return due(app) > needed ? due(app) - needed : '0;
  endfunction

  // ---------------------------------------------------------------- The plan

  app_mask_t critical_q;
  sm_counts_t parts_q, wanted_q;  // wanted_q is 0 unless the application is memory-bound
  cycle_t rush_at_q;
  logic stale;

  assign stale = asked_i && gpu.planning && active_q != gpu.active;

  // Memory-bound applications get what they want, if that leaves more for one that is not.
  function automatic sm_counts_t divided(sm_count_t room, app_mask_t apps);
    sm_counts_t even = even_shares(room, apps), modest = '0;
    app_mask_t others = apps;
    sm_count_t left = room;
    for (int a = 0; a < MaxApps; a++)
      if (apps[a] && wanted_q[a] != '0) begin
        modest[a] = wanted_q[a] < even[a] ? wanted_q[a] : even[a];
        left -= modest[a];
        others[a] = 1'b0;
      end
    return others == '0 ? even : modest | even_shares(left, others);
  endfunction

  always_ff @(posedge gpu.clk_i) begin
    if (!gpu.rst_ni) begin
      {active_q, wanted_q} <= '0;
      for (int a = 0; a < MaxApps; a++) request_q[a] <= '{last: 1'b1, default: '0};
    end else if (stale) begin
      automatic app_t app = lowest(active_q ^ gpu.active);
      request_q[app] <= followed(app);
      active_q[app]  <= gpu.active[app];
    end else if (asked_i && gpu.planning) begin
      automatic app_mask_t timed = '0;
      automatic app_t critical = '0;
      automatic sm_count_t part = '0;
      automatic sm_counts_t parts = '0;
      automatic cycle_t rush_at = '0;
      for (int a = 0; a < MaxApps; a++)
        if (gpu.active[a] && gpu.apps[a].deadline != '0) begin
          if (timed == '0 || due(app_t'(a)) < due(critical)) critical = app_t'(a);
          timed = only(critical);
        end
      if (timed != '0) begin
        if (request_q[critical].wait_cycles == '0 && gpu.running == timed)
          request_q[critical].wait_cycles <= 32'(gpu.now - request_q[critical].arrival);
        rush_at = last_chance(critical);
        part = request_q[critical].part;
        if (request_q[critical].rushing || gpu.now >= rush_at) begin
          request_q[critical].rushing <= 1'b1;
          {part, rush_at} = {Whole, cycle_t'(0)};
        end
      end
      parts = divided(Whole - part, gpu.active & ~timed);
      if (timed != '0) parts[critical] = part;
      {critical_q, parts_q, rush_at_q} <= {timed, parts, rush_at};

      // Half as much again as it would need with no queues, since it keeps them full.
      if (gpu.epoch_ended)
        for (int a = 0; a < MaxApps; a++) begin
          automatic sm_count_t wanted = sm_count_t'((32'(gpu.combined[a].need) * 24 >> 16) + 1);
          wanted_q[a] <= !gpu.combined[a].memory_bound ? '0 : wanted > Least ? wanted : Least;
        end
    end
  end

  // ---------------------------------------------------------------- Quotas

  always_comb begin
    automatic app_mask_t tenants = '0;
    automatic logic too_large = 1'b0, all_memory_bound = critical_q == '0;
    decision_o = '0;
    decision_o.still_planning = stale;
    if (asked_i && !gpu.planning) begin
      for (int a = 0; a < MaxApps; a++)
        if (parts_q[a] != '0) begin
          tenants[a] = 1'b1;
          decision_o.quotas[a] = block_count_t'(12'(gpu.kernels[a].fit) * 12'(parts_q[a]) / 12'(Whole));
          if (decision_o.quotas[a] == '0 && gpu.kernels[a].fit >= 4) decision_o.quotas[a] = 6'd1;
          too_large |= decision_o.quotas[a] == '0;
          all_memory_bound &= wanted_q[a] != '0;
          if (critical_q[a] || (gpu.waiting & ~only(app_t'(a))) == '0) decision_o.quotas[a] = Unlimited;
        end
      // Blocks too large to share an SM get SMs of their own.
      if (too_large && critical_q != '0) decision_o.quotas = whole_sm(critical_q);
      else if (too_large || all_memory_bound)
        decision_o.quotas = towards(even_shares(gpu.num_sms, tenants), gpu.held, gpu.sm.holders);

      decision_o.own_mechanism = 1'b1;
      decision_o.mechanism = (gpu.sm.resident & gpu.unyielding) != '0 ? UseAuto : UseYield;
      decision_o.patience = critical_q != '0 ? gpu.apps[lowest(critical_q)].deadline / 4 + 1
                                             : gpu.knobs[int'(KnobLatencyBound)] + 1;
      decision_o.wake_at = rush_at_q;
    end
  end
endmodule
