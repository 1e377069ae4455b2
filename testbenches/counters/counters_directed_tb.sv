// Epochs worked out by hand, on 8 SMs of 2 schedulers and a DRAM of one line a cycle, for which
// HSM's line is 0.7 x row hit rate + 0.2.
module counters_directed_tb;
  import event_pkg::*;
  import estimate_pkg::*;

  counters_host host ();

  task automatic expect_progress(string what, word_t estimate, int permille);
    int found = int'((estimate * 1000 + One / 2) / One);
    assert (found >= permille - 3 && found <= permille + 3)
    else $fatal(1, "%s: progress is %0d permille, not %0d", what, found, permille);
  endtask

  task automatic expect_count(string what, word_t found, word_t expected);
    assert (found == expected) else $fatal(1, "%s: %0d, not %0d", what, found, expected);
  endtask

  initial begin
    host.restart(2000);
    host.give(0, 2, 64, 256);
    host.give(1, 6, 192, 256);
    host.raise(0, CountIssued, 8000);
    host.raise(0, CountDramReads, 10);
    host.raise(0, CountContextLinesSaved, 5000);
    host.raise(1, CountIssued, 3000);
    host.raise(1, CountDramReads, 300);
    host.raise(1, CountDramWrites, 140);
    host.raise(1, CountDramRowHits, 220);
    host.next_epoch();
    expect_count("cycles", host.epoch_cycles_o, 2000);
    expect_count("settled", word_t'(host.settled_o), 1);
    expect_progress("compute-bound, whatever its context traffic", host.hsm_o[0], 250);
    expect_progress("memory-bound: 440 of 1100 lines", host.hsm_o[1], 400);

    // An event in every cycle, across two edges.
    host.handover_i = 1'b1;
    host.pause(1);
    host.handover_i = 1'b0;
    fork
      host.raise(7, CountL2Hits, 1, 4'b1111, 4000);
      begin
        host.next_epoch();
        expect_count("settled", word_t'(host.settled_o), 0);
        host.next_epoch();
        expect_count("settled", word_t'(host.settled_o), 1);
        expect_count("a full epoch of four lanes", host.counts_o[7][int'(CountL2Hits)], 8000);
      end
    join

    host.restart(34_000);
    host.raise(3, CountMshrCycles, '1, 4'b1111, 33_000);
    host.next_epoch();
    expect_count("a count past 2**40", host.counts_o[3][int'(CountMshrCycles)], '1);

    $display("PASS");
    $finish;
  end
endmodule
