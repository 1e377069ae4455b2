// A clock, a counters_rig, and the tasks through which a testbench plays the GPU.
module counters_host
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
;
  logic clk_i = 1'b0, rst_ni = 1'b0, share_i = 1'b0, handover_i = 1'b0;
  logic [31:0] epoch_i = '0;
  logic [3:0] lanes_i = '0;
  logic [5:0] counter_i = '0;
  app_t app_i = '0;
  logic [22:0] amount_i = '0;
  logic [7:0] sms_i = '0;
  logic [13:0] warps_i = '0, warps_alone_i = '0;
  logic epoch_valid_o, settled_o;
  word_t epoch_cycles_o, counts_o[MaxApps][NumCounters], hsm_o[MaxApps], combined_o[MaxApps];

  always #5 clk_i = !clk_i;

  counters_rig rig (.*);

  task automatic pause(int unsigned cycles);
    repeat (cycles) @(negedge clk_i);
  endtask

  task automatic restart(int unsigned epoch);
    {rst_ni, epoch_i} = {1'b0, epoch};
    pause(3);
    rst_ni = 1'b1;
  endtask

  task automatic raise(int unsigned app, counter_e counter, int unsigned amount, logic [3:0] lanes = 4'b1,
                       int unsigned cycles = 1);
    {app_i, counter_i, amount_i, lanes_i} = {app_t'(app), counter, 23'(amount), lanes};
    pause(cycles);
    lanes_i = '0;
  endtask

  task automatic give(int unsigned app, int unsigned sms, int unsigned warps, int unsigned warps_alone);
    {app_i, sms_i, warps_i, warps_alone_i, share_i} = {app_t'(app), 8'(sms), 14'(warps), 14'(warps_alone), 1'b1};
    pause(1);
    share_i = 1'b0;
  endtask

  // Returns once the rig has checked the epoch.
  task automatic next_epoch();
    while (!epoch_valid_o) pause(1);
    pause(1);
  endtask
endmodule
