// Small table-driven kernels for the SM's testbenches, and what they should compute, lane by lane
// and with no notion of time.
package test_kernel_pkg;
  import gpu_pkg::*;
  import isa_pkg::*;
  import tb_pkg::*;

  localparam int MaxBody = 16;
  localparam int MaxGrid = 32;

  typedef struct packed {
    logic [63:0] operand;
    instr_t      instr;
  } body_line_t;

  // Warp w of block b runs `instructions + (b + w) % (spread + 1)` instructions, going round the
  // body as often as that takes.
  typedef struct packed {
    logic [15:0]              grid_blocks;
    logic [15:0]              warps;
    logic [19:0]              registers;
    logic [19:0]              shared_bytes;
    logic [11:0]              context_lines;
    logic [15:0]              instructions;
    logic [15:0]              spread;
    logic [11:0]              body_lines;
    body_line_t [MaxBody-1:0] body;
  } test_kernel_t;

  typedef struct packed {
    signature_t  signature;
    logic [31:0] instructions;
    logic [31:0] load_lines;
    logic [31:0] store_lines;
  } expected_t;

  function automatic kernel_t descriptor(test_kernel_t kernel);
    resources_t needs = '{blocks: 1, warps: 7'(kernel.warps), registers: kernel.registers,
                          shared_bytes: kernel.shared_bytes};
    return '{grid_blocks: 25'(kernel.grid_blocks), context_lines: kernel.context_lines, needs: needs};
  endfunction

  function automatic bit is_access(op_e op);
    return op inside {OpLoad, OpLoadUncached, OpAtomic, OpStore, OpLocalLoad, OpLocalStore};
  endfunction

  function automatic bit is_store(op_e op);
    return op inside {OpStore, OpLocalStore};
  endfunction

  function automatic int length_of(test_kernel_t kernel, int block, int warp);
    return int'(kernel.instructions) + (block + warp) % (int'(kernel.spread) + 1);
  endfunction

  // Each warp, and each of its accesses, has addresses of its own.
  function automatic fetched_t instruction_at(test_kernel_t kernel, int block, int warp, int pc);
    // verilator no_inline_task
    fetched_t fetched = '0;
    if (pc < length_of(kernel, block, warp)) begin
      {fetched.operand, fetched.instr} = kernel.body[pc%int'(kernel.body_lines)];
      if (is_access(fetched.instr.op)) fetched.operand += 64'(int'((block * 32 + warp + pc) * 4096));
    end else begin
      fetched.instr.op = OpEnd;
    end
    fetched.next_pc = 64'(pc) + 1;
    return fetched;
  endfunction

  // A gather's lanes fall among 1 to 64 lines, by the low bits of its handle.
  function automatic lane_lines_t gather_lines(logic [63:0] handle);
    // verilator no_inline_task
    lane_lines_t lines;
    for (int lane = 0; lane < Lanes; lane++) begin
      lines[lane] = line_t'((handle >> LineBits) + scramble(handle + 64'(lane)) % (handle % 64 + 1));
    end
    return lines;
  endfunction

  // The distinct lines of an instruction, packed at the low end of `lines`.
  function automatic int lines_of(fetched_t fetched, output lane_lines_t lines);
    // verilator no_inline_task
    lane_lines_t of_lane = fetched.instr.gather ? gather_lines(fetched.operand) : '0;
    int count = 0;
    lines = '0;
    for (int lane = 0; is_access(fetched.instr.op) && lane < int'(fetched.instr.lanes); lane++) begin
      bit fresh = 1;
      if (!fetched.instr.gather) begin
        of_lane[lane] = line_t'((fetched.operand + 64'(lane) * 64'(fetched.instr.stride)) >> LineBits);
      end
      for (int i = 0; i < count; i++) if (lines[i] == of_lane[lane]) fresh = 0;
      if (fresh) begin
        lines[count] = of_lane[lane];
        count++;
      end
    end
    return count;
  endfunction

  function automatic expected_t expected_of(test_kernel_t kernel, int block);
    // verilator no_inline_task
    expected_t expected = '0;
    for (int warp = 0; warp < int'(kernel.warps); warp++) begin
      signature_t signature = first_signature(block_id_t'(block), 5'(warp));
      for (int pc = 0; pc < length_of(kernel, block, warp); pc++) begin
        fetched_t fetched = instruction_at(kernel, block, warp, pc);
        lane_lines_t lines;
        int count = lines_of(fetched, lines);
        signature = fold(signature, fetched.instr);
        for (int i = 0; i < count; i++) expected.signature += fold(signature, 64'(lines[i]));
        expected.instructions++;
        if (fetched.instr.op inside {OpLoad, OpLoadUncached}) expected.load_lines += count;
        if (fetched.instr.op inside {OpStore, OpAtomic}) expected.store_lines += count;
      end
      expected.signature += signature;
    end
    return expected;
  endfunction

  // ---------------------------------------------------------------- Making kernels

  function automatic body_line_t compute(op_e op, int dst = 0, int src = 0, int operand = 0);
    body_line_t line = '0;
    line.instr.op = op;
    line.instr.dst = reg_t'(dst);
    line.instr.src[0] = reg_t'(src);
    line.operand = 64'(operand);
    return line;
  endfunction

  function automatic body_line_t strided(op_e op, int dst, int stride, int lanes = Lanes, int offset = 0);
    body_line_t line = compute(op, dst, 0, offset);
    line.instr.stride = 23'(stride);
    line.instr.lanes  = 6'(lanes);
    return line;
  endfunction

  // A kernel with an empty body and next to no registers.
  function automatic test_kernel_t kernel_of(int grid_blocks, int warps, int instructions);
    test_kernel_t kernel = '0;
    kernel.grid_blocks = 16'(grid_blocks);
    kernel.warps = 16'(warps);
    kernel.registers = 20'(warps * Lanes);
    kernel.instructions = 16'(instructions);
    return kernel;
  endfunction

  function automatic void append(inout test_kernel_t kernel, input body_line_t line);
    kernel.body[4'(kernel.body_lines)] = line;
    kernel.body_lines++;
  endfunction

  function automatic body_line_t random_line(inout rng_t rng, input bit may_store);
    body_line_t line = '0;
    int unsigned choice = rng_below(rng, int'(OpEnd) + 6);
    logic [63:0] bits = rng_bits(rng);

    line.instr.op = choice < int'(OpEnd) ? op_e'(choice) : OpAlu;
    if (!may_store && line.instr.op inside {OpStore, OpAtomic}) line.instr.op = OpLoad;
    // Few names, so that hazards are common; the top ones too.
    for (int i = 0; i < 4; i++) line.instr.src[i] = bits[4*i+3] ? '0 : -reg_t'(bits[4*i+:3]);
    if (line.instr.op < OpFence && !is_store(line.instr.op)) line.instr.dst = -reg_t'(bits[18:16]);
    if (is_access(line.instr.op)) begin
      line.instr.lanes = bits[19] ? 6'(Lanes) : 6'(bits[24:20]);
      line.instr.gather = bits[26:25] == '0;
      line.instr.stride = 23'(bits[36:28]) >> bits[39:37];
      line.operand = 64'(bits[51:40]);
    end
    if (line.instr.op == OpHostIo) line.operand = 64'(bits[46:40]);
    return line;
  endfunction

  // A kernel of which at least one block fits in `room`.
  function automatic test_kernel_t random_kernel(inout rng_t rng, input resources_t room);
    // verilator no_inline_task
    int unsigned grid_blocks = 1 + rng_below(rng, 10);
    int unsigned warps = 1 + rng_below(rng, room.warps < 10 ? int'(room.warps) : 10);
    int unsigned instructions = rng_below(rng, 30);
    int unsigned body_lines = 1 + rng_below(rng, MaxBody);
    bit may_store = rng_chance(rng, 60);
    test_kernel_t kernel = kernel_of(grid_blocks, warps, instructions);

    kernel.registers = 20'(rng_below(rng, int'(room.registers) / 2));
    kernel.shared_bytes = 20'(rng_below(rng, int'(room.shared_bytes) / 2));
    kernel.context_lines = 12'(rng_below(rng, 48));
    kernel.spread = 16'(rng_below(rng, 6));
    repeat (body_lines) begin
      body_line_t line = random_line(rng, may_store);
      append(kernel, line);
    end
    return kernel;
  endfunction
endpackage
