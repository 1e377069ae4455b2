//! `warptick sweep`: runs a grid of scenarios into a folder, here or on Slurm.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use warptick_studies::sweep::Sweep;
use warptick_studies::{Error, Result};

use crate::Verdict;
use crate::lab::{conclude, print, watch};
use crate::terminal::tell;

/// The rest are in the results.
const MAX_FAILURES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct SweepArgs {
    /// The sweep file
    sweep: PathBuf,
    /// The folder for results; run again with the same one to resume
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run the points as a Slurm job array, and wait for it
    #[arg(long)]
    slurm: bool,
    /// Use this edited copy of the RTL [default: the sweep's `hw`]
    #[arg(long, value_name = "DIR")]
    hw: Option<PathBuf>,
    /// Run one task of a Slurm job array
    #[arg(long, hide = true, conflicts_with = "slurm")]
    task: Option<usize>,
}

pub fn sweep(args: &SweepArgs) -> anyhow::Result<Verdict> {
    conclude(args.run())
}

impl SweepArgs {
    fn run(&self) -> Result<()> {
        let sweep = Sweep::open(&self.sweep, &self.out, self.hw.as_deref())?;
        if let Some(task) = self.task {
            return watch(sweep.lab(), &String::new, || sweep.run_task(task));
        }
        let missing = if self.slurm { self.run_on_slurm(&sweep)? } else { run_here(&sweep)? };
        let points = sweep.gather()?;
        let failures: Vec<_> =
            points.iter().filter_map(|point| Some((point.scenario, point.result.as_ref().err()?))).collect();
        for (scenario, cause) in failures.iter().take(MAX_FAILURES_SHOWN) {
            let (name, preset, policy, seed) =
                (&scenario.name, &scenario.preset, &scenario.policy, scenario.seed);
            tell(&format!(
                "{name} on {preset} under {policy}, seed {seed}: {}\n",
                cause.lines().next().unwrap_or_default()
            ));
        }
        let results = self.out.join("results.csv");
        print(&format!(
            "{} points, {missing} run now, {} failed: {} and .json\n",
            points.len(),
            failures.len(),
            results.display()
        ))?;
        match failures.len() {
            0 => Ok(()),
            count => Err(Error::failed(format!("{count} of {} points failed", points.len()))
                .help("run the same command to try them again")),
        }
    }

    fn run_on_slurm(&self, sweep: &Sweep) -> Result<usize> {
        let program = std::env::current_exe()
            .map_err(|cause| Error::refused(format!("cannot find this program: {cause}")))?;
        let mut command = vec![program.into(), "sweep".into()];
        if let Some(hw) = &self.hw {
            command.extend(["--hw".into(), std::path::absolute(hw).map_err(Error::file("find", hw))?.into()]);
        }
        let missing = sweep.missing();
        tell(&format!("Running {missing} points on Slurm\n"));
        sweep.run_on_slurm(&command).map(|()| missing)
    }
}

fn run_here(sweep: &Sweep) -> Result<usize> {
    let (done, missing) = (AtomicUsize::new(0), OnceLock::new());
    let status = || {
        missing.get().map_or_else(String::new, |missing| {
            format!("{} of {missing} points, ", done.load(Ordering::Relaxed))
        })
    };
    watch(sweep.lab(), &status, || {
        let missing = *missing.get_or_init(|| sweep.missing());
        sweep.run(&|| _ = done.fetch_add(1, Ordering::Relaxed)).map(|()| missing)
    })
}
