// All that lies beyond the L1s: a crossbar each way, and a partition for each DRAM channel.
//
// Each request but a store is answered once, to the SM that it names. The parameters are those that
// an architect quotes (latencies from end to end, bandwidths in GB/s), and the pipeline delays, port
// times and the DRAM's clock follow from them.
module memory_system
  import gpu_pkg::*, event_pkg::*, memory_pkg::*;
#(
    parameter int NumSms = preset_pkg::NumSms,
    parameter int NumBlocks = preset_pkg::NumBlocks,
    parameter int CoreMhz = preset_pkg::CoreMhz,
    parameter int SmPortBytes = preset_pkg::SmPortBytes,
    parameter int NocGbps = preset_pkg::NocGbps,
    parameter int NumChannels = preset_pkg::NumChannels,
    parameter int L2Sets = preset_pkg::L2Sets,
    parameter int L2Ways = preset_pkg::L2Ways,
    parameter int L2Mshrs = preset_pkg::L2Mshrs,
    parameter int L2Merges = preset_pkg::L2Merges,
    parameter int L2Queue = preset_pkg::L2Queue,
    parameter int L2Latency = preset_pkg::L2Latency,
    parameter int DramLatency = preset_pkg::DramLatency,
    parameter int DramGbps = preset_pkg::DramGbps,
    parameter int DramIsHbm = preset_pkg::DramIsHbm,
    parameter int DramQueue = preset_pkg::DramQueue,
    parameter int DramWriteBuffer = preset_pkg::DramWriteBuffer,
    parameter int DramHitCap = preset_pkg::DramHitCap
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [NumSms-1:0] req_valid_i,
    output logic [NumSms-1:0] req_ready_o,
    input  mem_msg_t          req_i     [NumSms],
    input  context_data_t     req_data_i[NumSms],

    output logic [NumSms-1:0] rsp_valid_o,
    input  logic [NumSms-1:0] rsp_ready_i,
    output mem_msg_t          rsp_o     [NumSms],
    output context_data_t     rsp_data_o[NumSms],

    input  probe_t probe_i,
    output total_t total_o
);
  localparam int Contexts = NumSms * NumBlocks;

  localparam int SmLineTime = CycleParts * LineBytes / SmPortBytes;
  localparam int SliceLineTime = int'(64'(CycleParts * LineBytes) * 64'(NumChannels * CoreMhz) / 64'(1000 * NocGbps));

  // The DRAM's clock is an enable, so it cannot outrun the core's. A line takes as many ticks as fit,
  // up to four; with fewer, a tick stands for several DRAM clocks, as in a geared controller.
  localparam int LinesPerMs = int'(64'(DramGbps) * 1_000_000 / 64'(LineBytes * NumChannels));  // in a channel
  localparam int CyclesPerLine = 1000 * CoreMhz / LinesPerMs;
  localparam int Burst = CyclesPerLine > 4 ? 4 : CyclesPerLine > 1 ? CyclesPerLine : 1;
  localparam int DramMhz = Burst * LinesPerMs / 1000;
  localparam dram_pkg::timing_t Timing =
      dram_pkg::timing_at(DramIsHbm != 0 ? dram_pkg::Hbm2 : dram_pkg::Gddr5, DramMhz, Burst);

  // The cycles that an L2 hit spends in the registers of the L1, the crossbars and the partition,
  // and those that a miss adds in the L2, the controller and the DRAM.
  localparam int L2Floor = 7;
  localparam int DramFloor = 3 + (Timing.rcd_rd + Timing.cl + Timing.burst) * CoreMhz / DramMhz;

  if (NumChannels < 1 || L2Sets < 1 || L2Ways < 1 || L2Merges < 1 || L2Queue < 1) begin : g_bad_l2
    $fatal(1, "num_channels, l2_sets, l2_ways, l2_merges and l2_queue must be at least 1");
  end
  if (L2Mshrs < 1 || L2Mshrs > 4096) begin : g_bad_mshrs
    $fatal(1, "l2_mshrs must be from 1 to 4096");
  end
  if (DramQueue < 1 || DramWriteBuffer < 1 || DramHitCap < 1) begin : g_bad_dram
    $fatal(1, "dram_queue, dram_write_buffer and dram_hit_cap must be at least 1");
  end
  if (SmPortBytes < 1 || SmPortBytes > LineBytes) begin : g_bad_port
    $fatal(1, "sm_port_bytes must be from 1 to 128");
  end
  if (NocGbps < 1 || SliceLineTime < CycleParts) begin : g_bad_noc
    $fatal(1, "noc_gbps must be from 1 to %0d: a channel's port moves at most a line a cycle; raise num_channels",
           LineBytes * NumChannels * CoreMhz / 1000);
  end
  if (DramGbps < NumChannels || CyclesPerLine < 1) begin : g_bad_bandwidth
    $fatal(1, "dram_gbps must be from %0d to %0d: a channel moves from 1 GB/s to a line a cycle", NumChannels,
           LineBytes * NumChannels * CoreMhz / 1000);
  end
  if (L2Latency <= L2Floor) begin : g_bad_l2_latency
    $fatal(1, "l2_latency must be at least %0d", L2Floor + 1);
  end
  if (DramLatency <= DramFloor) begin : g_bad_dram_latency
    $fatal(1, "dram_latency must be at least %0d, the DRAM's own time at this core_mhz and dram_gbps", DramFloor + 1);
  end

  typedef logic [$clog2(2*CoreMhz+1)-1:0] phase_t;

  phase_t phase_q, phase;
  logic dram_tick;

  assign phase = phase_q + phase_t'(DramMhz);
  assign dram_tick = phase >= phase_t'(CoreMhz);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) phase_q <= '0;
    else phase_q <= dram_tick ? phase - phase_t'(CoreMhz) : phase;
  end

  logic [NumChannels-1:0] request_valid, request_ready, reply_valid, reply_ready;
  mem_msg_t request[NumChannels], reply[NumChannels];
  context_data_t request_data[NumChannels], reply_data[NumChannels];
  total_t totals[NumChannels];

  crossbar #(
      .Inputs     (NumSms),
      .Outputs    (NumChannels),
      .Contexts   (Contexts),
      .InLineTime (SmLineTime),
      .OutLineTime(SliceLineTime)
  ) u_requests (
      .clk_i,
      .rst_ni,
      .in_valid_i (req_valid_i),
      .in_ready_o (req_ready_o),
      .in_i       (req_i),
      .in_data_i  (req_data_i),
      .out_valid_o(request_valid),
      .out_ready_i(request_ready),
      .out_o      (request),
      .out_data_o (request_data)
  );

  for (genvar c = 0; c < NumChannels; c++) begin : g_channel
    memory_partition #(
        .Channels       (NumChannels),
        .Contexts       (Contexts),
        .RequestDelay   (L2Latency - L2Floor),
        .Sets           (L2Sets),
        .Ways           (L2Ways),
        .Mshrs          (L2Mshrs),
        .Merges         (L2Merges),
        .Queue          (L2Queue),
        .DramDelay      (DramLatency - DramFloor),
        .Timing         (Timing),
        .DramQueue      (DramQueue),
        .DramWriteBuffer(DramWriteBuffer),
        .DramHitCap     (DramHitCap)
    ) u_partition (
        .clk_i,
        .rst_ni,
        .dram_tick_i(dram_tick),
        .req_valid_i(request_valid[c]),
        .req_ready_o(request_ready[c]),
        .req_i      (request[c]),
        .req_data_i (request_data[c]),
        .rsp_valid_o(reply_valid[c]),
        .rsp_ready_i(reply_ready[c]),
        .rsp_o      (reply[c]),
        .rsp_data_o (reply_data[c]),
        .probe_i,
        .total_o    (totals[c])
    );
  end

  crossbar #(
      .Inputs     (NumChannels),
      .Outputs    (NumSms),
      .Replies    (1'b1),
      .InLineTime (SliceLineTime),
      .OutLineTime(SmLineTime)
  ) u_replies (
      .clk_i,
      .rst_ni,
      .in_valid_i (reply_valid),
      .in_ready_o (reply_ready),
      .in_i       (reply),
      .in_data_i  (reply_data),
      .out_valid_o(rsp_valid_o),
      .out_ready_i(rsp_ready_i),
      .out_o      (rsp_o),
      .out_data_o (rsp_data_o)
  );

  always_comb begin
    total_o = '0;
    for (int c = 0; c < NumChannels; c++) total_o += totals[c];
  end
endmodule
