// Stands in for everything beyond the SMs. It refuses requests at random, answers them after a
// random time and so out of order, and forgets a context line once it has been read.
module shuffling_memory
  import gpu_pkg::*, tb_pkg::*;
#(
    parameter int Sms = 2,
    parameter int InFlight = 24  // for each SM
) (
    input logic       clk_i,
    input logic       rst_ni,
    input logic [7:0] max_latency_i,
    input logic [6:0] stall_percent_i,

    input  logic [Sms-1:0] req_valid_i,
    output logic [Sms-1:0] req_ready_o,
    input  mem_msg_t       req_i[Sms],
    input  context_data_t  req_data_i[Sms],
    output logic [Sms-1:0] rsp_valid_o,
    input  logic [Sms-1:0] rsp_ready_i,
    output mem_msg_t       rsp_o[Sms],
    output context_data_t  rsp_data_o[Sms]
);
  rng_t seed;
  int cycle;
  logic [InFlight-1:0] held[Sms];
  mem_msg_t request[Sms][InFlight], refused[Sms];
  context_data_t data[Sms][InFlight];
  int due[Sms][InFlight];
  bit was_refused[Sms];
  context_data_t contents[logic [34:0]];

  task automatic accept(int sm, rng_t rng);
    int slot = 0;
    while (held[sm][slot]) slot++;
    held[sm][slot] = 1;
    request[sm][slot] = req_i[sm];
    data[sm][slot] = req_data_i[sm];
    due[sm][slot] = cycle + int'(rng_below(rng, int'(max_latency_i) + 1));
  endtask

  // A write takes effect only now, so a block that resumes too soon finds nothing.
  function automatic context_data_t perform(mem_msg_t message, context_data_t written);
    logic [34:0] address = {message.app, message.line};
    context_data_t found = '0;
    if (message.kind == MemContextWrite) begin
      a_line_is_written_once : assert (contents.exists(address) == 0);
      contents[address] = written;
    end else if (message.kind == MemContextRead) begin
      a_line_is_read_once_it_is_written : assert (contents.exists(address) != 0);
      found = contents[address];
      contents.delete(address);
    end
    return found;
  endfunction

  always @(posedge clk_i) begin
    cycle = rst_ni ? cycle + 1 : 0;
    if (!rst_ni) seed = rng_new(100);
    for (int sm = 0; sm < Sms; sm++) begin
      automatic rng_t rng = scramble(seed + 64'({cycle, 8'(sm)}));
      automatic bit stall = rng_chance(rng, int'(stall_percent_i));
      automatic int chosen = -1;

      if (!rst_ni) begin
        held[sm] = '0;
        was_refused[sm] = 0;
        rsp_valid_o[sm] <= 1'b0;
        rsp_o[sm] <= '0;
      end else begin
        a_request_stands_until_it_is_taken :
        assert (!was_refused[sm] || (req_valid_i[sm] && req_i[sm] == refused[sm]));
        was_refused[sm] = req_valid_i[sm] && !req_ready_o[sm];
        refused[sm] = req_i[sm];
        if (req_valid_i[sm] && req_ready_o[sm] && req_i[sm].kind != MemStore) accept(sm, rng);

        if (!rsp_valid_o[sm] || rsp_ready_i[sm]) begin
          for (int slot = 0; slot < InFlight; slot++) begin
            if (held[sm][slot] && due[sm][slot] <= cycle) chosen = slot;
          end
          rsp_valid_o[sm] <= chosen >= 0;
        end
        if (chosen >= 0) begin
          automatic context_data_t found = perform(request[sm][chosen], data[sm][chosen]);
          held[sm][chosen] = 0;
          rsp_o[sm] <= request[sm][chosen];
          rsp_data_o[sm] <= found;
        end
      end
      req_ready_o[sm] <= !stall && held[sm] != '1;
    end
  end
endmodule
