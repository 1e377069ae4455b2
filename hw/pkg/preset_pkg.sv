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

  // Memory system

  // Controller
  localparam int ActiveKernels    = by_preset(     8,      8,      8,      8);
  // HSM's line of DRAM utilisation against row hit rate, as `warptick study hsm` fits it
  localparam int HsmSlopePermille     = by_preset(  857,    857,    857,    768);
  localparam int HsmInterceptPermille = by_preset(   85,     85,     85,    220);

  // verilator lint_on UNUSEDPARAM

endpackage
