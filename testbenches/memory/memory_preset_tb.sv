// Microbenchmarks at the L1s' ports, which must recover the figures of the preset that PRESET names:
// the three latencies, and the bandwidths of an SM's port, the crossbar and the DRAM.
module memory_preset_tb;
  import preset_pkg::*, gpu_pkg::*, event_pkg::*, memory_pkg::*, tb_pkg::*;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic [NumSms-1:0] req_valid = '0, req_ready, rsp_valid, context_valid;
  mem_msg_t req[NumSms], context_rsp[NumSms];
  context_data_t req_data[NumSms] = '{default: '0}, context_data[NumSms];
  mem_tag_t rsp_tag[NumSms];
  probe_t probe = '0;
  total_t total;

  memory_rig dut (
      .clk_i          (clk),
      .rst_ni         (rst_n),
      .req_valid_i    (req_valid),
      .req_ready_o    (req_ready),
      .req_i          (req),
      .req_data_i     (req_data),
      .rsp_valid_o    (rsp_valid),
      .rsp_tag_o      (rsp_tag),
      .context_valid_o(context_valid),
      .context_ready_i({NumSms{1'b1}}),
      .context_o      (context_rsp),
      .context_data_o (context_data),
      .probe_i        (probe),
      .total_o        (total)
  );

  // The job: the first `sms` SMs send `left` requests between them, to the next lines of a range.
  // The sequence at the foot sets it on falling edges.
  mem_kind_e kind = MemLoad;
  app_t app = '0;
  int unsigned sms, left, base, footprint, sent;
  int unsigned cycle, outstanding, replies, accepted_at, answered_at;

  always @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n) begin
      if ((req_valid & req_ready) != '0) accepted_at = cycle;
      if (rsp_valid != '0) answered_at = cycle;
      replies += $countones(rsp_valid);
      outstanding -= $countones(rsp_valid);
      for (int s = 0; s < sms; s++) begin
        if (!req_valid[s] || req_ready[s]) begin
          req_valid[s] <= left != 0;
          if (left != 0) begin
            req[s] <= '{kind: kind, app: app, sm: sm_id_t'(s), tag: '0, line: base + spaced(sent) % footprint};
            outstanding += 32'(kind != MemStore);
            sent++;
            left--;
          end
        end
      end
      cycle++;
    end
  end

  // Takes a line from each page of a stripe in turn, as the warps of a streaming kernel do together.
  function automatic int unsigned spaced(int unsigned n);
    int unsigned stripe_lines = NumChannels * PageLines;
    return n / stripe_lines * stripe_lines + n % NumChannels * PageLines + n % stripe_lines / NumChannels;
  endfunction

  task automatic start(input mem_kind_e what, input int from, input int first, input int lines, input int count);
    kind = what;
    sms = from;
    base = first;
    footprint = lines;
    left = count;
    sent = 0;
  endtask

  task automatic settle();
    for (int waited = 0; left != 0 || outstanding != 0 || req_valid != '0; waited++) begin
      assert (waited < 100_000)
      else $fatal(1, "stuck with %0d requests outstanding", outstanding);
      @(negedge clk);
    end
  endtask

  function automatic void report(string name, int measured, int least, int most);
    $display("%s %0d", name, measured);
    assert (measured >= least && measured <= most)
    else $fatal(1, "%s should be from %0d to %0d", name, least, most);
  endfunction

  // The latency of a cached load, which takes one cycle more than the others, for the L1's fill.
  task automatic latency(input string name, input mem_kind_e what, input int expected, input int slack);
    start(what, 1, 0, 1, 1);
    settle();
    report(name, answered_at - accepted_at + int'(what != MemLoad), expected - slack, expected + slack);
  endtask

  task automatic bandwidth(input string name, input int gbps, input int least_percent, input int cycles);
    repeat (4 * (L2Latency + DramLatency)) @(negedge clk);
    replies = 0;
    repeat (cycles) @(negedge clk);
    report(name, int'(64'(replies) * LineBytes * CoreMhz / 64'(cycles) / 1000), gbps * least_percent / 100, gbps * 102 / 100);
    left = 0;
    settle();
  endtask

  task automatic expect_count(input counter_e counter, input int expected);
    probe = '{valid: 1'b1, counter: counter, app: app};
    @(negedge clk);
    probe = '0;
    assert (total == total_t'(expected))
    else $fatal(1, "%s is %0d, not %0d", counter.name(), total, expected);
  endtask

  localparam int Stripe = NumChannels * PageLines;
  localparam int L2Lines = NumChannels * L2Sets * L2Ways;
  // The DRAM refreshes every 2.5 or 3.9 microseconds. A whole number of periods makes a fair window.
  localparam int RefreshPeriod = DramIsHbm != 0 ? CoreMhz * 39 / 10 : CoreMhz * 38 / 15;

  initial begin
    @(negedge clk);
    // An uncached load leaves its line in the L2 alone.
    latency("dram_latency", MemLoadUncached, L2Latency + DramLatency, 2);
    latency("l2_latency", MemLoad, L2Latency, 0);
    latency("l1_latency", MemLoad, L1Latency, 0);
    expect_count(CountMshrCycles, L2Latency - 1);
    expect_count(CountL1Hits, 1);
    expect_count(CountL2Hits, 1);
    expect_count(CountDramReads, 1);
    expect_count(CountDramRowHits, 0);

    // Another application misses on the same lines, and reads each row's 16 lines with one ACT.
    app = 3'd5;
    start(MemLoad, 1, 0, Stripe, Stripe);
    settle();
    expect_count(CountL1Misses, Stripe);
    expect_count(CountL2Misses, Stripe);
    expect_count(CountDramReads, Stripe);
    expect_count(CountDramRowHits, Stripe - NumChannels);

    start(MemLoadUncached, 1, 0, Stripe, '1);
    bandwidth("sm_port_gbps", SmPortBytes * CoreMhz / 1000, 90, 500);
    start(MemLoadUncached, NumSms, 0, Stripe, '1);
    bandwidth("noc_gbps", NocGbps, 85, 500);
    start(MemLoad, NumSms, L2Lines, 1 << 30, '1);
    bandwidth("dram_gbps", DramGbps, 90, RefreshPeriod);
    $display("PASS memory_preset");
    $finish;
  end
endmodule
