// One row of the SM status table: the SM's quotas, its resident blocks, and who may launch next.
module sm_entry
  import gpu_pkg::*;
  import partition_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic    write_i,
    input quotas_t quotas_i,

    input logic launch_i,
    input app_t launch_app_i,
    input logic exit_i,
    input app_t exit_app_i,

    input app_mask_t  waiting_i,         // has a block that is on no SM
    input resources_t needs_i[MaxApps],
    input resources_t room_i,

    output sm_row_t   row_o,
    output quotas_t   blocks_o,   // resident
    output app_mask_t eligible_o  // may launch a block here in this cycle
);
  quotas_t quotas_q, blocks_q;
  app_mask_t holders, resident, below_quota, above_quota;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      quotas_q <= '0;
      blocks_q <= '0;
    end else begin
      if (write_i) quotas_q <= quotas_i;
      if (!(launch_i && exit_i && launch_app_i == exit_app_i)) begin
        if (launch_i) blocks_q[launch_app_i] <= blocks_q[launch_app_i] + 1'b1;
        if (exit_i) blocks_q[exit_app_i] <= blocks_q[exit_app_i] - 1'b1;
      end
    end
  end

  always_comb begin
    for (int a = 0; a < MaxApps; a++) begin
      holders[a] = quotas_q[a] != '0;
      resident[a] = blocks_q[a] != '0;
      below_quota[a] = blocks_q[a] < quotas_q[a];
      above_quota[a] = blocks_q[a] > quotas_q[a];
    end
  end

  assign blocks_o = blocks_q;
  assign row_o = '{
          quotas: quotas_q,
          holders: holders,
          resident: resident,
          reserved: above_quota != '0,
          spare: (holders & (resident | waiting_i)) == '0
      };

  // An application with a limit fills it before one without takes the room.
  always_comb begin
    automatic app_mask_t allowed = above_quota == '0 ? below_quota & waiting_i : '0;
    automatic app_mask_t fitting = '0, limited = '0;
    for (int a = 0; a < MaxApps; a++)
      if (allowed[a]) begin
        fitting[a] = fits(needs_i[a], room_i);
        limited[a] = fitting[a] && quotas_q[a] != Unlimited;
      end
    eligible_o = limited != '0 ? limited : fitting;
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && launch_i) begin
      reserved_sm_gets_no_block: assert (!row_o.reserved);
      launch_within_quota: assert (blocks_q[launch_app_i] < quotas_q[launch_app_i]);
    end
    if (rst_ni && exit_i) exit_was_resident: assert (resident[exit_app_i]);
  end
`endif
endmodule
