// Structs, fixed arrays, queues and associative arrays inside one another are copied by value and edited in place.
module tb;
  typedef struct packed {logic [3:0] tag; logic [75:0] data;} word_t;
  typedef struct {string name; int weight = 5; int history[$];} entry_t;
  logic clk = 0;
  entry_t one, other, list[$];
  entry_t by_name[string];
  word_t words[$];
  int lanes[3:1][$];
  int grid[][];
  logic [31:0] memory[int];
  logic [31:0] seen;
  int bounded[$:1];
  int counts[string] = '{"x": 3, default: 7};
  string key;
  always @(posedge clk) begin
    memory[-4][7:0] <= memory[-4][7:0] + 8'd1;
    memory[-4][31:24] <= 8'hab;
    seen <= memory[-4];
  end
  function automatic int total(input int values[$]);
    values.push_back(100);
    return values.sum();
  endfunction
  initial begin
    $display("%0d", one.weight);
    one = '{name: "first", weight: 2, history: {1, 2}};
    other = one;
    other.history.push_back(3);
    other.name = "second";
    list = {one, other};
    list[0].history[1] = 9;
    list[1].weight += 10;
    foreach (list[i]) $display("%s %0d %0d %0d", list[i].name, list[i].weight, list[i].history.size(), list[i].history[1]);
    $display("%0d %0d %0d", one.history[1], total(one.history), one.history.size());
    while (list.size() > 0) begin
      other = list.pop_back();
      by_name[other.name] = other;
    end
    foreach (by_name[name]) $display("%s %0d", name, by_name[name].weight);
    if (by_name.last(key) && by_name.prev(key)) $display("%s", key);
    words.push_back('{4'h1, {19{4'h7}}});
    words.push_front('0);
    words[0].tag = 4'hc;
    words[$].data[70+:4] = 4'h0;
    $display("%h %h", words[0], words[1]);
    foreach (lanes[i]) repeat (i) lanes[i].push_back(i * 10);
    $display("%0d %0d %0d", lanes[3].size(), lanes[1].size(), lanes[2][1]);
    grid = new[2];
    foreach (grid[i]) grid[i] = new[i + 1];
    foreach (grid[i, j]) grid[i][j] = 10 * i + j;
    $display("%0d %0d", grid[1][1], grid[0].size());
    repeat (3) bounded.push_front(bounded.size());
    $display("%0d %0d", bounded.size(), bounded[0]);
    counts["y"]++;
    $display("%0d %0d %0d %0d", counts["x"], counts["y"], counts["z"], counts.num());
    memory[-4] = 0;
    repeat (3) begin
      #1 clk = 1;
      #1 clk = 0;
      $display("%h %h", memory[-4], seen);
    end
    $finish(0);
  end
endmodule
