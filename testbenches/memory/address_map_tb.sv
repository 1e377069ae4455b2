// The address map is one-to-one, keeps a page in one row, and spreads strided lines evenly over the
// channels, the banks and a cache's sets.
module address_map_tb;
  import gpu_pkg::*, memory_pkg::*;

  localparam int Lines = 1024;

  task automatic check_stride(input int channels, input int stride);
    bit taken[logic [63:0]];
    int by_channel[32], by_bank[dram_pkg::Banks], by_set[32];
    int worst = 0;
    taken.delete();
    by_channel = '{default: 0};
    by_bank = '{default: 0};
    by_set = '{default: 0};
    for (int i = 0; i < Lines; i++) begin
      key_t key = '{app: app_t'(i % 2), line: i / 2 * stride};
      int unsigned channel = channel_of(key, channels);
      dram_pkg::address_t address = dram_address(1'b0, within_channel(key, channels));
      assert (taken.exists(64'({8'(channel), address})) == 0)
      else $fatal(1, "%0d channels: two lines share the place of line %h", channels, key.line);
      taken[64'({8'(channel), address})] = 1'b1;
      by_channel[channel]++;
      by_bank[address.bank]++;
      by_set[spread(64'(key), 32)]++;

      key.line ^= PageLines - 1;
      address.column ^= 7'(PageLines - 1);
      assert (channel_of(key, channels) == channel && dram_address(1'b0, within_channel(key, channels)) == address)
      else $fatal(1, "%0d channels: the page of line %h is split", channels, key.line);
    end

    // The load of the busiest, in percent of a fair share.
    for (int c = 0; c < channels; c++) worst = larger(worst, 100 * by_channel[c] * channels / Lines);
    for (int s = 0; s < 32; s++) worst = larger(worst, 100 * by_set[s] * 32 / Lines);
    if (stride >= PageLines * channels) begin
      for (int b = 0; b < dram_pkg::Banks; b++) worst = larger(worst, 100 * by_bank[b] * dram_pkg::Banks / Lines);
    end
    assert (worst <= 200)
    else $fatal(1, "%0d channels: a stride of %0d lines loads one place with %0d%%", channels, stride, worst);
  endtask

  function automatic int larger(int a, int b);
    return a > b ? a : b;
  endfunction

  task automatic check(input int channels);
    check_stride(channels, 3);
    for (int stride = PageLines; stride < 1 << 23; stride *= 4) check_stride(channels, stride);
    check_stride(channels, PageLines * channels);
    check_stride(channels, PageLines * channels * dram_pkg::Banks);
  endtask

  initial begin
    #1;
    check(5);
    check(12);
    check(32);
    $display("PASS address_map");
    $finish;
  end
endmodule
