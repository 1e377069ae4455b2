// Instructions, how an SM fetches them, and how they fold into signatures. A warp runs a stream
// that the host has already unrolled: there are dependences, latencies and addresses, but no
// branches and no arithmetic.
package isa_pkg;
  import gpu_pkg::*;

  typedef enum logic [3:0] {
    OpAlu,
    OpSfu,
    OpDouble,
    OpShared,
    OpLoad,
    OpLoadUncached,
    OpAtomic,
    OpStore,
    OpLocalLoad,   // thread-private memory: left out of load_lines and store_lines,
    OpLocalStore,  // and no bar to a flush
    OpFence,       // waits for all of the warp's results
    OpBarrier,     // warps that have ended count as arrived
    OpYield,       // a barrier at which the block may be asked to leave
    OpHostIo,      // a barrier, then `operand` cycles in which the block may be asked to leave
    OpEnd          // closes every stream; neither counted nor folded
  } op_e;

  // A scoreboard name. 0 is "no register".
  typedef logic [5:0] reg_t;

  typedef struct packed {
    logic [22:0] stride;  // bytes from one lane's address to the next
    logic        gather;  // the lanes' lines come from the gather port instead
    logic [5:0]  lanes;   // lanes that access memory, 0 .. 32
    reg_t [3:0]  src;
    reg_t        dst;     // must be 0 for a store
    op_e         op;
  } instr_t;

  // A place in a warp's stream, in the host's own encoding. Every stream starts at 0.
  typedef logic [63:0] pc_t;

  // Names a warp, both in its grid and in its SM.
  typedef struct packed {
    app_t       app;
    block_id_t  block;
    logic [4:0] warp;  // within the block
    logic [5:0] slot;  // within the SM
  } warp_id_t;

  typedef struct packed {
    warp_id_t id;
    pc_t      pc;
  } fetch_t;

  typedef struct packed {
    pc_t         next_pc;
    logic [63:0] operand;  // lane 0's byte address, a gather's handle, or cycles of host I/O
    instr_t      instr;
  } fetched_t;

  // Reads the address registers of a gather.
  typedef struct packed {
    warp_id_t    id;
    logic [63:0] handle;
  } gather_t;

  typedef line_t [Lanes-1:0] lane_lines_t;

  // One-to-one in `signature`, so a fault never washes out.
  function automatic signature_t fold(signature_t signature, logic [63:0] word);
    signature_t product = (signature ^ (word[31:0] + word[63:32])) * 32'h0100_0193;
    return (product ^ (product >> 15)) + 32'd1;
  endfunction

  // A warp's signature starts here, and folds in each instr_t that it issues. A block's is the
  // sum of its warps' last signatures, plus fold(s, line) for each line that an instruction
  // touches, where s is the warp's signature just after that instruction.
  function automatic signature_t first_signature(block_id_t block, logic [4:0] warp);
    return fold('0, 64'({block, warp}));
  endfunction

endpackage
