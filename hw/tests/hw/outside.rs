//! The RTL in other people's tools: Verilator and Yosys.

mod synthesis;

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use tempfile::TempDir;
use warptick_hw::Rtl;

use crate::harness::{Verdict, expect_all, files_for, run_testbench, testbenches};

/// Verilator's own library, which takes longer to compile than most testbenches.
const RUNTIME: [&str; 3] = ["verilated.o", "verilated_threads.o", "verilated_timing.o"];

fn written(rtl: &Rtl) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    rtl.write(folder.path()).unwrap();
    folder
}

fn stdout_of(command: &mut Command, folder: &Path) -> Verdict<String> {
    let program = command.get_program().to_owned();
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("{program:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    if output.status.success() { Ok(stdout) } else { Err(format!("{program:?} failed:\n{stdout}{stderr}")) }
}

/// Builds in the folder named `top`, with the runtime of an earlier build if there is one.
fn output_on_verilator(rtl: &Rtl, folder: &Path, top: &str, runtime_from: Option<&str>) -> Verdict<String> {
    let mut make_flags = String::from("OPT_FAST=-O0 OPT_SLOW=-O0 OPT_GLOBAL=-O0");
    fs::create_dir(folder.join(top)).unwrap();
    if let Some(earlier) = runtime_from {
        for object in RUNTIME {
            fs::copy(folder.join(earlier).join(object), folder.join(top).join(object)).unwrap();
            make_flags += &format!(" --old-file={object}");
        }
    }
    let mut verilator = Command::new("verilator");
    verilator.args(["--binary", "--assert", "--output-split", "0", "--unroll-count", "1"]);
    verilator.args(["--top", top, "--Mdir", top, "-o", "model", "-MAKEFLAGS", &make_flags]);
    stdout_of(verilator.args(files_for(rtl, top).iter().map(|(path, _)| path)), folder)?;

    let output = stdout_of(Command::new(folder.join(top).join("model")).arg("+verilator+quiet"), folder)?;
    Ok(output.split_inclusive('\n').filter(|line| !line.contains("Verilog $finish")).collect())
}

#[test]
#[ignore = "needs verilator"]
fn every_testbench_prints_the_same_on_verilator() {
    let rtl = Rtl::embedded();
    let folder = written(&rtl);
    let compare = |top, runtime_from| {
        let theirs = output_on_verilator(&rtl, folder.path(), top, runtime_from)?;
        let ours = run_testbench(&rtl, top, &[], &[])?;
        if ours == theirs { Ok(()) } else { Err(format!("{top} prints\n{ours}and on Verilator\n{theirs}")) }
    };
    let first = "mshr_tb";
    expect_all([compare(first, None)]);
    let others: Vec<_> = testbenches(&rtl).map(|(name, _)| name).filter(|&name| name != first).collect();
    let verdicts = others.par_iter().with_max_len(1).map(|top| compare(top, Some(first)));
    expect_all(verdicts.collect::<Vec<_>>());
}
