// Miss status holding registers: remembers who waits for each missing line.
//
// The first miss on a line takes an entry and fetches the line; later ones merge into that entry.
// The fill closes the entry, which then wakes its waiters in order of arrival, one a cycle, and is
// free in the cycle after the last.
module mshr_file #(
    parameter type line_t = logic [31:0],  // names a line
    parameter type waiter_t = logic [7:0],  // returned untouched by the wake-up
    parameter int unsigned Entries = 8,
    parameter int unsigned Merges = 4,  // waiters in an entry, the first included
    localparam int unsigned EntryWidth = Entries > 1 ? $clog2(Entries) : 1
) (
    input logic clk_i,
    input logic rst_ni,

    // A miss. Ready, full and entry answer the miss that is offered, in the same cycle.
    input  logic                  miss_valid_i,
    output logic                  miss_ready_o,
    input  line_t                 miss_line_i,
    input  waiter_t               miss_waiter_i,
    output logic                  miss_full_o,   // refused for want of an entry or a merge
    output logic [EntryWidth-1:0] miss_entry_o,

    // The fetch of miss_line_i into miss_entry_o. A first miss is taken together with its fetch.
    output logic fetch_valid_o,
    input  logic fetch_ready_i,

    // The line has arrived. A miss in the same cycle still merges.
    input  logic                  fill_valid_i,
    output logic                  fill_ready_o,
    input  logic [EntryWidth-1:0] fill_entry_i,
    output line_t                 fill_line_o,

    output logic    wake_valid_o,
    input  logic    wake_ready_i,
    output waiter_t wake_waiter_o
);
  localparam int unsigned MergeWidth = Merges > 1 ? $clog2(Merges) : 1;
  // A line is compared only with the entries of its own bucket.
  localparam int unsigned Buckets = Entries > 128 ? 16 : 2 ** $clog2((Entries + 7) / 8);
  localparam int unsigned BucketWidth = Buckets > 1 ? $clog2(Buckets) : 1;

  typedef logic [EntryWidth-1:0] entry_t;
  typedef logic [MergeWidth-1:0] merge_t;
  typedef logic [BucketWidth-1:0] bucket_t;
  typedef logic [Entries-1:0] entry_mask_t;

  entry_mask_t free_q;
  entry_mask_t fetching_q[Buckets];  // the entries that wait for their fill
  line_t line_q[Entries];
  merge_t newest_q[Entries];  // the place of the last waiter
  waiter_t waiters_q[Entries][Merges];

  logic waking_q;
  entry_t wake_entry_q;
  merge_t wake_place_q;

  // Folds in higher bits, so that strided lines spread over the buckets too.
  function automatic bucket_t bucket_of(line_t line);
    return bucket_t'(32'(line ^ (line >> 4) ^ (line >> 8) ^ (line >> 12)) % Buckets);
  endfunction

  // Miss

  bucket_t miss_bucket;
  entry_mask_t neighbours;
  logic merging, miss;

  assign miss_bucket = bucket_of(miss_line_i);
  assign neighbours = fetching_q[miss_bucket];

  always_comb begin
    merging = 1'b0;
    miss_entry_o = '0;
    miss_full_o = 1'b0;
    if (miss_valid_i) begin
      for (int i = 0; i < Entries; i++) begin
        if (neighbours[i]) begin
          if (line_q[i] == miss_line_i) begin
            merging = 1'b1;
            miss_entry_o = entry_t'(i);
          end
        end
      end
      if (merging) begin
        miss_full_o = newest_q[miss_entry_o] == merge_t'(Merges - 1);
      end else begin
        miss_full_o = free_q == '0;
        for (int i = Entries - 1; i >= 0; i--) if (free_q[i]) miss_entry_o = entry_t'(i);
      end
    end
  end

  assign fetch_valid_o = miss_valid_i && !merging && !miss_full_o;
  assign miss_ready_o = !miss_full_o && (merging || fetch_ready_i);
  assign miss = miss_valid_i && miss_ready_o;

  // Fill and wake-up

  logic fill, wake, last_wake;

  assign wake_valid_o = waking_q;
  assign wake_waiter_o = waiters_q[wake_entry_q][wake_place_q];
  assign wake = waking_q && wake_ready_i;
  assign last_wake = wake && wake_place_q == newest_q[wake_entry_q];

  assign fill_ready_o = !waking_q || last_wake;
  assign fill_line_o = line_q[fill_entry_i];
  assign fill = fill_valid_i && fill_ready_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      free_q <= '1;
      for (int b = 0; b < Buckets; b++) fetching_q[b] <= '0;
      waking_q <= 1'b0;
    end else begin
      if (miss && merging) begin
        newest_q[miss_entry_o] <= newest_q[miss_entry_o] + 1'b1;
        waiters_q[miss_entry_o][newest_q[miss_entry_o]+1'b1] <= miss_waiter_i;
      end else if (miss) begin
        free_q[miss_entry_o] <= 1'b0;
        fetching_q[miss_bucket][miss_entry_o] <= 1'b1;
        line_q[miss_entry_o] <= miss_line_i;
        newest_q[miss_entry_o] <= '0;
        waiters_q[miss_entry_o][0] <= miss_waiter_i;
      end

      if (last_wake) begin
        free_q[wake_entry_q] <= 1'b1;
        waking_q <= 1'b0;
      end else if (wake) begin
        wake_place_q <= wake_place_q + 1'b1;
      end

      if (fill) begin
        fetching_q[bucket_of(fill_line_o)][fill_entry_i] <= 1'b0;
        waking_q <= 1'b1;
        wake_entry_q <= fill_entry_i;
        wake_place_q <= '0;
      end
    end
  end

  // Invariants

  function automatic int unsigned entries_fetching(line_t line);
    entry_mask_t bucket;
    bucket = fetching_q[bucket_of(line)];
    entries_fetching = 0;
    for (int i = 0; i < Entries; i++) if (bucket[i]) entries_fetching += 32'(line_q[i] == line);
  endfunction

  always_ff @(posedge clk_i) begin
    if (rst_ni && fill) begin
      one_entry_for_a_line : assert (entries_fetching(fill_line_o) <= 1);
      one_fill_for_a_fetch : assert (fetching_q[bucket_of(fill_line_o)][fill_entry_i]);
    end
    if (rst_ni && fetch_valid_o) begin
      one_fetch_for_an_entry : assert (free_q[miss_entry_o]);
    end
    if (rst_ni && wake) begin
      only_waiters_wake : assert (!free_q[wake_entry_q] && wake_place_q <= newest_q[wake_entry_q]);
    end
    if (rst_ni && miss_full_o) begin
      stalls_only_when_full : assert (free_q == '0 || 32'(newest_q[miss_entry_o]) + 1 == Merges);
    end
  end
endmodule
