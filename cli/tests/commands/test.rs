//! `warptick test`.

use crate::Project;

const COUNTER: &str = "module counter(input logic clk, rst, output logic [31:0] count);
  always_ff @(posedge clk)
    if (rst)
      count <= 0;
    else if (count == 100)
      count <= 0;
    else
      count <= count + 1;
endmodule";

/// Counts three edges, with or without a reset first.
fn counter_bench(name: &str, reset: u8) -> String {
    format!(
        "module {name};
  logic clk = 0, rst = {reset};
  logic [31:0] count;
  counter dut(.*);
  always #5 clk = !clk;
  initial begin
    if (rst) @(negedge clk) rst = 0;
    repeat (3) @(negedge clk);
    $display(\"counted\");
    assert (count == 3);
    $finish;
  end
  cover property (@(posedge clk) count == 2);
  cover property (@(posedge clk) count == 50 && !rst);
endmodule"
    )
}

fn counters() -> Project {
    Project::new(&[
        ("rtl/counter.sv", COUNTER),
        ("my tests/good_tb.sv", &counter_bench("good_tb", 1)),
        ("my tests/no_reset_tb.sv", &counter_bench("no_reset_tb", 0)),
    ])
}

fn repeat_command(report: &str) -> &str {
    report
        .lines()
        .find_map(|line| line.trim().strip_prefix("warptick "))
        .expect("a command that repeats the run")
}

#[test]
fn random_state_exposes_a_missing_reset_and_the_command_repeats_it() {
    let project = counters();
    let answer = project.warptick("test --seeds 2").exits(1).says("1 passed; 1 failed");
    let answer = answer.says("test good_tb (my tests/good_tb.sv) ... ok").says("FAILED (2 of 4 runs)");
    let answer =
        answer.says("seed 1, random state").says("counted").says("assert (count == 3);").says("30 ns");
    let operand = answer.stdout.lines().find(|line| line.contains("count = ")).expect("the operand's value");
    project.warptick(repeat_command(&answer.stdout)).exits(1).says(operand);
}

#[test]
fn modules_are_found_outside_the_paths_given() {
    counters().warptick("test 'my tests/good_tb.sv'").exits(0).says("1 passed; 0 failed");
    counters().warptick("test --filter good").exits(0).says("1 passed; 0 failed; 1 filtered out");
}

#[test]
fn testbenches_get_their_nearest_modules_and_no_macros_of_others() {
    let bench = |own: u8| {
        format!(
            "`ifndef OWN\n`define OWN {own}\n`endif\n`include \"check.svh\"
            module tb; int y; leaf u(y); helper h(); initial #1 `CHECK(y == `OWN * `TEN + p::ZERO) endmodule"
        )
    };
    let project = Project::new(&[
        ("a/tb.sv", &bench(1)),
        ("a/leaf.sv", "module leaf(output int y); assign y = `TEN; endmodule"),
        ("b/tb.sv", &bench(2)),
        ("b/leaf.sv", "module leaf(output int y); assign y = 20; endmodule"),
        ("z/package.sv", "`define TEN 10\npackage p; localparam ZERO = 0; endpackage"),
        ("z/helper.sv", "module helper; initial $display(\"no testbench\"); endmodule"),
        ("z/include/check.svh", "`define CHECK(x) assert (x);"),
    ]);
    project.warptick("test --seeds 1").exits(0).says("2 passed; 0 failed");
}

#[test]
fn a_testbench_that_never_ends_fails() {
    let project = Project::new(&[("tb.sv", "module tb; always #1 $display(\"still going\"); endmodule")]);
    let answer = project.warptick("test --timeout 1 --seeds 1").exits(1).says("--timeout");
    assert!(answer.stdout.len() < 20_000);
    let answer = project.warptick("test --max-time 50ns").exits(1).says("time limit");
    project.warptick(repeat_command(&answer.stdout)).exits(1);
}

#[test]
fn a_testbench_that_falls_idle_before_its_finish_fails() {
    let project = Project::new(&[
        ("stuck.sv", "module stuck; logic done = 0; initial begin wait (done); $finish; end endmodule"),
        ("plain.sv", "module plain; logic bad = 0; initial #1 if (bad) $finish; endmodule"),
    ]);
    let answer = project.warptick("test").exits(1).says("1 passed; 1 failed").says("never reached");
    project.warptick(repeat_command(&answer.stdout)).exits(0).says("warning: the testbench hangs");
}

#[test]
fn finding_nothing_fails() {
    Project::new(&[("counter.sv", COUNTER)]).warptick("test").exits(1).says("no testbench");
    counters().warptick("test --filter nothing").exits(1).says("no testbench");
    counters().warptick("test gone").exits(2).says("cannot read gone");
}

#[test]
fn a_file_that_does_not_compile_fails_and_the_rest_still_run() {
    let project = Project::new(&[
        ("good.sv", "module good; initial $finish; endmodule"),
        ("syntax.sv", "module syntax; initial $finish endmodule"),
        ("name.sv", "module name; initial missing = 1; endmodule"),
    ]);
    project.warptick("test").exits(2).says("1 passed; 2 failed").says("syntax.sv:1:").says("name.sv:1:");
}

#[test]
fn runs_that_write_one_file_do_not_disturb_each_other() {
    let project = Project::new(&[(
        "tb.sv",
        r#"module tb; int f, sent, got;
          initial repeat (50) begin
            sent = $urandom;
            f = $fopen("scratch.txt", "w"); $fdisplay(f, "%0d", sent); $fclose(f);
            f = $fopen("scratch.txt", "r"); void'($fscanf(f, "%d", got)); $fclose(f);
            assert (got == sent);
          end
        endmodule"#,
    )]);
    project.warptick("test --seeds 8 --jobs 4").exits(0);
}

#[test]
fn junit_is_well_formed_whatever_the_design_prints() {
    let project = Project::new(&[
        ("good.sv", "module good; initial $finish; endmodule"),
        (
            "odd.sv",
            r#"module odd; initial begin $display("\001\033[1m]]>"); $error("a < b & \"c\""); end endmodule"#,
        ),
    ]);
    project.warptick("test --seeds 1 --junit out/junit.xml").exits(1);
    let xml = project.read("out/junit.xml");
    assert!(xml.contains(r#"<testsuites name="warptick" tests="4" failures="2" errors="0""#), "{xml}");
    assert!(xml.contains("a &lt; b &amp; &quot;c&quot;") && !xml.contains(['\u{1}', '\u{1b}']), "{xml}");
    let mut reader = quick_xml::Reader::from_str(&xml);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
}

#[test]
fn a_report_never_replaces_a_source() {
    let project = counters();
    project.warptick("test --junit rtl/counter.sv").exits(2);
    assert_eq!(project.read("rtl/counter.sv"), COUNTER);
}

#[test]
fn coverage_counts_lines_and_branches_over_all_runs() {
    for engine in ["jit", "reference"] {
        let project = counters();
        let answer =
            project.warptick(&format!("test --filter good --seeds 1 --coverage c.info --engine {engine}"));
        answer.exits(0).says("1 of 2 cover statements").says("never hit:\n    my tests/good_tb.sv:14:3\n");
        let lcov = project.read("c.info");
        let record = lcov.split("end_of_record").find(|record| record.contains("SF:rtl/counter.sv")).unwrap();
        // Two runs, each of one edge in reset and three out of it.
        for line in ["DA:3,8", "DA:4,2", "DA:6,0", "DA:8,6", "BRDA:3,0,0,2"] {
            assert!(record.lines().any(|found| found == line), "no {line} in {record}");
        }
    }
}
