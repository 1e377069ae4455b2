// Running totals of one unit's events, for each application and counter. Totals saturate.
module counter_bank
  import gpu_pkg::*, event_pkg::*;
#(
  parameter int EventLanes = 1
) (
  input  logic   clk_i,
  input  logic   rst_ni,
  // Lanes may name the same counter in one cycle.
  input  event_t events_i[EventLanes],
  // The answer comes in the next cycle, and leaves out the events of the probe's own cycle.
  input  probe_t probe_i,
  output total_t total_o
);
  typedef logic [index_bits(NumCounters*MaxApps)-1:0] index_t;

  always_ff @(posedge clk_i) begin : tally
    total_t totals_q[NumCounters*MaxApps];

    if (!rst_ni) begin
      total_o <= '0;
      for (int i = 0; i < NumCounters * MaxApps; i++) totals_q[i] = '0;
    end else begin
      if (probe_i.valid) total_o <= totals_q[int'({probe_i.counter, probe_i.app})];
      for (int lane = 0; lane < EventLanes; lane++) begin
        if (events_i[lane].amount != '0) begin
          automatic index_t index = index_t'({events_i[lane].counter, events_i[lane].app});
          automatic logic [48:0] sum = 49'(totals_q[index]) + 49'(events_i[lane].amount);
          totals_q[index] = sum[48] ? '1 : sum[47:0];
        end
      end
    end
  end

endmodule
