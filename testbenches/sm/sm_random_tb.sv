// Random kernels of three applications share two SMs, under a memory of random speed.
// Plusargs: +seed=N +rounds=N.
module sm_random_tb;
  import event_pkg::*;
  import tb_pkg::*;
  import test_kernel_pkg::*;

  sm_driver d ();

  initial begin
    automatic rng_t rng = rng_new(0);
    automatic int issued = 0, completed = 0;

    d.reset();
    repeat (plusarg("rounds", 2)) begin
      d.max_latency_i = 8'(rng_below(rng, 60));
      d.stall_percent_i = 7'(rng_below(rng, 50));
      for (int app = 0; app < 3; app++) begin
        automatic test_kernel_t kernel = random_kernel(rng, d.u_rig.Capacity);
        d.start(app, kernel);
      end
      d.await_idle();
    end

    for (int app = 0; app < 3; app++) begin
      int total;
      d.read_total(CountIssued, app, total);
      issued += total;
    end
    for (int i = 0; i < d.exits.size(); i++) completed += int'(d.exits[i].instructions);
    d.check_is("instructions issued", issued, completed);
    d.pass();
    $finish;
  end
endmodule
