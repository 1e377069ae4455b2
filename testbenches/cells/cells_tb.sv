// The shared cells under random traffic, each against its contract in every cycle.
// Plusargs: +seed=N, +cycles=N.
module cells_tb #(
    parameter int unsigned Depth   = 3,
    parameter int unsigned Latency = 5,
    parameter int unsigned Ports   = 5
);
  import tb_pkg::*;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic push = 1'b0, pop = 1'b0;
  logic [31:0] cycle = '0;  // each item is the cycle in which it was pushed
  logic fifo_ready, fifo_valid, line_ready, line_valid, grant_valid;
  logic [31:0] fifo_out, line_out;
  logic [Ports-1:0] req = '0;
  logic [(Ports > 1 ? $clog2(Ports) : 1)-1:0] grant;

  fifo #(
      .data_t(logic [31:0]),
      .Depth (Depth)
  ) u_fifo (
      .clk_i      (clk),
      .rst_ni     (rst_n),
      .in_valid_i (push),
      .in_ready_o (fifo_ready),
      .in_data_i  (cycle),
      .out_valid_o(fifo_valid),
      .out_ready_i(pop),
      .out_data_o (fifo_out)
  );

  delay_line #(
      .data_t (logic [31:0]),
      .Latency(Latency),
      .Depth  (Depth)
  ) u_line (
      .clk_i      (clk),
      .rst_ni     (rst_n),
      .in_valid_i (push),
      .in_ready_o (line_ready),
      .in_data_i  (cycle),
      .out_valid_o(line_valid),
      .out_ready_i(pop),
      .out_data_o (line_out)
  );

  rr_arbiter #(
      .Ports(Ports)
  ) u_arbiter (
      .clk_i        (clk),
      .rst_ni       (rst_n),
      .req_i        (req),
      .grant_valid_o(grant_valid),
      .grant_ready_i(pop),
      .grant_index_o(grant)
  );

  rng_t rng  /* verilator public_flat_rd */;
  int unsigned in_fifo[$], in_line[$];
  int unsigned cycles, push_percent, pop_percent, turn, popped;

  initial begin
    rng = rng_new(0);
    cycles = plusarg("cycles", 4000);
  end

  always @(posedge clk) begin
    rst_n <= 1'b1;
    if (rst_n) begin
      assert (fifo_ready == (in_fifo.size() < Depth) && fifo_valid == (in_fifo.size() != 0))
      else $fatal(1, "cycle %0d: the fifo holds %0d items", cycle, in_fifo.size());
      if (fifo_valid && pop) begin
        assert (fifo_out == in_fifo[0])
        else $fatal(1, "cycle %0d: the fifo gave %0d, not %0d", cycle, fifo_out, in_fifo[0]);
        void'(in_fifo.pop_front());
      end
      if (fifo_ready && push) in_fifo.push_back(cycle);

      assert (line_ready == (in_line.size() < Depth) &&
              line_valid == (in_line.size() != 0 && cycle >= in_line[0] + Latency))
      else $fatal(1, "cycle %0d: the delay line holds %0d items", cycle, in_line.size());
      if (line_valid && pop) begin
        assert (line_out == in_line[0])
        else $fatal(1, "cycle %0d: the delay line gave %0d, not %0d", cycle, line_out, in_line[0]);
        void'(in_line.pop_front());
        popped++;
      end
      if (line_ready && push) in_line.push_back(cycle);

      assert (grant_valid == (req != '0))
      else $fatal(1, "cycle %0d: wrong grant for %b", cycle, req);
      if (grant_valid && pop) begin
        while (!req[turn]) turn = (turn + 1) % Ports;
        assert (32'(grant) == turn)
        else $fatal(1, "cycle %0d: granted %0d, not %0d", cycle, grant, turn);
        turn = (turn + 1) % Ports;
      end

      if (cycle % 100 == 0) begin
        push_percent = 100 >> 2 * rng_below(rng, 3);
        pop_percent  = 100 >> 3 * rng_below(rng, 3);
      end
      push  <= rng_chance(rng, push_percent);
      pop   <= rng_chance(rng, pop_percent);
      req   <= Ports'(rng_bits(rng));
      cycle <= cycle + 1;
      if (cycle == cycles) begin
        $display("PASS cells: %0d items through the delay line", popped);
        $finish;
      end
    end
  end
endmodule
