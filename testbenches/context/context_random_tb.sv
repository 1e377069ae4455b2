// Random orders to preempt, by every mechanism, rain on random kernels.
// Plusargs: +seed=N +rounds=N.
module context_random_tb;
  import gpu_pkg::*;
  import event_pkg::*;
  import tb_pkg::*;
  import test_kernel_pkg::*;

  sm_driver d ();

  initial begin
    automatic rng_t rng = rng_new(0);
    automatic int issued = 0, accounted = 0, saved = 0, restored = 0;

    d.reset();
    repeat (plusarg("rounds", 2)) begin
      automatic int unsigned longest_gap = 1 + rng_below(rng, 120);
      d.max_latency_i = 8'(rng_below(rng, 60));
      d.stall_percent_i = 7'(rng_below(rng, 50));
      for (int app = 0; app < 3; app++) begin
        automatic test_kernel_t kernel = random_kernel(rng, d.u_rig.Capacity);
        d.start(app, kernel);
      end
      for (int order = 0; order < 40 && !d.idle_o; order++) begin
        automatic logic [63:0] bits = rng_bits(rng);
        d.cycles(int'(bits[63:32] % longest_gap));
        d.open_i = bits[1:0];
        d.preempt(bits[3:2], app_mask_t'(bits[6:4]), bits[7] ? 0 : int'(bits[9:8]), mechanism_e'(bits[11:10]));
      end
      d.open_i = '1;
      d.await_idle();
    end

    for (int app = 0; app < 3; app++) begin
      int total;
      d.read_total(CountIssued, app, total);
      issued += total;
      d.read_total(CountContextLinesSaved, app, total);
      saved += total;
      d.read_total(CountContextLinesRestored, app, total);
      restored += total;
    end
    for (int i = 0; i < d.exits.size(); i++) accounted += int'(d.exits[i].instructions);
    d.check_is("instructions, completed or flushed", accounted, issued);
    d.check_is("lines restored", restored, saved);
    $display("saves: %0d, flushes: %0d", d.exits_with(OutcomeSaved), d.exits_with(OutcomeFlushed));
    d.pass();
    $finish;
  end
endmodule
