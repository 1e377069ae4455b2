// The scheduler's rules, one at a time: each case sends a few requests and checks the order in
// which they are served.
module dram_policy_tb;
  import dram_pkg::*;

  localparam timing_t T = native_timing(Gddr5);
  localparam int HitCap = 2, TurnCap = 4, Writes = 3, MaxPasses = 512;
  localparam bit Read = 1'b0, Write = 1'b1;

  logic clk = 1'b0, rst_n = 1'b0;
  always #5 clk = !clk;

  logic req_valid = 1'b0, req_ready, rsp_valid;
  request_t req = '0;
  reply_t rsp;
  column_command_t column_command;

  dram_rig #(
      .Entries(32),
      .Writes (Writes),
      .HitCap (HitCap),
      .TurnCap(TurnCap)
  ) dut (
      .clk_i           (clk),
      .rst_ni          (rst_n),
      .tick_i          (1'b1),
      .req_valid_i     (req_valid),
      .req_ready_o     (req_ready),
      .req_i           (req),
      .rsp_valid_o     (rsp_valid),
      .rsp_ready_i     (1'b1),
      .rsp_o           (rsp),
      .column_command_o(column_command)
  );

  // A request's tag is a letter, and `served` spells the order of service.
  string served = "";
  int sent, answered, cycle;
  bit taken;

  always @(posedge clk) begin
    rst_n <= 1'b1;
    taken = rst_n && req_valid && req_ready;
    if (rst_n && column_command.valid) served = $sformatf("%s%c", served, column_command.request.tag[7:0]);
    if (rst_n && rsp_valid) answered++;
    cycle++;
    assert (cycle < T.refi)
    else $fatal(1, "stuck after serving %s", served);
  end

  task automatic send(input byte letter, input bit write, input int bank, input int row, input int column);
    req = '{write: write, app: '0, tag: dram_tag_t'(letter),
            address: '{bank: bank_t'(bank), row: row_t'(row), column: column_t'(column)}};
    req_valid = 1'b1;
    do @(negedge clk); while (!taken);
    req_valid = 1'b0;
    sent++;
  endtask

  task automatic expect_order(input string rule, input string order);
    while (answered != sent) @(negedge clk);
    assert (served == order)
    else $fatal(1, "%s: served %s, not %s", rule, served, order);
    $display("%s: %s", rule, served);
    served = "";
    repeat (T.ras) @(negedge clk);
  endtask

  initial begin
    @(negedge clk);
    send("a", Read, 0, 1, 0);
    send("b", Read, 0, 2, 0);
    send("c", Read, 0, 3, 0);
    send("d", Read, 0, 2, 1);
    send("e", Read, 0, 1, 1);
    expect_order("a row is served in one visit", "aebdc");

    send("a", Read, 9, 1, 0);
    send("b", Read, 3, 1, 0);
    send("c", Read, 12, 1, 0);
    send("d", Read, 5, 1, 0);
    expect_order("the oldest bank goes first", "abcd");

    // Bank 1 has just opened row 1, so tRAS holds back the miss `b` while hits arrive.
    send("a", Read, 1, 1, 0);
    while (served == "") @(negedge clk);
    send("b", Read, 1, 2, 0);
    for (int i = 0; i < HitCap + 2; i++) send("c" + byte'(i), Read, 1, 1, i);
    expect_order("only HitCap hits overtake a miss", "acdbef");

    // In the cases below, a first miss keeps the DRAM busy.
    send("a", Read, 2, 1, 0);
    send("W", Write, 3, 1, 0);
    send("b", Read, 2, 2, 0);
    expect_order("a write waits for an idle DRAM", "abW");

    send("a", Read, 2, 3, 0);
    for (int i = 0; i < Writes; i++) send("W", Write, 3, 1, i);
    expect_order("a full buffer drains", "WWWa");

    send("a", Read, 2, 4, 0);
    send("W", Write, 3, 1, 7);
    send("b", Read, 3, 1, 7);
    expect_order("a read stays behind a write to its address", "Wba");

    // The writes join a stream of reads that would never leave the bus free for long enough.
    for (int i = 0; i < 14; i++) send("r", Read, 4, 1, i);
    while (served == "") @(negedge clk);
    for (int i = 0; i < Writes; i++) send("W", Write, 3, 1, i);
    expect_order("the bus turns after TurnCap bursts", "rrrrrrrWWWrrrrrrr");

    send("r", Read, 6, 1, 0);
    send("W", Write, 3, 1, 0);
    for (int i = 0; i < MaxPasses + 64; i++) send("r", Read, 6, 1, i);
    while (answered != sent) @(negedge clk);
    assert (served[served.len()-1] == "r")
    else $fatal(1, "a stream of reads held a write back to its end");

    $display("PASS dram_policy");
    $finish;
  end
endmodule
