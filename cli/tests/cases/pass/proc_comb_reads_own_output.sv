// Logic that gets its own output back through a wire or a port sees the settled value, whatever the
// order of its statements.
module echo (input logic request, output logic grant);
  assign grant = request;
endmodule

module tb;
  logic [7:0] source = 0, early, late, first, second;
  logic request, grant, granted;
  wire [7:0] early_wire = early, late_wire = late;
  echo u (.*);

  always @* begin
    early = 0;
    first = early_wire;
    early = source;
  end
  always @* begin
    second = late_wire;
    late = source;
  end
  always_comb begin
    request = 0;
    granted = 0;
    if (grant) granted = 1;
    if (source[0]) request = 1;
  end

  initial
    repeat (3) begin
      source += 3;
      #1 $display("%0d %0d %b", first, second, granted);
    end
endmodule
