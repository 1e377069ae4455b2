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

  logic [$bits(step_e)-1:0] step;
  word_t value[int'(Finished)];
  scale_t operands;
  word_t accesses;
  logic memory_bound;

  assign accesses = plus(counts_i[int'(CountDramReads)], counts_i[int'(CountDramWrites)]);
  assign memory_bound = value[Demand] > value[Supply];

  always_comb begin
    operands = '0;
    if (valid_i)
      case (step_e'(step))
        RowHitRate: operands = scale(counts_i[int'(CountDramRowHits)], One, accesses);
        Utilisation:
        operands = scale(
            slope_permille_i * smaller(value[RowHitRate], One) + intercept_permille_i * One, 1, 1000);
        Supply: operands = scale(cycles_i, value[Utilisation] * word_t'(Machine.dram_lines_per_kilocycle), One);
        Demand:
        operands = scale(
            accesses * 1000, cycles_i * word_t'(Machine.sms * Machine.issue_width), counts_i[int'(CountIssued)]);
        Progress:
        operands = memory_bound ? scale(accesses, 1000 * One, value[Supply])
                                : scale(sm_cycles_i, One, cycles_i * word_t'(Machine.sms));
        ProgressPerSm: operands = scale(smaller(value[Progress], One), cycles_i, sm_cycles_i);
        default: ;
      endcase
  end

  worksheet #(
      .Steps(int'(Finished))
  ) u_worksheet (
      .*,
      .step_o    (step),
      .operands_i(operands),
      .values_o  (value)
  );

  assign estimate_o = '{
          progress: fraction_t'(smaller(value[Progress], One)),
          progress_per_sm: fraction_t'(smaller(value[ProgressPerSm], One)),
          memory_bound: memory_bound,
          default: '0
      };
endmodule
