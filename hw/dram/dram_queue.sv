// The request queue of a channel, which keeps each bank's requests in FR-FCFS order.
//
// The entries are one pool, linked into a list for each bank, and a bank always serves the head of
// its list. A request joins behind the last one for its row. If there is none, it goes to the front
// when its row is open, and else to the back. So one row's requests, and with them those for one
// address, stay in order. Once HitCap requests have jumped ahead to the open row, later ones go to
// the back: no request starves.
module dram_queue
  import dram_pkg::*;
#(
    parameter int unsigned Entries = 64,
    parameter int unsigned HitCap  = 16  // at least 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic     in_valid_i,
    output logic     in_ready_o,  // low while the request's bank is being served
    input  request_t in_i,

    // Banks, by the command that their head needs next.
    output bank_mask_t wants_read_o,
    output bank_mask_t wants_write_o,
    output bank_mask_t wants_precharge_o,
    output bank_mask_t wants_activate_o,
    output bank_mask_t open_o,
    output logic       empty_o,

    // The banks that may have a command in this cycle. The one with the oldest head gets it.
    input  bank_mask_t      column_banks_i,
    input  bank_mask_t      row_banks_i,
    output column_command_t column_o,
    output row_command_t    row_o
);
  localparam int unsigned EntryWidth = Entries > 1 ? $clog2(Entries) : 1;
  typedef logic [EntryWidth-1:0] entry_t;
  typedef logic [Entries-1:0] entry_mask_t;
  typedef logic [$clog2(HitCap+1)-1:0] jumps_t;
  // Counts arrivals. Ages only rank the banks, so one that wraps does no harm.
  typedef logic [15:0] stamp_t;

  entry_mask_t free_q;
  request_t request_q[Entries];
  entry_t next_q[Entries];
  stamp_t arrived_q[Entries], arrivals_q;

  bank_mask_t busy_q, open_q, accessed_q;
  row_t open_row_q[Banks];
  entry_t head_q[Banks], tail_q[Banks];
  entry_mask_t anchors_q[Banks];  // for each row that can be joined, its last request
  jumps_t jumps_q[Banks];

  // What the heads need

  bank_mask_t hits, writes;

  always_comb begin
    hits   = '0;
    writes = '0;
    for (int b = 0; b < Banks; b++) begin
      if (busy_q[b]) begin
        hits[b]   = request_q[head_q[b]].address.row == open_row_q[b];
        writes[b] = request_q[head_q[b]].write;
      end
    end
  end

  assign wants_read_o = open_q & hits & ~writes;
  assign wants_write_o = open_q & hits & writes;
  assign wants_precharge_o = busy_q & open_q & ~hits;
  assign wants_activate_o = busy_q & ~open_q;
  assign open_o = open_q;
  assign empty_o = busy_q == '0;

  // Commands

  // A bank without requests, which only a refresh asks to close, counts as the youngest.
  function automatic bank_t oldest(bank_mask_t banks);
    stamp_t age, greatest;
    oldest   = '0;
    greatest = '0;
    for (int b = 0; b < Banks; b++) begin
      if (banks[b]) begin
        age = busy_q[b] ? arrivals_q - arrived_q[head_q[b]] : '0;
        if (age >= greatest) begin
          greatest = age;
          oldest   = bank_t'(b);
        end
      end
    end
  endfunction

  bank_t served_bank, row_bank;
  entry_t served;

  always_comb begin
    column_o = '0;
    served_bank = '0;
    served = '0;
    if (column_banks_i != '0) begin
      served_bank = oldest(column_banks_i);
      served = head_q[served_bank];
      column_o = '{valid: 1'b1, row_hit: accessed_q[served_bank], request: request_q[served]};
    end
  end

  always_comb begin
    row_o = '0;
    row_bank = '0;
    if (row_banks_i != '0) begin
      row_bank = oldest(row_banks_i);
      if (open_q[row_bank]) row_o = '{op: RowPrecharge, bank: row_bank, row: '0};
      else row_o = '{op: RowActivate, bank: row_bank, row: request_q[head_q[row_bank]].address.row};
    end
  end

  // Arrivals

  bank_t bank;
  assign bank = in_i.address.bank;
  assign in_ready_o = free_q != '0 && !(column_o.valid && served_bank == bank);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      free_q <= '1;
      arrivals_q <= '0;
      busy_q <= '0;
      open_q <= '0;
      for (int b = 0; b < Banks; b++) begin
        open_row_q[b] <= '0;
        anchors_q[b] <= '0;
        jumps_q[b] <= '0;
      end
    end else begin
      if (in_valid_i && in_ready_o) begin : arrive
        entry_t entry, anchor;
        entry_mask_t anchors;
        logic joins, hit, jumps;

        entry = '0;
        for (int i = Entries - 1; i >= 0; i--) if (free_q[i]) entry = entry_t'(i);
        anchors = anchors_q[bank];
        anchor  = tail_q[bank];
        joins   = 1'b0;
        for (int i = 0; i < Entries; i++) begin
          if (anchors[i]) begin
            if (request_q[i].address.row == in_i.address.row) begin
              joins  = 1'b1;
              anchor = entry_t'(i);
            end
          end
        end
        hit = open_q[bank] && open_row_q[bank] == in_i.address.row && jumps_q[bank] != jumps_t'(HitCap);
        jumps = busy_q[bank] && hit && !(joins && anchor == tail_q[bank]);

        if (!busy_q[bank]) begin
          head_q[bank] <= entry;
          tail_q[bank] <= entry;
        end else if (hit && !joins) begin
          next_q[entry] <= head_q[bank];
          head_q[bank]  <= entry;
        end else begin
          next_q[entry]  <= next_q[anchor];
          next_q[anchor] <= entry;
          if (anchor == tail_q[bank]) tail_q[bank] <= entry;
        end

        // The last jump leaves no anchor, which sends the row's next request to the back.
        if (joins) anchors[anchor] = 1'b0;
        anchors[entry] = !(jumps && jumps_q[bank] == jumps_t'(HitCap - 1));
        anchors_q[bank] <= anchors;
        if (jumps) jumps_q[bank] <= jumps_q[bank] + 1'b1;

        free_q[entry] <= 1'b0;
        request_q[entry] <= in_i;
        arrived_q[entry] <= arrivals_q;
        arrivals_q <= arrivals_q + 1'b1;
        busy_q[bank] <= 1'b1;
      end

      if (column_o.valid) begin
        free_q[served] <= 1'b1;
        anchors_q[served_bank][served] <= 1'b0;
        accessed_q[served_bank] <= 1'b1;
        if (served == tail_q[served_bank]) busy_q[served_bank] <= 1'b0;
        else head_q[served_bank] <= next_q[served];
      end

      if (row_o.op == RowPrecharge) open_q[row_bank] <= 1'b0;
      if (row_o.op == RowActivate) begin
        open_q[row_bank] <= 1'b1;
        open_row_q[row_bank] <= row_o.row;
        accessed_q[row_bank] <= 1'b0;
        // Reopening a row after a refresh earns it no more jumps.
        if (row_o.row != open_row_q[row_bank]) jumps_q[row_bank] <= '0;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && column_o.valid) begin
      served_once : assert (!free_q[served]);
      served_from_its_row :
      assert (column_o.request.address.bank == served_bank && open_q[served_bank] &&
              column_o.request.address.row == open_row_q[served_bank]);
    end
    if (rst_ni && empty_o) begin
      no_request_is_lost : assert (free_q == '1);
    end
  end
endmodule
