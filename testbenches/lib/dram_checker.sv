// Watches the command buses of a DRAM channel, and stops the run at the first broken rule.
//
// It shares no logic with the controller. The controller keeps deadlines; this remembers when each
// command last went to each bank, and measures every distance afresh.
module dram_checker
  import dram_pkg::*;
#(
    parameter timing_t T = native_timing(Gddr5)
) (
    input logic clk_i,
    input logic rst_ni,
    input logic tick_i,

    input row_command_t    row_command_i,
    input column_command_t column_command_i
);
  localparam int LongAgo = -1_000_000;
  // How long after it is due a refresh may come: the banks close one by one.
  localparam int RefreshSlack = T.ras + T.cwl + T.burst + T.wr + Banks * T.ppd + T.rp;

  int now, refreshes, last_refresh = LongAgo;
  int last_activate[Banks], last_precharge[Banks], last_read[Banks], last_write[Banks];
  int activates[$];  // the last 32, newest first
  bit open[Banks], accessed[Banks];
  row_t open_row[Banks];

  initial begin
    for (int b = 0; b < Banks; b++) begin
      last_activate[b] = LongAgo;
      last_precharge[b] = LongAgo;
      last_read[b] = LongAgo;
      last_write[b] = LongAgo;
    end
  end

  function automatic void require(bit holds, string rule);
    assert (holds)
    else $fatal(1, "DRAM cycle %0d: %s", now, rule);
  endfunction

  function automatic void spaced(int since, int least, string rule);
    assert (now - since >= least)
    else $fatal(1, "DRAM cycle %0d: %s is %0d, needs %0d", now, rule, now - since, least);
  endfunction

  function automatic bit same_group(int a, int b);
    return a % T.groups == b % T.groups;
  endfunction

  task automatic check_column(input int bank, input row_t row, input bit write, input bit row_hit);
    require(open[bank] && open_row[bank] == row, "access to a row that is not open");
    require(row_hit == accessed[bank], "wrong row-hit flag");
    spaced(last_activate[bank], write ? T.rcd_wr : T.rcd_rd, "tRCD");
    for (int b = 0; b < Banks; b++) begin
      spaced(write ? last_write[b] : last_read[b], T.burst, "burst to burst");
      if (same_group(b, bank)) spaced(write ? last_write[b] : last_read[b], T.ccd_l, "tCCD_L");
      if (write) spaced(last_read[b] + T.cl + T.burst - T.cwl, T.rtrs, "tRTRS");
      else spaced(last_write[b] + T.cwl + T.burst, same_group(b, bank) ? T.wtr_l : T.wtr_s, "tWTR");
    end
    accessed[bank] = 1'b1;
    if (write) last_write[bank] = now;
    else last_read[bank] = now;
  endtask

  task automatic check_activate(input int bank, input row_t row);
    require(!open[bank], "ACT to an open bank");
    spaced(last_precharge[bank], T.rp, "tRP");
    spaced(last_activate[bank], T.ras + T.rp, "tRC");
    spaced(last_refresh, T.rfc, "tRFC");
    for (int b = 0; b < Banks; b++) spaced(last_activate[b], same_group(b, bank) ? T.rrd_l : T.rrd_s, "tRRD");
    if (activates.size() >= 4) spaced(activates[3], T.faw, "tFAW");
    if (activates.size() == 32) spaced(activates.pop_back(), T.aw32, "t32AW");
    activates.push_front(now);
    last_activate[bank] = now;
    open[bank] = 1'b1;
    open_row[bank] = row;
    accessed[bank] = 1'b0;
  endtask

  task automatic check_precharge(input int bank);
    require(open[bank], "PRE to a closed bank");
    spaced(last_activate[bank], T.ras, "tRAS");
    spaced(last_read[bank], T.rtp, "tRTP");
    spaced(last_write[bank] + T.cwl + T.burst, T.wr, "tWR");
    for (int b = 0; b < Banks; b++) spaced(last_precharge[b], T.ppd, "tPPD");
    last_precharge[bank] = now;
    open[bank] = 1'b0;
  endtask

  task automatic check_refresh();
    for (int b = 0; b < Banks; b++) begin
      require(!open[b], "REF with an open bank");
      spaced(last_precharge[b], T.rp, "tRP before REF");
    end
    refreshes++;
    require(now >= refreshes * T.refi, "REF before it is due");
    last_refresh = now;
  endtask

  always @(posedge clk_i) begin
    if (rst_ni) begin
      if (column_command_i.valid) begin
        require(tick_i, "column command between ticks");
        require(T.dual_command != 0 || row_command_i.op == RowNone, "two commands on one bus");
        check_column(int'(column_command_i.request.address.bank), column_command_i.request.address.row,
                     column_command_i.request.write, column_command_i.row_hit);
      end
      if (row_command_i.op != RowNone) require(tick_i, "row command between ticks");
      if (row_command_i.op == RowActivate) check_activate(int'(row_command_i.bank), row_command_i.row);
      if (row_command_i.op == RowPrecharge) check_precharge(int'(row_command_i.bank));
      if (row_command_i.op == RowRefresh) check_refresh();
      if (now > (refreshes + 1) * T.refi + RefreshSlack) require(1'b0, "a refresh is overdue");
      if (tick_i) now++;
    end
  end
endmodule
