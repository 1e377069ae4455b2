// What the parts of the host share: the form of a described kernel, and its address hash.
package host_pkg;
  import gpu_pkg::*;
  import isa_pkg::*;

  localparam int ProgramSteps = 8192;
  typedef logic [12:0] step_index_t;
  typedef logic [31:0] u32_t;

  // In the comments, `turn` counts the warp's earlier executions of the step.
  typedef enum u32_t {
    StepPlain,    // touches no memory; `a` is its cycles of host I/O
    StepStrided,  // stretch number block * a + turn * b + warp, of `c` bytes each
    StepReused,   // goes round `c` lines, which start at block * a, from place block * b
    StepRows,     // runs of `a` lines, each at one of `b` places
    StepGather,   // each lane reads one of `a` lines of its own
    StepEnter,    // opens an inner loop of `a` turns
    StepRepeat,   // goes back to step `base` until a + below(hash of the block, b) turns are done
    StepForever   // goes back to step `base`
  } step_kind_e;

  // A word of program.hex.
  typedef struct packed {
    step_kind_e kind;
    u32_t       base;  // of an access: its array's first line
    u32_t       a;
    u32_t       b;
    u32_t       c;
    u32_t       salt;
    instr_t     instr;
  } step_t;

  // A warp's pc in a described kernel. One count serves nested loops: entering a loop multiplies
  // it by the loop's length, and leaving divides.
  typedef struct packed {
    logic [50:0] turn;
    step_index_t step;
  } cursor_t;

  // Where an application's current kernel comes from.
  typedef struct packed {
    logic [63:0] entry;  // its first step, or the word of its trace's index
    int          file;   // its trace, or 0 for a described kernel
    u32_t        warps;  // in a block
  } source_t;

  // How a run ends.
  typedef struct packed {
    int     apps;
    cycle_t max_cycles;
    cycle_t stuck_cycles;  // without progress, that make an error
    logic   ends_early;    // once every application has done what it owes
  } plan_t;

  function automatic u32_t mix(u32_t seed, u32_t value);
    u32_t hash = seed + value * 32'h9e37_79b9;
    hash = (hash ^ (hash >> 16)) * 32'h85eb_ca6b;
    hash = (hash ^ (hash >> 13)) * 32'hc2b2_ae35;
    return hash ^ (hash >> 16);
  endfunction

  // Scales a hash to less than `bound`.
  function automatic u32_t below(u32_t hash, u32_t bound);
    return u32_t'((64'(hash) * 64'(bound)) >> 32);
  endfunction

  // A file of the workload, which lies in the folder +workload=DIR or else the current one.
  function automatic string workload_file(string name);
    string folder;
    if (!$value$plusargs("workload=%s", folder)) folder = ".";
    return $sformatf("%s/%s", folder, name);
  endfunction

endpackage
