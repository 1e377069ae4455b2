// error: 22 drivers
// Each way in which two drivers can meet.
interface link;
  logic valid;
endinterface
module sender(link port);
  assign port.valid = 1;
endmodule
module rebel(input logic in, output logic out);
  assign in = 0;
  assign out = in;
endmodule
module tb;
  logic clk, q, result;
  logic [3:0] lanes [2], source [2];
  link shared();
  sender one(shared), two(shared);
  rebel u(.in(clk), .out(result));
  initial #5 result = 1;
  assign lanes = source;
  always_ff @(posedge clk) q <= 0;
  always_ff @(negedge clk) q <= 1;
  assign lanes[1][2] = 0;
  initial source = '{1, 2};
  always #1 clk = !clk;
endmodule
