// Where a line lives, and what a message carries.
//
// An aligned page of 16 lines (2 KiB) is one DRAM row. A stripe of consecutive pages has one page in
// each channel, and 16 consecutive stripes have one row in each bank. Both orders are rotated by a
// hash of the higher bits, so a contiguous range spreads evenly and no stride camps on one channel,
// bank or cache set. The map is one-to-one.
package memory_pkg;
  import gpu_pkg::*;

  localparam int LineBytes = 1 << LineBits;
  localparam int PageLines = 16;

  // A line, in the address space of its application.
  typedef struct packed {
    app_t  app;
    line_t line;
  } key_t;

  function automatic int unsigned hash(logic [63:0] value);
    return 32'((value ^ (value >> 7)) * 64'h9e37_79b9_7f4a_7c15 >> 48);
  endfunction

  // Deals consecutive values out to `ways` places, starting each round at a hashed place.
  function automatic int unsigned spread(logic [63:0] value, int unsigned ways);
    return (32'(value % 64'(ways)) + hash(value / 64'(ways))) % ways;
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  // These read only the fields that they need.
  function automatic logic is_context(mem_msg_t msg);
    return msg.kind inside {MemContextWrite, MemContextRead};
  endfunction

  function automatic logic request_has_line(mem_msg_t msg);
    return msg.kind inside {MemStore, MemAtomic, MemContextWrite};
  endfunction

  function automatic logic reply_has_line(mem_msg_t msg);
    return msg.kind != MemContextWrite;
  endfunction

  // Save areas are one address space for all applications, each of which has `contexts` of them.
  // The lines that hold state are packed at its bottom, so the modelled memory can be dense.
  function automatic key_t key_of(mem_msg_t msg, int unsigned contexts);
    context_line_t place = msg.line;
    if (!is_context(msg)) return '{app: msg.app, line: msg.line};
    if (32'(place.index) >= ContextStateLines) begin
      return '{app: '0, line: {5'b10000, msg.app, place.context_id, place.index}};
    end
    return '{app: '0,
             line: (32'(msg.app) * contexts + 32'(place.context_id)) * ContextStateLines + 32'(place.index)};
  endfunction
  // verilator lint_on UNUSEDSIGNAL

  function automatic int unsigned channel_of(key_t key, int unsigned channels);
    // The application only rotates the stripe: stripes are counted within each address space.
    return (spread(64'(key.line) / 64'(PageLines), channels) + 32'(key.app)) % channels;
  endfunction

  // The same line, counted among those of its channel.
  function automatic key_t within_channel(key_t key, int unsigned channels);
    return '{app: key.app, line: key.line / PageLines / channels * PageLines + key.line % PageLines};
  endfunction

  function automatic dram_pkg::address_t dram_address(logic context_space, key_t local_key);
    logic [31:0] page = {context_space, local_key.app, local_key.line[31:4]};
    return '{bank: dram_pkg::bank_t'(spread(64'(page), dram_pkg::Banks)),
             row: page[31:4],
             column: dram_pkg::column_t'(local_key.line[3:0])};
  endfunction

  // The crossbar counts time in these parts of a cycle, so that it can have any bandwidth.
  localparam int CycleParts = 256;

endpackage
