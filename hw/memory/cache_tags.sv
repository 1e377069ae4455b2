// The tags of a set-associative cache with true LRU replacement and a hashed set index.
//
// One line is looked up in a cycle, and the answer comes in that cycle. Nothing changes unless
// update_i is high: then a hit becomes the most recent line, and a miss replaces the least recent.
module cache_tags
  import gpu_pkg::index_bits, memory_pkg::*;
#(
    parameter int Sets = 4,
    parameter int Ways = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic lookup_i,
    input  key_t key_i,
    output logic hit_o,

    // On a miss: the line that an update would evict, if it is dirty.
    output logic victim_dirty_o,
    output key_t victim_o,

    input logic update_i,
    input logic dirty_i    // the update writes the line
);
  localparam int WayWidth = index_bits(Ways);
  typedef logic [index_bits(Sets)-1:0] set_t;
  typedef logic [WayWidth-1:0] way_t;
  typedef logic [Ways-1:0] way_mask_t;
  typedef way_t [Ways-1:0] order_t;  // the most recent way first

  key_t keys_q[Sets][Ways];
  way_mask_t valid_q[Sets], dirty_q[Sets];
  order_t order_q[Sets];  // ways that were never used stay last

  function automatic order_t first_order();
    for (int place = 0; place < Ways; place++) first_order[place] = way_t'(place);
  endfunction

  function automatic order_t to_front(order_t order, way_t used);
    order_t moving = '1;  // the places up to that of `used`
    for (int place = 0; place < Ways - 1; place++) begin
      if (order[place] == used) moving = ~(moving << (place + 1) * WayWidth);
    end
    return order & ~moving | order << WayWidth & moving | order_t'(used);
  endfunction

  localparam order_t FirstOrder = first_order();

  set_t set;
  way_t way;

  always_comb begin
    set = '0;
    way = '0;
    hit_o = 1'b0;
    victim_dirty_o = 1'b0;
    victim_o = '0;
    if (lookup_i) begin
      set = set_t'(spread(64'(key_i), Sets));
      way = order_q[set][Ways-1];
      for (int w = 0; w < Ways; w++) begin
        if (keys_q[set][w] == key_i && valid_q[set][w]) begin
          hit_o = 1'b1;
          way   = way_t'(w);
        end
      end
      if (!hit_o && dirty_q[set][way]) begin
        victim_dirty_o = 1'b1;
        victim_o = keys_q[set][way];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      for (int s = 0; s < Sets; s++) begin
        valid_q[s] <= '0;
        dirty_q[s] <= '0;
        order_q[s] <= FirstOrder;
      end
    end else if (update_i) begin
      order_q[set] <= to_front(order_q[set], way);
      if (!hit_o) begin
        keys_q[set][way]  <= key_i;
        valid_q[set][way] <= 1'b1;
      end
      if (!hit_o || dirty_i) dirty_q[set][way] <= dirty_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_ni && update_i) begin
      update_follows_a_lookup : assert (lookup_i);
      empty_ways_fill_first : assert (hit_o || !valid_q[set][way] || valid_q[set] == '1);
    end
  end
endmodule
