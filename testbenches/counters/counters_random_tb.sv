// Random events and shares, in epochs down to shorter than the estimates take. The rig checks each.
module counters_random_tb;
  import event_pkg::*;
  import tb_pkg::*;

  localparam counter_e Weighty[4] = '{CountIssued, CountDramReads, CountDramWrites, CountDramRowHits};

  counters_host host ();

  rng_t rng  /* verilator public_flat_rd */ = rng_new(0);
  int unsigned epochs = 0;
  logic [63:0] digest = '0;

  always @(posedge host.clk_i)
    if (host.rst_ni && host.epoch_valid_o) begin
      epochs++;
      for (int a = 0; a < 8; a++) digest = scramble(digest ^ {32'(host.hsm_o[a]), 32'(host.combined_o[a])});
    end

  task automatic act(int unsigned apps, int unsigned traffic);
    int unsigned app, choice, amount, lanes, sms, warps;
    app = 7 - rng_below(rng, apps);
    choice = rng_below(rng, 100);
    amount = rng_below(rng, traffic);
    lanes = rng_below(rng, 16);
    sms = rng_below(rng, 9);
    warps = rng_below(rng, 256);
    if (choice == 0) host.give(app, sms, warps, sms == 0 ? 0 : 256);
    else if (choice < 40) host.raise(app, CountIssued, warps / 16, 4'(lanes));
    else if (choice < 70) host.raise(app, Weighty[choice%4], amount, 4'(lanes));
    else host.raise(app, counter_e'(warps % NumCounters), amount, 4'(lanes));
  endtask

  initial begin
    repeat (plusarg("rounds", 6)) begin
      int unsigned epoch, apps, traffic;
      epoch = rng_below(rng, 1500);
      apps = 1 + rng_below(rng, 8);
      traffic = 2 + rng_below(rng, 4);
      host.restart(epoch);
      repeat (5000) act(apps, traffic);
    end
    assert (epochs != 0) else $fatal(1, "no epoch ended");
    $display("PASS %0d epochs, digest %h", epochs, digest);
    $finish;
  end
endmodule
