// Computes a * b / c, rounded down, by long division at four bits a cycle.
//
// A quotient too large for a word saturates. So does a division by zero, except that 0 / 0 is 0:
// an estimator then needs no special case for an epoch in which something never happened.
module scaler
  import estimate_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // Hold both until done_o. If valid_i stays high, the next operation starts in the next cycle.
    input logic   valid_i,
    input scale_t operands_i,

    output logic  done_o,
    output word_t result_o
);
  localparam int Width = $bits(word_t);
  localparam int BitsPerCycle = 4;

  typedef enum logic [1:0] {Idle, Dividing, Done} state_e;

  state_e state_q;
  logic [3:0] cycles_left_q;
  word_t remainder_q;
  word_t quotient_q;  // the dividend's low bits leave at the top as the quotient's enter below

  assign done_o   = state_q == Done;
  assign result_o = quotient_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
    end else if (state_q == Dividing) begin
      automatic logic [Width:0] remainder = {1'b0, remainder_q};
      automatic word_t quotient = quotient_q;
      for (int i = 0; i < BitsPerCycle; i++) begin
        remainder = {remainder[Width-1:0], quotient[Width-1]};
        quotient  = {quotient[Width-2:0], remainder >= {1'b0, operands_i.c}};
        if (quotient[0]) remainder -= {1'b0, operands_i.c};
      end
      remainder_q <= remainder[Width-1:0];
      quotient_q <= quotient;
      cycles_left_q <= cycles_left_q - 1'b1;
      if (cycles_left_q == 4'd1) state_q <= Done;
    end else if (state_q == Done) begin
      state_q <= Idle;
    end else if (valid_i) begin
      automatic logic [2*Width-1:0] product = (2 * Width)'(operands_i.a) * (2 * Width)'(operands_i.b);
      if (product[2*Width-1:Width] >= operands_i.c) begin
        quotient_q <= product == '0 ? '0 : '1;
        state_q <= Done;
      end else begin
        {remainder_q, quotient_q} <= product;
        cycles_left_q <= 4'(Width / BitsPerCycle);
        state_q <= Dividing;
      end
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i)
    if (rst_ni && state_q == Dividing)
      remainder_below_divisor: assert (valid_i && remainder_q < operands_i.c);
`endif
endmodule
