--top-module tb
wide/tasks.sv
