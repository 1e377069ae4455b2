// Random misses on a few lines, against a memory that answers late and out of order.
//
// A scoreboard checks every cycle that a line is fetched once, that the file stalls exactly when
// it is full, and that each waiter wakes once, in order, after its line has arrived.
// Plusargs: +seed=N, +misses=N.
module mshr_tb #(
    parameter int unsigned Entries = 4,
    parameter int unsigned Merges  = 3
);
  import tb_pkg::*;

  localparam int unsigned Lines = 2 * Entries + 1;
  localparam int unsigned EntryWidth = Entries > 1 ? $clog2(Entries) : 1;
  typedef logic [EntryWidth-1:0] entry_t;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic miss_valid = 1'b0, fetch_ready = 1'b0, fill_valid = 1'b0, wake_ready = 1'b0;
  logic miss_ready, miss_full, fetch_valid, fill_ready, wake_valid;
  logic [31:0] miss_line = '0, fill_line;
  logic [7:0] miss_waiter = '0, wake_waiter;
  entry_t miss_entry, fill_entry = '0;

  mshr_file #(
      .Entries(Entries),
      .Merges (Merges)
  ) dut (
      .clk_i        (clk),
      .rst_ni       (rst_n),
      .miss_valid_i (miss_valid),
      .miss_ready_o (miss_ready),
      .miss_line_i  (miss_line),
      .miss_waiter_i(miss_waiter),
      .miss_full_o  (miss_full),
      .miss_entry_o (miss_entry),
      .fetch_valid_o(fetch_valid),
      .fetch_ready_i(fetch_ready),
      .fill_valid_i (fill_valid),
      .fill_ready_o (fill_ready),
      .fill_entry_i (fill_entry),
      .fill_line_o  (fill_line),
      .wake_valid_o (wake_valid),
      .wake_ready_i (wake_ready),
      .wake_waiter_o(wake_waiter)
  );

  // The scoreboard, by entry.
  bit fetching[Entries];
  logic [31:0] line_of[Entries];
  int unsigned arrives_at[Entries], waiting[Entries];
  logic [7:0] waiters[Entries][Merges];
  logic [7:0] to_wake[$];

  rng_t rng  /* verilator public_flat_rd */;
  int unsigned total, cycle, last_progress, offered, fetched, merged, woken, stalls;

  initial begin
    rng   = rng_new(0);
    total = plusarg("misses", 2000);
  end

  task automatic check_miss(input int unsigned in_use);
    int entry;
    bit full;
    entry = -1;
    for (int e = 0; e < Entries; e++) if (fetching[e] && line_of[e] == miss_line) entry = e;
    full = entry < 0 ? in_use == Entries : waiting[entry] == Merges;
    assert (miss_full == full)
    else $fatal(1, "cycle %0d: full is %0d, not %0d", cycle, miss_full, full);
    assert (fetch_valid == (entry < 0 && !full))
    else $fatal(1, "cycle %0d: wrong fetch of line %h", cycle, miss_line);
    assert (miss_ready == (!full && (entry >= 0 || fetch_ready)))
    else $fatal(1, "cycle %0d: wrong ready for line %h", cycle, miss_line);

    if (full) stalls++;
    if (miss_ready) begin
      if (entry < 0) begin
        fetching[miss_entry] = 1'b1;
        line_of[miss_entry] = miss_line;
        waiting[miss_entry] = 0;
        arrives_at[miss_entry] = cycle + 2 + rng_below(rng, 6 * Entries);
        fetched++;
      end else begin
        merged++;
      end
      waiters[miss_entry][waiting[miss_entry]] = miss_waiter;
      waiting[miss_entry]++;
    end
  endtask

  task automatic check();
    int unsigned in_use;
    in_use = 32'(to_wake.size() != 0);
    for (int e = 0; e < Entries; e++) in_use += 32'(fetching[e]);
    if (miss_valid) check_miss(in_use);

    assert (wake_valid == (to_wake.size() != 0))
    else $fatal(1, "cycle %0d: %0d waiters are due, wake is %0d", cycle, to_wake.size(), wake_valid);
    if (wake_valid && wake_ready) begin
      assert (wake_waiter == to_wake[0])
      else $fatal(1, "cycle %0d: woke %0d, not %0d", cycle, wake_waiter, to_wake[0]);
      void'(to_wake.pop_front());
      woken++;
      last_progress = cycle;
    end

    assert (fill_ready == (to_wake.size() == 0))
    else $fatal(1, "cycle %0d: wrong ready for a fill", cycle);
    if (fill_valid && fill_ready) begin
      assert (fill_line == line_of[fill_entry])
      else $fatal(1, "cycle %0d: filled line %h, not %h", cycle, fill_line, line_of[fill_entry]);
      fetching[fill_entry] = 1'b0;
      for (int w = 0; w < waiting[fill_entry]; w++) to_wake.push_back(waiters[fill_entry][w]);
    end
  endtask

  task automatic drive();
    bit offer;
    if (!miss_valid || miss_ready) begin
      offer = rng_chance(rng, 70);
      miss_valid <= 1'b0;
      if (offer && offered < total) begin
        miss_valid  <= 1'b1;
        miss_line   <= 32'h1000 + 32'h11 * rng_below(rng, Lines);
        miss_waiter <= 8'(offered);
        offered++;
      end
    end
    if (!fill_valid || fill_ready) begin
      fill_valid <= 1'b0;
      for (int e = 0; e < Entries; e++) begin
        if (fetching[e] && arrives_at[e] <= cycle) begin
          fill_valid <= 1'b1;
          fill_entry <= entry_t'(e);
        end
      end
    end
    fetch_ready <= rng_chance(rng, 85);
    wake_ready  <= rng_chance(rng, 85);
  endtask

  always @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n) begin
      check();
      drive();
      cycle++;
      assert (cycle - last_progress < 100 + 10 * Entries)
      else $fatal(1, "cycle %0d: stuck with %0d of %0d waiters woken", cycle, woken, total);
      if (woken == total) begin
        $display("PASS mshr: %0d misses, %0d fetched, %0d merged, full for %0d of %0d cycles",  //
                 total, fetched, merged, stalls, cycle);
        $finish;
      end
    end
  end
endmodule
