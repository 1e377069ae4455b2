// A parameter as a format, zero bytes in a literal, patterns, and a static function that calls itself at elaboration.
module tb;
  typedef enum {Low, High} level_e;
  typedef struct packed {logic [3:0] tag; level_e level;} word_t;
  function integer factorial(input integer n);
    factorial = n > 1 ? n * factorial(n - 1) : n;
  endfunction
  localparam Format = "value %0d", Large = factorial(5);
  word_t word = '{2, High};
  int fixed[3:1] = '{1, 2, 3};
  real by_key[int] = '{-1: 0.5, 2: 4.0};
  initial begin
    $display(Format, Large);
    $display("%h:%s:%0s", "\000a\000b", "\000a\000b", "\000a\000b");
    $display("%p %p ", word, by_key, fixed);
  end
endmodule
