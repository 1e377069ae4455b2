//! `run`, `check` and `netlist`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::Project;

fn design(body: &str) -> Project {
    Project::new(&[("tb.sv", &format!("`timescale 1ns/1ps\nmodule tb;\n{body}\nendmodule"))])
}

#[test]
fn the_time_limit_is_a_failure() {
    let project = design("always #400 $display(\"tick\");");
    for limit in ["1us", "1000", "0.001ms", "'1_000_000 ps'"] {
        project
            .warptick(&format!("run tb.sv --max-time {limit}"))
            .exits(1)
            .prints("tick\ntick\n")
            .says("time limit");
    }
    project.warptick("run tb.sv --max-time soon").exits(2).says("250us");
}

#[test]
fn a_seed_gives_one_run() {
    let project = design("logic [63:0] unset; initial $display(\"%h %h\", unset, $urandom);");
    let run = |flags: &str| project.warptick(&format!("run tb.sv {flags}")).exits(0).stdout;
    assert!(run("").starts_with("0000000000000000 "));
    assert!(!run("--random-init").starts_with("0000000000000000 "));
    assert_eq!(run("--seed 5 --random-init"), run("--seed 5 --random-init --engine reference"));
    assert_ne!(run("--seed 5"), run("--seed 6"));
}

#[test]
fn assertions_can_be_left_out() {
    let project = design("initial begin assert (1 == 2); $display(\"on\"); end");
    project.warptick("run tb.sv").exits(1).prints("on\n").says("tb.sv:3:");
    project.warptick("run tb.sv --no-assert").exits(0).prints("on\n");
}

#[test]
fn statistics_stay_off_standard_output() {
    let project = design("logic clk = 0; always #5 clk = !clk; initial #100 $finish;");
    project.warptick("run tb.sv --stats --profile").exits(0).prints("").says("cycles/s");
}

#[test]
fn a_closed_pipe_ends_the_run_without_a_panic() {
    let project = design("always #1 $display(\"line\");");
    let mut child =
        project.command("run tb.sv").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "line");
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
}

#[test]
fn check_refuses_but_does_not_run() {
    design("initial $fatal(1, \"ran\");").warptick("check tb.sv").exits(0).prints("");
    design("wire a, b; assign a = !b; assign b = a;").warptick("check tb.sv").exits(2).says("loop");
}

#[test]
fn a_netlist_in_each_format() {
    let project = Project::new(&[(
        "add.sv",
        "module add(input [7:0] a, b, output [7:0] total); assign total = a + b; endmodule",
    )]);
    project.warptick("netlist add.sv").exits(0).says("total");
    project.warptick("netlist add.sv --format dot").exits(0).says("digraph").says("total");
    let json = project.warptick("netlist add.sv --format json").exits(0).says("total").stdout;
    serde_json::from_str::<serde_json::Value>(&json).unwrap();
}
