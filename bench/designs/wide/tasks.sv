// A testbench that spends its time in tasks, queues, an associative array, strings and $display.
module tb;
  typedef struct packed {
    logic [15:0] address;
    logic [31:0] data;
    logic write;
  } request_t;

  logic clk = 0;
  always #5 clk = ~clk;

  logic valid = 0, answered = 0;
  request_t request = '0;
  logic [31:0] store[65536], answer = 0;
  always @(posedge clk) begin
    answered <= valid && !request.write;
    answer   <= store[request.address];
    if (valid && request.write) store[request.address] <= request.data;
  end

  int cycles = 20000, reads = 0;
  logic [31:0] noise = 1, signature = 0;
  logic [31:0] model[int], expected[$];

  function automatic logic [31:0] xorshift(logic [31:0] x);
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ (x << 5);
  endfunction

  task automatic send(input request_t next);
    @(negedge clk);
    valid   = 1;
    request = next;
    if (next.write) model[int'(next.address)] = next.data;
    else expected.push_back(model.exists(int'(next.address)) != 0 ? model[int'(next.address)] : 0);
  endtask

  task automatic check();
    string line;
    @(negedge clk);
    if (answered) begin
      if (answer != expected.pop_front()) $fatal(1, "read %0d is wrong", reads);
      line = $sformatf("read %0d: %h", reads, answer);
      signature = xorshift(signature + answer + line.len());
      if (reads % 4 == 0) $display("%s at %0t", line, $time);
      reads++;
    end
  endtask

  initial forever check();

  initial begin
    void'($value$plusargs("cycles=%d", cycles));
    foreach (store[i]) store[i] = 0;
    repeat (cycles) begin
      noise = xorshift(noise);
      send('{address: noise[15:0] & 16'h3fff, data: noise, write: noise[20]});
    end
    @(posedge clk);
    $display("RESULT cycles=%0d reads=%0d signature=%h", cycles, reads, signature);
    $finish;
  end
endmodule
