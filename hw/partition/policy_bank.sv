// Holds every policy, and puts the controller's questions to the one named. The others are never
// asked, so their state stands still.
//
// `warptick gpu` sets NumPolicies and the POLICY lines from the files policies/policy_NAME.sv, so a
// new policy needs an edit here only to be run by other tools.
module policy_bank
  import partition_pkg::*;
(
    policy_if.policy gpu,

    input  policy_name_t name_i,
    output logic         known_o,

    input  logic      asked_i,
    output decision_t decision_o
);
  localparam int NumPolicies = 12;

  logic [NumPolicies-1:0] selected;
  decision_t decisions[NumPolicies];

  `define POLICY(index, name) \
    assign selected[index] = name_i == policy_name_t'(`"name`"); \
    policy_``name u_``name (.gpu, .asked_i(asked_i && selected[index]), .decision_o(decisions[index]));

  `POLICY(0, combined)
  `POLICY(1, dss)
  `POLICY(2, even)
  `POLICY(3, fcfs)
  `POLICY(4, fixed)
  `POLICY(5, flare)
  `POLICY(6, gloop)
  `POLICY(7, hsm_fair)
  `POLICY(8, hsm_qos)
  `POLICY(9, npq)
  `POLICY(10, ppq)
  `POLICY(11, ppq_shared)
  `undef POLICY

  assign known_o = selected != '0;

  always_comb begin
    decision_o = '0;
    for (int p = 0; p < NumPolicies; p++) if (selected[p]) decision_o = decisions[p];
  end
endmodule
