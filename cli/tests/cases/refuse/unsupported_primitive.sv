// error: 2 primitive
primitive invert(output y, input a);
  table 0 : 1; 1 : 0; endtable
endprimitive
module tb;
  wire y;
  invert u(y, 1'b0);
endmodule
