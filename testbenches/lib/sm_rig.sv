// Two SMs with all that they need around them, and every check that holds for any stimulus.
// Testbenches and property tests choose the kernels, the placement and the orders to preempt.
module sm_rig
  import gpu_pkg::*, isa_pkg::*, event_pkg::*, tb_pkg::*, test_kernel_pkg::*, preset_pkg::*;
#(
    localparam int Sms  = 2,
    localparam int Apps = 3
) (
    input logic clk_i,
    input logic rst_ni,

    // Starts a kernel for an application that has none running.
    input logic         start_i,
    input logic [1:0]   start_app_i,
    input test_kernel_t start_kernel_i,

    input logic [Sms-1:0] open_i,  // SMs that may be given blocks
    input logic [Sms-1:0] preempt_valid_i,
    input preempt_t       preempt_i,

    input logic [7:0] max_latency_i,
    input logic [6:0] stall_percent_i,  // of memory and of the taker of exits

    output logic        idle_o,  // every block has completed
    output logic        exit_valid_o,
    output block_exit_t exit_o,
    input  probe_t      probe_i,
    output total_t      total_o
);
  localparam resources_t Capacity = '{
      blocks: 6'(NumBlocks),
      warps: 7'(NumWarps),
      registers: 20'(NumRegisters),
      shared_bytes: 20'(SharedBytes)
  };
  localparam int Patience = 20_000;

  cycle_t now;
  test_kernel_t kernels[Apps];

  logic [Sms-1:0] launch_valid, launch_ready, exit_valid, exit_ready, line_back;
  logic [Sms-1:0] req_valid, req_ready, rsp_valid, rsp_ready;
  launch_t launch;
  block_exit_t exits[Sms];
  sm_status_t status[Sms];
  sm_waits_t waits[Sms];
  total_t totals[Sms];
  logic [NumSchedulers-1:0] fetch_valid[Sms];
  fetch_t fetch[Sms][NumSchedulers];
  mem_tag_t line_tag[Sms];
  mem_msg_t req[Sms], rsp[Sms];
  context_data_t req_data[Sms], rsp_data[Sms];

  for (genvar s = 0; s < Sms; s++) begin : g_sm
    fetched_t fetched[NumSchedulers];
    logic gather_valid;
    gather_t gather;
    lane_lines_t gathered;

    sm u_sm (
        .clk_i,
        .rst_ni,
        .now_i(now),
        .sm_i(sm_id_t'(s)),
        .launch_valid_i(launch_valid[s]),
        .launch_ready_o(launch_ready[s]),
        .launch_i(launch),
        .preempt_valid_i(preempt_valid_i[s]),
        .preempt_i,
        .exit_valid_o(exit_valid[s]),
        .exit_ready_i(exit_ready[s]),
        .exit_o(exits[s]),
        .status_o(status[s]),
        .fetch_valid_o(fetch_valid[s]),
        .fetch_o(fetch[s]),
        .fetched_i(fetched),
        .gather_valid_o(gather_valid),
        .gather_o(gather),
        .gathered_i(gathered),
        .req_valid_o(req_valid[s]),
        .req_ready_i(req_ready[s]),
        .req_o(req[s]),
        .req_data_o(req_data[s]),
        .rsp_valid_i(rsp_valid[s]),
        .rsp_ready_o(rsp_ready[s]),
        .rsp_i(rsp[s]),
        .rsp_data_i(rsp_data[s]),
        .probe_i,
        .total_o(totals[s]),
        .waits_o(waits[s])
    );

    test_feeder #(
        .Apps(Apps)
    ) u_feeder (
        .clk_i,
        .rst_ni,
        .kernels_i(kernels),
        .fetch_valid_i(fetch_valid[s]),
        .fetch_i(fetch[s]),
        .fetched_o(fetched),
        .gather_valid_i(gather_valid),
        .gather_i(gather),
        .gathered_o(gathered)
    );

    assign line_back[s] = u_sm.loaded_valid;
    assign line_tag[s]  = u_sm.loaded_tag;
  end

  shuffling_memory #(
      .Sms(Sms)
  ) u_memory (
      .*,
      .req_valid_i(req_valid),
      .req_ready_o(req_ready),
      .req_i(req),
      .req_data_i(req_data),
      .rsp_valid_o(rsp_valid),
      .rsp_ready_i(rsp_ready),
      .rsp_o(rsp),
      .rsp_data_o(rsp_data)
  );

  issue_checker #(
      .Sms (Sms),
      .Apps(Apps)
  ) u_issues (
      .clk_i,
      .rst_ni,
      .now_i(now),
      .kernels_i(kernels),
      .fetch_valid_i(fetch_valid),
      .fetch_i(fetch),
      .line_back_i(line_back),
      .line_tag_i(line_tag),
      .exit_valid_i(exit_valid_o),
      .exit_i(exit_o)
  );

  assign exit_valid_o = (exit_valid & exit_ready) != '0;
  assign exit_o = exits[exit_ready[1]];
  assign total_o = totals[0] + totals[1];

  // ---------------------------------------------------------------- Dispatch and bookkeeping

  typedef bit [MaxGrid-1:0] grid_t;

  rng_t seed;
  grid_t waiting[Apps], running[Apps], saved[Apps];
  int lines_written[Apps][MaxGrid], lines_read[Apps][MaxGrid], lines_saved[Apps][MaxGrid];
  resources_t room[Sms];
  int quiet_cycles;

  function automatic resources_t needs_of(app_t app);
    kernel_t kernel = descriptor(kernels[int'(app)]);
    return kernel.needs;
  endfunction

  // An SM has the room of a block back as soon as it offers the exit.
  task automatic see_launch(int sm);
    resources_t left = room[sm] + (exit_valid[sm] ? needs_of(exits[sm].app) : '0);
    resources_t needs = launch.kernel.needs;
    the_status_shows_the_room : assert (status[sm].room == left);
    exactly_what_fits_is_admitted :
    assert (launch_ready[sm] == (left.blocks != 0 && left.warps >= needs.warps &&
                                 left.registers >= needs.registers &&
                                 left.shared_bytes >= needs.shared_bytes));
    if (launch_ready[sm]) begin
      room[sm] -= needs;
      waiting[int'(launch.app)][int'(launch.block)] = 0;
      running[int'(launch.app)][int'(launch.block)] = 1;
    end
  endtask

  task automatic see_exit(int app, int block);
    int state_lines = ContextHeaderLines + int'(kernels[app].warps);
    int whole_lines = int'(kernels[app].context_lines) > state_lines ? int'(kernels[app].context_lines) : state_lines;
    int due = exit_o.outcome != OutcomeSaved ? 0 : exit_o.mechanism == MechYield ? state_lines : whole_lines;

    a_block_leaves_once_for_each_launch : assert (running[app][block] && exit_o.context_id == 12'(block));
    lines_saved_match_the_context : assert (lines_written[app][block] == due);
    lines_restored_match_those_saved : assert (lines_read[app][block] == lines_saved[app][block]);
    times_are_in_order : assert (exit_o.launched_at < exit_o.running_at && exit_o.running_at < now);
    case (exit_o.outcome)
      OutcomeDone:
      the_block_computed_what_the_model_does :
      assert ({exit_o.signature, exit_o.instructions, exit_o.load_lines, exit_o.store_lines} ==
              expected_of(kernels[app], block));
      OutcomeFlushed:
      a_flushed_block_has_not_stored : assert (exit_o.mechanism == MechFlush && exit_o.store_lines == 0);
      default: a_save_was_asked_for : assert (exit_o.preempted && exit_o.mechanism inside {MechSwitch, MechYield});
    endcase

    room[exit_o.sm[0]] += needs_of(exit_o.app);
    running[app][block] = 0;
    waiting[app][block] = exit_o.outcome != OutcomeDone;
    saved[app][block] = exit_o.outcome == OutcomeSaved;
    lines_saved[app][block] = due;
    lines_written[app][block] = 0;
    lines_read[app][block] = 0;
  endtask

  // Offers a waiting block to an open SM, whether it fits or not.
  task automatic offer(rng_t rng);
    int sm = int'(rng_below(rng, Sms));
    int app = int'(rng_below(rng, Apps));
    int block = 0;
    launch_valid <= '0;
    if (open_i[sm] && waiting[app] != '0) begin
      while (!waiting[app][block]) block++;
      launch_valid[sm] <= 1'b1;
      launch <= '{app: app_t'(app), block: block_id_t'(block), context_id: context_id_t'(block),
                  resume: saved[app][block], kernel: descriptor(kernels[app])};
    end
  endtask

  always @(posedge clk_i) begin
    if (!rst_ni) begin
      seed = rng_new(101);
      room[0] = Capacity;
      room[1] = Capacity;
      now <= '0;
      launch_valid <= '0;
      exit_ready <= '0;
      idle_o <= 1'b1;
    end else begin
      automatic bit idle = 1;
      automatic rng_t rng = scramble(seed + 64'(now));
      automatic bit stall = rng_chance(rng, int'(stall_percent_i));

      now <= now + 1;
      exit_ready <= Sms'(!stall) << now[0];
      quiet_cycles++;
      for (int sm = 0; sm < Sms; sm++) begin
        automatic context_line_t line = req[sm].line;
        if (launch_valid[sm]) see_launch(sm);
        if (req_valid[sm] && req_ready[sm]) begin
          if (req[sm].kind == MemContextWrite) lines_written[int'(req[sm].app)][int'(line.context_id)]++;
          if (req[sm].kind == MemContextRead) lines_read[int'(req[sm].app)][int'(line.context_id)]++;
        end
        if (fetch_valid[sm] != '0 || rsp_valid[sm] || idle_o) quiet_cycles = 0;
      end
      nothing_is_stuck : assert (quiet_cycles < Patience) else $fatal(1, "the SMs are stuck");
      if (exit_valid_o) see_exit(int'(exit_o.app), int'(exit_o.block));
      offer(rng);

      if (start_i) begin
        kernels[start_app_i] <= start_kernel_i;
        waiting[start_app_i] = ~(~grid_t'(0) << start_kernel_i.grid_blocks);
      end
      for (int app = 0; app < Apps; app++) if ((waiting[app] | running[app]) != '0) idle = 0;
      idle_o <= idle;
    end
  end
endmodule
