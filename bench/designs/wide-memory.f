--top-module tb
wide/memory.sv
