// The command buffers, the active queue and the kernel status table.
//
// Each application has a buffer one command deep. Commands are admitted in order of arrival while
// the active queue has room, one kernel of an application at a time.
module kernel_table
  import gpu_pkg::*;
  import partition_pkg::*;
#(
    parameter int Contexts = 32,
    parameter int ActiveKernels = MaxApps,
    parameter resources_t Capacity = '1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic      command_valid_i,
    output logic      command_ready_o,
    input  command_t  command_i,
    output app_mask_t kernel_done_o,

    output logic admissible_o,
    input  logic admit_i,

    input  logic    launch_i,
    input  app_t    launch_app_i,
    output launch_t launch_o,
    output logic    rerun_o,       // that block was flushed

    input logic        exit_valid_i,
    input app_t        exit_app_i,
    input outcome_e    exit_outcome_i,
    input block_id_t   exit_block_i,
    input context_id_t exit_context_i,
    input cycle_t      exit_wakes_at_i,

    output app_mask_t   active_o,
    output app_mask_t   waiting_o,
    output app_order_t  by_arrival_o,
    output resources_t  needs_o[MaxApps],
    output kernel_row_t rows_o[MaxApps],
    output cycle_t      ready_at_o[MaxApps]
);
  command_t command_q[MaxApps];
  block_count_t fit_q[MaxApps];
  app_mask_t buffered_q, active_q, resume, rerun;
  app_order_t order_q;
  app_t next;
  logic accept;
  block_id_t next_block[MaxApps];
  context_id_t next_context[MaxApps];

  // A command waits with the host until the last kernel of its application has ended, so its
  // place in the order is never ahead of a kernel that could have run first.
  assign command_ready_o = !buffered_q[command_i.app] && !active_q[command_i.app];
  assign accept = command_valid_i && command_ready_o;
  assign next = lowest(first_of(order_q, buffered_q));
  assign admissible_o = buffered_q != '0 && $countones(active_q) < ActiveKernels;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      buffered_q <= '0;
      active_q   <= '0;
      for (int a = 0; a < MaxApps; a++) order_q[a] <= app_t'(a);
    end else begin
      if (kernel_done_o != '0) active_q <= active_q & ~kernel_done_o;
      if (accept) begin
        automatic logic passed = 1'b0;
        command_q[command_i.app]  <= command_i;
        buffered_q[command_i.app] <= 1'b1;
        for (int place = 0; place < MaxApps - 1; place++) begin
          passed |= order_q[place] == command_i.app;
          if (passed) order_q[place] <= order_q[place+1];
        end
        order_q[MaxApps-1] <= command_i.app;
      end
      if (admit_i) begin
        fit_q[next] <= blocks_in(Capacity, command_q[next].kernel.needs);
        buffered_q[next] <= 1'b0;
        active_q[next] <= 1'b1;
      end
    end
  end

  for (genvar a = 0; a < MaxApps; a++) begin : g_app
    logic [24:0] unfinished;

    block_pool #(
        .Contexts(Contexts)
    ) u_pool (
        .clk_i,
        .rst_ni,
        .start_i      (admit_i && next == app_t'(a)),
        .grid_blocks_i(command_q[a].kernel.grid_blocks),
        .waiting_o    (waiting_o[a]),
        .take_i       (launch_i && launch_app_i == app_t'(a)),
        .block_o      (next_block[a]),
        .context_o    (next_context[a]),
        .resume_o     (resume[a]),
        .rerun_o      (rerun[a]),
        .exit_i       (exit_valid_i && exit_app_i == app_t'(a)),
        .exit_outcome_i,
        .exit_block_i,
        .exit_context_i,
        .exit_wakes_at_i,
        .unfinished_o (unfinished),
        .ready_at_o   (ready_at_o[a])
    );

    assign kernel_done_o[a] = active_q[a] && unfinished == '0;
    assign needs_o[a] = command_q[a].kernel.needs;
    assign rows_o[a] = '{
            kernel: command_q[a].kernel,
            arrival: command_q[a].arrival,
            last: command_q[a].last,
            fit: fit_q[a],
            unfinished: unfinished
        };
  end

  assign active_o = active_q;
  assign by_arrival_o = order_q;
  assign rerun_o = rerun[launch_app_i];

  always_comb begin
    launch_o = '0;
    if (launch_i)
      launch_o = '{
          app: launch_app_i,
          block: next_block[launch_app_i],
          context_id: next_context[launch_app_i],
          resume: resume[launch_app_i],
          kernel: command_q[launch_app_i].kernel
      };
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && accept) block_fits_an_empty_sm: assert (fits(command_i.kernel.needs, Capacity));
    if (rst_ni && admit_i) active_queue_has_room: assert (admissible_o && !active_q[next]);
  end
`endif
endmodule
