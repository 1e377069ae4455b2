// The sizes and latencies of the whole GPU, a column for each preset. Define PRESET to pick one.
//
// A scenario can override any row by its name in snake case: NumSms is `num_sms`. To add a
// parameter, add a row in the same form. Times are in core cycles unless a row says otherwise.
`ifndef PRESET
`define PRESET Tiny
`endif

package preset_pkg;

  typedef enum int {Tiny, K20, Pascal, Volta} preset_e;

  function automatic int by_preset(int tiny, int k20, int pascal, int volta);
    case (`PRESET)
      Tiny:    return tiny;
      K20:     return k20;
      Pascal:  return pascal;
      default: return volta;
    endcase
  endfunction

  // verilator lint_off UNUSEDPARAM
  //                                            tiny     k20  pascal   volta
  localparam int NumSms           = by_preset(     4,     13,     28,     80);
  localparam int CoreMhz          = by_preset(  1000,    706,   1400,   1400);

  // One SM
  localparam int NumWarps         = by_preset(    32,     64,     64,     64);
  localparam int NumBlocks        = by_preset(     8,     16,     32,     32);
  localparam int NumRegisters     = by_preset( 65536,  65536,  65536,  65536);
  localparam int SharedBytes      = by_preset( 49152,  49152,  98304,  98304);
  localparam int NumSchedulers    = by_preset(     2,      4,      4,      4);
  localparam int GreedyThenOldest = by_preset(     1,      1,      1,      0);  // else round-robin
  localparam int AluLatency       = by_preset(     4,      4,      4,      4);
  localparam int SfuLatency       = by_preset(    16,     20,     20,     20);
  localparam int SfuInterval      = by_preset(     4,      4,      4,      8);
  localparam int DoubleLatency    = by_preset(     8,     20,     20,      8);
  localparam int DoubleInterval   = by_preset(     2,      2,     32,      4);
  localparam int SharedLatency    = by_preset(    12,     24,     24,     20);
  localparam int SharedInterval   = by_preset(     2,      4,      4,      4);

  // Memory system. Latencies run from the L1's request port to its reply port, without load.
  localparam int L1Sets           = by_preset(    16,     32,     64,     64);
  localparam int L1Ways           = by_preset(     4,      4,      6,      4);
  localparam int L1Mshrs          = by_preset(    32,    128,    128,    256);
  localparam int L1Merges         = by_preset(     4,      8,      8,      8);
  localparam int L1Queue          = by_preset(     4,     16,     16,     16);  // to the crossbar
  localparam int L1Latency        = by_preset(     8,     82,     28,     20);
  localparam int SmPortBytes      = by_preset(    64,     64,     64,     64);  // a cycle, each way
  localparam int NocGbps          = by_preset(   128,    360,   1050,   2800);  // GB/s, each way
  localparam int NumChannels      = by_preset(     2,      5,     12,     32);  // each has an L2 slice
  localparam int L2Sets           = by_preset(    64,    128,    128,     96);  // in one slice
  localparam int L2Ways           = by_preset(     8,     16,     16,     16);
  localparam int L2Mshrs          = by_preset(    64,    128,    128,    128);
  localparam int L2Merges         = by_preset(     4,      8,      8,      8);
  localparam int L2Queue          = by_preset(     4,     16,     16,     32);  // to the DRAM
  localparam int L2Latency        = by_preset(    30,    210,    120,    190);
  localparam int DramLatency      = by_preset(    50,    125,    100,    145);  // more, to a closed bank
  localparam int DramGbps         = by_preset(    64,    208,    480,    900);  // GB/s, peak
  localparam int DramIsHbm        = by_preset(     0,      0,      0,      1);  // else GDDR5 timings
  localparam int DramQueue        = by_preset(    32,     64,     64,     64);
  localparam int DramWriteBuffer  = by_preset(    16,     32,     32,     32);
  localparam int DramHitCap       = by_preset(    16,     16,     16,     16);

  // Controller
  localparam int ActiveKernels    = by_preset(     8,      8,      8,      8);
  // HSM's line of DRAM utilisation against row hit rate, fitted on the `dram_` kernels of the studies
  localparam int HsmSlopePermille     = by_preset(  413,    644,    587,    389);
  localparam int HsmInterceptPermille = by_preset(  572,    277,    422,    574);

  // verilator lint_on UNUSEDPARAM

endpackage
