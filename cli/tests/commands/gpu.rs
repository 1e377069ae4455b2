//! `warptick gpu` and `warptick init`, in a folder that holds nothing else.

use serde_json::Value;

use crate::{Answer, Project};

/// A context switch on a GPU of two SMs, with a gather and a trace.
pub const SCENARIO: &str = r#"version = 1
preset = "tiny"
policy = "ppq"
context_scale = 8
[parameters]
num_sms = 2
[settings]
epoch = 1000
[[app]]
kernels = [{ kernel = "spmv", blocks = 6 }, { kernel = "matmul", blocks = 4 }]
restart = false
[[app]]
name = "=urgent, \"traced\""
trace = "my traces/kernel-1.traceg"
priority = 1
start = 300
poisson = 1500
requests = 2
"#;

const TRACE: &str = "-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-accelsim tracer version = 3\n\
    #BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 2\n\
    0000 00000007 1 R4 LDG.E 1 R2 4 2 0x7f0000001000 512 128\n\
    0010 ffffffff 0 STG.E 2 R2 R4 4 1 0x7f0000008000 4\n#END_TB\n";

pub fn project(more: &[(&str, &str)]) -> Project {
    Project::new(&[&[("mix.toml", SCENARIO), ("my traces/kernel-1.traceg", TRACE)], more].concat())
}

pub fn json(answer: Answer) -> Value {
    serde_json::from_str(&answer.exits(0).stdout).unwrap()
}

#[test]
fn the_first_command_gives_a_table_a_report_and_a_waveform() {
    let project = Project::new(&[]);
    let answer = project
        .warptick("gpu preempt --report out/preempt.html --wave out/preempt.fst --wave-depth 1")
        .exits(0);
    answer.says("normalized progress").says("blocks saved").says("ANTT");
    assert!(
        ["saving", "restoring", "true slowdown"]
            .iter()
            .all(|text| project.read("out/preempt.html").contains(text))
    );
    assert!(project.0.path().join("out/preempt.fst").metadata().unwrap().len() > 1000);
}

#[test]
fn two_traces_share_the_gpu_under_each_policy() {
    let trace = "--trace 'my traces/kernel-1.traceg'";
    let result = json(
        project(&[])
            .warptick(&format!("gpu {trace} {trace} --preset tiny --policy fcfs --policy dss:drain --json")),
    );
    for (run, policy) in result["runs"].as_array().unwrap().iter().zip(["fcfs", "dss"]) {
        assert_eq!(run["policy"], policy);
        assert!(["cycles", "antt", "stp", "fairness"].iter().all(|key| run[key].as_f64().unwrap() > 0.0));
        for (app, name) in run["apps"].as_array().unwrap().iter().zip(["my traces", "my traces-2"]) {
            assert_eq!(app["name"], name);
            assert_eq!(
                ["blocks", "warp_instructions", "load_lines", "store_lines"].map(|key| &app[key]),
                [1, 2, 3, 1]
            );
        }
    }
}

#[test]
fn an_export_prints_the_line_of_the_run_and_replaces_nothing() {
    let project = project(&[]);
    let result = json(project.warptick("gpu mix.toml --export out --json"));
    assert!(result["apps"][0]["saved_blocks"].as_u64().unwrap() > 0);
    let line = format!("{}\n", result["result_line"].as_str().unwrap());
    project.warptick("run -F out/files.f --top tb +workload=out").exits(0).prints(&line);
    project.warptick("gpu mix.toml --export out").exits(2).says("is not empty");
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let project = project(&[
        ("bad.toml", "version = 1\n\npolcy = 'dss'\n"),
        ("cut.traceg", &TRACE[..TRACE.len() - 30]),
    ]);
    project.warptick("gpu bad.toml").exits(2).prints("").says("bad.toml:3:1").says("did you mean `policy`?");
    project.warptick("gpu --trace cut.traceg").exits(2).says("cut.traceg:9");
    project.warptick("gpu cut.traceg").exits(2).says("give it with `--trace`");
    project.warptick("gpu prempt").exits(2).says("did you mean `preempt`?");
    project.warptick("gpu mix.toml --report mix.toml").exits(2).says("ends in .html");
    project.warptick("gpu mix.toml --wave mix.vcd --wave-scope nowhere").exits(2).says("`nowhere`");
    let answer = project.warptick("study mdm --predict mix.toml --preset k21").exits(2).says("`k21`");
    assert!(!answer.stderr.contains("mix.toml"), "the flag is at fault, not the file");
}

#[test]
fn init_replaces_no_file() {
    let project = Project::new(&[("mine/scenarios/share.toml", "edited")]);
    project.warptick("init mine").exits(2).says("share.toml");
    assert_eq!(project.read("mine/scenarios/share.toml"), "edited");
    assert!(!project.0.path().join("mine/hw").exists());
}

mod outside {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs verilator"]
    fn one_verilator_build_runs_any_export_to_the_same_line() {
        let project = project(&[("main.cpp", include_str!("../../../bench/src/driver.cpp"))]);
        let policies = ["ppq:switch", "dss:flush", "hsm_fair:auto"];
        let export = |policy: &str| {
            json(
                project.warptick(&format!("gpu mix.toml --policy {policy} --export {} --json", &policy[..3])),
            )
        };
        let results = policies.map(export);
        let mut verilator = Command::new("verilator");
        verilator.current_dir(project.0.path().join("ppq"));
        verilator.args(
            "--cc --exe --build -j 2 --no-timing +define+EXTERNAL_CLOCK --top-module tb -f files.f"
                .split(' '),
        );
        verilator
            .args(["-MAKEFLAGS", "OPT_FAST=-O0 OPT_SLOW=-O0 OPT_GLOBAL=-O0", "--Mdir"])
            .args(["obj", "main.cpp"].map(|name| project.0.path().join(name)));
        let built = verilator.output().expect("verilator is not on the PATH");
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        for (policy, result) in policies.iter().zip(results) {
            let output = Command::new(project.0.path().join("obj/Vtb"))
                .current_dir(project.0.path().join(&policy[..3]))
                .output()
                .unwrap();
            assert_eq!(
                String::from_utf8_lossy(&output.stdout).lines().next(),
                result["result_line"].as_str(),
                "{policy}"
            );
        }
    }
}
