// Walks the SM table, one row a cycle, whenever something has happened that a policy could care
// about. For each quota that the policy changes it then takes one cycle to tell the SM.
//
// Kernels are admitted only between walks, and only once the policy has seen the end of the last
// one, so a policy never mistakes an application's next kernel for its previous one.
module table_walker
  import gpu_pkg::*;
  import partition_pkg::*;
#(
    parameter  int NumSms = 4,
    localparam int SmBits = index_bits(NumSms)
) (
    input logic   clk_i,
    input logic   rst_ni,
    input cycle_t now_i,

    // A change in any of the first three starts a walk, as does the end of an epoch.
    input app_settings_t   apps_i       [MaxApps],
    input app_mask_t [4:0] situation_i,
    input logic [NumSms-1:0] spare_i,
    input logic [NumSms-1:0] reserved_i,
    input logic            epoch_valid_i,

    input  logic kernel_done_i,
    input  logic arriving_i,     // commands that arrive back to back are judged together
    input  logic admissible_i,
    output logic admit_o,

    // The question to the policy, and its answer.
    output logic              asked_o,
    output logic              planning_o,
    output cycle_t            began_at_o,
    output logic              epoch_ended_o,
    output logic [SmBits-1:0] sm_o,
    input  quotas_t           quotas_i,       // as they stand
    input  app_mask_t         involved_i,     // has a block on the SM, or may be launching one
    input  decision_t         decision_i,
    input  mechanism_choice_e mechanism_i,    // the scenario's
    output logic              write_o,

    // The order to SM sm_o about one application.
    output logic              order_o,
    output app_t              order_app_o,
    output cycle_t            order_at_o,
    output mechanism_choice_e choice_o,
    input  cycle_t            patience_i,   // if not 0, give the order again after so long
    output logic              overdue_o     // this is such an order
);
  typedef logic [NumSms-1:0] sm_mask_t;

  typedef enum logic [2:0] {
    Idle,
    Planning,
    SpareSms,
    AllSms,
    OverdueSms  // those that were given time to leave, and are still reserved
  } state_e;

  state_e state_q;
  sm_mask_t rows_left_q, spare_seen_q, draining_q;
  app_mask_t [4:0] situation_seen_q;
  app_settings_t apps_seen_q[MaxApps];
  app_mask_t orders_q;
  logic [SmBits-1:0] next_sm, order_sm_q;
  cycle_t wake_at_q, overdue_at_q, patience;
  knob_t patience_q;  // the policy's
  logic again_q, kernel_ended_q, epoch_pending_q;
  logic apps_changed, changed, alarm, overdue, visiting;

  always_comb begin
    apps_changed = 1'b0;
    for (int a = 0; a < MaxApps; a++) apps_changed |= apps_i[a] != apps_seen_q[a];
  end

  assign changed = again_q || kernel_ended_q || epoch_pending_q || apps_changed ||
      situation_i != situation_seen_q || spare_i != spare_seen_q;

  always_comb begin
    alarm   = 1'b0;
    overdue = 1'b0;
    if (wake_at_q != '0) alarm = now_i >= wake_at_q;
    if (draining_q != '0) overdue = now_i >= overdue_at_q;
  end

  always_comb begin
    next_sm = '0;
    for (int sm = NumSms - 1; sm >= 0; sm--) if (rows_left_q[sm]) next_sm = SmBits'(sm);
  end

  assign admit_o = state_q == Idle && admissible_i && !kernel_ended_q;
  assign planning_o = state_q == Planning;
  assign order_o = orders_q != '0;
  assign order_app_o = lowest(orders_q);
  assign overdue_o = state_q == OverdueSms;
  assign visiting = rows_left_q != '0 && !order_o;
  assign asked_o = planning_o || visiting && !overdue_o;
  assign sm_o = order_o ? order_sm_q : next_sm;
  assign patience = overdue_o ? '0 : patience_i != '0 ? patience_i : cycle_t'(patience_q);
  assign write_o = visiting && !overdue_o && decision_i.quotas != quotas_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Idle;
      {rows_left_q, draining_q, orders_q, wake_at_q} <= '0;
      {kernel_ended_q, epoch_pending_q, epoch_ended_o} <= '0;
      again_q <= 1'b1;
    end else begin
      if (state_q == Idle) begin
        if (overdue) begin
          state_q <= OverdueSms;
          rows_left_q <= draining_q & reserved_i;
          draining_q <= '0;
        end else if ((changed || alarm) && !admit_o && !arriving_i) begin
          state_q <= Planning;
          began_at_o <= now_i;
          epoch_ended_o <= epoch_pending_q;
          {again_q, kernel_ended_q, epoch_pending_q} <= '0;
          situation_seen_q <= situation_i;
          spare_seen_q <= spare_i;
          apps_seen_q <= apps_i;
        end
      end else if (planning_o) begin
        if (!decision_i.still_planning) begin
          state_q <= SpareSms;
          rows_left_q <= spare_i;
        end
      end else if (order_o) begin
        orders_q[order_app_o] <= 1'b0;
        order_at_o <= order_at_o + 1'b1;
        if (patience != '0) begin
          draining_q[order_sm_q] <= 1'b1;
          if ((draining_q & reserved_i) == '0 || order_at_o + patience < overdue_at_q)
            overdue_at_q <= order_at_o + patience;
        end
      end else if (visiting) begin
        rows_left_q[next_sm] <= 1'b0;
        order_sm_q <= next_sm;
        order_at_o <= now_i + 1'b1;
        if (overdue_o) orders_q <= '1;
        else wake_at_q <= decision_i.wake_at;
        if (write_o) begin
          again_q <= 1'b1;
          patience_q <= decision_i.patience;
          choice_o <= decision_i.own_mechanism ? decision_i.mechanism : mechanism_i;
          if (!reserved_i[next_sm]) draining_q[next_sm] <= 1'b0;
          for (int a = 0; a < MaxApps; a++)
            orders_q[a] <= involved_i[a] && decision_i.quotas[a] != quotas_i[a];
        end
      end else if (state_q == SpareSms) begin
        state_q <= AllSms;
        rows_left_q <= '1;
      end else begin
        state_q <= Idle;
      end
      if (kernel_done_i) kernel_ended_q <= 1'b1;
      if (epoch_valid_i) epoch_pending_q <= 1'b1;
    end
  end
endmodule
