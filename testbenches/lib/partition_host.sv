// A clock, a partition_rig, and the tasks through which a testbench plays its host.
module partition_host
  import gpu_pkg::*;
  import partition_pkg::*;
  import partition_rig_pkg::*;
#(
    parameter int NumSms = 4,
    parameter int NumBlocks = 4,
    parameter int ActiveKernels = 8
);
  logic clk = 1'b0, rst_n = 1'b0, configure = 1'b0, submit = 1'b0, known;
  policy_name_t policy = '0;
  run_t run = '0;
  app_t app = '0;
  tenant_t tenant = '0;
  job_t job = '0;
  app_mask_t busy;
  standing_t standing[MaxApps];

  always #5 clk = !clk;

  partition_rig #(
      .NumSms(NumSms),
      .NumBlocks(NumBlocks),
      .ActiveKernels(ActiveKernels)
  ) rig (
      .clk_i         (clk),
      .rst_ni        (rst_n),
      .policy_i      (policy),
      .policy_known_o(known),
      .run_i         (run),
      .app_i         (app),
      .configure_i   (configure),
      .tenant_i      (tenant),
      .submit_i      (submit),
      .job_i         (job),
      .busy_o        (busy),
      .standing_o    (standing)
  );

  task automatic pause(int unsigned cycles);
    repeat (cycles) @(negedge clk);
  endtask

  task automatic restart(policy_name_t name, mechanism_choice_e mechanism, int unsigned latency_bound,
                         int unsigned slice);
    rst_n = 1'b0;
    policy = name;
    run = '{mechanism: 32'(mechanism), latency_bound: latency_bound, slice: slice};
    pause(3);
    rst_n = 1'b1;
  endtask

  task automatic describe(int unsigned which, tenant_t settings);
    {app, tenant, configure} = {app_t'(which), settings, 1'b1};
    pause(1);
    configure = 1'b0;
  endtask

  task automatic start(int unsigned which, job_t kernel);
    {app, job, submit} = {app_t'(which), kernel, 1'b1};
    pause(1);
    submit = 1'b0;
  endtask

  // Waits for the kernels of `apps`, and tells how long they took.
  task automatic finish(input app_mask_t apps, output int unsigned cycles);
    for (cycles = 0; (busy & apps) != '0; cycles++) begin
      assert (cycles < 100_000) else $fatal(1, "kernels %b never end", busy & apps);
      pause(1);
    end
  endtask
endmodule
