//! Which signals and times a waveform holds, and their values.

use super::story;
use crate::Project;

const DESIGN: &str = "
package kinds;
  typedef enum logic [1:0] {Idle, Busy, Done} state_e;
  typedef struct packed { state_e state; logic [1:0][2:0] halves; } packet_t;
  logic [1:0] seen = 0;
endpackage
interface link; logic [1:0] data; endinterface
module leaf (input logic clk, link out);
  logic [1:0] count = 0;
  wire [1:0] unread = ~count;
  always @(posedge clk) count <= count + 1;
  assign out.data = count;
endmodule
module tb;
  import kinds::*;
  logic clk = 0;
  always #5 clk = ~clk;
  packet_t packets[2:1];
  struct { logic [1:0] list[2]; real ratio; } loose;
  logic [1:0] grid[2][-1:0];
  logic [0:2][1:0] rising = 6'b01_10_11;
  logic [1:0] memory[1000];
  logic [69:0] wide = 0;
  string name = \"left out\";
  for (genvar i = 0; i < 2; i++) begin : lane
    link bus ();
    leaf u (.clk, .out(bus));
  end
  initial begin
    #12 packets[2] = '{state: Busy, halves: {3'd5, 3'd2}};
    loose.list[1] = 2;
    loose.ratio = 0.5;
    grid[1][-1] = 3;
    memory[999] = 1;
    wide[69] = 1;
    seen = 1;
    #20 $display(\"%0d\", lane[1].bus.data);
    $finish;
  end
endmodule";

#[test]
fn every_kind_of_signal_has_its_value_on_both_engines_and_in_both_formats() {
    let project = Project::with(DESIGN);
    assert_eq!(project.run("run tb.sv --wave jit.vcd", 0).stdout, project.run("run tb.sv", 0).stdout);
    let waves = project.waves("jit.vcd");
    for (name, expected) in [
        ("tb.lane[1].u.unread", "0:11 5:10 15:01 25:00"),
        ("tb.lane[0].bus.data", "0:00 5:01 15:10 25:11"),
        ("tb.packets[2].state", "0:00 12:01"),
        ("tb.packets[2].halves[1]", "0:000 12:101"),
        ("tb.packets[1].halves[1]", "0:000"),
        ("tb.loose.list[0]", "0:00"),
        ("tb.loose.list[1]", "0:00 12:10"),
        ("tb.loose.ratio", "0:0 12:0.5"),
        ("tb.grid[1][-1]", "0:00 12:11"),
        ("tb.grid[1][0]", "0:00"),
        ("tb.rising[0]", "0:01"),
        ("tb.wide", &format!("0:{:070} 12:1{:069}", 0, 0)),
        ("kinds.seen", "0:00 12:01"),
    ] {
        assert_eq!(story(&waves, name), expected, "{name}");
    }
    assert!(!waves.contains_key("tb.memory[999]"));
    project.run("run tb.sv --wave reference.fst --engine reference", 0);
    assert_eq!(project.waves("reference.fst"), waves);
    assert!(project.read("jit.names/state_e.txt").contains("1 Busy"));
}

#[test]
fn scopes_and_depth_choose_the_signals() {
    let project = Project::with(DESIGN);
    let names = |flags: &str| {
        project.run(&format!("run tb.sv --wave w.vcd {flags}"), 0);
        project.waves("w.vcd").into_keys().collect::<Vec<_>>()
    };
    assert_eq!(names("--wave-scope tb.lane[0].bus --wave-scope wide"), ["tb.lane[0].bus.data", "tb.wide"]);
    assert_eq!(names("--wave-scope lane[1]").len(), 4);
    assert!(names("--wave-depth 1").iter().all(|name| !name.contains("lane")));
    assert_eq!(names("--wave-scope memory").len(), 1000);
    assert!(names("--wave-arrays 1000").contains(&"tb.memory[999]".into()));
    assert_eq!(story(&project.waves("w.vcd"), "tb.memory[999]"), "0:00 12:01");
}

#[test]
fn a_window_opens_on_the_values_that_hold_at_its_start() {
    let project = Project::with(DESIGN);
    for name in ["w.vcd", "w.fst"] {
        project.run(&format!("run tb.sv --wave {name} --wave-from 7 --wave-to 15"), 0);
        assert_eq!(story(&project.waves(name), "tb.clk"), "7:1 10:0 15:1");
        project.run(&format!("run tb.sv --wave {name} --wave-from 1000"), 0);
        assert_eq!(story(&project.waves(name), "tb.clk"), "32:0");
    }
}

#[test]
fn a_request_that_cannot_be_met_is_refused_before_the_run() {
    let project = Project::with(DESIGN);
    for (flags, expected) in [
        ("--wave w.vcd --wave-scope tb.lane[1].x", "tb.lane[1] has bus, u"),
        ("--wave w.vcd --wave-from 9 --wave-to 3", "ends before it starts"),
        ("--wave missing/w.vcd", "cannot write missing/w.vcd"),
        ("--wave w.vcd --wave-view missing.toml", "cannot read missing.toml"),
        ("--wave tb.sv", "ends in .vcd or .fst"),
    ] {
        let printed = project.run(&format!("run tb.sv {flags}"), 2);
        assert!(printed.stdout.is_empty() && printed.stderr.contains(expected), "{}", printed.stderr);
        assert!(!project.path("w.vcd").exists());
    }
}

fn dumping(tasks: &str) -> Project {
    Project::with(&format!(
        "module child; logic [3:0] count = 0; always #10 count++; endmodule
         module tb; logic own = 0; child u (); initial begin {tasks} $display(\"done\"); $finish; end endmodule"
    ))
}

#[test]
fn the_dump_tasks_start_pause_and_resume() {
    let project = dumping(
        "$display(\"once\"); #15 $dumpfile(\"d.fst\"); $dumpvars(0, u); #10 $dumpoff; #20 $dumpon; #10",
    );
    assert_eq!(project.run("run tb.sv", 0).stdout, "once\ndone\n");
    let waves = project.waves("d.fst");
    assert_eq!(story(&waves, "tb.u.count"), "15:0001 20:0010 25:xxxx 45:0100 50:0101");
    assert_eq!((waves.len(), project.traces("d.gtkw")), (1, vec!["tb.u.count[3:0]".into()]));
}

#[test]
fn a_dump_and_the_flag_each_get_their_file() {
    let project = dumping("$dumpvars(1, tb); #5 $dumpall; $dumpflush; $dumpvars; #10");
    assert!(project.run("run tb.sv --wave w.vcd", 0).stderr.contains("`$dumpvars` has no effect"));
    assert_eq!((project.waves("dump.vcd").len(), project.waves("w.vcd").len()), (1, 2));
    assert!(project.read("dump.vcd").contains("#5\n$dumpall\n"));
    project.run("run tb.sv --wave ./dump.vcd", 0);
    assert_eq!(project.waves("dump.vcd"), project.waves("w.vcd"));
}

#[test]
fn a_dump_ends_at_its_limit() {
    let project = dumping("$dumplimit(1000); $dumpvars; #100000");
    project.run("run tb.sv", 0);
    assert!((1000..1100).contains(&project.read("dump.vcd").len()));
}

#[test]
fn a_dump_of_nothing_only_warns() {
    let project = dumping("begin : empty $dumpvars(0, empty); end #10");
    project.run("run tb.sv --wave w.vcd", 0).prints("done\n").says("no signal to write");
    assert_eq!(story(&project.waves("w.vcd"), "tb.own"), "0:0");
    let project = dumping("begin : tb $dumpvars(0, tb); end #10");
    project.run("run tb.sv", 0);
    assert_eq!(project.waves("dump.vcd").len(), 2);
}

#[test]
fn a_wire_on_the_output_of_shared_code_is_there() {
    let project = Project::with(
        "module lane (input logic clk, input logic [7:0] step, output logic [7:0] sum = 0);
          always @(posedge clk) sum <= sum + step;
          for (genvar i = 0; i < 200; i++) begin : g
            logic [7:0] mixed = 0;
            always @(posedge clk) mixed <= (mixed ^ sum) * 8'(i) + step;
          end
        endmodule
        module tb;
          logic clk = 0;
          for (genvar i = 0; i < 8; i++) begin : g
            logic [7:0] total;
            lane u (.clk, .step(8'd3), .sum(total));
          end
          initial repeat (4) #1 clk = ~clk;
        endmodule",
    );
    project.run("run tb.sv --wave w.vcd --stats", 0).says("unit lane: 8 instances");
    assert_eq!(story(&project.waves("w.vcd"), "tb.g[7].total"), "0:00000000 1:00000011 3:00000110");
}
