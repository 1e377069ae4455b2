// fails: 5 stream 16 bits
module tb;
  byte bytes[$] = '{1, 2, 3};
  logic [15:0] half;
  initial half = {>>{bytes}};
endmodule
