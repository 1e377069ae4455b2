// Every kind of request at random, from several SMs and applications, through small caches and queues.
//
// Each request but a store is answered once and to its own SM; a saved context reads back on any
// SM as it was last written; the counters add up; nothing deadlocks. Plusargs: +seed=N, +requests=N.
module memory_random_tb #(
    parameter int NumSms = 3,
    parameter int NumChannels = 3,
    parameter int Cramped = 2
);
  import gpu_pkg::*, event_pkg::*, memory_pkg::*, tb_pkg::*;

  localparam int Tags = 16;
  localparam int Apps = 2;
  localparam int SavedLines = 24;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic [NumSms-1:0] req_valid = '0, req_ready, rsp_valid, context_valid, context_ready = '0;
  mem_msg_t req[NumSms], context_rsp[NumSms];
  context_data_t req_data[NumSms], context_data[NumSms];
  mem_tag_t rsp_tag[NumSms];
  probe_t probe = '0;
  total_t total;

  memory_rig #(
      .NumSms     (NumSms),
      .NumChannels(NumChannels),
      .Cramped    (Cramped)
  ) dut (
      .clk_i          (clk),
      .rst_ni         (rst_n),
      .req_valid_i    (req_valid),
      .req_ready_o    (req_ready),
      .req_i          (req),
      .req_data_i     (req_data),
      .rsp_valid_o    (rsp_valid),
      .rsp_tag_o      (rsp_tag),
      .context_valid_o(context_valid),
      .context_ready_i(context_ready),
      .context_o      (context_rsp),
      .context_data_o (context_data),
      .probe_i        (probe),
      .total_o        (total)
  );

  rng_t rng  /* verilator public_flat_rd */;
  int unsigned requests, offered, outstanding, cycle, last_progress, loads, others, restores;
  bit awaited[NumSms][Tags];
  mem_msg_t sent[NumSms][Tags];
  int unsigned saved_line[NumSms][Tags];
  bit written[SavedLines], moving[SavedLines];
  context_data_t saved[SavedLines];

  // The corners of the context space, and lines just beside them.
  function automatic mem_msg_t context_request(int unsigned n);
    context_line_t place = '0;
    place.context_id = n % 2 == 0 ? context_id_t'(n / 12) : context_id_t'(NumSms * preset_pkg::NumBlocks - 1 - n / 12);
    place.index = n / 2 % 3 == 0 ? '0 : 12'(ContextStateLines - 2 + n / 2 % 3);
    context_request = '0;
    context_request.app = n / 6 % 2 == 0 ? '0 : app_t'(MaxApps - 1);
    context_request.line = place;
  endfunction

  task automatic offer(input int s);
    mem_msg_t msg = '0;
    int unsigned tag, kind, n;
    tag  = rng_below(rng, Tags);
    kind = rng_below(rng, 10);
    n    = rng_below(rng, SavedLines);
    if (awaited[s][tag] || (kind >= 8 && moving[n])) return;

    if (kind >= 8) begin
      msg = context_request(n);
      msg.kind = kind == 8 && written[n] ? MemContextRead : MemContextWrite;
      if (msg.kind == MemContextWrite) begin
        saved[n][63:0] = rng_bits(rng);
        saved[n][127:64] = rng_bits(rng);
        req_data[s] <= saved[n];
      end
      written[n] = 1'b1;
      moving[n] = 1'b1;
      saved_line[s][tag] = n;
    end else begin
      msg.kind = kind < 4 ? MemLoad : kind < 6 ? MemStore : kind == 6 ? MemAtomic : MemLoadUncached;
      msg.app  = app_t'(rng_below(rng, Apps));
      msg.line = rng_below(rng, n < 16 ? 3 : 4096) * 13;
      if (msg.kind == MemLoad) loads++;
      else others++;
    end
    msg.sm  = sm_id_t'(s);
    msg.tag = mem_tag_t'(tag);
    if (msg.kind != MemStore) begin
      awaited[s][tag] = 1'b1;
      sent[s][tag] = msg;
      outstanding++;
    end
    offered++;
    req[s] <= msg;
    req_valid[s] <= 1'b1;
  endtask

  task automatic answered(input int s, input int tag, input bit as_context);
    assert (tag < Tags && awaited[s][tag] && is_context(sent[s][tag]) == as_context)
    else $fatal(1, "cycle %0d: SM %0d does not await tag %0d", cycle, s, tag);
    awaited[s][tag] = 1'b0;
    outstanding--;
    last_progress = cycle;
  endtask

  task automatic check_context(input int s);
    int tag = int'(context_rsp[s].tag);
    int unsigned n = saved_line[s][tag];
    context_line_t place = context_rsp[s].line;
    answered(s, tag, 1'b1);
    assert (context_rsp[s] == sent[s][tag])
    else $fatal(1, "cycle %0d: the reply does not repeat its request", cycle);
    if (context_rsp[s].kind == MemContextRead && 32'(place.index) < ContextStateLines) begin
      assert (context_data[s] == saved[n])
      else $fatal(1, "cycle %0d: restored %h, saved %h", cycle, context_data[s], saved[n]);
      restores++;
    end
    moving[n] = 1'b0;
  endtask

  always @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n) begin
      for (int s = 0; s < NumSms; s++) begin
        if (rsp_valid[s]) answered(s, int'(rsp_tag[s]), 1'b0);
        if (context_valid[s] && context_ready[s]) check_context(s);
        context_ready[s] <= rng_chance(rng, cycle % 512 < 128 ? 0 : 50);  // long pauses back everything up
        if (!req_valid[s] || req_ready[s]) begin
          req_valid[s] <= 1'b0;
          if (offered < requests) offer(s);
        end
      end
      cycle++;
      assert (cycle - last_progress < 5000)
      else $fatal(1, "cycle %0d: stuck with %0d requests outstanding", cycle, outstanding);
    end
  end

  int unsigned totals[2**$bits(counter_e)];

  initial begin
    rng = rng_new(0);
    requests = plusarg("requests", 1000);
    do @(negedge clk); while (offered < requests || outstanding != 0 || req_valid != '0);
    for (int c = 0; c < NumCounters; c++) begin
      for (int a = 0; a < Apps; a++) begin
        probe = '{valid: 1'b1, counter: counter_e'(c), app: app_t'(a)};
        @(negedge clk);
        totals[c] += 32'(total);
      end
    end
    assert (totals[CountL1Hits] + totals[CountL1Misses] == loads)
    else $fatal(1, "the L1s did not count %0d loads", loads);
    assert (totals[CountL1Requests] > others && totals[CountL1Requests] <= others + totals[CountL1Misses])
    else $fatal(1, "the L1s counted %0d requests", totals[CountL1Requests]);
    assert (totals[CountDramReads] <= totals[CountL2Misses] && totals[CountDramWrites] <= others)
    else $fatal(1, "the DRAM counted accesses that the L2 did not cause");
    $display("PASS memory_random: %0d cycles, L1 hits %0d, L2 hits %0d, DRAM reads %0d, writes %0d, restores %0d",
             cycle, totals[CountL1Hits], totals[CountL2Hits], totals[CountDramReads], totals[CountDramWrites],
             restores);
    $finish;
  end
endmodule
