// Resolves a choice of mechanism for one application's blocks on one SM.
//
// `auto` follows Chimera (Park, Park and Mahlke, ASPLOS 2015): of the mechanisms predicted to meet
// the latency bound it takes the one that loses the fewest block-cycles, and if there is none, the
// faster of drain and switch. It learns how long a kernel's blocks run from those that finish.
//
// Whatever the choice, an application is not flushed again until it has finished a block, so that
// flushing cannot keep it from ever finishing one.
module mechanism_chooser
  import gpu_pkg::*;
  import partition_pkg::*;
#(
    parameter int NumSms = 4,
    parameter int Contexts = 32,
    parameter int DramLinesPerKilocycle = 1000,
    parameter int SwitchOverhead = 400,  // cycles for the pipeline to empty and a write's answer
    localparam type sm_t = logic [index_bits(NumSms)-1:0],
    localparam type context_t = logic [index_bits(Contexts)-1:0]
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    input app_mask_t kernel_done_i,

    input logic        launch_i,
    input sm_t         launch_sm_i,
    input app_t        launch_app_i,
    input context_t    launch_context_i,
    input logic        launch_resume_i,
    input logic        launch_rerun_i,

    input logic        exit_i,
    input sm_t         exit_sm_i,
    input app_t        exit_app_i,
    input context_t    exit_context_i,
    input logic        exit_done_i,

    // The question, answered in the same cycle.
    input logic              asked_i,
    input cycle_t            asked_at_i,
    input mechanism_choice_e choice_i,
    input knob_t             latency_bound_i,
    input sm_t               sm_i,
    input app_t              app_i,
    input block_count_t      resident_i,
    input block_count_t      evicted_i,
    input logic [11:0]       context_lines_i,
    input logic              stored_i,

    output mechanism_e mechanism_o,
    output cycle_t     patience_o    // with `auto` and a drain: cycles until a switch should follow
);
  typedef logic [47:0] cost_t;

  // An SM's fair share of the DRAM bandwidth, as in a switch of all SMs at once.
  localparam int SixteenthsPerLine = 16_000 * NumSms / DramLinesPerKilocycle + 1;

  // A block's birth is when it would have started had it never been saved.
  cycle_t birth_or_age_q[MaxApps][Contexts];  // the age while it is saved
  cycle_t birth_sum_q[NumSms][MaxApps];
  cycle_t last_birth_q[NumSms][MaxApps];
  cycle_t lifetime_q[MaxApps];  // a running mean; 0 until a block finishes
  app_mask_t rerunning_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      rerunning_q <= '0;
      lifetime_q  <= '{default: '0};
      for (int sm = 0; sm < NumSms; sm++) birth_sum_q[sm] <= '{default: '0};
    end else if (launch_i || exit_i || kernel_done_i != '0) begin
      automatic cycle_t born = '0, exit_born = '0;
      if (exit_i) begin
        automatic cycle_t age, mean = lifetime_q[exit_app_i];
        exit_born = birth_or_age_q[exit_app_i][exit_context_i];
        age = now_i - exit_born;
        birth_or_age_q[exit_app_i][exit_context_i] <= age;
        birth_sum_q[exit_sm_i][exit_app_i] <=
            birth_sum_q[exit_sm_i][exit_app_i] - exit_born;
        if (exit_done_i) begin
          lifetime_q[exit_app_i]  <= mean == '0 ? age : mean - mean / 8 + age / 8;
          rerunning_q[exit_app_i] <= 1'b0;
        end
      end
      if (launch_i) begin
        born = now_i;
        if (launch_resume_i) born -= birth_or_age_q[launch_app_i][launch_context_i];
        if (exit_sm_i != launch_sm_i || exit_app_i != launch_app_i) exit_born = '0;
        birth_or_age_q[launch_app_i][launch_context_i] <= born;
        birth_sum_q[launch_sm_i][launch_app_i] <=
            birth_sum_q[launch_sm_i][launch_app_i] + born - exit_born;
        last_birth_q[launch_sm_i][launch_app_i] <= born;
        if (launch_rerun_i) rerunning_q[launch_app_i] <= 1'b1;
      end
      for (int a = 0; a < MaxApps; a++) if (kernel_done_i[a]) lifetime_q[a] <= '0;
    end
  end

  always_comb begin
    automatic cycle_t bound = '0, ages = '0, youngest = '0, drain_time = '0, switch_time = '0;
    automatic cost_t drain_cost = '1, switch_cost = '1, flush_cost = '1;
    mechanism_o = MechDrain;
    patience_o  = '0;
    if (asked_i)
      case (choice_i)
        UseSwitch: mechanism_o = MechSwitch;
        UseFlush:  mechanism_o = rerunning_q[app_i] ? MechSwitch : MechFlush;
        UseYield:  mechanism_o = MechYield;
        UseAuto: begin
          bound = cycle_t'(latency_bound_i);
          ages = asked_at_i * cycle_t'(resident_i) - birth_sum_q[sm_i][app_i];
          youngest = asked_at_i - last_birth_q[sm_i][app_i];
          switch_time = cycle_t'(SwitchOverhead) +
              cycle_t'(evicted_i) * cycle_t'(context_lines_i) * cycle_t'(SixteenthsPerLine) / 16;
          // A block that has outlived the mean is expected to overrun by as much again.
          if (lifetime_q[app_i] == '0) drain_time = '1;
          else if (youngest < lifetime_q[app_i]) drain_time = lifetime_q[app_i] - youngest;
          else drain_time = youngest - lifetime_q[app_i];

          // Each cost is for all the resident blocks. A drain leaves slots idle for half its time.
          if (drain_time <= bound) drain_cost = cost_t'(drain_time) * cost_t'(resident_i) / 2;
          if (switch_time <= bound) switch_cost = cost_t'(switch_time) * cost_t'(resident_i) * 2;
          if (!stored_i && !rerunning_q[app_i]) flush_cost = cost_t'(ages);

          if (flush_cost < drain_cost && flush_cost < switch_cost) mechanism_o = MechFlush;
          else if (switch_cost < drain_cost) mechanism_o = MechSwitch;
          else if (drain_time > bound && switch_time < drain_time) mechanism_o = MechSwitch;
          else patience_o = (drain_time + switch_time < bound ? bound - switch_time : bound) + 1'b1;
        end
        default:   ;
      endcase
  end
endmodule
