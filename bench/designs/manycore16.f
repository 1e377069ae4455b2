--top-module tb
+define+CORES=16
+define+CHANNELS=8
tb/manycore.sv
