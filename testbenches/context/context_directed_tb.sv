// Each mechanism, case by case. Blocks start on SM 0, and those that leave it go on to SM 1. The
// rig checks signatures and the lines moved.
module context_directed_tb;
  import gpu_pkg::*;
  import isa_pkg::*;
  import test_kernel_pkg::*;

  localparam int Blocks = 3, Warps = 2, ContextLines = 40;

  sm_driver d ();

  // Starts blocks that go round `first` and then two slow instructions, for about 1000 cycles.
  task automatic begin_case(string name, body_line_t first);
    test_kernel_t kernel = kernel_of(Blocks, Warps, 60);
    kernel.context_lines = 12'(ContextLines);
    append(kernel, first);
    append(kernel, strided(OpLoad, 1, 128, 4));
    append(kernel, compute(OpSfu, 2, 1));
    $display("-- %s", name);
    d.exits.delete();
    d.open_i = 2'b01;
    d.start(0, kernel);
    d.cycles(200);
    d.open_i = 2'b10;
  endtask

  task automatic end_case(int saves, int flushes);
    int moved = 0;
    d.await_idle();
    for (int i = 0; i < d.exits.size(); i++) if (d.exits[i].sm == 1) moved++;
    d.check_is("saves", d.exits_with(OutcomeSaved), saves);
    d.check_is("flushes", d.exits_with(OutcomeFlushed), flushes);
    d.check_is("blocks that ended on the other SM", moved, saves + flushes);
  endtask

  task automatic check_latency(int exits, int least, int most);
    d.await_exits(exits);
    d.check("latency", int'(d.u_rig.now - d.exits[0].preempted_at), least, most);
  endtask

  initial begin
    test_kernel_t other;
    d.reset();

    begin_case("switch", compute(OpBarrier));
    d.preempt(2'b01, 'b1, 0, MechSwitch);
    check_latency(Blocks, Blocks * ContextLines, Blocks * ContextLines + 80);
    end_case(Blocks, 0);

    begin_case("switch all but the oldest", compute(OpAlu));
    d.preempt(2'b01, 'b1, 1, MechSwitch);
    d.await_exits(2);
    d.check_is("blocks that left", 1 << d.exits[0].block | 1 << d.exits[1].block, 'b110);
    end_case(2, 0);

    begin_case("drain", compute(OpYield));
    d.preempt(2'b01, 'b1, 0, MechDrain);
    end_case(0, 0);
    d.check_is("marked as preempted", int'(d.exits[0].preempted), 1);

    begin_case("flush", strided(OpLocalStore, 0, 4));
    d.check_is("has stored", int'(d.u_rig.status[0].stored), 0);
    d.preempt(2'b01, 'b1, 0, MechFlush);
    check_latency(Blocks, 1, 80);
    end_case(0, Blocks);

    begin_case("flush after a store", strided(OpStore, 0, 4));
    d.check_is("has stored", int'(d.u_rig.status[0].stored), 1);
    d.preempt(2'b01, 'b1, 0, MechFlush);
    end_case(Blocks, 0);

    begin_case("flush after an atomic", strided(OpAtomic, 3, 4));
    d.preempt(2'b01, 'b1, 0, MechFlush);
    end_case(Blocks, 0);

    $display("-- flush after a store and a switch");
    other = kernel_of(1, 1, 2);
    append(other, strided(OpStore, 0, 4));
    append(other, compute(OpHostIo, 0, 0, 600));
    d.exits.delete();
    d.start(0, other);
    d.cycles(100);
    d.preempt(2'b10, 'b1, 0, MechSwitch);
    d.cycles(200);
    d.preempt(2'b10, 'b1, 0, MechFlush);
    d.await_idle();
    d.check_is("saves", d.exits_with(OutcomeSaved), 2);

    begin_case("yield", compute(OpYield));
    d.preempt(2'b01, 'b1, 0, MechYield);
    check_latency(Blocks, 1, 120);
    end_case(Blocks, 0);

    begin_case("yield with no yield point", compute(OpBarrier));
    d.preempt(2'b01, 'b1, 0, MechYield);
    end_case(0, 0);

    begin_case("yield that is overtaken by a switch", compute(OpBarrier));
    d.preempt(2'b01, 'b1, 0, MechYield);
    d.cycles(100);
    d.preempt(2'b01, 'b1, 0, MechSwitch);
    check_latency(Blocks, 100 + Blocks * ContextLines, 180 + Blocks * ContextLines);
    end_case(Blocks, 0);

    begin_case("drain that is called off", compute(OpAlu));
    d.preempt(2'b01, 'b1, 0, MechDrain);
    d.preempt(2'b01, 'b1, MaxBlocks, MechDrain);
    end_case(0, 0);
    d.check_is("marked as preempted", int'(d.exits[0].preempted), 0);

    begin_case("one kernel's share", compute(OpAlu));
    other = kernel_of(1, 1, 2);
    append(other, compute(OpHostIo, 0, 0, 300));
    d.open_i = 2'b01;
    d.start(1, other);
    d.cycles(60);
    d.open_i = 2'b10;
    d.preempt(2'b01, 'b10, 0, MechYield);
    d.await_exits(1);
    d.check_is("application that left", int'(d.exits[0].app), 1);
    d.check("host I/O still to go", int'(d.exits[0].wakes_at - d.u_rig.now), 200, 300);
    end_case(1, 0);

    d.pass();
    $finish;
  end
endmodule
