// All that a policy sees.
//
// When anything here changes, the controller walks its SM table. It asks the selected policy
// once with `planning` set, when the policy may update any state of its own; then about each spare
// SM; then about every SM. It walks again until no quota changes.
interface policy_if (
    input logic clk_i,
    input logic rst_ni
);
  import gpu_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;

  // Not every field has a reader among the policies that are built in.
  // verilator lint_off UNUSEDSIGNAL

  // The question
  logic planning;
  cycle_t now;  // when this walk began
  sm_id_t sm_id;
  sm_row_t sm;

  // The machine and the scenario
  sm_count_t num_sms;
  resources_t capacity;  // of an empty SM
  knob_t knobs[NumKnobs];
  app_settings_t apps[MaxApps];

  // The applications
  app_mask_t present;  // has work now or will have more, and the active queue does not keep it out
  app_mask_t active;  // has a kernel in the active queue
  app_mask_t waiting;  // has a block that is on no SM
  app_mask_t hungry;  // is waiting, and has more unfinished blocks than SMs
  app_mask_t running;  // has a block on some SM
  app_mask_t asleep;  // has blocks on SMs, and all of them wait for host I/O
  app_mask_t unyielding;  // blocks of its kernel have outstayed a policy's patience
  app_order_t by_arrival;  // of their latest kernels
  app_order_t by_priority;  // highest first; equals by arrival
  sm_counts_t held;  // SMs on which it has a quota
  kernel_row_t kernels[MaxApps];
  cycle_t ready_at[MaxApps];  // when the first of its waiting blocks has its host I/O back
  cycle_t restore_cycles[MaxApps];  // what its last block took to start or to be restored

  // The last epoch
  logic epoch_ended;  // since the last walk
  logic epoch_settled;  // no SM changed hands in it
  estimate_t hsm[MaxApps];
  estimate_t combined[MaxApps];

  // verilator lint_on UNUSEDSIGNAL

  modport policy(
      input clk_i, rst_ni, planning, now, sm_id, sm, num_sms, capacity, knobs, apps, present,
          active, waiting, hungry, running, asleep, unyielding, by_arrival, by_priority, held,
          kernels, ready_at, restore_cycles, epoch_ended, epoch_settled, hsm, combined
  );
endinterface
