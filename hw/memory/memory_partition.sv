// One DRAM channel and all that is in front of it.
//
//   requests -> delay -+-> L2 slice -------+-> memory controller -> delay -> fills, context replies
//                      +-> context memory -+
//
// The second delay line has room for every fetch and context access in flight, so the DRAM can
// always answer. Otherwise a fill that waits to write its victim back could deadlock with it.
module memory_partition
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int Channels = 1,
    parameter int Contexts = 1,  // save areas for each application
    parameter int RequestDelay = 1,  // stands for the network's wires and the L2's pipeline
    parameter int Sets = 4,
    parameter int Ways = 2,
    parameter int Mshrs = 4,  // as many context accesses may be in flight too
    parameter int Merges = 2,
    parameter int Queue = 2,
    parameter int DramDelay = 1,  // stands for the way from the L2 to the DRAM's pins and back
    parameter dram_pkg::timing_t Timing = dram_pkg::native_timing(dram_pkg::Gddr5),
    parameter int DramQueue = 4,
    parameter int DramWriteBuffer = 2,
    parameter int DramHitCap = 4
) (
    input logic clk_i,
    input logic rst_ni,
    input logic dram_tick_i,

    input  logic          req_valid_i,
    output logic          req_ready_o,
    input  mem_msg_t      req_i,
    input  context_data_t req_data_i,

    output logic          rsp_valid_o,
    input  logic          rsp_ready_i,
    output mem_msg_t      rsp_o,
    output context_data_t rsp_data_o,

    input  probe_t probe_i,
    output total_t total_o
);
  localparam int StripeLines = Channels * PageLines;
  localparam int ContextWords = (MaxApps * Contexts * ContextStateLines + StripeLines - 1) / StripeLines * PageLines;
  localparam int ContextBit = $bits(dram_pkg::dram_tag_t) - 1;  // marks the tag of a context access

  typedef logic [index_bits(Mshrs)-1:0] entry_t;

  typedef struct packed {
    mem_msg_t      msg;
    context_data_t data;
  } packet_t;

  typedef struct packed {
    logic   for_context;
    entry_t entry;
  } answer_t;

  // Requests

  logic request_valid, for_context, l2_ready, context_ready;
  packet_t request;
  key_t key;

  delay_line #(
      .data_t (packet_t),
      .Latency(RequestDelay)
  ) u_requests (
      .clk_i,
      .rst_ni,
      .in_valid_i (req_valid_i),
      .in_ready_o (req_ready_o),
      .in_data_i  ({req_i, req_data_i}),
      .out_valid_o(request_valid),
      .out_ready_i(for_context ? context_ready : l2_ready),
      .out_data_o (request)
  );

  assign for_context = is_context(request.msg);
  assign key = within_channel(key_of(request.msg, Contexts), Channels);

  // The L2 goes first to the DRAM, and contexts go first to the crossbar. Neither can starve the
  // other, because they share one queue of requests.

  logic l2_rsp_valid, l2_dram_valid, fill_ready, context_dram_valid, context_done;
  logic dram_ready, answer_valid, reply_ready;
  mem_msg_t l2_rsp;
  packet_t context_rsp;
  dram_pkg::request_t l2_dram, context_dram, dram_request;
  answer_t answer;
  event_t events[5];

  assign context_done = answer_valid && answer.for_context;

  l2_slice #(
      .Sets  (Sets),
      .Ways  (Ways),
      .Mshrs (Mshrs),
      .Merges(Merges),
      .Queue (Queue)
  ) u_l2 (
      .clk_i,
      .rst_ni,
      .req_valid_i (request_valid && !for_context),
      .req_ready_o (l2_ready),
      .req_i       (request.msg),
      .req_key_i   (key),
      .rsp_valid_o (l2_rsp_valid),
      .rsp_ready_i (reply_ready && !context_done),
      .rsp_o       (l2_rsp),
      .dram_valid_o(l2_dram_valid),
      .dram_ready_i(dram_ready),
      .dram_o      (l2_dram),
      .fill_valid_i(answer_valid && !answer.for_context),
      .fill_ready_o(fill_ready),
      .fill_entry_i(answer.entry),
      .event_o     (events[0]),
      .sharing_event_o(events[4])
  );

  context_memory #(
      .Words(ContextWords),
      .Slots(Mshrs)
  ) u_contexts (
      .clk_i,
      .rst_ni,
      .req_valid_i (request_valid && for_context),
      .req_ready_o (context_ready),
      .req_i       (request.msg),
      .req_key_i   (key),
      .req_data_i  (request.data),
      .dram_valid_o(context_dram_valid),
      .dram_ready_i(dram_ready && !l2_dram_valid),
      .dram_o      (context_dram),
      .done_valid_i(context_done),
      .done_slot_i (answer.entry),
      .rsp_ready_i (reply_ready),
      .rsp_o       (context_rsp.msg),
      .rsp_data_o  (context_rsp.data)
  );

  fifo #(
      .data_t(packet_t),
      .Depth (4)
  ) u_replies (
      .clk_i,
      .rst_ni,
      .in_valid_i (context_done || l2_rsp_valid),
      .in_ready_o (reply_ready),
      .in_data_i  ({context_done ? context_rsp.msg : l2_rsp, context_rsp.data}),
      .out_valid_o(rsp_valid_o),
      .out_ready_i(rsp_ready_i),
      .out_data_o ({rsp_o, rsp_data_o})
  );

  // DRAM

  logic dram_rsp_valid, answer_room;
  dram_pkg::reply_t dram_rsp;
  dram_pkg::row_command_t row_command;
  dram_pkg::column_command_t column_command;

  always_comb begin
    dram_request = l2_dram_valid ? l2_dram : context_dram;
    dram_request.tag[ContextBit] = !l2_dram_valid;
  end

  memory_controller #(
      .Timing (Timing),
      .Entries(DramQueue),
      .Writes (DramWriteBuffer),
      .HitCap (DramHitCap)
  ) u_dram (
      .clk_i,
      .rst_ni,
      .tick_i          (dram_tick_i),
      .req_valid_i     (l2_dram_valid || context_dram_valid),
      .req_ready_o     (dram_ready),
      .req_i           (dram_request),
      .rsp_valid_o     (dram_rsp_valid),
      .rsp_ready_i     (1'b1),
      .rsp_o           (dram_rsp),
      .row_command_o   (row_command),
      .column_command_o(column_command)
  );

  // Nothing waits for a write-back.
  logic awaited;
  assign awaited = dram_rsp_valid && (!dram_rsp.write || dram_rsp.tag[ContextBit]);

  delay_line #(
      .data_t (answer_t),
      .Latency(DramDelay),
      .Depth  (2 * Mshrs)
  ) u_answers (
      .clk_i,
      .rst_ni,
      .in_valid_i (awaited),
      .in_ready_o (answer_room),
      .in_data_i  ({dram_rsp.tag[ContextBit], entry_t'(dram_rsp.tag)}),
      .out_valid_o(answer_valid),
      .out_ready_i(answer.for_context ? reply_ready : fill_ready),
      .out_data_o (answer)
  );

  // Counters

  logic counted, unused_commands;
  app_t app;

  assign counted = column_command.valid && !column_command.request.tag[ContextBit];
  assign app = column_command.request.app;
  assign events[1] = counted ? count(column_command.request.write ? CountDramWrites : CountDramReads, app) : '0;
  assign events[2] = counted && column_command.row_hit ? count(CountDramRowHits, app) : '0;
  assign events[3] = counted ? count(CountDramBusCycles, app, 23'(Timing.burst)) : '0;
  assign unused_commands = ^{row_command, column_command};

  counter_bank #(
      .EventLanes(5)
  ) u_counters (
      .clk_i,
      .rst_ni,
      .events_i(events),
      .probe_i,
      .total_o
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && awaited) begin
      the_dram_can_always_answer : assert (answer_room);
    end
  end
endmodule
