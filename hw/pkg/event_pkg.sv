// Event counters. Each SM and each memory partition keeps running totals in a counter_bank, so an
// event touches nothing outside its unit. A probe reads one total, summed over the GPU.
//
// To add a counter, name it here and raise count() on a lane of the nearest bank. The host
// reports every name: CountL1Hits becomes `l1_hits`.
package event_pkg;
  import gpu_pkg::*;

  typedef enum logic [5:0] {
    CountIssued,           // warp instructions, flushed ones included
    CountMemoryIssued,     // those that reach the coalescer
    CountDivergentIssued,  // those that make more than one line request
    CountL1Hits,
    CountL1Misses,         // loads, merged ones included
    CountL1Requests,       // lines sent on to the crossbar, stores included
    CountMshrStalls,       // cycles for which an L1 was blocked by its MSHR file
    CountMshrCycles,       // cycles for which L1 MSHR entries were held
    CountCrossbarStalls,   // cycles for which the crossbar refused an SM's request
    CountL2Hits,
    CountL2Misses,
    CountDramReads,        // lines; these four leave out context traffic
    CountDramWrites,
    CountDramRowHits,
    CountDramBusCycles,
    CountContextLinesSaved,
    CountContextLinesRestored,
    CountSfuIssued,        // these three are among CountIssued
    CountDoubleIssued,
    CountSharedIssued,
    CountLeadingLoads,     // loads whose wait no earlier load of the same warp overlaps
    CountL2SharingMisses,  // misses that would have hit with the L2 to itself; from a sample of the sets
    CountNone              // keep last
  } counter_e;

  localparam int NumCounters = int'(CountNone);
  localparam int L1EventLanes = 4;

  typedef logic [47:0] total_t;

  // All zero when nothing happens.
  typedef struct packed {
    counter_e    counter;
    app_t        app;
    logic [22:0] amount;
  } event_t;

  function automatic event_t count(counter_e counter, app_t app, logic [22:0] amount = 1);
    return '{counter: counter, app: app, amount: amount};
  endfunction

  // The total appears in the next cycle, and holds until the next probe.
  typedef struct packed {
    logic     valid;
    counter_e counter;
    app_t     app;
  } probe_t;

endpackage
