// What the host tells the partition controller, and the words in which policies think.
package partition_pkg;
  import gpu_pkg::*;
  import estimate_pkg::*;

  // ---------------------------------------------------------------- The host's side

  // The NAME of policies/policy_NAME.sv, as a string literal holds it.
  typedef logic [8*32-1:0] policy_name_t;

  typedef enum logic [2:0] {
    UseDrain,
    UseSwitch,
    UseFlush,
    UseYield,
    UseAuto    // the cheapest of drain, switch and flush that meets KnobLatencyBound
  } mechanism_choice_e;

  // Run-time settings. A scenario sets KnobLatencyBound as `latency_bound`.
  typedef enum logic [3:0] {
    KnobEpoch,                 // cycles between slowdown estimates
    KnobLatencyBound,          // cycles in which `auto` should vacate an SM
    KnobSlice,                 // cycles for which `gloop` lets an application hold the GPU
    KnobFairnessPermille,      // `hsm_fair` moves SMs when fairness is below this
    KnobHsmSlopePermille,      // HSM's line: DRAM utilisation alone, against row hit rate
    KnobHsmInterceptPermille,
    KnobNone                   // keep last
  } knob_e;

  localparam int NumKnobs = int'(KnobNone);

  typedef logic [31:0] knob_t;

  function automatic knob_t knob_default(knob_e knob);
    case (knob)
      KnobEpoch:                return 10_000;
      KnobLatencyBound:         return 10_000;
      KnobSlice:                return 50_000;
      KnobFairnessPermille:     return 900;
      KnobHsmSlopePermille:     return preset_pkg::HsmSlopePermille;
      KnobHsmInterceptPermille: return preset_pkg::HsmInterceptPermille;
      default:                  return 0;
    endcase
  endfunction

  typedef logic [7:0] sm_count_t;
  typedef logic [5:0] block_count_t;  // in one SM

  // The host may change these at any time.
  typedef struct packed {
    logic         present;   // it has arrived, and has work now or will have more
    logic [7:0]   prio;      // higher wins
    logic [7:0]   weight;    // 0 counts as 1
    fraction_t    target;    // the normalized progress that it is promised, or 0
    sm_count_t    sms;       // `fixed`: its SMs. `flare`: the SMs that it shares. 0: the default
    block_count_t blocks;    // `flare`: the blocks that others give up on each of those
    logic [31:0]  deadline;  // cycles from a request's arrival, or 0
  } app_settings_t;

  typedef struct packed {
    app_t    app;
    kernel_t kernel;
    cycle_t  arrival;  // of the request that the kernel is part of
    logic    last;     // the kernel ends that request
  } command_t;

  // ---------------------------------------------------------------- The policies' side

  // How many blocks of each application one SM may hold.
  typedef block_count_t [MaxApps-1:0] quotas_t;
  typedef sm_count_t [MaxApps-1:0] sm_counts_t;
  typedef app_t [MaxApps-1:0] app_order_t;  // every application once; element 0 comes first

  localparam block_count_t Unlimited = '1;

  // A row of the SM status table.
  typedef struct packed {
    quotas_t   quotas;
    app_mask_t holders;   // has a quota here
    app_mask_t resident;  // has a block here
    logic      reserved;  // holds blocks beyond a quota, and takes no more until they have left
    logic      spare;     // no holder has a block here, or one to put here
  } sm_row_t;

  // A policy's answer for one SM. All zero gives the SM to nobody.
  typedef struct packed {
    quotas_t           quotas;
    logic              own_mechanism;  // evict with `mechanism`, whatever the scenario says
    mechanism_choice_e mechanism;
    knob_t             patience;        // if not 0, switch the blocks still there after so long
    logic              still_planning;  // stay in the planning step for another cycle
    cycle_t            wake_at;         // ask again at this cycle even if nothing happens, or 0
  } decision_t;

  function automatic app_mask_t only(app_t app);
    return app_mask_t'(1) << app;
  endfunction

  // The lowest-numbered application of `apps`.
  function automatic app_t lowest(app_mask_t apps);
    lowest = '0;
    for (int a = MaxApps - 1; a >= 0; a--) if (apps[a]) lowest = app_t'(a);
  endfunction

  // Whichever of `apps` comes first in `order`; nobody if there is none.
  function automatic app_mask_t first_of(app_order_t order, app_mask_t apps);
    first_of = '0;
    for (int place = MaxApps - 1; place >= 0; place--)
      if (apps[order[place]]) first_of = only(order[place]);
  endfunction

  // Quotas that let `apps` put as many blocks on an SM as fit.
  function automatic quotas_t whole_sm(app_mask_t apps);
    whole_sm = '0;
    for (int a = 0; a < MaxApps; a++) if (apps[a]) whole_sm[a] = Unlimited;
  endfunction

  // Divides `sms` among `apps`. The lowest-numbered ones take the remainder.
  function automatic sm_counts_t even_shares(sm_count_t sms, app_mask_t apps);
    sm_count_t count = sm_count_t'($countones(apps));
    sm_count_t each = count == '0 ? '0 : sms / count;
    sm_count_t extra = sms - each * count;
    even_shares = '0;
    for (int a = 0; a < MaxApps; a++)
      if (apps[a]) begin
        even_shares[a] = each + sm_count_t'(extra != '0);
        if (extra != '0) extra--;
      end
  endfunction

  // Quotas that bring the SMs `held` one step towards `shares`, so that no SM moves needlessly.
  function automatic quotas_t towards(sm_counts_t shares, sm_counts_t held, app_mask_t holders);
    app_t owner = lowest(holders);
    app_mask_t lacking = '0;
    if (holders != '0 && held[owner] <= shares[owner]) return whole_sm(only(owner));
    for (int a = 0; a < MaxApps; a++) lacking[a] = held[a] < shares[a];
    return lacking == '0 ? '0 : whole_sm(only(lowest(lacking)));
  endfunction

  // How many blocks with these `needs` fit in `room`.
  function automatic block_count_t blocks_in(resources_t room, resources_t needs);
    logic [19:0] count = needs.blocks != '0 ? 20'(room.blocks) : '1;
    if (needs.warps != '0 && 20'(room.warps) / 20'(needs.warps) < count)
      count = 20'(room.warps) / 20'(needs.warps);
    if (needs.registers != '0 && room.registers / needs.registers < count)
      count = room.registers / needs.registers;
    if (needs.shared_bytes != '0 && room.shared_bytes / needs.shared_bytes < count)
      count = room.shared_bytes / needs.shared_bytes;
    return block_count_t'(count);
  endfunction

  // A row of the kernel status table.
  typedef struct packed {
    kernel_t      kernel;
    cycle_t       arrival;     // as in its command
    logic         last;
    block_count_t fit;         // blocks that fit in an empty SM
    logic [24:0]  unfinished;  // blocks
  } kernel_row_t;

endpackage
