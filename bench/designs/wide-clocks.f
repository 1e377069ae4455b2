--top-module tb
wide/clocks.sv
