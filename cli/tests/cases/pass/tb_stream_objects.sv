// Streams and bit-stream casts from and into queues, dynamic arrays and strings (IEEE 1800 11.4.14, 6.24.3).
module tb;
  typedef bit bits_t[$];
  byte bytes[$], payload[];
  logic [11:0] twelves[];
  logic [31:0] word;
  logic [7:0] head, tail;
  bits_t bits;
  string text;
  initial begin
    bytes = {>>{32'h01020304}};
    word = {<<8{bytes}};
    $display("%p %h", bytes, word);
    twelves = {>>{bytes}};
    $display("%h %h %h", twelves[0], twelves[1], twelves[2]);
    {>>{head, payload, tail}} = bytes;
    $display("%0d %p %0d", head, payload, tail);
    {<<byte{head, payload}} = word;
    $display("%0d %p", head, payload);
    {>>{head, tail}} = bytes;
    word = {>>{payload}};
    $display("%0d %0d %h", head, tail, word);
    bits = bits_t'(4'b1101);
    bytes = {<<{{<<3{bits}}, 4'h0}};
    $display("%p %p %0d", bits, bytes, byte'(bytes));
    text = "abc";
    text = {<<8{text}};
    $display(text);
  end
endmodule
