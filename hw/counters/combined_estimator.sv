// An estimate of one application's normalized progress from the limit that it would meet alone.
module combined_estimator
  import event_pkg::*;
  import estimate_pkg::*;
#(
    parameter machine_t Machine = '1
) (
    input logic clk_i,
    input logic rst_ni,

    // One application's epoch. Hold it until done_o.
    input logic        valid_i,
    input word_t       cycles_i,
    input word_t       counts_i[NumCounters],
    input share_sums_t sums_i,

    output logic      done_o,
    output estimate_t estimate_o
);
  // Each step is named for the value that it leaves.
  typedef enum logic [1:0] {
    WarpShare,
    DramShare,
    ProgressPerSm,
    Finished
  } step_e;

  localparam int NumValues = int'(Finished);

  step_e step_q;
  word_t value_q[NumValues];
  scale_t operands;
  word_t result, progress;
  logic step_done;

  assign progress = smaller(larger(value_q[WarpShare], value_q[DramShare]), One);

  always_comb begin
    operands = '0;
    if (valid_i)
      case (step_q)
        WarpShare: operands = scale(sums_i.warps, One, sums_i.warps_alone);
        DramShare:
        operands = scale(counts_i[int'(CountDramReads)] + counts_i[int'(CountDramWrites)], 1000 * One,
                         sums_i.busy * word_t'(Machine.dram_lines_per_kilocycle));
        ProgressPerSm: operands = scale(progress, cycles_i, sums_i.sms);
        default: ;
      endcase
  end

  scaler u_scaler (
      .clk_i,
      .rst_ni,
      .valid_i   (valid_i && !done_o),
      .operands_i(operands),
      .done_o    (step_done),
      .result_o  (result)
  );

  assign done_o = step_q == Finished;
  assign estimate_o = '{
          progress: fraction_t'(progress),
          progress_per_sm: fraction_t'(smaller(value_q[ProgressPerSm], One)),
          need: fraction_t'(smaller(value_q[WarpShare], One)),
          memory_bound: value_q[DramShare] > value_q[WarpShare]
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) begin
      step_q <= step_e'(0);
    end else if (step_done) begin
      value_q[step_q] <= result;
      step_q <= step_e'(step_q + 1'b1);
    end
  end
endmodule
