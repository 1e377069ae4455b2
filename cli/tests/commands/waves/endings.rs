//! However a run ends, its waveform is whole; and a failure leaves one unasked.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::{finish, story};
use crate::Project;

const COUNTER: &str = "
module limiter (input logic clk, input logic [15:0] level);
  logic [15:0] most = 3000, unrelated = 0;
  initial void'($value$plusargs(\"most=%d\", most));
  always @(posedge clk) unrelated <= level;
  assert property (@(posedge clk) level > 5 |=> level < most) else $fatal(1, \"too high\");
endmodule
module tb;
  logic clk = 0;
  logic [15:0] count = 0;
  int log;
  always #5 clk = ~clk;
  always @(posedge clk) count <= (count + 1) & 16'h7fff;
  limiter u (.clk, .level(count));
  initial begin
    log = $fopen(\"log.txt\", \"a\");
    #20 $fdisplay(log, \"written\");
    $display(\"printed\");
    $fflush;
    if ($test$plusargs(\"dump\")) $dumpvars;
    if ($test$plusargs(\"short\")) $finish;
  end
endmodule";

#[test]
fn a_failure_leaves_its_last_stretch_and_repeats_nothing() {
    let project = Project::with(COUNTER);
    let printed = project.run("run tb.sv", 1);
    assert_eq!((printed.stdout.as_str(), project.read("log.txt").as_str()), ("printed\n", "written\n"));
    assert_eq!(printed.stderr.matches("at 30005").count(), 1, "{}", printed.stderr);
    assert!(printed.stderr.contains("warptick view tb.failure.vcd"), "{}", printed.stderr);
    let levels = &project.waves("tb.failure.vcd")["tb.u.level"];
    assert!(levels[0].0 > 20_000 && levels.contains(&(29_995, format!("{:016b}", 3000))), "{:?}", levels[0]);
    assert_eq!(levels.last(), Some(&(30_005, format!("{:016b}", 3001))));
    assert!(project.read("tb.failure.gtkw").contains(" 30005 30005\n"));
    let mut traces = project.traces("tb.failure.gtkw");
    traces[1..3].sort();
    assert_eq!(traces[..3], ["tb.clk", "tb.u.level[15:0]", "tb.u.most[15:0]"]);
}

#[test]
fn the_replay_leaves_the_dump_of_the_design_alone() {
    let project = Project::with(COUNTER);
    project.run("run tb.sv +dump", 1);
    assert_eq!(project.waves("dump.vcd")["tb.count"][0].0, 20);
    assert_eq!(project.read("log.txt"), "written\n");
}

#[test]
fn only_a_failure_that_no_waveform_shows_is_replayed() {
    let project = Project::with(COUNTER);
    for (flags, code) in [("+short", 0), ("--no-failure-wave", 1), ("--wave w.fst", 1)] {
        project.run(&format!("run tb.sv {flags}"), code);
        assert!(!project.path("tb.failure.vcd").exists(), "{flags}");
    }
    assert_eq!(project.waves("w.fst")["tb.count"].len(), 3002);
    assert!(project.read("w.gtkw").contains("-Failure\n"));
}

#[test]
fn a_failed_test_leaves_a_waveform() {
    let project = Project::with(COUNTER);
    assert!(project.run("test tb.sv +most=9", 1).stdout.contains("warptick view tb.failure.vcd"));
    assert_eq!(project.waves("tb.failure.vcd")["tb.count"].len(), 11);
}

#[test]
fn a_time_limit_leaves_a_whole_file() {
    let project = Project::with(COUNTER);
    for (flags, name) in [("--wave w.vcd", "w.vcd"), ("--wave w.fst", "w.fst"), ("", "tb.failure.vcd")] {
        project.run(&format!("run tb.sv --max-time 12 {flags}"), 1);
        assert_eq!(story(&project.waves(name), "tb.clk"), "0:0 5:1 10:0");
    }
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_a_whole_file() {
    let project = Project::with(COUNTER);
    for name in ["w.vcd", "w.fst"] {
        let mut command = project.command(&format!("run tb.sv +most=40000 --wave {name}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        finish(Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()]), 0);
        assert_eq!(child.wait().unwrap().code(), Some(1));
        let waves = project.waves(name);
        let (edges, counts) = (waves["tb.clk"].len(), waves["tb.count"].len());
        assert!(edges >= 5 && counts == edges / 2 + 1, "{name}: {edges} edges, {counts} counts");
        fs::remove_file(project.path("w.gtkw")).unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_ends_the_run_with_an_error() {
    let project = Project::with(COUNTER);
    std::os::unix::fs::symlink("/dev/full", project.path("dump.vcd")).unwrap();
    let printed = project.run("run tb.sv +most=40000 +dump", 1);
    assert!(printed.stderr.contains("cannot write dump.vcd: No space left"), "{}", printed.stderr);
}
