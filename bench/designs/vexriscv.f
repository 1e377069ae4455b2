--top-module tb
${DESIGNS}/pythondata_cpu_vexriscv/verilog/VexRiscv_Full.v
tb/vexriscv.sv
