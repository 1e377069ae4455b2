// Knows when each command is next legal. Every command pushes back a few deadlines, and a bank may
// have a command once the deadlines of the bank, its group and the channel have all passed.
module dram_timer
  import dram_pkg::*;
#(
    parameter timing_t T = native_timing(Gddr5)
) (
    input logic clk_i,
    input logic rst_ni,

    input dram_time_t now_i,

    // Each `may` mask is the part of its `wants` mask that is legal now.
    input  bank_mask_t wants_read_i,
    input  bank_mask_t wants_write_i,
    input  bank_mask_t wants_precharge_i,
    input  bank_mask_t wants_activate_i,
    input  logic       wants_refresh_i,
    output bank_mask_t may_read_o,
    output bank_mask_t may_write_o,
    output bank_mask_t may_precharge_o,
    output bank_mask_t may_activate_o,
    output logic       may_refresh_o,

    // The commands of this cycle.
    input logic    column_valid_i,
    input logic    column_write_i,
    input bank_t   column_bank_i,
    input row_op_e row_op_i,
    input bank_t   row_bank_i
);
  localparam int Groups = T.groups;
  localparam int WriteEnd = T.cwl + T.burst;
  localparam int ReadToWrite = T.cl + T.burst - T.cwl + T.rtrs;
  typedef logic [(Groups > 1 ? $clog2(Groups) : 1)-1:0] group_t;

  dram_time_t bank_read_q[Banks], bank_write_q[Banks], bank_precharge_q[Banks], bank_activate_q[Banks];
  dram_time_t group_read_q[Groups], group_write_q[Groups], group_activate_q[Groups];
  dram_time_t read_q, write_q, precharge_q, activate_q, refresh_q;

  // Rings with the ends of the windows that the last 4 and 32 ACTs opened.
  dram_time_t faw_q[4], aw32_q[32];
  logic [4:0] activates_q, next_activate;
  assign next_activate = activates_q + 1'b1;

  always_comb begin
    may_read_o = '0;
    if (wants_read_i != '0 && now_i >= read_q) begin
      for (int b = 0; b < Banks; b++) begin
        if (wants_read_i[b]) may_read_o[b] = now_i >= bank_read_q[b] && now_i >= group_read_q[b%Groups];
      end
    end
  end

  always_comb begin
    may_write_o = '0;
    if (wants_write_i != '0 && now_i >= write_q) begin
      for (int b = 0; b < Banks; b++) begin
        if (wants_write_i[b]) may_write_o[b] = now_i >= bank_write_q[b] && now_i >= group_write_q[b%Groups];
      end
    end
  end

  always_comb begin
    may_precharge_o = '0;
    if (wants_precharge_i != '0 && now_i >= precharge_q) begin
      for (int b = 0; b < Banks; b++) begin
        if (wants_precharge_i[b]) may_precharge_o[b] = now_i >= bank_precharge_q[b];
      end
    end
  end

  always_comb begin
    may_activate_o = '0;
    if (wants_activate_i != '0 && now_i >= activate_q) begin
      for (int b = 0; b < Banks; b++) begin
        if (wants_activate_i[b]) begin
          may_activate_o[b] = now_i >= bank_activate_q[b] && now_i >= group_activate_q[b%Groups];
        end
      end
    end
  end

  assign may_refresh_o = wants_refresh_i && now_i >= refresh_q;

  function automatic dram_time_t in(int cycles);
    return now_i + dram_time_t'(cycles);
  endfunction

  function automatic dram_time_t later(dram_time_t a, dram_time_t b);
    return a > b ? a : b;
  endfunction

  group_t column_group, row_group;
  assign column_group = group_t'(32'(column_bank_i) % Groups);
  assign row_group = group_t'(32'(row_bank_i) % Groups);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      // A bank's other deadlines are set by the ACT that opens it.
      for (int b = 0; b < Banks; b++) bank_activate_q[b] <= '0;
      for (int g = 0; g < Groups; g++) begin
        group_read_q[g] <= '0;
        group_write_q[g] <= '0;
        group_activate_q[g] <= '0;
      end
      for (int i = 0; i < 4; i++) faw_q[i] <= '0;
      for (int i = 0; i < 32; i++) aw32_q[i] <= '0;
      read_q <= '0;
      write_q <= '0;
      precharge_q <= '0;
      activate_q <= '0;
      refresh_q <= '0;
      activates_q <= '0;
    end else begin
      if (column_valid_i && column_write_i) begin
        write_q <= in(T.burst);
        group_write_q[column_group] <= in(T.ccd_l);
        read_q <= in(WriteEnd + T.wtr_s);
        group_read_q[column_group] <= in(WriteEnd + T.wtr_l);
        bank_precharge_q[column_bank_i] <= later(bank_precharge_q[column_bank_i], in(WriteEnd + T.wr));
      end else if (column_valid_i) begin
        read_q <= in(T.burst);
        group_read_q[column_group] <= in(T.ccd_l);
        write_q <= in(ReadToWrite);
        bank_precharge_q[column_bank_i] <= later(bank_precharge_q[column_bank_i], in(T.rtp));
      end

      if (row_op_i == RowActivate) begin
        bank_read_q[row_bank_i] <= in(T.rcd_rd);
        bank_write_q[row_bank_i] <= in(T.rcd_wr);
        bank_precharge_q[row_bank_i] <= in(T.ras);
        group_activate_q[row_group] <= in(T.rrd_l);
        activate_q <= later(in(T.rrd_s), later(faw_q[next_activate[1:0]], aw32_q[next_activate]));
        faw_q[activates_q[1:0]] <= in(T.faw);
        if (T.aw32 != 0) aw32_q[activates_q] <= in(T.aw32);
        activates_q <= next_activate;
      end else if (row_op_i == RowPrecharge) begin
        bank_activate_q[row_bank_i] <= in(T.rp);
        refresh_q <= in(T.rp);
        precharge_q <= in(T.ppd);
      end else if (row_op_i == RowRefresh) begin
        activate_q <= later(activate_q, in(T.rfc));
      end
    end
  end
endmodule
