//! `warptick test`: finds testbenches, runs them in parallel, and reports as `cargo test` does.

mod coverage;
mod discover;
mod execute;
mod junit;
mod outline;
mod report;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::simulation::SimulationArgs;
use crate::sources::SourceArgs;
use crate::{Verdict, terminal};
use execute::Report;

#[derive(clap::Args)]
pub struct TestArgs {
    /// Run each testbench with the seeds 1 to N, each with zeroed and with random initial state
    #[arg(long, value_name = "N", default_value = "3")]
    seeds: NonZero<u32>,
    /// Run only the testbenches whose name or file contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Fail a run that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    timeout: NonZero<u64>,
    #[command(flatten)]
    simulation: SimulationArgs,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "OUT.xml")]
    junit: Option<PathBuf>,
    /// Write line and branch coverage in LCOV form, and list the `cover` statements never hit
    #[arg(long, value_name = "OUT.info")]
    coverage: Option<PathBuf>,
    /// How many runs go on at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    sources: SourceArgs,
}

pub fn test(args: &TestArgs) -> Result<Verdict> {
    let outputs = [&args.junit, &args.coverage];
    outputs.into_iter().flatten().try_for_each(|path| check_output(path))?;
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(args.jobs.map_or(0, usize::from))
        .stack_size(warptick_dsl::limits::STACK_BYTES)
        .build()?;
    pool.install(|| run_all(args))
}

fn run_all(args: &TestArgs) -> Result<Verdict> {
    let began = Instant::now();
    let request = args.sources.read()?;
    let discover::Found { mut testbenches, broken } = discover::find(&request)?;
    let found = testbenches.len();
    testbenches.retain(|testbench| {
        let wanted =
            |text: &String| testbench.top.contains(text) || testbench.file.to_string_lossy().contains(text);
        args.filter.as_ref().is_none_or(wanted)
    });
    terminal::print(&report::heading(testbenches.len(), args.seeds.get()))?;

    let announce = |report: Report| terminal::print(&report::line(&report)).map(|()| report);
    let mut reports: Vec<Report> = broken
        .into_iter()
        .map(|(file, message)| announce(Report::unreadable(file, message)))
        .collect::<Result<_, _>>()?;
    let runs =
        testbenches.par_iter().with_max_len(1).map(|testbench| announce(execute::run(testbench, args)));
    reports.extend(runs.collect::<Result<Vec<_>, _>>()?);

    terminal::print(&report::details(&reports))?;
    if let Some(path) = &args.coverage {
        let coverage = coverage::Coverage::sum(reports.iter().map(|report| &report.coverage));
        write(path, coverage.lcov().as_bytes())?;
        terminal::print(&coverage.summary())?;
    }
    if let Some(path) = &args.junit {
        write(path, &junit::document(&reports)?)?;
    }
    if reports.is_empty() {
        terminal::tell(&terminal::render_message(match found {
            0 => {
                "no testbench found: a testbench is a module without ports that no other instantiates".into()
            }
            _ => format!("no testbench matches the filter, out of {found}"),
        }));
    }
    let verdict = reports.iter().map(Report::verdict).max().unwrap_or(Verdict::Failed);
    terminal::print(&report::summary(&reports, verdict, found - testbenches.len(), began.elapsed()))?;
    Ok(verdict)
}

/// Catches `--junit *.sv` before it overwrites a source, and a missing folder before the long wait.
fn check_output(path: &Path) -> Result<()> {
    let is_source =
        path.extension().is_some_and(|found| ["sv", "v", "svh", "vh"].iter().any(|known| found == *known));
    anyhow::ensure!(
        !is_source,
        "{} is named like a source file, so no report is written there",
        path.display()
    );
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
