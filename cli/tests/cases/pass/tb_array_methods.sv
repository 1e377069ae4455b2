// The methods that search, order and reduce, on queues, fixed arrays and associative arrays.
module tb;
  int q[$] = {5, -3, 9, 5, 0};
  byte fixed[4] = '{4, -1, 7, 2};
  string names[$] = {"pear", "fig", "apple"};
  int map[int] = '{3: 30, -1: 10};
  task automatic show(input int values[$]);
    foreach (values[i]) $write("%0d ", values[i]);
    $display;
  endtask
  initial begin
    $display("%0d %0d %0d %0d", q.sum(), fixed.product(), q.sum() with (int'(item > 0)), map.xor());
    show(q.min());
    show(q.max() with (-item));
    show(q.unique());
    show(q.find(x) with (x > 0));
    show(q.find_index() with (item == 5));
    show(q.find_first_index() with (item == 5));
    show(q.find_last() with (item > 0 && item.index < 3));
    show(map.find_index() with (item < 20));
    show(q[1:3]);
    show(q[3:$]);
    q.sort();
    show(q);
    q.rsort() with (item * item);
    show(q[0:0]);
    q.sort();
    q.reverse();
    show(q);
    q.shuffle();
    $display("%0d %0d", q.size(), q.sum());
    fixed.sort();
    $display("%0d %0d %0d %0d", fixed[0], fixed[1], fixed[2], fixed[3]);
    names.sort();
    $display("%s %s %s", names[0], names[1], names[2]);
    $finish(0);
  end
endmodule
