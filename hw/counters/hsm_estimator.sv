// HSM's estimate of one application's normalized progress (Zhao, Jahre and Eeckhout, ASPLOS 2020).
//
// Alone, the application would get a DRAM bandwidth that is a line in its row hit rate. If it
// would ask for more than that at full speed, it is memory-bound, and its progress is the part of
// that bandwidth that it got. Otherwise its progress is its part of the SMs.
module hsm_estimator
  import event_pkg::*;
  import estimate_pkg::*;
#(
    parameter machine_t Machine = '1
) (
    input logic clk_i,
    input logic rst_ni,

    input word_t slope_permille_i,
    input word_t intercept_permille_i,

    // One application's epoch. Hold it until done_o.
    input logic  valid_i,
    input word_t cycles_i,
    input word_t counts_i[NumCounters],
    input word_t sm_cycles_i,

    output logic      done_o,
    output estimate_t estimate_o
);
  // Each step is named for the value that it leaves. Lines are counted in thousandths.
  typedef enum logic [2:0] {
    RowHitRate,
    Utilisation,  // of the DRAM, alone
    Supply,       // lines that the DRAM could deliver in the epoch
    Demand,       // lines that all SMs would ask for if they never stalled
    Progress,
    ProgressPerSm,
    Finished
  } step_e;

  localparam int NumValues = int'(Finished);

  step_e step_q;
  word_t value_q[NumValues];
  scale_t operands;
  word_t result, accesses;
  logic step_done, memory_bound;

  assign accesses = plus(counts_i[int'(CountDramReads)], counts_i[int'(CountDramWrites)]);
  assign memory_bound = value_q[Demand] > value_q[Supply];

  always_comb begin
    operands = '0;
    if (valid_i)
      case (step_q)
        RowHitRate: operands = scale(counts_i[int'(CountDramRowHits)], One, accesses);
        Utilisation:
        operands = scale(
            slope_permille_i * smaller(value_q[RowHitRate], One) + intercept_permille_i * One, 1, 1000);
        Supply: operands = scale(cycles_i, value_q[Utilisation] * word_t'(Machine.dram_lines_per_kilocycle), One);
        Demand:
        operands = scale(
            accesses * 1000, cycles_i * word_t'(Machine.sms * Machine.issue_width), counts_i[int'(CountIssued)]);
        Progress:
        operands = memory_bound ? scale(accesses, 1000 * One, value_q[Supply])
                                : scale(sm_cycles_i, One, cycles_i * word_t'(Machine.sms));
        ProgressPerSm: operands = scale(smaller(value_q[Progress], One), cycles_i, sm_cycles_i);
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
          progress: fraction_t'(smaller(value_q[Progress], One)),
          progress_per_sm: fraction_t'(smaller(value_q[ProgressPerSm], One)),
          need: '0,  // HSM does not say
          memory_bound: memory_bound
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni || done_o) begin
      step_q <= RowHitRate;
    end else if (step_done) begin
      value_q[step_q] <= result;
      step_q <= step_e'(step_q + 1'b1);
    end
  end
endmodule
