// The SM front end's timing, case by case. The rig checks order, hazards and signatures.
module sm_directed_tb;
  import gpu_pkg::*;
  import isa_pkg::*;
  import event_pkg::*;
  import test_kernel_pkg::*;
  import preset_pkg::*;

  sm_driver d ();

  test_kernel_t kernel;

  // The cycles for which the kernel's first block runs on SM 0.
  task automatic run(output int cycles);
    d.exits.delete();
    d.start(0, kernel);
    while (!d.u_rig.exit_valid[0]) d.cycles(1);
    cycles = int'(d.u_rig.now - d.u_rig.exits[0].running_at);
    d.await_idle();
  endtask

  // Doubling a kernel's length shows the cost of its instructions alone.
  task automatic check_rate(string what, int warps, body_line_t line, int cycles_each);
    int once, twice;
    kernel = kernel_of(1, warps, 20);
    append(kernel, line);
    run(once);
    kernel.instructions = 40;
    run(twice);
    d.check_is({"cycles for 20 ", what}, twice - once, 20 * cycles_each);
  endtask

  task automatic check_lines(string what, body_line_t line, int lines);
    int cycles;
    kernel = kernel_of(1, 1, 1);
    append(kernel, line);
    run(cycles);
    d.check_is({"lines of ", what}, int'(d.exits[0].load_lines + d.exits[0].store_lines), lines);
  endtask

  // How often scheduler 0 moves to another warp, when all its warps are always ready.
  task automatic check_order();
    int moves = 0, issues = 0;
    logic [5:0] last = '0;
    kernel = kernel_of(1, 2 * NumSchedulers, 30);
    append(kernel, compute(OpAlu));
    d.start(0, kernel);
    while (!d.idle_o) begin
      if (d.u_rig.fetch_valid[0][0] && d.u_rig.fetch[0][0].pc != 0) begin
        if (issues > 0 && d.u_rig.fetch[0][0].id.slot != last) moves++;
        if (issues == 0 && GreedyThenOldest != 0) d.check_is("first warp", int'(d.u_rig.fetch[0][0].id.warp), 0);
        last = d.u_rig.fetch[0][0].id.slot;
        issues++;
      end
      d.cycles(1);
    end
    d.check_is("moves between two warps", moves, GreedyThenOldest != 0 ? 1 : 59);
  endtask

  // Two warps that pause at barriers fill a scheduler between them. So two young blocks, which
  // take the low slots of two that have left, would starve an old one unless age decides.
  task automatic check_oldest_first();
    d.exits.delete();
    for (int app = 0; app < 3; app++) begin
      kernel = kernel_of(app == 1 ? 1 : 2, NumSchedulers, app == 0 ? 60 : 400);
      repeat (7) append(kernel, compute(OpAlu));
      append(kernel, compute(OpBarrier));
      if (app == 2) d.await_exits(2);
      d.start(app, kernel);
      d.cycles(50);
    end
    d.await_idle();
    d.check_is("third to finish", int'(d.exits[2].app), 1);
  endtask

  task automatic check_occupancy(string what, int blocks);
    append(kernel, compute(OpHostIo, 0, 0, 400));
    d.start(0, kernel);
    d.cycles(300);
    d.check_is({"blocks as limited by ", what}, NumBlocks - int'(d.u_rig.status[0].room.blocks), blocks);
    d.check_is("applications awake", int'(d.u_rig.status[0].awake), 0);
    d.await_idle();
  endtask

  initial begin
    int cycles, issued, divergent;
    d.open_i = 2'b01;
    d.reset();

    check_rate("independent instructions", 1, compute(OpAlu), 1);
    check_rate("on every scheduler", NumSchedulers, compute(OpAlu), 1);
    check_rate("dependent ALU instructions", 1, compute(OpAlu, 1, 1), AluLatency);
    check_rate("dependent SFU instructions", 1, compute(OpSfu, 1, 1), SfuLatency);
    check_rate("dependent doubles", 1, compute(OpDouble, 63, 63), DoubleLatency);
    check_rate("dependent shared accesses", 1, compute(OpShared, 1, 1), SharedLatency);
    check_rate("independent SFU instructions", 1, compute(OpSfu), SfuInterval);
    check_rate("independent doubles", 1, compute(OpDouble), DoubleInterval);
    check_rate("independent shared accesses", 1, compute(OpShared), SharedInterval);
    check_rate("barriers", 1, compute(OpBarrier), 2);
    check_rate("waits of 50 cycles", 1, compute(OpHostIo, 0, 0, 50), 53);
    d.read_total(CountIssued, 0, issued);
    d.check_is("instructions counted", issued, 60 * (10 + NumSchedulers));

    check_lines("a unit stride", strided(OpLoad, 1, 4), 1);
    check_lines("a unit stride across an edge", strided(OpLoad, 1, 4, 32, 4), 2);
    check_lines("a broadcast", strided(OpLoad, 1, 0), 1);
    check_lines("a stride of 127", strided(OpStore, 0, 127), 31);
    check_lines("a stride of 200", strided(OpAtomic, 1, 200), 32);
    check_lines("no lanes", strided(OpLoad, 1, 4, 0), 0);
    check_lines("a local store", strided(OpLocalStore, 0, 4), 0);
    d.read_total(CountDivergentIssued, 0, divergent);
    d.check_is("divergent accesses counted", divergent, 3);

    check_order();
    if (GreedyThenOldest != 0) check_oldest_first();

    kernel = kernel_of(NumBlocks + 1 > MaxGrid ? MaxGrid : NumBlocks + 1, 1, 1);
    check_occupancy("slots", NumBlocks);
    kernel = kernel_of(4, NumWarps / 3, 1);
    check_occupancy("warps", 3);
    kernel = kernel_of(4, 1, 1);
    kernel.registers = 20'(NumRegisters / 2);
    check_occupancy("registers", 2);
    kernel = kernel_of(4, 1, 1);
    kernel.shared_bytes = 20'(SharedBytes / 2 + 1);
    check_occupancy("shared memory", 1);

    // Warps of 0 to 3 barriers: those that have ended must count as arrived.
    kernel = kernel_of(1, 4, 0);
    kernel.spread = 3;
    append(kernel, compute(OpBarrier));
    run(cycles);
    d.check_is("instructions of uneven warps", int'(d.exits[0].instructions), 6);

    for (int app = 0; app < 2; app++) begin
      kernel = kernel_of(1, 2 + app, 100);
      append(kernel, compute(OpSfu, 1, 1));
      d.start(app, kernel);
    end
    d.cycles(100);
    d.read_total(CountIssued, 0, issued);
    d.check_is("applications sharing the SM", int'(d.u_rig.status[0].resident), 'b11);
    d.check_is("warps running", int'(d.u_rig.waits[0].warps_running), 5);
    d.check("warps with results due", int'(d.u_rig.waits[0].warps_with_results_due), 3, 5);
    d.await_idle();

    d.pass();
    $finish;
  end
endmodule
