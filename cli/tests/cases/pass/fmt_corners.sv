// Radix families, empty arguments, several formats in one call, reals, $timeformat, and $random's standard sequence.
`timescale 1ns / 10ps
module tb;
  logic [11:0] v = 12'h0a5;
  logic signed [69:0] wide = -70'sd123456789012345678901;
  logic [39:0] chars = "hi";
  real r = 1234.5678;
  integer seed = 42, n;
  string s;
  initial begin
    $displayh(v, " ", wide);
    $displayb(v,, v[3:0]);
    $writeo(v, "\n");
    $display("a=%0d", v, " b=%0h", v, v);
    $display("[%-6d] [%6d] [%d] [%0o] [%0b]", v, -8'sd5, wide, wide, 1'b0);
    $display("[%s] [%0s] [%c%c] [%s]", chars, chars, 8'h41, 16'h4142, "lit");
    $display("%e %f %g %10.2f|%-10.1f|%g %g %0.0f", r, r, r, r, r, r * 1.0e9, r / 1.0e9, 2.0);
    $display("%f %0d", 7, 2.6);
    #1.25 $display("[%t] [%0t] [%0d] [%0.2f]", $time, $realtime, $time, $realtime);
    $timeformat(-6, 4, " us", 12);
    #2000 $display("[%t] [%t]", $time, $realtime);
    $timeformat(-12, 1, "ps", 0);
    $display("[%t]", $time);
    repeat (4) $display("%h", $random);
    repeat (3) begin
      n = $random(seed);
      $display("%0d %0d", n, seed);
    end
    $sformat(chars, "%0d!", v);
    $swrite(s, "v=", v, " %h", v);
    $display("%0s %s", chars, s);
    n = $sscanf("12 ff -3.5 word x", "%d %h %f %s", seed, v, r, s);
    $display("%0d: %0d %h %f %s", n, seed, v, r, s);
    n = $sscanf("7,oops", "%d,%d", seed, v);
    $display("%0d: %0d %h", n, seed, v);
    $monitor("%0d watch %0d", $time, v);
    #1 v++;
    #1 $monitoroff;
    #1 v++;
    #1 $monitoron;
    #1 $monitor("other %0d", seed);
    #1 v++;
    #1 seed++;
    #1 $finish(0);
  end
endmodule
