// The whole GPU runs random kernels under one policy after another, each with a random mechanism
// and random arrivals. Every block must complete once, with the signature that the model gives.
// Plusargs: +seed=N +policies=1..12.
module gpu_random_tb;
  import gpu_pkg::*;
  import isa_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
  import preset_pkg::*;
  import tb_pkg::*;
  import test_kernel_pkg::*;

  localparam int Apps = 3;
  localparam int CycleLimit = 2_000_000;
  localparam string Policies[12] = '{
      "dss", "fcfs", "npq", "ppq", "ppq_shared", "even", "fixed", "hsm_fair", "hsm_qos", "flare", "gloop",
      "combined"
  };

  logic clk_i = 0, rst_ni = 0, command_valid_i = 0;
  policy_name_t policy_i;
  mechanism_choice_e mechanism_i;
  knob_t knobs_i[NumKnobs];
  app_settings_t apps_i[MaxApps];
  command_t command_i = '0;
  probe_t probe_i = '0;

  cycle_t now_o, epoch_end_o;
  logic policy_known_o, command_ready_o, epoch_valid_o, epoch_settled_o, exit_valid_o, probe_ready_o;
  app_mask_t kernel_done_o;
  word_t epoch_cycles_o, epoch_counts_o[MaxApps][NumCounters];
  share_sums_t epoch_shares_o[MaxApps];
  estimate_t hsm_o[MaxApps], combined_o[MaxApps];
  logic [NumSchedulers-1:0] fetch_valid_o[NumSms];
  fetch_t fetch_o[NumSms][NumSchedulers];
  fetched_t fetched_i[NumSms][NumSchedulers];
  logic [NumSms-1:0] gather_valid_o, launch_valid_o;
  gather_t gather_o[NumSms];
  lane_lines_t gathered_i[NumSms];
  launch_t launch_o;
  block_exit_t exit_o;
  sm_status_t status_o[NumSms];
  total_t total_o;
  sm_waits_t waits_o[NumSms];

  test_kernel_t kernels[Apps];

  gpu_top u_gpu (.*);

  for (genvar s = 0; s < NumSms; s++) begin : g_feeder
    test_feeder #(
        .Apps(Apps)
    ) u_feeder (
        .clk_i,
        .rst_ni,
        .kernels_i(kernels),
        .fetch_valid_i(fetch_valid_o[s]),
        .fetch_i(fetch_o[s]),
        .fetched_o(fetched_i[s]),
        .gather_valid_i(gather_valid_o[s]),
        .gather_i(gather_o[s]),
        .gathered_o(gathered_i[s])
    );
  end

  always #5 clk_i = !clk_i;

  bit [MaxGrid-1:0] unfinished[Apps];
  app_mask_t active = '0;
  int accounted, saves, flushes;

  // Waits for one cycle, and judges the exit in it.
  task automatic cycle();
    @(negedge clk_i);
    if (now_o > cycle_t'(CycleLimit)) $fatal(1, "the GPU is stuck");
    if (exit_valid_o) begin
      int app = int'(exit_o.app), block = int'(exit_o.block);
      a_block_completes_once : assert (unfinished[app][block]);
      accounted += int'(exit_o.instructions);
      case (exit_o.outcome)
        OutcomeSaved: saves++;
        OutcomeFlushed: flushes++;
        default: begin
          unfinished[app][block] = 0;
          the_block_computed_what_the_model_does :
          assert ({exit_o.signature, exit_o.instructions, exit_o.load_lines, exit_o.store_lines} ==
                  expected_of(kernels[app], block));
        end
      endcase
    end
    for (int app = 0; app < Apps; app++) begin
      if (kernel_done_o[app]) begin
        a_kernel_ends_after_its_blocks : assert (active[app] && unfinished[app] == '0);
        active[app] = 1'b0;
        apps_i[app].present = 1'b0;
      end
    end
  endtask

  task automatic submit(int app, logic [63:0] bits);
    unfinished[app] = ~(~MaxGrid'(0) << kernels[app].grid_blocks);
    active[app] = 1'b1;
    apps_i[app].present = 1'b1;
    apps_i[app].prio = 8'(app) + 8'(bits[0]);
    apps_i[app].weight = 8'(bits[2:1]);
    apps_i[app].target = app == Apps - 1 ? fraction_t'(bits[63:32]) >> 1 : '0;
    command_i = '{app: app_t'(app), kernel: descriptor(kernels[app]), arrival: now_o, last: 1'b1};
    command_valid_i = 1;
    cycle();
    command_valid_i = 0;
  endtask

  task automatic read_issued(output int issued);
    issued = 0;
    for (int app = 0; app < Apps; app++) begin
      while (!probe_ready_o) cycle();
      probe_i = '{valid: 1'b1, counter: CountIssued, app: app_t'(app)};
      cycle();
      probe_i = '0;
      issued += int'(total_o);
    end
  endtask

  initial begin
    automatic rng_t rng = rng_new(0);
    automatic resources_t room = '{blocks: 1, warps: 7'(NumWarps), registers: 20'(NumRegisters),
                                   shared_bytes: 20'(SharedBytes)};
    automatic int mechanism = int'(rng_below(rng, 5));

    for (int k = 0; k < NumKnobs; k++) knobs_i[k] = knob_default(knob_e'(k));
    knobs_i[int'(KnobEpoch)] = 2000;
    knobs_i[int'(KnobSlice)] = 1500;
    knobs_i[int'(KnobLatencyBound)] = 500;

    for (int p = 0; p < int'(plusarg("policies", 1)); p++) begin
      automatic string policy = Policies[p];
      int issued;

      rst_ni = 0;
      policy_i = '0;
      for (int i = 0; i < policy.len(); i++) policy_i = policy_i << 8 | policy_name_t'(policy[i]);
      mechanism_i = mechanism_choice_e'((mechanism + p) % 5);
      for (int app = 0; app < MaxApps; app++) apps_i[app] = '0;
      {accounted, saves, flushes} = '0;
      repeat (3) @(negedge clk_i);
      rst_ni = 1;
      the_policy_exists : assert (policy_known_o);

      for (int app = 0; app < Apps; app++) begin
        automatic logic [63:0] bits = rng_bits(rng);
        kernels[app] = random_kernel(rng, room);
        submit(app, bits);
        repeat (int'(bits[11:4])) cycle();
      end
      while (active != '0) cycle();

      read_issued(issued);
      every_instruction_is_accounted_for : assert (issued == accounted);
      $display("%s, %s: %0d cycles, %0d instructions, %0d saves, %0d flushes", policy,
               mechanism_i.name(), now_o, issued, saves, flushes);
    end
    $display("PASS");
    $finish;
  end
endmodule
