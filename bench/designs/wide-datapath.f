--top-module tb
wide/datapath.sv
