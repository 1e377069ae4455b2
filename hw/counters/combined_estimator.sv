// Estimates one application's normalized progress from the limit that it would meet alone.
//
// Each limit gives the part of the whole GPU that the application's present speed takes, and the
// largest part is its progress. It differs from HSM in three ways:
//   - The part of the SMs is counted in warps, so it holds when kernels share an SM, and without
//     the time that warps spent in memory queues, which would be shorter alone.
//   - The L1's port and the network are limits too, as MDM found for divergent kernels.
//   - The DRAM's limit is its data bus or its rate of activates: a curve in the row hit rate.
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
  // What the kernels of studies/plans/fitting.toml reach of each peak, alone on `pascal`.
  localparam int NocPercent = 94, BusPercent = 91, ActivatePercent = 95;
  localparam word_t WritesPerTurnaround = 8;  // so many cost the bus one more line's time

  // Each step is named for the value that it leaves.
  typedef enum logic [3:0] {
    WarpShare,
    Queued,      // warp-cycles lost to a miss's queues
    Blocked,     // warp-cycles lost while the L1 took nothing
    Need,
    IssueShare,
    PortShare,
    NocShare,
    BusShare,
    ActivateShare,
    ProgressPerSm,
    Finished
  } step_e;

  logic [$bits(step_e)-1:0] step;
  word_t value[int'(Finished)];
  scale_t operands;
  word_t memory_share, core_share, progress;

  function automatic word_t counted(counter_e counter);
    return counts_i[int'(counter)];
  endfunction

  // The part of a capacity, in events for each thousand cycles, that `events` took.
  function automatic scale_t part_of(word_t events, int per_kilocycle);
    return scale(events, 1000 * One, sums_i.busy * word_t'(per_kilocycle));
  endfunction

  assign core_share = larger(value[Need], larger(value[IssueShare], value[PortShare]));
  assign memory_share = larger(value[NocShare], larger(value[BusShare], value[ActivateShare]));
  assign progress = smaller(larger(core_share, memory_share), One);

  always_comb begin
    automatic word_t fills = '0, stores = '0, lines = '0, accesses = '0, unloaded = '0;
    operands = '0;
    if (valid_i) begin
      fills = counted(CountL2Hits) + counted(CountL2Misses);
      stores = minus(counted(CountL1Requests), fills);
      lines = counted(CountL1Hits) + counted(CountL1Misses) + stores;
      accesses = counted(CountDramReads) + counted(CountDramWrites);
      unloaded = fills * word_t'(Machine.l2_latency) + counted(CountL2Misses) * word_t'(Machine.dram_latency);
      case (step_e'(step))
        WarpShare: operands = scale(sums_i.warps, One, sums_i.warps_alone);
        Queued: operands = scale(minus(counted(CountMshrCycles), unloaded), counted(CountMemoryIssued), lines);
        Blocked:
        operands = scale(larger(counted(CountMshrStalls), counted(CountCrossbarStalls)), sums_i.warps, sums_i.sms);
        Need: operands = scale(minus(sums_i.warps, plus(value[Queued], value[Blocked])), One, sums_i.warps_alone);
        IssueShare: operands = part_of(counted(CountIssued), 1000 * Machine.sms * Machine.issue_width);
        PortShare: operands = part_of(lines, 1000 * Machine.sms);
        NocShare: operands = part_of(larger(fills, stores), Machine.noc_lines_per_kilocycle * NocPercent / 100);
        BusShare:
        operands = part_of(accesses + counted(CountDramWrites) / WritesPerTurnaround,
                           Machine.dram_lines_per_kilocycle * BusPercent / 100);
        ActivateShare:
        operands = part_of(minus(accesses, counted(CountDramRowHits)),
                           Machine.activates_per_kilocycle * ActivatePercent / 100);
        ProgressPerSm: operands = scale(progress, cycles_i, sums_i.sms);
        default: ;
      endcase
    end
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
          progress: fraction_t'(progress),
          progress_per_sm: fraction_t'(smaller(value[ProgressPerSm], One)),
          need: fraction_t'(smaller(core_share, One)),
          memory_bound: memory_share > core_share
      };
endmodule
