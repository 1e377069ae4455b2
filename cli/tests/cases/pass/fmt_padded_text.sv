// A literal is a vector, so the shorter arm of `?:` is padded and "" is one zero byte. A `string` is neither.
module tb;
  localparam string Empty = "", Name = "abc";
  localparam Chosen = 1 ? "a" : "bcd";
  bit ok = 1;
  string kept;
  initial begin
    kept = ok ? "a" : "bcd";
    $display("[%s] [%0s] [%s]", ok ? "PASS" : "FAILED", ok ? "a" : "bcd", kept);
    $display("[%s] [%0s] [%s] [%s]", "", "", Empty, Chosen);
    $display("[%s] [%s]", ok ? Name : "longer", {Name, Empty, "!"});
  end
endmodule
