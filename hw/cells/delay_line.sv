// A pipeline of fixed latency: an item pushed in cycle t can be popped from cycle t + Latency, in
// order. Full rate needs a Depth of Latency + 1.
//
// Items stay where they are and carry a deadline on a private clock. That clock stops once the
// youngest item is due, so an empty or stalled line changes no state.
module delay_line #(
    parameter type data_t = logic [7:0],
    parameter int unsigned Latency = 1,  // at least 1
    parameter int unsigned Depth = Latency + 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic  in_valid_i,
    output logic  in_ready_o,
    input  data_t in_data_i,

    output logic  out_valid_o,
    input  logic  out_ready_i,
    output data_t out_data_o    // meaningful only with out_valid_o
);
  // Each item behind a stalled one runs the clock for at most Latency cycles. One more bit is the
  // sign of a difference.
  localparam int unsigned TimeWidth = $clog2(Depth * Latency + 1) + 1;
  typedef logic [TimeWidth-1:0] time_t;

  time_t now_q, youngest_due_q, due, oldest_due, overdue;
  logic occupied, pop, unused_ready, unused_valid;

  assign due = now_q + time_t'(Latency);
  assign overdue = now_q - oldest_due;
  assign out_valid_o = occupied && !overdue[TimeWidth-1];
  assign pop = out_valid_o && out_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      now_q <= '0;
      youngest_due_q <= '0;
    end else if (in_valid_i && in_ready_o) begin
      now_q <= now_q + 1'b1;
      youngest_due_q <= due;
    end else if (now_q != youngest_due_q) begin
      now_q <= now_q + 1'b1;
    end
  end

  fifo #(
      .data_t(data_t),
      .Depth (Depth)
  ) u_items (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i,
      .out_valid_o(occupied),
      .out_ready_i(pop),
      .out_data_o
  );

  fifo #(
      .data_t(time_t),
      .Depth (Depth)
  ) u_deadlines (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o (unused_ready),
      .in_data_i  (due),
      .out_valid_o(unused_valid),
      .out_ready_i(pop),
      .out_data_o (oldest_due)
  );
endmodule
