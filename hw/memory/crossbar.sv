// One direction of the network between SMs and memory partitions.
//
// Each input holds one message, and each output takes the waiting inputs in turn, so messages
// between two ports stay in order and a blocked one holds up its input. A message comes out two
// cycles after it went in, at the earliest. One that carries a line costs each of its two ports that
// port's LineTime; any other costs one cycle. An output may run OutBurst lines ahead of its rate,
// which stands for its buffer: without one, inputs would often wait at a port that is mostly idle.
module crossbar
  import gpu_pkg::*, memory_pkg::*;
#(
    parameter int Inputs = 2,
    parameter int Outputs = 2,
    parameter bit Replies = 1'b0,  // route by SM; requests are routed by address
    parameter int Contexts = 1,  // save areas for each application
    parameter int InLineTime = CycleParts,
    parameter int OutLineTime = CycleParts,
    parameter int OutBurst = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [Inputs-1:0] in_valid_i,
    output logic [Inputs-1:0] in_ready_o,
    input  mem_msg_t          in_i      [Inputs],
    input  context_data_t     in_data_i [Inputs],  // moves only with context traffic

    output logic [Outputs-1:0] out_valid_o,
    input  logic [Outputs-1:0] out_ready_i,
    output mem_msg_t           out_o      [Outputs],
    output context_data_t      out_data_o [Outputs]
);
  typedef logic [Inputs-1:0] in_mask_t;
  typedef logic [Outputs-1:0] out_mask_t;
  typedef logic [index_bits(Outputs)-1:0] out_t;

  // A port's debt is the time for which it is still sending. It pays whole cycles, and carries the
  // fraction over.
  localparam int LongestTime = InLineTime > OutLineTime ? InLineTime : OutLineTime;
  typedef logic [$clog2((OutBurst+1)*LongestTime+CycleParts+1)-1:0] debt_t;
  localparam debt_t Cycle = debt_t'(CycleParts);
  localparam debt_t InLineDebt = InLineTime > CycleParts ? debt_t'(InLineTime - CycleParts) : '0;
  localparam debt_t OutLineDebt = OutLineTime > CycleParts ? debt_t'(OutLineTime - CycleParts) : '0;
  localparam debt_t OutLimit = Cycle + debt_t'(OutBurst) * OutLineDebt;

  in_mask_t held_q, in_busy_q;
  mem_msg_t msg_q[Inputs];
  context_data_t data_q[Inputs];
  out_t route_q[Inputs];
  debt_t in_debt_q[Inputs];

  out_mask_t wanted_q, out_owing_q, out_busy_q;
  in_mask_t waiting_q[Outputs];
  in_mask_t unserved_q[Outputs];  // the inputs after the one served last
  debt_t out_debt_q[Outputs];

  function automatic out_t route(mem_msg_t msg);
    return Replies ? out_t'(msg.sm) : out_t'(channel_of(key_of(msg, Contexts), Outputs));
  endfunction

  function automatic logic has_line(mem_msg_t msg);
    return Replies ? reply_has_line(msg) : request_has_line(msg);
  endfunction

  function automatic in_mask_t next_in_turn(in_mask_t waiting, in_mask_t unserved);
    in_mask_t candidates = (waiting & unserved) != '0 ? waiting & unserved : waiting;
    return candidates & -candidates;
  endfunction

  out_mask_t granting;
  in_mask_t granted, entering;

  assign granting = wanted_q & ~out_busy_q & (~out_valid_o | out_ready_i);

  always_comb begin
    granted = '0;
    for (int o = 0; o < Outputs; o++) if (granting[o]) granted |= next_in_turn(waiting_q[o], unserved_q[o]);
  end

  assign in_ready_o = (~held_q | granted) & ~in_busy_q;
  assign entering = in_valid_i & in_ready_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      held_q <= '0;
      in_busy_q <= '0;
      wanted_q <= '0;
      out_owing_q <= '0;
      out_busy_q <= '0;
      out_valid_o <= '0;
      for (int i = 0; i < Inputs; i++) in_debt_q[i] <= '0;
      for (int o = 0; o < Outputs; o++) begin
        waiting_q[o]  <= '0;
        unserved_q[o] <= '1;
        out_debt_q[o] <= '0;
      end
    end else begin
      held_q <= held_q & ~granted | entering;
      out_valid_o <= out_valid_o & ~out_ready_i | granting;

      for (int i = 0; i < Inputs; i++) begin
        if (in_busy_q[i]) begin
          in_debt_q[i] <= in_debt_q[i] - Cycle;
          in_busy_q[i] <= in_debt_q[i] - Cycle >= Cycle;
        end
      end
      for (int o = 0; o < Outputs; o++) begin
        if (out_owing_q[o]) begin
          out_debt_q[o]  <= out_debt_q[o] - Cycle;
          out_owing_q[o] <= out_debt_q[o] - Cycle >= Cycle;
          out_busy_q[o]  <= out_debt_q[o] - Cycle >= OutLimit;
        end
      end

      for (int i = 0; i < Inputs; i++) begin
        if (granted[i]) begin
          automatic out_t o = route_q[i];
          automatic debt_t debt = out_debt_q[o] + (has_line(msg_q[i]) ? OutLineDebt : '0);
          out_o[o] <= msg_q[i];
          if (is_context(msg_q[i])) out_data_o[o] <= data_q[i];
          waiting_q[o][i] <= 1'b0;
          wanted_q[o] <= waiting_q[o] != in_mask_t'(1) << i;
          unserved_q[o] <= {Inputs{1'b1}} << i << 1;
          out_debt_q[o] <= debt;
          out_owing_q[o] <= debt >= Cycle;
          out_busy_q[o] <= debt >= OutLimit;
        end
      end

      for (int i = 0; i < Inputs; i++) begin
        if (entering[i]) begin
          automatic out_t o = route(in_i[i]);
          msg_q[i] <= in_i[i];
          if (is_context(in_i[i])) data_q[i] <= in_data_i[i];
          route_q[i] <= o;
          waiting_q[o][i] <= 1'b1;
          wanted_q[o] <= 1'b1;
          if (has_line(in_i[i])) begin
            in_debt_q[i] <= in_debt_q[i] + InLineDebt;
            in_busy_q[i] <= in_debt_q[i] + InLineDebt >= Cycle;
          end
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && granting != '0) begin
      one_input_for_each_output : assert ($countones(granted) == $countones(granting));
      only_held_messages_move : assert ((granted & ~held_q) == '0);
    end
  end
endmodule
