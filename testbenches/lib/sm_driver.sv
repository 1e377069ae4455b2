// An sm_rig with its clock and reset, and tasks that drive it. Each task starts and ends on a
// falling edge.
module sm_driver;
  import gpu_pkg::*;
  import event_pkg::*;
  import test_kernel_pkg::*;

  logic clk_i = 0, rst_ni = 0, start_i = 0;
  logic [1:0] start_app_i = '0, open_i = '1, preempt_valid_i = '0;
  test_kernel_t start_kernel_i = '0;
  preempt_t preempt_i = '0;
  logic [7:0] max_latency_i = 20;
  logic [6:0] stall_percent_i = '0;
  probe_t probe_i = '0;
  logic idle_o, exit_valid_o;
  block_exit_t exit_o;
  total_t total_o;

  sm_rig u_rig (.*);

  always #5 clk_i = !clk_i;

  // The exits since a test last cleared this, and a digest of all exits with their times.
  block_exit_t exits[$];
  logic [63:0] digest = '0;

  always @(posedge clk_i) begin
    if (rst_ni && exit_valid_o) begin
      exits.push_back(exit_o);
      digest = tb_pkg::scramble(digest + {exit_o.signature, 32'(u_rig.now)});
    end
  end

  task automatic cycles(int count);
    repeat (count) @(negedge clk_i);
  endtask

  task automatic reset();
    cycles(3);
    rst_ni = 1;
  endtask

  task automatic start(int app, test_kernel_t kernel);
    start_i = 1;
    start_app_i = 2'(app);
    start_kernel_i = kernel;
    cycles(1);
    start_i = 0;
  endtask

  task automatic preempt(logic [1:0] sms, app_mask_t apps, int keep, mechanism_e mechanism);
    preempt_valid_i = sms;
    preempt_i = '{apps: apps, keep: 6'(keep), mechanism: mechanism};
    cycles(1);
    preempt_valid_i = '0;
  endtask

  task automatic await_exits(int count);
    while (exits.size() < count) cycles(1);
  endtask

  task automatic await_idle();
    while (!idle_o) cycles(1);
  endtask

  task automatic read_total(counter_e counter, int app, output int total);
    probe_i = '{valid: 1'b1, counter: counter, app: app_t'(app)};
    cycles(1);
    probe_i = '0;
    total   = int'(total_o);
  endtask

  function automatic int exits_with(outcome_e outcome);
    int found = 0;
    for (int i = 0; i < exits.size(); i++) if (exits[i].outcome == outcome) found++;
    return found;
  endfunction

  function automatic void check(string what, int found, int least, int most);
    $display("%s: %0d", what, found);
    if (found < least || found > most) $fatal(1, "%s should be from %0d to %0d", what, least, most);
  endfunction

  function automatic void check_is(string what, int found, int expected);
    check(what, found, expected, expected);
  endfunction

  function automatic void pass();
    $display("PASS after %0d cycles, digest %h", u_rig.now, digest);
  endfunction
endmodule
