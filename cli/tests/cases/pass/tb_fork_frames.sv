// Each call of a task that forks has its own arguments, which its children share with it and with one another.
module tb;
  logic [3:0] done = 0;
  task automatic launch(input int id, input int length);
    int steps = 0;
    fork
      repeat (length) #2 steps++;
      begin
        #(2 * length + 1) $display("%0d job %0d took %0d steps", $time, id, steps);
        done[id] = 1;
      end
    join_none
  endtask
  task automatic watch(input int id);
    fork
      @(posedge done[id]) $display("%0d saw %0d", $time, id);
    join_none
  endtask
  initial begin
    for (int i = 0; i < 4; i++) begin
      launch(i, 7 - 2 * i);
      watch(i);
    end
    wait fork;
    $display("%0d %b", $time, done);
  end
endmodule
