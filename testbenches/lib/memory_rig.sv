// The memory system with an L1 for each SM, as the GPU joins them, behind one port for each SM.
// Context traffic passes the L1 by; its replies come on a port of their own.
module memory_rig
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int NumSms = preset_pkg::NumSms,
    parameter int NumChannels = preset_pkg::NumChannels,
    // If not 0, this is the size of every queue and MSHR file, and the caches are as small.
    parameter int Cramped = 0
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [NumSms-1:0] req_valid_i,
    output logic [NumSms-1:0] req_ready_o,
    input  mem_msg_t          req_i     [NumSms],
    input  context_data_t     req_data_i[NumSms],

    output logic [NumSms-1:0] rsp_valid_o,
    output mem_tag_t          rsp_tag_o[NumSms],

    output logic [NumSms-1:0] context_valid_o,
    input  logic [NumSms-1:0] context_ready_i,
    output mem_msg_t          context_o     [NumSms],
    output context_data_t     context_data_o[NumSms],

    input  probe_t probe_i,
    output total_t total_o
);
  function automatic int size(int preset);
    return Cramped != 0 ? Cramped : preset;
  endfunction

  cycle_t now;
  always_ff @(posedge clk_i) now <= rst_ni ? now + 1'b1 : '0;

  logic [NumSms-1:0] out_valid, out_ready, in_valid, in_ready;
  mem_msg_t out[NumSms];
  total_t l1_totals[NumSms], memory_total;

  for (genvar s = 0; s < NumSms; s++) begin : g_sm
    logic passes_by, l1_ready, l1_valid, l1_takes;
    mem_msg_t l1_out;
    event_t events[L1EventLanes];

    assign passes_by = is_context(req_i[s]);
    assign req_ready_o[s] = passes_by ? out_ready[s] && !l1_valid : l1_ready;
    assign out_valid[s] = l1_valid || (req_valid_i[s] && passes_by);
    assign out[s] = l1_valid ? l1_out : req_i[s];
    assign context_valid_o[s] = in_valid[s] && is_context(context_o[s]);
    assign in_ready[s] = is_context(context_o[s]) ? context_ready_i[s] : l1_takes;

    l1_cache #(
        .Sets  (size(preset_pkg::L1Sets)),
        .Ways  (size(preset_pkg::L1Ways)),
        .Mshrs (size(preset_pkg::L1Mshrs)),
        .Merges(size(preset_pkg::L1Merges)),
        .Queue (size(preset_pkg::L1Queue))
    ) u_l1 (
        .clk_i,
        .rst_ni,
        .now_i           (now),
        .core_req_valid_i(req_valid_i[s] && !passes_by),
        .core_req_ready_o(l1_ready),
        .core_req_i      (req_i[s]),
        .core_rsp_valid_o(rsp_valid_o[s]),
        .core_rsp_tag_o  (rsp_tag_o[s]),
        .mem_req_valid_o (l1_valid),
        .mem_req_ready_i (out_ready[s]),
        .mem_req_o       (l1_out),
        .mem_rsp_valid_i (in_valid[s] && !is_context(context_o[s])),
        .mem_rsp_ready_o (l1_takes),
        .mem_rsp_i       (context_o[s]),
        .events_o        (events)
    );

    counter_bank #(
        .EventLanes(L1EventLanes)
    ) u_counters (
        .clk_i,
        .rst_ni,
        .events_i(events),
        .probe_i,
        .total_o (l1_totals[s])
    );
  end

  memory_system #(
      .NumSms         (NumSms),
      .NumChannels    (NumChannels),
      .L2Sets         (size(preset_pkg::L2Sets)),
      .L2Ways         (size(preset_pkg::L2Ways)),
      .L2Mshrs        (size(preset_pkg::L2Mshrs)),
      .L2Merges       (size(preset_pkg::L2Merges)),
      .L2Queue        (size(preset_pkg::L2Queue)),
      .DramQueue      (size(preset_pkg::DramQueue)),
      .DramWriteBuffer(size(preset_pkg::DramWriteBuffer)),
      .DramHitCap     (size(preset_pkg::DramHitCap))
  ) u_memory (
      .clk_i,
      .rst_ni,
      .req_valid_i(out_valid),
      .req_ready_o(out_ready),
      .req_i      (out),
      .req_data_i,
      .rsp_valid_o(in_valid),
      .rsp_ready_i(in_ready),
      .rsp_o      (context_o),
      .rsp_data_o (context_data_o),
      .probe_i,
      .total_o    (memory_total)
  );

  always_comb begin
    total_o = memory_total;
    for (int s = 0; s < NumSms; s++) total_o += l1_totals[s];
  end
endmodule
