// An SM's data cache: write-through, no allocation on a store, allocation when a fill arrives.
//
// Each request but a store is answered once, in any order. Requests leave for the crossbar in the
// order in which they came. A load that finds the MSHR file full blocks the port, and so does a
// fill, which needs the tags for one cycle.
module l1_cache
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int Sets = preset_pkg::L1Sets,
    parameter int Ways = preset_pkg::L1Ways,
    parameter int Mshrs = preset_pkg::L1Mshrs,
    parameter int Merges = preset_pkg::L1Merges,
    parameter int Queue = preset_pkg::L1Queue,
    parameter int Latency = preset_pkg::L1Latency  // of a hit
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    input  logic     core_req_valid_i,
    output logic     core_req_ready_o,  // depends on the request
    input  mem_msg_t core_req_i,

    output logic     core_rsp_valid_o,  // always taken
    output mem_tag_t core_rsp_tag_o,

    output logic     mem_req_valid_o,
    input  logic     mem_req_ready_i,
    output mem_msg_t mem_req_o,

    input  logic     mem_rsp_valid_i,
    output logic     mem_rsp_ready_o,
    input  mem_msg_t mem_rsp_i,

    output event_t events_o[L1EventLanes]
);
  if (Sets < 1 || Ways < 1 || Merges < 1 || Queue < 1 || Latency < 1) begin : g_bad_size
    $fatal(1, "l1_sets, l1_ways, l1_merges, l1_queue and l1_latency must be at least 1");
  end
  if (Mshrs < 1 || Mshrs > 2 ** $bits(mem_tag_t)) begin : g_bad_mshrs
    $fatal(1, "l1_mshrs must be from 1 to 4096");
  end

  typedef logic [index_bits(Mshrs)-1:0] entry_t;

  logic is_load, load, hit, hit_ready, miss_ready, miss_full, fetch, queue_ready, send, taken;
  logic is_fill, fill, fill_ready, wake, direct, hit_due;
  key_t request_key, fill_key, unused_victim;
  logic unused_victim_dirty;
  entry_t miss_entry, fill_entry;
  mem_tag_t wake_tag, hit_tag;
  mem_msg_t outgoing;

  // Replies from memory. A cached load's tag is its MSHR entry; the others go straight to the core.

  assign is_fill = mem_rsp_i.kind == MemLoad;
  assign fill_entry = entry_t'(mem_rsp_i.tag);
  assign fill = mem_rsp_valid_i && is_fill && fill_ready;
  assign direct = mem_rsp_valid_i && !is_fill && !wake;
  assign mem_rsp_ready_o = is_fill ? fill_ready : !wake;

  // Hits come last. They cannot starve: while they wait, new misses soon stop.
  assign core_rsp_valid_o = wake || direct || hit_due;
  assign core_rsp_tag_o = wake ? wake_tag : direct ? mem_rsp_i.tag : hit_due ? hit_tag : '0;

  // Requests from the core

  assign is_load = core_req_i.kind == MemLoad;
  assign load = core_req_valid_i && is_load && !fill;
  assign request_key = '{app: core_req_i.app, line: core_req_i.line};
  assign core_req_ready_o = is_load ? !fill && (hit ? hit_ready : miss_ready) : queue_ready;
  assign taken = core_req_valid_i && core_req_ready_o;
  assign send = fetch || (core_req_valid_i && !is_load);

  always_comb begin
    outgoing = core_req_i;
    if (is_load) outgoing.tag = mem_tag_t'(miss_entry);
  end

  cache_tags #(
      .Sets(Sets),
      .Ways(Ways)
  ) u_tags (
      .clk_i,
      .rst_ni,
      .lookup_i      (fill || load),
      .key_i         (fill ? fill_key : request_key),
      .hit_o         (hit),
      .victim_dirty_o(unused_victim_dirty),
      .victim_o      (unused_victim),
      .update_i      (fill || (load && hit && hit_ready)),
      .dirty_i       (1'b0)
  );

  delay_line #(
      .data_t (mem_tag_t),
      .Latency(Latency)
  ) u_hits (
      .clk_i,
      .rst_ni,
      .in_valid_i (load && hit),
      .in_ready_o (hit_ready),
      .in_data_i  (core_req_i.tag),
      .out_valid_o(hit_due),
      .out_ready_i(!wake && !direct),
      .out_data_o (hit_tag)
  );

  mshr_file #(
      .line_t  (key_t),
      .waiter_t(mem_tag_t),
      .Entries (Mshrs),
      .Merges  (Merges)
  ) u_mshrs (
      .clk_i,
      .rst_ni,
      .miss_valid_i (load && !hit),
      .miss_ready_o (miss_ready),
      .miss_line_i  (request_key),
      .miss_waiter_i(core_req_i.tag),
      .miss_full_o  (miss_full),
      .miss_entry_o (miss_entry),
      .fetch_valid_o(fetch),
      .fetch_ready_i(queue_ready),
      .fill_valid_i (mem_rsp_valid_i && is_fill),
      .fill_ready_o (fill_ready),
      .fill_entry_i (fill_entry),
      .fill_line_o  (fill_key),
      .wake_valid_o (wake),
      .wake_ready_i (1'b1),
      .wake_waiter_o(wake_tag)
  );

  fifo #(
      .data_t(mem_msg_t),
      .Depth (Queue)
  ) u_outgoing (
      .clk_i,
      .rst_ni,
      .in_valid_i (send),
      .in_ready_o (queue_ready),
      .in_data_i  (outgoing),
      .out_valid_o(mem_req_valid_o),
      .out_ready_i(mem_req_ready_i),
      .out_data_o (mem_req_o)
  );

  // Events. A span of time is counted at its end, so that waiting changes no state.

  typedef logic [22:0] span_t;

  span_t fetched_at_q[Mshrs], stalled_at_q;
  logic stalled_q, stall_ends;
  app_t stalled_app_q;

  assign stall_ends = stalled_q && (taken || !core_req_valid_i);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      stalled_q <= 1'b0;
    end else begin
      if (fetch && queue_ready) fetched_at_q[miss_entry] <= span_t'(now_i);
      if (stall_ends) begin
        stalled_q <= 1'b0;
      end else if (miss_full && !stalled_q) begin
        stalled_q <= 1'b1;
        stalled_at_q <= span_t'(now_i);
        stalled_app_q <= core_req_i.app;
      end
    end
  end

  assign events_o[0] = taken && is_load ? count(hit ? CountL1Hits : CountL1Misses, core_req_i.app) : '0;
  assign events_o[1] = send && queue_ready ? count(CountL1Requests, core_req_i.app) : '0;
  assign events_o[2] = stall_ends ? count(CountMshrStalls, stalled_app_q, span_t'(now_i) - stalled_at_q) : '0;
  assign events_o[3] = fill ? count(CountMshrCycles, fill_key.app, span_t'(now_i) - fetched_at_q[fill_entry]) : '0;

  logic unused_bits;
  assign unused_bits = ^{now_i[$bits(cycle_t)-1:$bits(span_t)], mem_rsp_i.sm};

  always_ff @(posedge clk_i) begin
    if (rst_ni && fill) begin
      fill_is_for_its_entry : assert (fill_key == {mem_rsp_i.app, mem_rsp_i.line});
      no_cached_line_is_fetched : assert (!hit);
    end
    if (rst_ni && taken) begin
      context_traffic_passes_by : assert (!is_context(core_req_i));
    end
  end
endmodule
