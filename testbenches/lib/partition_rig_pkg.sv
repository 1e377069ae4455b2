// What a test tells partition_rig. Every field is 32 bits, so that any driver can pack them.
package partition_rig_pkg;
  typedef struct packed {
    int unsigned mechanism;      // a mechanism_choice_e
    int unsigned latency_bound;
    int unsigned slice;
  } run_t;

  typedef struct packed {
    int unsigned present;
    int unsigned prio;
    int unsigned weight;
    int unsigned target_percent;
    int unsigned sms;
    int unsigned blocks;
    int unsigned deadline;
    int unsigned percent_per_sm;  // the progress that the estimates will claim
  } tenant_t;

  localparam int MostBlocks = 256;

  typedef struct packed {
    int unsigned blocks;     // at most MostBlocks
    int unsigned warps;      // 1 .. 16; an SM holds 16
    int unsigned length;     // cycles of work in a block: this, plus up to `spread`
    int unsigned spread;
    int unsigned stores_at;  // cycles of work after which it can no longer be flushed
    int unsigned io_cycles;  // if not 0, it waits so long for the host after every 32 cycles
  } job_t;

  // What an application has now, and what has happened to its blocks since reset.
  typedef struct packed {
    int unsigned sms;
    int unsigned blocks;
    int unsigned work;
    int unsigned done;
    int unsigned saved;
    int unsigned flushed;
  } standing_t;
endpackage
