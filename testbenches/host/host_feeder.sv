// Answers one SM's instruction fetches and gathers, each in the next cycle. An answer depends on
// the request alone, so a block can be flushed, or resumed on another SM, without telling the host.
//
// A trace is read from its file as warps need it, in no simulated time; studies/src/trace.rs
// describes the file. The size of the read-ahead buffers changes no answer.
module host_feeder
  import gpu_pkg::*;
  import isa_pkg::*;
  import host_pkg::*;
#(
    parameter int Ports = 1,
    parameter int BufferWords = 128
) (
    input logic    clk_i,
    input logic    rst_ni,
    input source_t sources_i[MaxApps],

    input  logic [Ports-1:0] fetch_valid_i,
    input  fetch_t           fetch_i  [Ports],
    output fetched_t         fetched_o[Ports],

    input  logic        gather_valid_i,
    input  gather_t     gather_i,
    output lane_lines_t gathered_o
);
  localparam u32_t ArrayBytes = 1 << 31;  // offsets wrap here

  // ---------------------------------------------------------------- Described kernels

  step_t steps[ProgramSteps];
  initial if (!$test$plusargs("describe")) $readmemh(workload_file("program.hex"), steps);

  function automatic logic [63:0] address(step_index_t at, warp_id_t id, u32_t turn);
    u32_t block = u32_t'(id.block);
    u32_t in_block = turn * sources_i[id.app].warps + u32_t'(id.warp);
    u32_t a = steps[at].a, b = steps[at].b, c = steps[at].c;
    u32_t offset;  // in bytes
    case (steps[at].kind)
      StepStrided: offset = (block * a + turn * b + u32_t'(id.warp)) * c;
      StepReused: offset = (block * a + (block * b + in_block) % c) << LineBits;
      default: offset = (below(mix(mix(steps[at].salt, block), in_block / a), b) * a + in_block % a) << LineBits;
    endcase
    offset %= ArrayBytes;
    return (64'(steps[at].base) << LineBits) + 64'(offset);
  endfunction

  // Takes one of the steps that open and close loops.
  function automatic cursor_t follow(cursor_t here, block_id_t block);
    step_index_t at = here.step, back = step_index_t'(steps[at].base);
    logic [50:0] turns = 51'(steps[at].a);
    if (steps[at].kind == StepEnter) return '{turn: here.turn * turns, step: at + 1'b1};
    if (steps[at].kind == StepRepeat) begin
      if (steps[at].b != 1) turns += 51'(below(mix(steps[at].salt, u32_t'(block)), steps[at].b));
      if ((here.turn + 1'b1) % turns == '0) return '{turn: here.turn / turns, step: at + 1'b1};
    end
    return '{turn: here.turn + 1'b1, step: back};
  endfunction

  function automatic fetched_t fetch_described(warp_id_t id, pc_t pc);
    cursor_t here = pc == '0 ? sources_i[id.app].entry : pc;
    logic [63:0] operand;
    while (steps[here.step].kind >= StepEnter) here = follow(here, id.block);
    if (steps[here.step].kind == StepPlain) operand = 64'(steps[here.step].a);
    else if (steps[here.step].kind == StepGather) operand = here;
    else operand = address(here.step, id, u32_t'(here.turn));
    return '{next_pc: here + 1'b1, operand: operand, instr: steps[here.step].instr};
  endfunction

  function automatic lane_lines_t gather_described(warp_id_t id, cursor_t here);
    u32_t in_block = u32_t'(here.turn) * sources_i[id.app].warps + u32_t'(id.warp);
    u32_t seed = mix(mix(steps[here.step].salt, u32_t'(id.block)), in_block);
    u32_t base = steps[here.step].base, each = steps[here.step].a;
    u32_t lanes = u32_t'(steps[here.step].instr.lanes);
    lane_lines_t lines = '0;
    for (u32_t lane = 0; lane < lanes; lane++) lines[lane] = base + lane * each + below(mix(seed, lane), each);
    return lines;
  endfunction

  // ---------------------------------------------------------------- Traces

  // verilator lint_off BLKSEQ
  logic [63:0] buffer[MaxWarps * BufferWords];  // a stretch of its stream for each warp slot
  logic [63:0] buffer_start[MaxWarps];
  int buffer_file[MaxWarps];
  initial foreach (buffer_file[slot]) buffer_file[slot] = 0;

  function automatic void refill(int slot, int file, logic [63:0] word);
    localparam logic [63:0] Stride = 64'd1 << 30;  // $fseek takes 32 bits
    logic [63:0] offset = word << 3;
    int status = $fseek(file, int'(offset % Stride), 0);
    for (logic [63:0] left = offset / Stride; left != '0; left--) status |= $fseek(file, int'(Stride), 1);
    if (status == 0) status = $fread(buffer, file, slot * BufferWords, BufferWords);
    if (status < 8) $fatal(1, "cannot read word %0d of a trace", word);
    buffer_start[slot] = word;
    buffer_file[slot]  = file;
  endfunction
  // verilator lint_on BLKSEQ

  function automatic logic [63:0] read(warp_id_t id, logic [63:0] word);
    int file = sources_i[id.app].file;
    if (buffer_file[id.slot] != file || word - buffer_start[id.slot] >= 64'(BufferWords))
      refill(int'(id.slot), file, word);
    return buffer[int'(id.slot)*BufferWords+int'(word-buffer_start[id.slot])];
  endfunction

  // A gather's handle is the word of its instruction.
  function automatic fetched_t fetch_traced(warp_id_t id, pc_t pc);
    source_t source = sources_i[id.app];
    pc_t at = pc;
    instr_t instr;
    logic [63:0] operand;
    if (pc == '0) at = read(id, source.entry + 64'(id.block) * 64'(source.warps) + 64'(id.warp));
    instr = read(id, at);
    if (instr.lanes == '0) return '{next_pc: at + 1, operand: '0, instr: instr};
    if (instr.gather) return '{next_pc: at + (64'(instr.lanes) + 3) / 2, operand: at, instr: instr};
    operand = read(id, at + 1);
    return '{next_pc: at + 2, operand: operand, instr: instr};
  endfunction

  function automatic lane_lines_t gather_traced(warp_id_t id, logic [63:0] at);
    instr_t instr = read(id, at);
    lane_lines_t lines = '0;
    for (int lane = 0; lane < int'(instr.lanes); lane += 2) begin
      logic [63:0] pair = read(id, at + 1 + 64'(lane) / 2);
      lines[lane]   = pair[63:32];
      lines[lane+1] = pair[31:0];
    end
    return lines;
  endfunction

  // ---------------------------------------------------------------- The ports

  always @(posedge clk_i)
    if (rst_ni) begin
      for (int port = 0; port < Ports; port++)
        if (fetch_valid_i[port]) begin
          if (sources_i[fetch_i[port].id.app].file == 0)
            fetched_o[port] <= fetch_described(fetch_i[port].id, fetch_i[port].pc);
          else fetched_o[port] <= fetch_traced(fetch_i[port].id, fetch_i[port].pc);
        end
      if (gather_valid_i) begin
        if (sources_i[gather_i.id.app].file == 0) gathered_o <= gather_described(gather_i.id, gather_i.handle);
        else gathered_o <= gather_traced(gather_i.id, gather_i.handle);
      end
    end

endmodule
