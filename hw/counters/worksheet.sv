// Works through an estimator's steps with one scaler, and keeps each step's result for later ones.
module worksheet
  import estimate_pkg::*;
#(
    parameter int Steps = 2,
    localparam type step_t = logic [$clog2(Steps+1)-1:0]
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic   valid_i,     // hold it until done_o
    output step_t  step_o,
    input  scale_t operands_i,  // of that step
    output word_t  values_o[Steps],
    output logic   done_o       // a pulse
);
  logic step_done;
  word_t result;

  scaler u_scaler (
      .clk_i,
      .rst_ni,
      .valid_i (valid_i && !done_o),
      .operands_i,
      .done_o  (step_done),
      .result_o(result)
  );

  assign done_o = step_o == step_t'(Steps);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) begin
      step_o <= '0;
    end else if (step_done) begin
      values_o[$clog2(Steps)'(step_o)] <= result;
      step_o <= step_o + 1'b1;
    end
  end
endmodule
