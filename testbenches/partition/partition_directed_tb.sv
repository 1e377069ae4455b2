// Each policy and each mechanism in the situation that defines it, on 8 SMs of 4 blocks.
module partition_directed_tb;
  import partition_pkg::*;
  import partition_rig_pkg::*;

  localparam int unsigned Never = '1;

  partition_host #(.NumSms(8)) host ();

  int unsigned took, checks = 0, passed = 0;
  string story;

  function automatic job_t blocks_of(int unsigned blocks, int unsigned length, int unsigned warps = 4);
    return '{blocks: blocks, warps: warps, length: length, stores_at: Never, default: 0};
  endfunction

  task automatic expect_within(string what, int unsigned value, int unsigned least, int unsigned most);
    checks++;
    assert (value >= least && value <= most) passed++;
    else $error("%s: %s is %0d, not %0d to %0d", story, what, value, least, most);
  endtask

  task automatic expect_sms(int unsigned first, int unsigned second);
    expect_within("application 0's SMs", host.standing[0].sms, first, first);
    expect_within("application 1's SMs", host.standing[1].sms, second, second);
  endtask

  task automatic begin_story(string name, policy_name_t policy, mechanism_choice_e mechanism = UseSwitch,
                             int unsigned latency_bound = 100, int unsigned slice = 300);
    story = name;
    host.restart(policy, mechanism, latency_bound, slice);
    expect_within("policy known", 32'(host.known), 1, 1);
    host.describe(0, '{present: 1, default: 0});
    host.describe(1, '{present: 1, prio: 1, default: 0});
  endtask

  // Application 0 runs `victim` for `head_start` cycles; then 1 runs a block on each SM.
  task automatic interrupt(job_t victim, int unsigned head_start);
    host.start(0, victim);
    host.pause(head_start);
    host.start(1, blocks_of(8, 10));
    host.finish(8'b10, took);
  endtask

  task automatic expect_evictions(int unsigned saved, int unsigned flushed);
    expect_within("blocks saved", host.standing[0].saved, saved, saved);
    expect_within("blocks flushed", host.standing[0].flushed, flushed, flushed);
  endtask

  task automatic run_both(int unsigned cycles);
    host.start(0, blocks_of(256, 5000));
    host.start(1, blocks_of(256, 5000));
    host.pause(cycles);
  endtask

  task automatic queues();
    begin_story("fcfs ignores priority", "fcfs");
    interrupt(blocks_of(64, 300), 100);
    expect_within("blocks done first", host.standing[0].done, 64, 64);

    begin_story("a small grid spreads over the SMs", "fcfs");
    host.start(1, blocks_of(8, 300));
    host.pause(50);
    expect_sms(0, 8);

    begin_story("npq reorders, but does not preempt", "npq");
    host.start(0, blocks_of(32, 300));
    host.pause(50);
    host.start(2, blocks_of(32, 300));
    host.start(1, blocks_of(8, 10));
    host.finish(8'b10, took);
    expect_within("blocks done first", host.standing[0].done, 32, 32);
    expect_within("work of the overtaken", host.standing[2].work, 0, 0);
    expect_evictions(0, 0);

    begin_story("ppq is exclusive", "ppq");
    host.start(0, blocks_of(32, 5000));
    host.pause(100);
    host.start(1, blocks_of(3, 5000, 16));
    host.pause(200);
    expect_sms(0, 3);

    begin_story("ppq_shared leaves the SMs that it cannot use", "ppq_shared");
    host.start(0, blocks_of(32, 5000));
    host.pause(100);
    host.start(1, blocks_of(2, 5000, 16));
    host.pause(300);
    expect_sms(6, 2);
  endtask

  task automatic mechanisms();
    job_t stores = blocks_of(32, 1000);
    stores.stores_at = 1;

    begin_story("drain", "ppq", UseDrain);
    interrupt(blocks_of(64, 500), 100);
    expect_within("turnaround", took, 400, 520);
    expect_within("blocks drained", host.standing[0].done, 4, 32);
    expect_evictions(0, 0);

    begin_story("switch", "ppq", UseSwitch);
    interrupt(blocks_of(32, 500), 100);
    expect_within("turnaround", took, 30, 100);
    host.finish(8'b01, took);
    expect_evictions(32, 0);
    expect_within("work", host.standing[0].work, 32 * 500, 32 * 500);

    begin_story("yield", "ppq", UseYield);
    interrupt(blocks_of(32, 500), 100);
    host.finish(8'b01, took);
    expect_evictions(32, 0);

    begin_story("a block is not flushed twice in a row", "ppq", UseFlush);
    interrupt(blocks_of(32, 1000), 100);
    host.pause(100);
    expect_evictions(0, 32);
    host.start(1, blocks_of(8, 10));
    host.pause(200);
    expect_evictions(32, 32);

    begin_story("auto flushes young blocks", "ppq", UseAuto);
    interrupt(blocks_of(8, 1000, 16), 35);
    expect_within("blocks saved", host.standing[0].saved, 0, 0);
    expect_within("blocks flushed", host.standing[0].flushed, 4, 32);

    begin_story("auto switches old blocks", "ppq", UseAuto);
    interrupt(blocks_of(32, 1000), 400);
    host.finish(8'b01, took);
    expect_evictions(32, 0);

    begin_story("auto flushes when nothing else meets the bound", "ppq", UseAuto, 5);
    interrupt(blocks_of(32, 1000), 400);
    host.finish(8'b01, took);
    expect_evictions(0, 32);

    begin_story("auto does not count on flushing a block that has stored", "ppq", UseAuto, 5);
    interrupt(stores, 400);
    host.finish(8'b01, took);
    expect_evictions(32, 0);

    begin_story("auto drains blocks that are nearly done", "ppq", UseAuto);
    interrupt(blocks_of(128, 500), 990);
    expect_evictions(0, 0);
    expect_within("turnaround", took, 10, 130);

    begin_story("auto switches when a drain outlasts the bound", "ppq", UseAuto);
    stores = blocks_of(32, 20);
    {stores.spread, stores.stores_at} = {32'd9999, 32'd1};
    interrupt(stores, 50);
    expect_within("turnaround", took, 80, 220);
    expect_within("blocks saved", host.standing[0].saved, 4, 31);
  endtask

  task automatic splits();
    begin_story("dss", "dss");
    host.start(0, blocks_of(256, 5000));
    host.pause(100);
    expect_sms(8, 0);
    host.start(1, blocks_of(32, 300));
    host.pause(200);
    expect_sms(4, 4);
    expect_evictions(16, 0);
    host.finish(8'b10, took);
    host.pause(100);
    expect_sms(8, 0);

    begin_story("dss by weight", "dss");
    host.describe(1, '{weight: 3, default: 0});
    run_both(200);
    expect_sms(2, 6);

    begin_story("even lends nothing", "even");
    host.start(0, blocks_of(256, 5000));
    host.pause(100);
    expect_sms(4, 0);
    host.describe(1, '0);
    host.pause(100);
    expect_sms(8, 0);

    begin_story("fixed", "fixed");
    host.describe(1, '{present: 1, sms: 3, default: 0});
    run_both(200);
    expect_sms(5, 3);

    begin_story("hsm_fair", "hsm_fair");
    host.describe(0, '{present: 1, percent_per_sm: 21, default: 0});
    host.describe(1, '{present: 1, percent_per_sm: 7, default: 0});
    run_both(150);
    expect_sms(4, 4);
    host.pause(900);
    expect_sms(2, 6);

    begin_story("hsm_qos", "hsm_qos");
    host.describe(1, '{present: 1, target_percent: 55, percent_per_sm: 10, default: 0});
    run_both(900);
    expect_sms(2, 6);
    host.describe(1, '{present: 1, target_percent: 55, percent_per_sm: 20, default: 0});
    host.pause(900);
    expect_sms(5, 3);

    begin_story("flare", "flare");
    host.describe(1, '{present: 1, prio: 1, sms: 3, blocks: 1, default: 0});
    host.start(0, blocks_of(256, 5000));
    host.pause(100);
    host.start(1, blocks_of(6, 200));
    host.pause(150);
    expect_sms(8, 3);
    expect_within("best-effort blocks", host.standing[0].blocks, 29, 29);
    host.finish(8'b10, took);
    host.pause(50);
    expect_within("best-effort blocks", host.standing[0].blocks, 32, 32);
  endtask

  task automatic slices();
    job_t sleeper = blocks_of(8, 5000);
    sleeper.io_cycles = 2000;

    begin_story("gloop shares by weight", "gloop", UseYield);
    host.describe(1, '{present: 1, weight: 3, default: 0});
    run_both(6000);
    expect_within("percent of the work",
                  100 * host.standing[1].work / (host.standing[0].work + host.standing[1].work), 69, 80);

    // Only the policy's alarm can end this slice before the first epoch does.
    begin_story("gloop ends a slice on time", "gloop", UseFlush, 100, 60);
    run_both(180);
    expect_within("the second's work", host.standing[1].work, 1, 32 * 120);

    begin_story("gloop leaves a lone application alone", "gloop", UseYield);
    host.start(0, blocks_of(32, 1000));
    host.finish(8'b01, took);
    expect_evictions(0, 0);

    begin_story("gloop gives away the time of host I/O", "gloop", UseYield);
    host.start(0, sleeper);
    host.start(1, blocks_of(32, 5000));
    host.pause(2600);
    expect_within("the sleeper's work", host.standing[0].work, 8 * 64, 8 * 64);
    expect_within("the other's work", host.standing[1].work, 32 * 2300, 32 * 2600);
  endtask

  task automatic request_with_deadline(job_t request);
    host.start(1, request);
    host.pause(150);
  endtask

  task automatic deadlines();
    begin_story("combined shares every SM", "combined");
    run_both(200);
    expect_sms(8, 8);
    expect_within("blocks", host.standing[1].blocks, 16, 16);

    begin_story("combined measures a first request alone", "combined");
    host.describe(1, '{present: 1, deadline: 1200, default: 0});
    host.start(0, blocks_of(256, 50_000));
    host.pause(100);
    request_with_deadline(blocks_of(128, 100));
    expect_sms(0, 8);
    host.finish(8'b10, took);

    story = "combined then gives only what the deadline needs";
    host.pause(100);
    request_with_deadline(blocks_of(128, 100));
    expect_within("best-effort blocks", host.standing[0].blocks, 8, 16);
    host.finish(8'b10, took);
    expect_within("turnaround", 150 + took, 750, 1200);

    story = "combined rushes a request that falls behind";
    host.pause(100);
    request_with_deadline(blocks_of(128, 180));
    host.pause(400);
    expect_within("best-effort blocks at first", host.standing[0].blocks, 8, 16);
    host.pause(600);
    expect_within("best-effort blocks near the deadline", host.standing[0].blocks, 0, 0);
  endtask

  initial begin
    host.restart("no_such_policy", UseDrain, 0, 0);
    expect_within("policy known", 32'(host.known), 0, 0);
    queues();
    mechanisms();
    splits();
    slices();
    deadlines();
    if (passed == checks) $display("PASS %0d checks", checks);
    $finish;
  end
endmodule
