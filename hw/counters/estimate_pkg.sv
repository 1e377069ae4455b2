// What the slowdown counters gather in an epoch, and the estimates that they make of it.
package estimate_pkg;

  // Fixed point with 16 bits of fraction. A word_t holds either that or a plain count.
  typedef logic [16:0] fraction_t;  // 0 .. 1
  typedef logic [39:0] word_t;

  localparam word_t One = 40'h1_0000;

  function automatic word_t smaller(word_t a, word_t b);
    return a < b ? a : b;
  endfunction

  function automatic word_t larger(word_t a, word_t b);
    return a > b ? a : b;
  endfunction

  // Sums and differences that stop at the ends of the range.
  function automatic word_t plus(word_t a, word_t b);
    return a > ~b ? '1 : a + b;
  endfunction

  function automatic word_t minus(word_t a, word_t b);
    return a > b ? a - b : '0;
  endfunction

  // a * b / c: the one operation in which the estimators are written.
  typedef struct packed {
    word_t a;
    word_t b;
    word_t c;
  } scale_t;

  function automatic scale_t scale(word_t a, word_t b, word_t c);
    return '{a: a, b: b, c: c};
  endfunction

  typedef struct packed {
    int latency;   // to a dependent instruction
    int interval;  // to the same scheduler's next use of the unit
  } unit_timing_t;

  // The data sheet that the estimators work from. Rates are for the whole GPU.
  typedef struct packed {
    int sms;
    int issue_width;                // instructions that one SM can issue in a cycle
    int dram_lines_per_kilocycle;
    int activates_per_kilocycle;
    int noc_lines_per_kilocycle;    // each way
    int port_lines_per_kilocycle;   // each way, between the SMs and the network
    int mshrs;                      // in all L1s
    int alu_latency;
    unit_timing_t sfu;
    unit_timing_t fp64;
    unit_timing_t shared;
    int l1_latency;
    int l2_latency;                 // of an L1 miss that hits the L2, without load
    int dram_latency;               // what a miss in the L2 adds
  } machine_t;

  // What one application has of the GPU in one cycle.
  typedef struct packed {
    logic [7:0]  sms;          // on which it has a quota
    logic [13:0] warps;        // resident
    logic [13:0] warps_alone;  // that would be resident if it had the GPU to itself
  } share_t;

  // The same, added up over the cycles of an epoch.
  typedef struct packed {
    word_t sms;
    word_t warps;
    word_t warps_alone;
    word_t busy;         // cycles in which it had a kernel to run
  } share_sums_t;

  typedef struct packed {
    fraction_t progress;         // speed in the last epoch, over speed alone on the whole GPU
    fraction_t progress_per_sm;  // the slope of a line through the origin and that point
    logic      memory_bound;
    // HSM leaves the rest at 0.
    fraction_t sms_needed;       // the part of the SMs on which it could run as fast as alone
    word_t     issued;           // instructions in the epoch
    word_t     worth;            // the progress that One instructions in an epoch stand for
  } estimate_t;

endpackage
