// One DRAM channel: FR-FCFS over open rows, with write draining and all-bank refresh.
//
// Of the commands that are legal, a RD or WR goes before a PRE or ACT, and the oldest request's
// goes first. Each request is answered once, when its data has crossed the bus, and those for one
// address are served in order. The handshakes run on every clock; the DRAM moves only on tick_i.
module memory_controller
  import dram_pkg::*;
#(
    parameter int Standard = Gddr5,
    parameter int Mhz = native_mhz(Standard),  // the rate of tick_i
    parameter int Burst = 2,  // ticks on the data bus for one request
    parameter timing_t Timing = timing_at(Standard, Mhz, Burst),
    parameter int unsigned Entries = 64,
    parameter int unsigned Writes = 32,  // the write buffer, in front of those entries
    parameter int unsigned HitCap = 16,  // row hits that may overtake a bank's row miss
    parameter int unsigned TurnCap = 64  // bursts one way while the other way waits for the bus
) (
    input logic clk_i,
    input logic rst_ni,
    input logic tick_i,

    input  logic     req_valid_i,
    output logic     req_ready_o,  // depends on the request
    input  request_t req_i,

    output logic   rsp_valid_o,
    input  logic   rsp_ready_i,
    output reply_t rsp_o,

    // The command buses, for counters and checkers.
    output row_command_t    row_command_o,
    output column_command_t column_command_o
);
  typedef logic [$clog2(TurnCap+1)-1:0] streak_t;

  dram_time_t now_q, refresh_at_q;
  logic refreshing_q;
  logic writing_q;  // the direction of the last burst
  streak_t streak_q;

  // Queues

  logic queue_valid, queue_ready, queue_empty;
  request_t queue_request;
  bank_mask_t wants_read, wants_write, wants_precharge, wants_activate, open;
  bank_mask_t column_banks, row_banks;
  row_command_t bank_command;

  dram_write_buffer #(
      .Depth(Writes)
  ) u_write_buffer (
      .clk_i,
      .rst_ni,
      .dram_idle_i(queue_empty),
      .in_valid_i (req_valid_i),
      .in_ready_o (req_ready_o),
      .in_i       (req_i),
      .out_valid_o(queue_valid),
      .out_ready_i(queue_ready),
      .out_o      (queue_request)
  );

  dram_queue #(
      .Entries(Entries),
      .HitCap (HitCap)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_valid_i       (queue_valid),
      .in_ready_o       (queue_ready),
      .in_i             (queue_request),
      .wants_read_o     (wants_read),
      .wants_write_o    (wants_write),
      .wants_precharge_o(wants_precharge),
      .wants_activate_o (wants_activate),
      .open_o           (open),
      .empty_o          (queue_empty),
      .column_banks_i   (column_banks),
      .row_banks_i      (row_banks),
      .column_o         (column_command_o),
      .row_o            (bank_command)
  );

  // Scheduling

  bank_mask_t may_read, may_write, may_precharge, may_activate;
  logic may_refresh, refresh, other_way_waits, must_turn, reply_room, serving, write;

  assign other_way_waits = (writing_q ? wants_read : wants_write) != '0;
  assign must_turn = other_way_waits && streak_q == streak_t'(TurnCap);
  assign serving = !refreshing_q && reply_room;
  assign write = column_command_o.request.write;

  dram_timer #(
      .T(Timing)
  ) u_timer (
      .clk_i,
      .rst_ni,
      .now_i            (now_q),
      .wants_read_i     (serving && !(must_turn && !writing_q) ? wants_read : '0),
      .wants_write_i    (serving && !(must_turn && writing_q) ? wants_write : '0),
      .wants_precharge_i(refreshing_q ? open : wants_precharge),
      .wants_activate_i (refreshing_q ? '0 : wants_activate),
      .wants_refresh_i  (refreshing_q && open == '0),
      .may_read_o       (may_read),
      .may_write_o      (may_write),
      .may_precharge_o  (may_precharge),
      .may_activate_o   (may_activate),
      .may_refresh_o    (may_refresh),
      .column_valid_i   (column_command_o.valid),
      .column_write_i   (write),
      .column_bank_i    (column_command_o.request.address.bank),
      .row_op_i         (row_command_o.op),
      .row_bank_i       (row_command_o.bank)
  );

  assign column_banks = tick_i ? may_read | may_write : '0;
  assign row_banks = tick_i && (Timing.dual_command != 0 || column_banks == '0) ? may_precharge | may_activate : '0;
  assign refresh = tick_i && may_refresh;
  assign row_command_o = refresh ? '{op: RowRefresh, bank: '0, row: '0} : bank_command;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      now_q <= '0;
      refresh_at_q <= dram_time_t'(Timing.refi);
      refreshing_q <= 1'b0;
    end else if (tick_i) begin
      now_q <= now_q + 1'b1;
      if (now_q + 1'b1 == refresh_at_q) begin
        refreshing_q <= 1'b1;
        refresh_at_q <= refresh_at_q + dram_time_t'(Timing.refi);
      end else if (refresh) begin
        refreshing_q <= 1'b0;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      writing_q <= 1'b0;
      streak_q  <= '0;
    end else if (column_command_o.valid) begin
      writing_q <= write;
      streak_q  <= write == writing_q && other_way_waits ? streak_q + 1'b1 : '0;
    end
  end

  // Replies. Bursts cross the bus in the order of their commands.

  typedef struct packed {
    dram_time_t ends_at;
    reply_t     reply;
  } burst_t;

  burst_t issued, oldest;
  logic in_flight;

  always_comb begin
    issued = '0;
    if (column_command_o.valid) begin
      issued.ends_at = now_q + dram_time_t'(32'((write ? Timing.cwl : Timing.cl) + Timing.burst));
      issued.reply   = '{write: write, tag: column_command_o.request.tag};
    end
  end

  fifo #(
      .data_t(burst_t),
      .Depth (Timing.cl / Timing.burst + 4)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .in_valid_i (column_command_o.valid),
      .in_ready_o (reply_room),
      .in_data_i  (issued),
      .out_valid_o(in_flight),
      .out_ready_i(rsp_valid_o && rsp_ready_i),
      .out_data_o (oldest)
  );

  assign rsp_valid_o = in_flight && now_q >= oldest.ends_at;
  assign rsp_o = oldest.reply;

  // Invariants. The timing is checked apart, by dram_checker among the testbenches.

  always_ff @(posedge clk_i) begin
    if (rst_ni && column_command_o.valid) begin
      each_burst_is_answered : assert (reply_room);
      neither_way_starves : assert (!must_turn || write != writing_q);
    end
    if (rst_ni && refresh) begin
      refresh_finds_the_banks_closed : assert (open == '0 && bank_command.op == RowNone);
    end
  end
endmodule
