--top-module tb
+define+CORES=64
+define+CHANNELS=32
tb/manycore.sv
