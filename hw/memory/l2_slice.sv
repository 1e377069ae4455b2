// One channel's share of the L2: write-back, with allocation on a fill or a store.
//
// Each request but a store is answered once, a hit in the cycle that takes it. A store allocates
// without a fetch, as if it wrote the whole line. An atomic is a load that dirties its line.
module l2_slice
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int Sets = 4,
    parameter int Ways = 2,
    parameter int Mshrs = 4,
    parameter int Merges = 2,
    parameter int Queue = 2,
    localparam int EntryWidth = index_bits(Mshrs)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic     req_valid_i,
    output logic     req_ready_o,  // depends on the request
    input  mem_msg_t req_i,
    input  key_t     req_key_i,    // its line, within this channel

    output logic     rsp_valid_o,
    input  logic     rsp_ready_i,
    output mem_msg_t rsp_o,

    // Fetches, tagged with their MSHR entry, and write-backs, in the name of the line's owner.
    output logic               dram_valid_o,
    input  logic               dram_ready_i,
    output dram_pkg::request_t dram_o,

    input  logic                  fill_valid_i,
    output logic                  fill_ready_o,
    input  logic [EntryWidth-1:0] fill_entry_i,

    output event_t event_o,
    output event_t sharing_event_o
);
  logic [Mshrs-1:0] dirties_q;  // an atomic waits in the entry

  logic is_store, is_atomic, store, read, hit, hit_ready, miss_ready, unused_full, taken;
  logic fill, mshrs_take_fill, wake, fetch, allocate, victim_dirty, write_back, queue_ready;
  logic [EntryWidth-1:0] miss_entry;
  key_t fill_key, victim;
  mem_msg_t waiter;
  dram_pkg::request_t outgoing;

  // A fill goes before a request. Like a store, it needs room for a write-back.
  assign fill_ready_o = mshrs_take_fill && queue_ready;
  assign fill = fill_valid_i && fill_ready_o;

  assign is_store = req_i.kind == MemStore;
  assign is_atomic = req_i.kind == MemAtomic;
  assign store = req_valid_i && !fill && is_store;
  assign read = req_valid_i && !fill && !is_store;
  assign hit_ready = rsp_ready_i && !wake;
  assign req_ready_o = !fill && (is_store ? queue_ready : hit ? hit_ready : miss_ready);
  assign taken = req_valid_i && req_ready_o;

  assign rsp_valid_o = wake || (read && hit);
  assign rsp_o = wake ? waiter : req_i;

  assign allocate = fill || (store && queue_ready);
  assign write_back = allocate && victim_dirty;

  always_comb begin
    outgoing = '0;
    if (write_back) begin
      outgoing = '{write: 1'b1, app: victim.app, tag: '0, address: dram_address(1'b0, victim)};
    end else if (fetch) begin
      outgoing = '{write: 1'b0, app: req_i.app, tag: dram_pkg::dram_tag_t'(miss_entry),
                   address: dram_address(1'b0, req_key_i)};
    end
  end

  cache_tags #(
      .Sets(Sets),
      .Ways(Ways)
  ) u_tags (
      .clk_i,
      .rst_ni,
      .lookup_i      (fill || req_valid_i),
      .key_i         (fill ? fill_key : req_key_i),
      .hit_o         (hit),
      .victim_dirty_o(victim_dirty),
      .victim_o      (victim),
      .update_i      (allocate || (read && hit && hit_ready)),
      .dirty_i       (fill ? dirties_q[fill_entry_i] : is_store || is_atomic)
  );

  mshr_file #(
      .line_t  (key_t),
      .waiter_t(mem_msg_t),
      .Entries (Mshrs),
      .Merges  (Merges)
  ) u_mshrs (
      .clk_i,
      .rst_ni,
      .miss_valid_i (read && !hit),
      .miss_ready_o (miss_ready),
      .miss_line_i  (req_key_i),
      .miss_waiter_i(req_i),
      .miss_full_o  (unused_full),
      .miss_entry_o (miss_entry),
      .fetch_valid_o(fetch),
      .fetch_ready_i(queue_ready),
      .fill_valid_i (fill_valid_i && queue_ready),
      .fill_ready_o (mshrs_take_fill),
      .fill_entry_i,
      .fill_line_o  (fill_key),
      .wake_valid_o (wake),
      .wake_ready_i (rsp_ready_i),
      .wake_waiter_o(waiter)
  );

  fifo #(
      .data_t(dram_pkg::request_t),
      .Depth (Queue)
  ) u_outgoing (
      .clk_i,
      .rst_ni,
      .in_valid_i (write_back || fetch),
      .in_ready_o (queue_ready),
      .in_data_i  (outgoing),
      .out_valid_o(dram_valid_o),
      .out_ready_i(dram_ready_i),
      .out_data_o (dram_o)
  );

  always_ff @(posedge clk_i) begin
    if (taken && read && !hit && (fetch || is_atomic)) dirties_q[miss_entry] <= is_atomic;
  end

  assign event_o = taken && read ? count(hit ? CountL2Hits : CountL2Misses, req_i.app) : '0;

  shadow_tags #(
      .Sets(Sets),
      .Ways(Ways)
  ) u_shadow (
      .clk_i,
      .rst_ni,
      .access_i(taken),
      .key_i   (req_key_i),
      .missed_i(is_store ? !hit : fetch),
      .event_o (sharing_event_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && write_back) begin
      no_write_back_is_lost : assert (queue_ready && !fetch);
    end
  end
endmodule
