// Random applications, kernels and arrivals under every policy and mechanism. The rig checks each
// launch and each completion; this checks that everything completes.
module partition_random_tb #(
    parameter int NumSms = 3,
    parameter int NumBlocks = 3,
    parameter int ActiveKernels = 4
);
  import gpu_pkg::*;
  import partition_pkg::*;
  import partition_rig_pkg::*;
  import tb_pkg::*;

  localparam int NumPolicies = 12;
  localparam policy_name_t Policies[NumPolicies] = '{
      "fcfs", "npq", "ppq", "ppq_shared", "dss", "even", "fixed", "hsm_fair", "hsm_qos", "flare", "gloop",
      "combined"
  };

  partition_host #(
      .NumSms(NumSms),
      .NumBlocks(NumBlocks),
      .ActiveKernels(ActiveKernels)
  ) host ();

  rng_t rng  /* verilator public_flat_rd */ = rng_new(0);
  int unsigned done = 0, saved = 0, flushed = 0, cycles = 0;

  task automatic arrive(int unsigned app);
    tenant_t tenant = '{present: 1, default: 0};
    tenant.prio = rng_below(rng, 3);
    tenant.weight = rng_below(rng, 4);
    tenant.target_percent = rng_below(rng, 3) * 40;
    tenant.sms = rng_below(rng, NumSms + 1);
    tenant.blocks = rng_below(rng, NumBlocks + 1);
    tenant.deadline = rng_below(rng, 3) * 300;
    tenant.percent_per_sm = rng_below(rng, 60);
    host.describe(app, tenant);
  endtask

  task automatic submit(input int unsigned app, output int unsigned blocks);
    job_t job;
    job.blocks = 1 + rng_below(rng, 2 * NumSms * NumBlocks);
    job.warps = 1 + rng_below(rng, 10);
    job.length = 1 + rng_below(rng, 100);
    job.spread = rng_below(rng, 60);
    job.stores_at = rng_below(rng, 150);
    job.io_cycles = rng_below(rng, 4) / 3 * 50;
    host.start(app, job);
    blocks = job.blocks;
  endtask

  task automatic play(policy_name_t policy, mechanism_choice_e mechanism);
    int unsigned apps, bound, slice, kernels_left[MaxApps], expected[MaxApps];
    app_mask_t arrived = '0, gone = '0;
    apps  = 2 + rng_below(rng, 4);
    bound = rng_below(rng, 100);
    slice = 20 + rng_below(rng, 100);
    host.restart(policy, mechanism, bound, slice);
    for (int a = 0; a < apps; a++) begin
      kernels_left[a] = 1 + rng_below(rng, 2);
      expected[a] = 0;
    end

    for (int turn = 0; $countones(gone) < apps; turn++) begin
      int unsigned app, blocks, wait_cycles;
      assert (turn < 5000) else $fatal(1, "under %0s, kernels %b never end", policy, host.busy);
      app = rng_below(rng, apps);
      wait_cycles = rng_below(rng, 30);
      host.pause(wait_cycles);
      cycles += wait_cycles;
      if (!arrived[app]) arrive(app);
      arrived[app] = 1'b1;
      if (!host.busy[app] && kernels_left[app] != 0) begin
        submit(app, blocks);
        expected[app] += blocks;
        kernels_left[app]--;
      end else if (!host.busy[app] && !gone[app]) begin
        host.describe(app, '0);
        gone[app] = 1'b1;
      end
    end

    for (int a = 0; a < apps; a++) begin
      assert (host.standing[a].done == expected[a]) else $fatal(1, "application %0d lost blocks", a);
      done += host.standing[a].done;
      saved += host.standing[a].saved;
      flushed += host.standing[a].flushed;
    end
  endtask

  initial begin
    repeat (plusarg("rounds", 1))
      for (int p = 0; p < NumPolicies; p++)
        for (int m = 0; m <= int'(UseAuto); m++) play(Policies[p], mechanism_choice_e'(m));
    assert (saved != 0 && flushed != 0) else $fatal(1, "nothing was preempted");
    $display("PASS %0d blocks done, %0d saved, %0d flushed in %0d cycles", done, saved, flushed, cycles);
    $finish;
  end
endmodule
