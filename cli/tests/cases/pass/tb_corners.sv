// A `ref` argument's default, `$urandom`'s seed, `[*]`, a change of a string, and a pattern left of `==`.
module tb;
  logic flag = 0;
  int first, sparse[*], pair[2] = '{1, 2};
  string name = "a";
  enum [2:0] {Low, High = 7} level = High;

  task automatic await(const ref logic watched = flag);
    wait (watched) $display("%0t seen", $time);
  endtask
  initial await();
  always @(name) $display("%0t now %s", $time, name);

  initial begin
    void'($urandom(10));
    first = $urandom;
    void'($urandom(10));
    sparse[-8'sd1] = 1;
    sparse[100'd255] += 2;
    sparse["key"] = 4;
    $display("%b %0d %0d %b %0d", first == $urandom, sparse.num(), sparse[255], '{1, 2} == pair, $bits(level));
    #1 flag = 1;
    #1 name = "a";
    #1 name = "b";
  end
endmodule
