// The memory controller, watched by the timing checker.
module dram_rig
  import dram_pkg::*;
#(
    parameter int Standard = Gddr5,
    parameter int Mhz = native_mhz(Standard),
    parameter int Burst = 2,
    parameter timing_t Timing = timing_at(Standard, Mhz, Burst),
    parameter int unsigned Entries = 64,
    parameter int unsigned Writes = 32,
    parameter int unsigned HitCap = 16,
    parameter int unsigned TurnCap = 64
) (
    input logic clk_i,
    input logic rst_ni,
    input logic tick_i,

    input  logic     req_valid_i,
    output logic     req_ready_o,
    input  request_t req_i,

    output logic   rsp_valid_o,
    input  logic   rsp_ready_i,
    output reply_t rsp_o,

    output column_command_t column_command_o
);
  row_command_t row_command;

  memory_controller #(
      .Timing (Timing),
      .Entries(Entries),
      .Writes (Writes),
      .HitCap (HitCap),
      .TurnCap(TurnCap)
  ) u_controller (
      .row_command_o(row_command),
      .*
  );

  dram_checker #(
      .T(Timing)
  ) u_checker (
      .row_command_i   (row_command),
      .column_command_i(column_command_o),
      .*
  );
endmodule
