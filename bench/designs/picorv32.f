--top-module tb
${DESIGNS}/pythondata_cpu_picorv32/verilog/picorv32.v
tb/picorv32.sv
