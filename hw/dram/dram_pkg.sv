// DRAM timings, and the requests and commands of one channel.
package dram_pkg;

  localparam int Banks = 16;
  typedef logic [3:0] bank_t;  // the group is the bank modulo the number of groups
  typedef logic [Banks-1:0] bank_mask_t;
  typedef logic [27:0] row_t;
  typedef logic [6:0] column_t;  // counts bursts
  typedef logic [39:0] dram_time_t;  // controller cycles since reset

  typedef enum int {Gddr5, Hbm2} standard_e;

  // All times are in controller cycles. `_l` holds within a bank group, `_s` between groups.
  typedef struct packed {
    int groups;
    int dual_command;  // a row command and a column command may share a cycle
    int burst;         // on the data bus, for one request
    int cl, cwl;       // from RD or WR to its data
    int rcd_rd, rcd_wr;
    int ras, rp, rtp, wr;
    int ccd_l;
    int rrd_l, rrd_s;
    int faw, aw32;     // windows that hold at most 4 and 32 ACTs
    int ppd;
    int wtr_l, wtr_s, rtrs;
    int rfc, refi;
  } timing_t;

  function automatic int native_mhz(int standard);
    return standard == Gddr5 ? 1500 : 1000;
  endfunction

  // The figures of DRAMsim3's GDDR5_8Gb_x32 and HBM2_8Gb_x128, at their native clocks.
  function automatic timing_t native_timing(int standard);
    if (standard == Gddr5) begin
      return '{groups: 1, dual_command: 0, burst: 2, cl: 24, cwl: 7, rcd_rd: 24, rcd_wr: 20,
               ras: 56, rp: 24, rtp: 5, wr: 24, ccd_l: 2, rrd_l: 10, rrd_s: 10, faw: 40, aw32: 360,
               ppd: 5, wtr_l: 10, wtr_s: 10, rtrs: 1, rfc: 74, refi: 3800};
    end
    return '{groups: 4, dual_command: 1, burst: 2, cl: 14, cwl: 4, rcd_rd: 14, rcd_wr: 14,
             ras: 34, rp: 14, rtp: 5, wr: 16, ccd_l: 2, rrd_l: 6, rrd_s: 4, faw: 30, aw32: 0,
             ppd: 1, wtr_l: 8, wtr_s: 6, rtrs: 2, rfc: 260, refi: 3900};
  endfunction

  function automatic int at_least(int cycles, int from_mhz, int to_mhz);
    return (cycles * to_mhz + from_mhz - 1) / from_mhz;
  endfunction

  // The same device times for a controller with another clock and another bus width.
  function automatic timing_t timing_at(int standard, int mhz, int burst);
    timing_t t = native_timing(standard);
    int native = native_mhz(standard);
    t.burst  = burst;
    t.cl     = at_least(t.cl, native, mhz);
    t.cwl    = at_least(t.cwl, native, mhz);
    t.rcd_rd = at_least(t.rcd_rd, native, mhz);
    t.rcd_wr = at_least(t.rcd_wr, native, mhz);
    t.ras    = at_least(t.ras, native, mhz);
    t.rp     = at_least(t.rp, native, mhz);
    t.rtp    = at_least(t.rtp, native, mhz);
    t.wr     = at_least(t.wr, native, mhz);
    t.ccd_l  = at_least(t.ccd_l, native, mhz);
    t.rrd_l  = at_least(t.rrd_l, native, mhz);
    t.rrd_s  = at_least(t.rrd_s, native, mhz);
    t.faw    = at_least(t.faw, native, mhz);
    t.aw32   = at_least(t.aw32, native, mhz);
    t.ppd    = at_least(t.ppd, native, mhz);
    t.wtr_l  = at_least(t.wtr_l, native, mhz);
    t.wtr_s  = at_least(t.wtr_s, native, mhz);
    t.rtrs   = at_least(t.rtrs, native, mhz);
    t.rfc    = at_least(t.rfc, native, mhz);
    t.refi   = t.refi * mhz / native;
    return t;
  endfunction

  typedef struct packed {
    bank_t   bank;
    row_t    row;
    column_t column;
  } address_t;

  typedef logic [15:0] dram_tag_t;

  typedef struct packed {
    logic      write;
    logic [2:0] app;
    dram_tag_t tag;  // the requester's own
    address_t  address;
  } request_t;

  typedef struct packed {
    logic      write;
    dram_tag_t tag;
  } reply_t;

  typedef enum logic [1:0] {RowNone, RowActivate, RowPrecharge, RowRefresh} row_op_e;

  // Both kinds of command are all zero in a cycle without one.
  typedef struct packed {
    row_op_e op;
    bank_t   bank;
    row_t    row;  // of an ACT
  } row_command_t;

  typedef struct packed {
    logic     valid;
    logic     row_hit;  // not the first access since the row was opened
    request_t request;
  } column_command_t;

endpackage
