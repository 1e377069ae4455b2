// Judges every issue from outside the SMs, by the fetch that follows it: program order across
// saves and restores, hazards, unit intervals, barriers and host I/O.
module issue_checker
  import gpu_pkg::*, isa_pkg::*, test_kernel_pkg::*, preset_pkg::*;
#(
    parameter int Sms  = 2,
    parameter int Apps = 3
) (
    input logic         clk_i,
    input logic         rst_ni,
    input cycle_t       now_i,
    input test_kernel_t kernels_i[Apps],

    input logic [NumSchedulers-1:0] fetch_valid_i[Sms],
    input fetch_t                   fetch_i[Sms][NumSchedulers],
    input logic [Sms-1:0]           line_back_i,  // an L1 answers
    input mem_tag_t                 line_tag_i[Sms],
    input logic                     exit_valid_i,
    input block_exit_t              exit_i
);
  localparam int Ops = 16;
  typedef bit [$bits(cycle_t)-1:0] time_t;

  // For each warp of each grid: the instruction that it is to issue next.
  int next_pc[Apps][MaxGrid][32];
  bit fetched_here[Apps][MaxGrid][32];  // since its block's launch
  // The newest host I/O of each block.
  int io_pc[Apps][MaxGrid];
  time_t io_ends_at[Apps][MaxGrid];

  time_t result_at[Sms][MaxWarps][ScoreboardNames];
  int lines_due[Sms][MaxWarps][ScoreboardNames];
  time_t unit_free_at[Sms][NumSchedulers][Ops];

  function automatic int latency_of(op_e op);
    return op == OpSfu ? SfuLatency : op == OpDouble ? DoubleLatency : op == OpShared ? SharedLatency : AluLatency;
  endfunction

  function automatic int interval_of(op_e op);
    return op == OpSfu ? SfuInterval : op == OpDouble ? DoubleInterval : op == OpShared ? SharedInterval : 1;
  endfunction

  function automatic bit is_due(int sm, logic [5:0] slot, reg_t name);
    return result_at[sm][slot][name] > now_i || lines_due[sm][slot][name] != 0;
  endfunction

  function automatic op_e op_at(int app, int block, int warp, int pc);
    fetched_t fetched = instruction_at(kernels_i[app], block, warp, pc);
    return fetched.instr.op;
  endfunction

  task automatic check_issue(int sm, int scheduler, warp_id_t id, int pc);
    int app = int'(id.app), block = int'(id.block), warp = int'(id.warp);
    fetched_t fetched = instruction_at(kernels_i[app], block, warp, pc);
    instr_t instr = fetched.instr;
    reg_t [4:0] names = {instr.src, instr.dst};
    lane_lines_t lines;
    int line_count = lines_of(fetched, lines);

    nothing_is_fetched_after_the_end : assert (instr.op != OpEnd);
    for (int i = 0; i < 5; i++) begin
      operands_are_ready : assert (names[i] == '0 || !is_due(sm, id.slot, names[i]));
    end
    for (int name = 0; instr.op == OpFence && name < ScoreboardNames; name++) begin
      a_fence_waits_for_every_result : assert (!is_due(sm, id.slot, reg_t'(name)));
    end
    units_keep_their_intervals : assert (unit_free_at[sm][scheduler][instr.op] <= now_i);

    if (pc > 0 && op_at(app, block, warp, pc - 1) inside {OpBarrier, OpYield, OpHostIo}) begin
      for (int other = 0; other < int'(kernels_i[app].warps); other++) begin
        int length = length_of(kernels_i[app], block, other);
        every_warp_reached_the_barrier : assert (next_pc[app][block][other] >= (length < pc ? length : pc));
      end
      if (op_at(app, block, warp, pc - 1) == OpHostIo && io_pc[app][block] == pc - 1) begin
        host_io_takes_its_time : assert (io_ends_at[app][block] <= now_i);
      end
    end

    unit_free_at[sm][scheduler][instr.op] = now_i + cycle_t'(interval_of(instr.op));
    if (line_count == 0 && instr.dst != '0) begin
      result_at[sm][id.slot][instr.dst] = now_i + cycle_t'(latency_of(instr.op));
    end
    if (!is_store(instr.op)) lines_due[sm][id.slot][instr.dst] += line_count;
    if (instr.op == OpHostIo) begin
      io_ends_at[app][block] = now_i + cycle_t'(fetched.operand);
      io_pc[app][block] = pc;
    end
  endtask

  task automatic see_fetch(int sm, int scheduler, fetch_t fetch);
    int app = int'(fetch.id.app), block = int'(fetch.id.block), warp = int'(fetch.id.warp);
    if (fetched_here[app][block][warp]) begin
      check_issue(sm, scheduler, fetch.id, next_pc[app][block][warp]);
      next_pc[app][block][warp]++;
    end
    fetched_here[app][block][warp] = 1;
    warps_keep_program_order : assert (fetch.pc == pc_t'(next_pc[app][block][warp]));
  endtask

  task automatic see_exit(int app, int block);
    for (int warp = 0; warp < 32; warp++) begin
      int pc = next_pc[app][block][warp];
      if (exit_i.outcome == OutcomeSaved && exit_i.mechanism == MechYield &&
          warp < int'(kernels_i[app].warps) && pc < length_of(kernels_i[app], block, warp)) begin
        a_block_yields_only_at_a_yield_point :
        assert (pc > 0 && op_at(app, block, warp, pc - 1) inside {OpYield, OpHostIo});
      end
      fetched_here[app][block][warp] = 0;
      if (exit_i.outcome != OutcomeSaved) next_pc[app][block][warp] = 0;
    end
  endtask

  // The two-state variables above start at 0, so they need no reset.
  always @(posedge clk_i) begin
    if (rst_ni) begin
      for (int sm = 0; sm < Sms; sm++) begin
        for (int s = 0; s < NumSchedulers; s++) if (fetch_valid_i[sm][s]) see_fetch(sm, s, fetch_i[sm][s]);
        if (line_back_i[sm]) lines_due[sm][line_tag_i[sm][11:6]][line_tag_i[sm][5:0]]--;
      end
      if (exit_valid_i) see_exit(int'(exit_i.app), int'(exit_i.block));
    end
  end
endmodule
