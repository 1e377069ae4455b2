// The MSHR file's corners, cycle by cycle: both ways of being full, a refused fetch, a miss in the
// cycle of its line's fill and one just after, and fills back to back.
module mshr_directed_tb;
  localparam int None = -1;
  localparam int A = 'h10, B = 'h20, C = 'h30;

  typedef enum {Nothing, Fetched, Merged, Full, Refused} verdict_e;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic miss_valid = 1'b0, fetch_ready = 1'b1, fill_valid = 1'b0, wake_ready = 1'b1;
  logic miss_ready, miss_full, fetch_valid, fill_ready, wake_valid;
  logic [31:0] miss_line = '0, fill_line;
  logic [7:0] miss_waiter = '0, wake_waiter;
  logic miss_entry, fill_entry = 1'b0;

  mshr_file #(
      .Entries(2),
      .Merges (2)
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

  int cycle;

  // One cycle: a miss on `line` and a fill of `entry` go in; the verdict and the wake-up come out.
  // The waiter of a miss is the number of its cycle.
  task automatic step(input int line, input int entry, input verdict_e expected, input int woken);
    verdict_e verdict;
    cycle++;
    miss_valid  = line != None;
    miss_line   = line;
    miss_waiter = 8'(cycle);
    fill_valid  = entry != None;
    fill_entry  = 1'(entry);
    #1;
    if (!miss_valid) verdict = Nothing;
    else if (miss_ready) verdict = fetch_valid ? Fetched : Merged;
    else verdict = miss_full ? Full : Refused;
    assert (verdict == expected)
    else $fatal(1, "cycle %0d: %s, not %s", cycle, verdict.name(), expected.name());
    assert ((wake_valid ? int'(wake_waiter) : None) == woken)
    else $fatal(1, "cycle %0d: waiter %0d should wake", cycle, woken);
    @(negedge clk);
  endtask

  initial begin
    @(negedge clk) rst_n = 1'b1;
    step(A, None, Fetched, None);  // 1
    fetch_ready = 1'b0;
    step(B, None, Refused, None);
    step(A, None, Merged, None);  // 3: a merge needs no fetch
    fetch_ready = 1'b1;
    step(A, None, Full, None);  // out of merges, with an entry free
    step(B, None, Fetched, None);  // 5
    step(C, None, Full, None);  // out of entries
    step(B, 1, Merged, None);  // 7: merges as its line arrives
    wake_ready = 1'b0;
    step(B, None, Full, 5);  // the entry is closed, and not yet free
    wake_ready = 1'b1;
    step(None, 0, Nothing, 5);  // this fill has to wait
    step(C, 0, Full, 7);
    step(B, None, Fetched, 1);  // 11
    step(None, 1, Nothing, 3);
    step(None, None, Nothing, 11);
    step(None, None, Nothing, None);
    $display("PASS mshr_directed");
    $finish;
  end
endmodule
