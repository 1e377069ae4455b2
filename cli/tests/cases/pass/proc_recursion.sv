// Recursion at run time: twice in one expression, through two functions, in logic, and in a task that waits.
module tb;
  function automatic int fib(input int n);
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
  endfunction
  function automatic int is_even(input int n);
    if (n == 0) return 1;
    return is_odd(n - 1);
  endfunction
  function automatic int is_odd(input int n);
    if (n == 0) return 0;
    return is_even(n - 1);
  endfunction
  task automatic countdown(input int n);
    if (n > 0) #1 countdown(n - 1);
    $display("%0d left %0d", $time, n);
  endtask
  int n = 0, f;
  always_comb f = fib(n);
  initial begin
    repeat (3) begin
      n = n + 5;
      #1 $display("%0d %0d %0d", n, f, is_even(n));
    end
    countdown(2);
  end
endmodule
