// Random reads and writes, in phases that crowd a few banks, rows or addresses, with a DRAM clock
// slower than the core's and a requester that is not always ready for its replies.
//
// The timing checker watches. Each request is served and answered once, in bounded time and not
// before its data, and those for one address are served in order. Plusargs: +seed=N, +requests=N.
module dram_random_tb #(
    parameter int Standard = dram_pkg::Hbm2,
    parameter int unsigned Entries = 16,
    parameter int unsigned Writes = 4
);
  import dram_pkg::*;
  import tb_pkg::*;

  // Shorter refresh intervals and a longer tCCD_L than the standard's, so that every rule binds.
  function automatic timing_t harsh_timing();
    timing_t t = native_timing(Standard);
    t.refi  = 900;
    t.ccd_l = 3;
    return t;
  endfunction

  localparam timing_t T = harsh_timing();
  localparam int unsigned Tags = 2 * (Entries + Writes) + 16;
  localparam int unsigned Patience = 200 * (Entries + Writes) + 8000;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic tick = 1'b0, req_valid = 1'b0, rsp_ready = 1'b0, req_ready, rsp_valid;
  request_t req = '0;
  reply_t rsp;
  column_command_t column_command;

  dram_rig #(
      .Timing (T),
      .Entries(Entries),
      .Writes (Writes),
      .HitCap (3),
      .TurnCap(6)
  ) dut (
      .clk_i           (clk),
      .rst_ni          (rst_n),
      .tick_i          (tick),
      .req_valid_i     (req_valid),
      .req_ready_o     (req_ready),
      .req_i           (req),
      .rsp_valid_o     (rsp_valid),
      .rsp_ready_i     (rsp_ready),
      .rsp_o           (rsp),
      .column_command_o(column_command)
  );

  typedef enum {Unused, Queued, Served} stage_e;

  // The scoreboard, by tag.
  stage_e stage[Tags];
  request_t request[Tags];
  int unsigned number[Tags], offered_at[Tags], data_at[Tags];

  rng_t rng  /* verilator public_flat_rd */;
  int unsigned requests, offered, answered, row_hits, longest, cycle, ticks;
  int unsigned banks, rows, columns, write_percent, load_percent, ready_percent;

  initial begin
    rng = rng_new(0);
    requests = plusarg("requests", 1500);
  end

  task automatic new_phase();
    banks = 1 << rng_below(rng, 5);
    rows = 1 << 2 * rng_below(rng, 3);
    columns = 1 << 3 * rng_below(rng, 2);
    write_percent = 25 * rng_below(rng, 5);
    load_percent = 20 + 40 * rng_below(rng, 3);
    ready_percent = 100 >> 2 * rng_below(rng, 3);
  endtask

  task automatic offer(input int unsigned tag);
    request_t next = '0;
    if (offered % 100 == 0) new_phase();
    next.tag = dram_tag_t'(tag);
    next.app = 3'(rng_below(rng, 8));
    next.write = rng_chance(rng, write_percent);
    next.address.bank = bank_t'(rng_below(rng, banks));
    next.address.row = row_t'(rng_below(rng, rows));
    next.address.column = column_t'(rng_below(rng, columns));
    stage[tag] = Queued;
    request[tag] = next;
    number[tag] = offered;
    offered_at[tag] = cycle;
    offered++;
    req <= next;
    req_valid <= 1'b1;
  endtask

  task automatic check_service(input request_t served, input int unsigned tag);
    assert (stage[tag] == Queued && served == request[tag])
    else $fatal(1, "cycle %0d: served %h, which nobody asked for", cycle, served);
    for (int t = 0; t < Tags; t++) begin
      assert (stage[t] != Queued || request[t].address != served.address || number[t] >= number[tag])
      else $fatal(1, "cycle %0d: request %0d overtook %0d at one address", cycle, number[tag], number[t]);
    end
    stage[tag]   = Served;
    data_at[tag] = ticks + (served.write ? T.cwl : T.cl) + T.burst;
  endtask

  task automatic check_reply(input int unsigned tag);
    assert (stage[tag] == Served && rsp.write == request[tag].write && ticks >= data_at[tag])
    else $fatal(1, "cycle %0d: tag %0d is answered out of turn", cycle, tag);
    stage[tag] = Unused;
    if (cycle - offered_at[tag] > longest) longest = cycle - offered_at[tag];
    answered++;
  endtask

  always @(posedge clk) begin
    int unsigned tag;
    bit wanted;
    rst_n <= 1'b1;
    if (rst_n) begin
      if (column_command.valid) check_service(column_command.request, 32'(column_command.request.tag));
      if (rsp_valid && rsp_ready) check_reply(32'(rsp.tag));
      row_hits += 32'(column_command.row_hit);

      tag = cycle % Tags;
      assert (stage[tag] == Unused || cycle - offered_at[tag] < Patience)
      else $fatal(1, "cycle %0d: request %0d starves", cycle, number[tag]);

      if (!req_valid || req_ready) begin
        req_valid <= 1'b0;
        wanted = rng_chance(rng, load_percent);
        if ((wanted || offered == 0) && offered < requests && stage[tag] == Unused) offer(tag);
      end
      rsp_ready <= rng_chance(rng, ready_percent);
      tick <= rng_chance(rng, 90);
      ticks += 32'(tick);
      cycle++;
      if (answered == requests) begin
        $display("PASS dram_random: %0d requests, %0d row hits, %0d cycles, longest wait %0d",  //
                 requests, row_hits, cycle, longest);
        $finish;
      end
    end
  end
endmodule
