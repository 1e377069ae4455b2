// Interface ports in a header that only lists names, and indexed slices of an array of interfaces.
interface link;
  logic [7:0] data;
  modport source(output data);
endinterface

module driver (one, pair);
  link.source one;
  link pair[2];
  assign one.data = pair[0].data - pair[1].data;
endmodule

module tb;
  link result[2] (), links[4] ();
  driver up (result[0], links[0+:2]), down (result[1], links[3-:2]);
  for (genvar i = 0; i < 4; i++) assign links[i].data = 100 - i * i;
  initial #1 $display("%0d %0d", result[0].data, result[1].data);
endmodule
