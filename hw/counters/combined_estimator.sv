// Estimates one application's normalized progress from the limits that it would meet alone.
//
// Each limit gives the part of the whole GPU that the application's present speed takes, and the
// largest part is its progress. It differs from HSM in four ways:
//   - The part of the SMs comes from the instructions issued and the time that they take without
//     contention, so it holds when kernels share an SM or wait in each other's queues.
//   - The L1's MSHRs, its ports and the network are limits too, as MDM found for divergent kernels.
//   - The DRAM's limit is its data bus or its rate of activates: a curve in the row hit rate.
//   - L2 misses that others caused are left out.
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
  // What a kernel alone reaches of each peak. None comes from a kernel that a study judges.
  localparam int IssuePercent = 95, NocPercent = 94, BusPercent = 92, ActivatePercent = 94;
  localparam word_t LinesPerTurnaround = 5;  // so many reads and writes cost the bus one line's time
  // A kernel alone still waits for rows to close, and behind its own bursts.
  localparam word_t DramLatency = word_t'(Machine.dram_latency) * 7 / 4;
  localparam word_t L1Latency = word_t'(Machine.l1_latency), L2Latency = word_t'(Machine.l2_latency);

  // Each step is named for the value that it leaves.
  typedef enum logic [3:0] {
    WarpShare,  // the time that its instructions would keep warps waiting, of all the warps' time
    IssueShare,
    UnitShare,
    MshrShare,
    TagShare,
    PortShare,
    NocShare,
    BusShare,
    ActivateShare,
    ProgressPerSm,
    SmsNeeded,
    Worth,
    Finished
  } step_e;

  logic [$bits(step_e)-1:0] step;
  word_t value[int'(Finished)];
  scale_t operands;
  word_t memory_share, core_share, progress;

  function automatic word_t counted(counter_e counter);
    return counts_i[int'(counter)];
  endfunction

  function automatic word_t cycles_of(counter_e counter, int each);
    return counted(counter) * word_t'(each);
  endfunction

  // The part of a capacity, in events for each thousand cycles, that `events` took.
  function automatic scale_t part_of(word_t events, int per_kilocycle, int percent = 100);
    return scale(events, 1000 * One, sums_i.busy * word_t'(per_kilocycle * percent / 100));
  endfunction

  // The larger of two limits, and up to 3/32 more if they are close: queues form before either is full.
  function automatic word_t joined(word_t a, word_t b);
    word_t high = smaller(larger(a, b), One), low = smaller(smaller(a, b), One);
    return high + minus(low, high - high / 4) * 3 / 8;
  endfunction

  // The warp-cycles that the epoch's instructions take if each waits for the last, and loads that
  // were in flight together wait once, for their slowest line.
  function automatic word_t chain_cycles(word_t own_l2_misses);
    word_t waits = counted(CountLeadingLoads);
    word_t slow = counted(CountSfuIssued) + counted(CountDoubleIssued) + counted(CountSharedIssued);
    return minus(counted(CountIssued), slow) * word_t'(Machine.alu_latency) +
        cycles_of(CountSfuIssued, Machine.sfu.latency) + cycles_of(CountDoubleIssued, Machine.fp64.latency) +
        cycles_of(CountSharedIssued, Machine.shared.latency) + counted(CountL1Hits) + counted(CountL1Misses) +
        waits * L1Latency + smaller(waits, counted(CountL1Misses)) * minus(L2Latency, L1Latency) +
        smaller(waits, own_l2_misses) * DramLatency;
  endfunction

  assign core_share = joined(larger(value[WarpShare], value[MshrShare]),
                             larger(larger(value[IssueShare], value[UnitShare]), larger(value[TagShare], value[PortShare])));
  assign memory_share = joined(value[NocShare], joined(value[BusShare], value[ActivateShare]));
  assign progress = smaller(joined(core_share, memory_share), One);

  always_comb begin
    automatic word_t fills = '0, stores = '0, caused = '0, misses = '0, accesses = '0, turns = '0;
    automatic int schedulers = 1000 * Machine.sms * Machine.issue_width;
    operands = '0;
    if (valid_i) begin
      fills = counted(CountL2Hits) + counted(CountL2Misses);
      stores = minus(counted(CountL1Requests), fills);
      caused = counted(CountL2SharingMisses);
      misses = minus(counted(CountL2Misses), caused);
      accesses = minus(counted(CountDramReads) + counted(CountDramWrites), caused);
      turns = smaller(minus(counted(CountDramReads), caused), counted(CountDramWrites));
      case (step_e'(step))
        // Independent instructions overlap, so the chain can be longer than the time that the warps had.
        WarpShare: operands = scale(smaller(chain_cycles(misses), sums_i.warps), One, sums_i.warps_alone);
        IssueShare: operands = part_of(counted(CountIssued), schedulers, IssuePercent);
        UnitShare:
        operands = part_of(larger(cycles_of(CountSfuIssued, Machine.sfu.interval),
                                  larger(cycles_of(CountDoubleIssued, Machine.fp64.interval),
                                         cycles_of(CountSharedIssued, Machine.shared.interval))), schedulers);
        MshrShare:
        operands = part_of(smaller(fills * L2Latency + misses * DramLatency, counted(CountMshrCycles)),
                           1000 * Machine.mshrs);
        // A fill takes the L1's tags for a cycle too.
        TagShare: operands = part_of(counted(CountL1Hits) + counted(CountL1Misses) + stores + fills, 1000 * Machine.sms);
        PortShare: operands = part_of(larger(fills, stores), Machine.port_lines_per_kilocycle);
        NocShare: operands = part_of(larger(fills, stores), Machine.noc_lines_per_kilocycle, NocPercent);
        BusShare: operands = part_of(accesses + turns / LinesPerTurnaround, Machine.dram_lines_per_kilocycle, BusPercent);
        ActivateShare:
        operands = part_of(minus(accesses, counted(CountDramRowHits)), Machine.activates_per_kilocycle, ActivatePercent);
        ProgressPerSm: operands = scale(progress, cycles_i, sums_i.sms);
        SmsNeeded: operands = scale(smaller(core_share, One), One, progress);
        Worth: operands = scale(progress, One, counted(CountIssued));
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
          sms_needed: fraction_t'(smaller(value[SmsNeeded], One)),
          issued: counted(CountIssued),
          worth: value[Worth],
          memory_bound: memory_share > core_share
      };
endmodule
