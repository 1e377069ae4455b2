// The messages inside an SM, and the layout of a saved context.
package sm_pkg;
  import gpu_pkg::*;
  import isa_pkg::*;

  typedef logic [4:0] block_slot_t;
  typedef logic [5:0] warp_slot_t;

  // ---------------------------------------------------------------- Saved state, a line each

  // A warp with no result outstanding is wholly described by this.
  typedef struct packed {
    pc_t         pc;            // of the first instruction that it has not issued
    signature_t  signature;
    logic [29:0] instructions;
    logic        parked;        // at a barrier
    logic        ended;
  } warp_state_t;

  // What a block's accesses have touched.
  typedef struct packed {
    signature_t  line_sum;
    logic [31:0] load_lines;
    logic [31:0] store_lines;
  } tally_t;

  // The barrier that a block is gathering at.
  typedef struct packed {
    logic        yield_point;
    logic [31:0] io_cycles;    // host I/O that starts when the last warp arrives
    cycle_t      wakes_at;     // the end of host I/O that has started
  } barrier_t;

  typedef enum logic [1:0] {
    PutWarp,
    PutTally,
    PutBarrier
  } put_e;

  // Writes one line of state into the front end, fresh or restored.
  typedef struct packed {
    put_e          what;
    block_slot_t   block_slot;
    block_id_t     block;       // these two name the warp of a PutWarp
    logic [4:0]    warp;
    context_data_t data;
  } put_t;

  // A warp as the front end gives it up.
  typedef struct packed {
    logic [4:0]  warp;
    warp_state_t state;
  } taken_t;

  // ---------------------------------------------------------------- Inside the front end

  typedef struct packed {
    block_slot_t block_slot;
    warp_id_t    id;
  } warp_owner_t;

  // A warp reaches a barrier or its end.
  typedef struct packed {
    block_slot_t block_slot;
    logic        yield_point;
    logic [31:0] io_cycles;
  } arrival_t;

  // A memory instruction on its way to the coalescer.
  typedef struct packed {
    warp_owner_t owner;
    signature_t  signature;
    logic [63:0] operand;
    instr_t      instr;
  } access_t;

  // A scoreboard name of one warp. It is also the tag of a line request.
  typedef struct packed {
    warp_slot_t slot;
    reg_t       name;
  } result_t;

  // The lines of one whole access.
  typedef struct packed {
    block_slot_t block_slot;
    logic [5:0]  load_lines;
    logic [5:0]  store_lines;
    signature_t  line_sum;
  } touched_t;

endpackage
