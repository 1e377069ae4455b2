//! Runs a row through the Rust API, for the modes that `warptick run` does not have.

use std::path::Path;

use anyhow::{Result, ensure};
use warptick_compiler::{ElabOptions, Sources};
use warptick_sim::{BuildOptions, Program, RunOptions};

use crate::row::Mode;

/// Understands as much of a file list as those of the rows use.
fn sources(list: &Path) -> Result<Sources> {
    let text = std::fs::read_to_string(list)?.replace("${DESIGNS}", &std::env::var("DESIGNS")?);
    let mut sources = Sources::default();
    let lines = text.lines().filter(|line| !line.starts_with("//") && !line.starts_with("--top"));
    for word in lines.flat_map(str::split_whitespace) {
        if let Some(definition) = word.strip_prefix("+define+") {
            let (name, body) = definition.split_once('=').unwrap_or((definition, ""));
            sources.define(name, body);
        } else if let Some(folder) = word.strip_prefix("+incdir+") {
            sources.add_include_dir(folder);
        } else {
            sources.add_path(word);
        }
    }
    Ok(sources)
}

pub fn run(list: &Path, mode: Mode, plusargs: &[String]) -> Result<()> {
    let mut sources = sources(list)?;
    if mode == Mode::Step {
        sources.define("EXTERNAL_CLOCK", "");
    }
    let coverage = mode == Mode::Coverage;
    let options =
        ElabOptions { top: Some("tb".into()), assertions: false, coverage, ..ElabOptions::default() };
    let program = Program::compile(&sources, &options, &BuildOptions::default())?;
    let plusargs = plusargs.iter().map(|word| word.trim_start_matches('+').into()).collect();
    let mut simulation = program.start(RunOptions { plusargs, ..RunOptions::default() });
    if mode == Mode::Step {
        let clock = simulation.signal("clk")?;
        while !simulation.is_finished() {
            simulation.step(clock);
        }
    }
    simulation.run_to_end();
    let outcome = simulation.finish();
    print!("{}", outcome.output);
    ensure!(outcome.passed(), "the run failed: {:?}", outcome.failures);
    Ok(())
}
