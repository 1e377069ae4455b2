// Measures the memory controller: its unloaded latencies, then its bus utilisation and row-hit
// rate under ten saturating streams. The timing checker watches throughout.
//
// Plusargs: +cycles=N measured for each stream, after +warmup=N.
module dram_streams_tb #(
    parameter int Standard = dram_pkg::Gddr5,
    parameter int unsigned Entries = 64
);
  import dram_pkg::*;
  import tb_pkg::*;

  localparam timing_t T = native_timing(Standard);
  localparam int unsigned Rows = Standard == Gddr5 ? 16384 : 32768;
  localparam int unsigned Columns = Standard == Gddr5 ? 128 : 32;

  typedef enum {Idle, Stream, Interleaved, OneBank, Runs} pattern_e;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic req_valid = 1'b0, req_ready, rsp_valid;
  request_t req = '0;
  reply_t rsp;
  column_command_t column_command;

  dram_rig #(
      .Standard(Standard),
      .Entries (Entries)
  ) dut (
      .clk_i           (clk),
      .rst_ni          (rst_n),
      .tick_i          (1'b1),
      .req_valid_i     (req_valid),
      .req_ready_o     (req_ready),
      .req_i           (req),
      .rsp_valid_o     (rsp_valid),
      .rsp_ready_i     (1'b1),
      .rsp_o           (rsp),
      .column_command_o(column_command)
  );

  // The sequence at the foot changes these on falling edges; the feed acts on rising ones.
  pattern_e pattern = Idle;
  int unsigned run_length, write_percent, limit, first_row;
  int unsigned cycle, offered, outstanding, bursts, row_hits, accepted_at, latency;
  logic [31:0] x;

  function automatic request_t request(int unsigned bank, int unsigned row, int unsigned column);
    request = '0;
    request.address = '{bank: bank_t'(bank), row: row_t'(row % Rows), column: column_t'(column)};
  endfunction

  function automatic request_t next_request(int unsigned i);
    case (pattern)
      Stream: return request(i / Columns, i / (16 * Columns), i % Columns);
      Interleaved: return request(i, i / (16 * Columns), i / 16 % Columns);
      OneBank: return request(0, first_row + i, 0);
      default: begin
        if (i % run_length == 0) begin
          x ^= x << 13;
          x ^= x >> 17;
          x ^= x << 5;
        end
        next_request = request(x, x >> 4, (x >> 20) % Columns / run_length * run_length + i % run_length);
        next_request.write = (x >> 30) < write_percent / 25;
      end
    endcase
  endfunction

  always @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n) begin
      if (req_valid && req_ready) begin
        outstanding++;
        accepted_at = cycle;
      end
      if (rsp_valid) begin
        outstanding--;
        latency = cycle - accepted_at;
      end
      bursts += 32'(column_command.valid);
      row_hits += 32'(column_command.row_hit);
      if (!req_valid || req_ready) begin
        req_valid <= pattern != Idle && offered < limit;
        if (pattern != Idle && offered < limit) begin
          req <= next_request(offered);
          offered++;
        end
      end
      cycle++;
    end
  end

  task automatic settle();
    repeat (2) @(negedge clk);
    for (int waited = 0; req_valid || outstanding != 0; waited++) begin
      assert (waited < 20_000)
      else $fatal(1, "%0d requests were never answered", outstanding);
      @(negedge clk);
    end
    pattern = Idle;
  endtask

  task automatic lone_read(input string name, input int unsigned row, input int expected);
    repeat (T.ras) @(negedge clk);
    pattern = OneBank;
    first_row = row;
    offered = 0;
    limit = 1;
    settle();
    $display("latency %s %0d", name, latency);
    assert (latency == expected)
    else $fatal(1, "expected %0d cycles", expected);
  endtask

  task automatic measure(input string name, input pattern_e kind, input int length, input int writes);
    int unsigned cycles;
    cycles = plusarg("cycles", 1000);
    pattern = kind;
    run_length = length;
    write_percent = writes;
    x = 32'h2545_f491;
    first_row = 0;
    offered = 0;
    limit = '1;
    repeat (plusarg("warmup", 200)) @(negedge clk);
    bursts   = 0;
    row_hits = 0;
    repeat (cycles) @(negedge clk);
    $display("stream %s utilisation %.4f row_hit_rate %.4f", name, real'(T.burst * bursts) / cycles,
             real'(row_hits) / bursts);
    limit = 0;
    settle();
  endtask

  initial begin
    lone_read("closed", 1, 1 + T.rcd_rd + T.cl + T.burst);
    lone_read("row_hit", 1, 1 + T.cl + T.burst);
    lone_read("conflict", 2, 1 + T.rp + T.rcd_rd + T.cl + T.burst);
    measure("stream", Stream, 0, 0);
    measure("stream_interleaved", Interleaved, 0, 0);
    measure("random", Runs, 1, 0);
    measure("run2", Runs, 2, 0);
    measure("run4", Runs, 4, 0);
    measure("run8", Runs, 8, 0);
    measure("run16", Runs, 16, 0);
    measure("one_bank", OneBank, 0, 0);
    measure("run4_w25", Runs, 4, 25);
    measure("run4_w50", Runs, 4, 50);
    $display("PASS dram_streams");
    $finish;
  end
endmodule
