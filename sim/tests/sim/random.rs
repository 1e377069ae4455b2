//! Random legal designs must print the same on the optimised engine, on the reference engine, and on Icarus.
//!
//! `WARPTICK_DESIGNS` sets how many are tried, `WARPTICK_SEED` which, and `WARPTICK_ITEMS` how large they get.
//! A failure is shrunk and saved as a file. With its right output, that file is a case for `cli/tests/cases/pass`.
//!
//! The two engines share the front end and the lowering of processes, so only Icarus can find a fault there.

mod expression;
mod module;
mod statement;
mod tags;
mod tape;
mod testbench;

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use warptick_compiler::ir::Design;
use warptick_compiler::{ElabOptions, Observe, Sources, elaborate};
use warptick_sim::runtime::mix;
use warptick_sim::{BuildOptions, End, Engine, Program, RunOptions};

use testbench::Dialect;

/// These runs are too short to be tuned and specialised by themselves, so that is done after each of these waits.
const TICKS_BEFORE_TUNING: [u64; 9] = [150, 90, 45, 200, 130, 45, 400, 250, 90];

fn design(text: &str, top: &str) -> Result<Arc<Design>, String> {
    let mut sources = Sources::default();
    sources.add_text("random.sv", text.to_owned());
    let coverage = text.lines().next().is_some_and(|line| line.contains("coverage"));
    let options = ElabOptions { top: Some(top.into()), coverage, ..ElabOptions::default() };
    elaborate(&sources, &options).map(Arc::new).map_err(|why| why.to_string())
}

fn build(design: &Arc<Design>, options: &BuildOptions) -> Result<Program, String> {
    Program::build(design.clone(), options).map_err(|why| why.to_string())
}

fn printed(program: &Program) -> Result<String, String> {
    let mut sim = program.start(RunOptions { seed: 7, max_time: Some(1 << 20), ..RunOptions::default() });
    for ticks in TICKS_BEFORE_TUNING {
        sim.run_for(ticks);
        sim.tune_now();
    }
    sim.run_to_end();
    let outcome = sim.finish();
    match outcome.end {
        End::Finished if outcome.passed() => Ok(outcome.output),
        end => Err(format!("it ended as {end:?}: {:?}", outcome.failures)),
    }
}

/// Drives a module through the Rust API, in place of its testbench.
fn poked(program: &Program) -> Result<String, String> {
    let mut sim = program.start(RunOptions::default());
    let [clk, clk2, rst_n, live, a, b, c, now, held] =
        ["clk", "clk2", "rst_n", "live", "a", "b", "c", "now", "held"].map(|name| sim.signal(name).unwrap());
    let mut seen = String::new();
    sim.poke(live, 1);
    for cycle in 0..60 {
        if cycle % 7 < 3 && cycle > 10 {
            sim.tune_now();
        }
        let noise = mix(cycle);
        sim.poke(rst_n, (cycle % 25 != 10).into());
        for (at, input) in [a, b, c].into_iter().enumerate() {
            if noise >> (2 * at) & 3 == 0 {
                sim.poke(input, mix(noise));
            }
        }
        if noise & 1 << 8 == 0 {
            seen += &format!("{cycle} {:x} {:x}\n", sim.peek(now), sim.peek(held));
        }
        sim.step(if cycle % 7 == 0 { clk2 } else { clk });
    }
    Ok(seen + &sim.finish().output)
}

fn same(ours: &str, theirs: &str) -> Result<(), String> {
    let mut pairs = ours.lines().chain(["(the end)"]).zip(theirs.lines().chain(["(the end)"]));
    pairs.find(|(a, b)| a != b).map_or(Ok(()), |(a, b)| Err(format!("printed  {a}\nexpected {b}")))
}

/// A design's first line names the options that it is built with.
fn engines_agree(text: &str) -> Result<(), String> {
    let has = |word| text.lines().next().is_some_and(|line| line.contains(word));
    let last_module = format!("m{}", text.matches("endmodule").count().saturating_sub(2));
    let design = design(text, if has("poked") { &last_module } else { "tb" })?;
    let [ours, expected] = [Engine::Jit, Engine::Reference].map(|engine| {
        let observe = if has("observe-all") { Observe::All } else { Observe::Ports };
        let options =
            BuildOptions { engine, observe, random_init: has("random-init"), ..BuildOptions::default() };
        build(&design, &options)
            .and_then(|program| if has("poked") { poked(&program) } else { printed(&program) })
    });
    same(&ours?, &expected?)
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn try_designs(dialect: Dialect, default_count: u32, check: impl Fn(&str) -> Result<(), String>) {
    let (cases, seed) = (setting("WARPTICK_DESIGNS", default_count), setting("WARPTICK_SEED", 1));
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed.into()),
        max_shrink_iters: setting("WARPTICK_SHRINKS", 5_000),
        failure_persistence: None,
        ..Config::default()
    });
    let (passed, has_failed) = (Cell::new(0), Cell::new(false));
    let result = runner.run(&tape::genes(setting("WARPTICK_ITEMS", 11) as usize), |genes| {
        // A panic leaves the flag set too.
        let had_failed = has_failed.replace(true);
        check(&testbench::design(&genes, dialect)).map_err(TestCaseError::fail)?;
        has_failed.set(had_failed);
        passed.set(passed.get() + u32::from(!had_failed));
        Ok(())
    });
    println!("{} designs agreed", passed.get());
    match result {
        Ok(()) => {}
        Err(TestError::Abort(why)) => panic!("{why}"),
        Err(TestError::Fail(why, genes)) => {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random_{seed}.sv"));
            std::fs::write(&path, testbench::design(&genes, dialect)).unwrap();
            panic!("{why}\nthe shrunk design is in {}", path.display());
        }
    }
}

#[test]
fn optimised_engine_agrees_with_reference() {
    try_designs(Dialect::Whole, 150, engines_agree);
}

mod outside {
    use std::process::Command;

    use super::*;

    fn output_of(command: &mut Command) -> Result<String, String> {
        let output = command.output().expect("Icarus is on the PATH");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(format!("Icarus: {}", text(&output.stderr)))
        }
    }

    #[test]
    #[ignore = "needs iverilog"]
    fn optimised_engine_agrees_with_icarus() {
        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (folder.path().join("random.sv"), folder.path().join("random.vvp"));
        try_designs(Dialect::Portable, 100, |text| {
            std::fs::write(&source, text).unwrap();
            output_of(
                Command::new("iverilog")
                    .args(["-g2012", "-gstrict-expr-width", "-o"])
                    .args([&program, &source]),
            )?;
            let expected = output_of(Command::new("vvp").arg("-n").arg(&program))?;
            same(&printed(&build(&design(text, "tb")?, &BuildOptions::default())?)?, &expected)
        });
    }
}
