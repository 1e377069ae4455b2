pkg/preset_pkg.sv
pkg/gpu_pkg.sv
pkg/isa_pkg.sv
pkg/event_pkg.sv
counters/counter_bank.sv
