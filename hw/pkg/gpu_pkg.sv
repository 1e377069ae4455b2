// The messages that the GPU's units exchange. Field widths fit the largest preset, so every
// preset shares these types and one host.
package gpu_pkg;

  // verilator lint_off UNUSEDPARAM
  localparam int MaxApps = 8;
  localparam int MaxSms = 128;
  localparam int MaxWarps = 64;  // in one SM
  localparam int MaxBlocks = 32;  // in one SM
  localparam int Lanes = 32;
  localparam int LineBits = 7;  // a line holds 128 bytes
  localparam int ScoreboardNames = 64;
  // verilator lint_on UNUSEDPARAM

  // An application runs one kernel at a time, so its number also names that kernel.
  typedef logic [2:0] app_t;
  typedef logic [MaxApps-1:0] app_mask_t;
  typedef logic [6:0] sm_id_t;
  typedef logic [23:0] block_id_t;  // place in the grid
  typedef logic [11:0] context_id_t;  // a save area of one application
  typedef logic [39:0] cycle_t;
  typedef logic [31:0] line_t;  // byte address / 128, in one application's address space
  typedef logic [31:0] signature_t;

  // Width of an index into `count` things; at least one bit.
  function automatic int index_bits(int count);
    return count > 1 ? $clog2(count) : 1;
  endfunction

  // ---------------------------------------------------------------- Kernels and blocks

  // What one block needs, or what an SM has left.
  typedef struct packed {
    logic [5:0]  blocks;
    logic [6:0]  warps;
    logic [19:0] registers;     // 32-bit registers, for all threads together
    logic [19:0] shared_bytes;
  } resources_t;

  typedef struct packed {
    logic [24:0] grid_blocks;    // 1 .. 2**24
    logic [11:0] context_lines;  // lines that a context switch moves for one block
    resources_t  needs;          // needs.blocks is 1; needs.warps is 1 .. 32
  } kernel_t;

  function automatic logic fits(resources_t needs, resources_t room);
    return needs.blocks <= room.blocks && needs.warps <= room.warps &&
           needs.registers <= room.registers && needs.shared_bytes <= room.shared_bytes;
  endfunction

  typedef enum logic [1:0] {
    MechDrain,   // let the block finish
    MechSwitch,  // stop it now; save registers, shared memory and warp state
    MechFlush,   // stop it now and drop its work; a block that has stored is switched instead
    MechYield    // stop it at its next yield point; save warp state only
  } mechanism_e;

  typedef struct packed {
    app_t        app;
    block_id_t   block;
    context_id_t context_id;  // unique among the application's started, unfinished blocks
    logic        resume;      // restore from the save area instead of starting afresh
    kernel_t     kernel;
  } launch_t;

  // Evicts the youngest blocks of `apps` until `keep` of them remain. A later order overrides an
  // earlier one, except for blocks that have already stopped.
  typedef struct packed {
    app_mask_t  apps;
    logic [5:0] keep;
    mechanism_e mechanism;
  } preempt_t;

  typedef enum logic [1:0] {
    OutcomeDone,
    OutcomeSaved,   // launch it again with `resume`
    OutcomeFlushed  // launch it again without
  } outcome_e;

  // A block leaves an SM. Its counts run from its first instruction, across saves and restores.
  typedef struct packed {
    sm_id_t      sm;
    app_t        app;
    block_id_t   block;
    context_id_t context_id;
    outcome_e    outcome;
    logic        preempted;     // an order to evict it stood when it left
    mechanism_e  mechanism;     // the one applied, if preempted
    cycle_t      launched_at;
    cycle_t      running_at;    // its warps were in place: the end of a restore
    cycle_t      preempted_at;
    cycle_t      wakes_at;      // the end of the host I/O that it waits for, else 0
    signature_t  signature;     // if done
    logic [31:0] instructions;
    logic [31:0] load_lines;
    logic [31:0] store_lines;   // global stores and atomics
  } block_exit_t;

  // Changes only when a block arrives, leaves, first stores, falls asleep or wakes.
  typedef struct packed {
    resources_t room;
    app_mask_t  resident;  // has a block here
    app_mask_t  stored;    // has a block here that can no longer be flushed
    app_mask_t  awake;     // has a block here that is not waiting for host I/O
  } sm_status_t;

  // What an SM was waiting for at the last probe, to explain a stuck GPU.
  typedef struct packed {
    logic [6:0] warps_running;
    logic [6:0] warps_with_results_due;
    logic [6:0] warps_at_barrier;
    logic       l1_refuses;
    logic       crossbar_refuses;
    logic       context_unit_busy;
  } sm_waits_t;

  // ---------------------------------------------------------------- Memory

  typedef enum logic [2:0] {
    MemLoad,          // answered
    MemLoadUncached,  // answered by the L2; never hits or allocates in the L1
    MemAtomic,        // likewise, and dirties the line
    MemStore,         // written through; not answered
    MemContextWrite,  // passes both caches; answered once it is in DRAM
    MemContextRead    // passes both caches; answered with the data last written
  } mem_kind_e;

  typedef logic [11:0] mem_tag_t;

  // A request, and its reply too: a reply repeats its request.
  typedef struct packed {
    mem_kind_e kind;
    app_t      app;
    sm_id_t    sm;
    mem_tag_t  tag;   // the requester's own
    line_t     line;
  } mem_msg_t;

  // The modelled part of a context line. It travels beside context writes and the replies to
  // context reads, and only the first ContextStateLines lines of a save area carry any.
  typedef logic [127:0] context_data_t;

  // verilator lint_off UNUSEDPARAM
  localparam int ContextHeaderLines = 2;
  localparam int ContextStateLines = ContextHeaderLines + 32;  // then one line for each warp
  // verilator lint_on UNUSEDPARAM

  // The `line` of a context request. Save areas are an address space of their own.
  typedef struct packed {
    logic [7:0]  zero;
    context_id_t context_id;
    logic [11:0] index;
  } context_line_t;

endpackage
