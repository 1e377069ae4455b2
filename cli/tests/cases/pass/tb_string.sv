// String operators and methods, strings in functions and tasks, in constant functions, and under a non-blocking assignment.
module tb;
  typedef enum logic [1:0] {Idle, Busy, Done} state_e;
  function automatic string twice(input string s, input int depth);
    string inner = {s, "."};
    if (depth == 0) return s;
    return {inner, twice(inner, depth - 1), s};
  endfunction
  function string wrapped(string s);
    return {"<", s, ">"};
  endfunction
  task automatic split(input string s, output string head, inout string tail);
    head = s.substr(0, 1);
    tail = {tail, s.substr(2, s.len() - 1)};
  endtask
  localparam string Name = "core";
  localparam string Long = twice(Name, 1);
  localparam string Names[3] = '{"zero", "one", "two"};
  logic clk = 0;
  state_e state = Busy;
  string a = "Hello", b, c, shown, format = "%0d+%s";
  logic [31:0] packed_text;
  int n = 2;
  always @(posedge clk) begin
    a <= {a, "!"};
    b <= a;
  end
  always_comb shown = state.name();
  initial begin
    $display("%s %s %0d %s %s", Name, Long, Long.len(), Names[n], Names[1]);
    $display("%s|%s", twice("x", 2), {wrapped("p"), wrapped(a)});
    $display("%s %s %0d %0d %c", a.toupper(), a.tolower(), a.len(), b.len(), a[1]);
    $display("%b%b%b%b%b", a == "Hello", a != b, a < "Hellp", b >= a, b == "");
    $display("%b %b [%s] [%s]", a.compare("Hellp") < 0, a.icompare("hELLO") == 0, a.substr(1, 3), a.substr(3, 9));
    a[0] = "J";
    a.putc(4, "y");
    a.putc(9, "z");
    $display("%s %s %0d", a, {n{a}}, a.getc(9));
    c = "12_3x";
    $display("%0d %0d %0d", c.atoi(), c.atohex(), c.atobin());
    c.itoa(-45);
    b.hextoa(255);
    $display("%s %s %0.1f", c, b, c.atoreal());
    packed_text = 32'h00_41_00_42;
    c = string'(packed_text);
    $display("%s %0d", c, c.len());
    split("abcde", b, c);
    $display("%s %s %s", b, c, n > 1 ? b : c);
    case (b)
      "a": $display("short");
      "ab": $display("matched");
      default: $display("none");
    endcase
    $display("%s", $sformatf(format, n, b));
    foreach (b[i]) $write("%0d:%c ", i, b[i]);
    repeat (2) begin
      #1 clk = 1;
      #1 clk = 0;
      $display("%s %s %s", a, b, shown);
      state = Done;
    end
    $finish(0);
  end
endmodule
