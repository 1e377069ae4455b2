//! Our waveforms against Verilator's, and our views in the real GTKWave.

use std::fs;
use std::process::Command;

use warptick_waveforms::view::Curated;

use super::reader::read_by_way_of_gtkwave;
use super::views::{exported_gpu, trace_gpu};
use super::{finish, repository};
use crate::Project;

/// Verilator repeats the top's ports, and an interface under each port that leads to it. A file descriptor is each
/// simulator's own choice.
fn is_comparable(name: &str) -> bool {
    let is_policy_port = name.contains(".u_policies.") && name.contains(".gpu.");
    !(name.starts_with("$rootio.") || is_policy_port || name == "tb.u_driver.workload")
}

/// Runs the testbench that `sources` name on both simulators, and compares every signal that Verilator dumps.
fn compare_with_verilator(project: &Project, sources: &[&str], plusargs: &[&str], fewest_signals: usize) {
    let objects = tempfile::tempdir().unwrap();
    let mut verilator = Command::new("verilator");
    verilator.current_dir(project.path("")).args(sources).arg("--Mdir").arg(objects.path());
    verilator.args("--binary --timing -j 0 -Wno-fatal --x-assign 0 --x-initial 0 --top-module tb".split(' '));
    verilator.args("--trace-vcd --trace-structs --no-trace-params --trace-max-array 64".split(' '));
    finish(verilator.args(["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"]), 0);
    let mut verilated = Command::new(objects.path().join("Vtb"));
    finish(verilated.current_dir(project.path("")).args(plusargs).arg("+vcd=theirs.vcd"), 0);
    for name in ["ours.vcd", "ours.fst"] {
        finish(
            project.command(&format!("run --wave-arrays 4096 --wave {name}")).args(sources).args(plusargs),
            0,
        );
    }

    // Without this, wellen would join one-bit elements into a vector in our file alone.
    let respelt = project.read("theirs.vcd").replace("] [0:0] $end", "] $end");
    fs::write(project.path("theirs.vcd"), respelt).unwrap();
    let (ours, theirs) = (project.waves("ours.vcd"), project.waves("theirs.vcd"));
    assert!(ours == project.waves("ours.fst"));
    assert!(ours == read_by_way_of_gtkwave(&project.path("ours.fst")));
    assert!(ours == read_by_way_of_gtkwave(&project.path("ours.vcd")));
    let (mut compared, mut differences) = (0, Vec::new());
    // Verilator runs the statements that follow a `$finish`, so the last step is left out.
    let end = theirs.values().filter_map(|changes| Some(changes.last()?.0)).max().unwrap();
    let before_end = |changes: &[(u64, String)]| changes.partition_point(|(time, _)| *time < end);
    for (name, expected) in theirs.iter().filter(|(name, _)| is_comparable(name)) {
        let expected = &expected[..before_end(expected)];
        match ours.get(name).map(|found| &found[..before_end(found)]) {
            Some(found) if found == expected => compared += 1,
            Some(found) => {
                let at = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
                differences.push(format!("{name}: {:?}, not {:?}", found.get(at), expected.get(at)));
            }
            None => differences.push(format!("{name} is missing")),
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(compared >= fewest_signals, "only {compared} signals");
}

#[test]
#[ignore = "needs Verilator, GTKWave and DESIGNS"]
fn picorv32_has_the_values_that_verilator_dumps() {
    let designs = repository().join("bench/designs");
    let (list, program) = (designs.join("picorv32.f"), designs.join("program/bench.hex"));
    let plusargs = ["+cycles=5000", &format!("+hex={}", program.display())];
    compare_with_verilator(&Project::new(&[]), &["-F", list.to_str().unwrap()], &plusargs, 300);
}

#[test]
#[ignore = "needs Verilator and GTKWave"]
fn the_tiny_gpu_has_the_values_that_verilator_dumps() {
    compare_with_verilator(&exported_gpu(), &["-f", "files.f"], &["+cycles=3000"], 10_000);
}

#[test]
#[ignore = "needs GTKWave and Xvfb"]
fn gtkwave_finds_every_trace_of_every_view() {
    const LIST_TRACES: &str = "
        for {set i 0} {$i < [gtkwave::getTotalNumTraces]} {incr i} {
            if {([gtkwave::getTraceFlagsFromIndex $i] & 0x20200) == 0} { puts TRACE }
        }
        gtkwave::/File/Quit";
    let project = exported_gpu();
    fs::write(project.path("list.tcl"), LIST_TRACES).unwrap();
    for view in Curated::built_in() {
        let name = view.name();
        trace_gpu(&project, name);
        let mut gtkwave = Command::new("xvfb-run");
        gtkwave.current_dir(project.path("")).args(["--auto-servernum", "gtkwave", "--script", "list.tcl"]);
        let printed = finish(gtkwave.args([format!("{name}.fst"), format!("{name}.gtkw")]), 0);
        assert_eq!(
            printed.stdout.matches("TRACE").count(),
            project.traces(&format!("{name}.gtkw")).len(),
            "{name}"
        );
    }
}
