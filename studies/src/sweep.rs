//! Runs a grid of scenarios, here or as a Slurm job array.
//!
//! Each result is a file named by a hash of all that determines it, and appears whole or not at all. So a sweep can be
//! killed and run again: it makes the results that are missing, and no others.

mod grid;
mod output;
mod slurm;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::lab::{configuration, lock};
use crate::{Error, Lab, Options, Result, Scenario, Settings, Summary};

/// A sweep file, ready to run into one folder.
pub struct Sweep {
    file: PathBuf,
    out: PathBuf,
    points: Vec<Scenario>,
    sbatch_options: Vec<String>,
    lab: Lab,
}

/// One point of the grid, and what became of it.
#[derive(Debug)]
pub struct Point<'a> {
    pub scenario: &'a Scenario,
    /// `None` if the scenario was refused before it could be hashed.
    pub key: Option<String>,
    /// The result, or why there is none.
    pub result: Result<Summary, String>,
}

/// A point that has no result yet.
struct Job<'a> {
    index: usize,
    scenario: &'a Scenario,
    key: String,
}

impl Sweep {
    /// Reads the sweep in `file`. `hw` replaces the copy of the RTL that it names.
    pub fn open(file: &Path, out: &Path, hw: Option<&Path>) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::file("find", path));
        let (file, out) = (absolute(file)?, absolute(out)?);
        let grid = grid::read(&file)?;
        let lab = Lab::open(hw.or(grid.hw.as_deref()), Settings::default())?;
        fs::create_dir_all(out.join("points")).map_err(Error::file("create", &out))?;
        Ok(Self { file, out, points: grid.points, sbatch_options: grid.sbatch_options, lab })
    }

    /// The lab that runs its points.
    pub fn lab(&self) -> &Lab {
        &self.lab
    }

    /// How many points have yet to be run.
    pub fn missing(&self) -> usize {
        self.jobs(0..self.points.len()).len()
    }

    /// Runs the missing points on all cores, and calls `finished` after each.
    pub fn run(&self, finished: &(dyn Fn() + Sync)) -> Result<()> {
        self.run_jobs(self.jobs(0..self.points.len()), finished)
    }

    /// Collects every point into `results.csv` and `results.json`.
    pub fn gather(&self) -> Result<Vec<Point<'_>>> {
        let point = |scenario| match self.lab.key(scenario) {
            Err(error) => Point { scenario, key: None, result: Err(error.with_help()) },
            Ok(key) => {
                let failure = || {
                    fs::read_to_string(self.path(&key, "failed"))
                        .unwrap_or_else(|_| "its run did not finish".to_owned())
                };
                Point { scenario, result: self.stored(&key).ok_or_else(failure), key: Some(key) }
            }
        };
        let points: Vec<Point> = self.points.iter().map(point).collect();
        self.lab.progress().check()?;
        write_whole(&self.out.join("results.json"), &output::json(&points)?)?;
        write_whole(&self.out.join("results.csv"), &output::csv(&points)?)?;
        Ok(points)
    }

    fn path(&self, key: &str, extension: &str) -> PathBuf {
        self.out.join("points").join(key).with_extension(extension)
    }

    fn stored(&self, key: &str) -> Option<Summary> {
        serde_json::from_slice(&fs::read(self.path(key, "json")).ok()?).ok()
    }

    fn jobs(&self, indices: std::ops::Range<usize>) -> Vec<Job<'_>> {
        let mut seen = HashSet::new();
        let job = |index: usize| {
            Some(Job { index, scenario: &self.points[index], key: self.lab.key(&self.points[index]).ok()? })
        };
        indices
            .filter_map(job)
            .filter(|job| seen.insert(job.key.clone()) && self.stored(&job.key).is_none())
            .collect()
    }

    /// Plain threads take the jobs in order, so that each result is stored as early as it can be.
    fn run_jobs(&self, jobs: Vec<Job>, finished: &(dyn Fn() + Sync)) -> Result<()> {
        let mut left = HashMap::new();
        jobs.iter().for_each(|job| *left.entry(configuration(job.scenario)).or_insert(0) += 1);
        let (queue, left) = (Mutex::new(jobs.iter()), Mutex::new(left));
        let work = || {
            while let Some(job) = { lock(&queue).next() } {
                self.run_job(job)?;
                finished();
                if *lock(&left)
                    .entry(configuration(job.scenario))
                    .and_modify(|count| *count -= 1)
                    .or_default()
                    == 0
                {
                    self.lab.forget(job.scenario);
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..std::thread::available_parallelism().map_or(1, NonZero::get))
                .map(|_| scope.spawn(work))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// A point's own failure is stored, and tried again next time. Only a failure to store it is an error.
    fn run_job(&self, job: &Job) -> Result<()> {
        // Jobs of a killed sweep may still be running elsewhere. Where the file system has no locks, a point may run twice.
        let claim_path = self.path(&job.key, "lock");
        let claim = File::create(&claim_path).map_err(Error::file("write", &claim_path))?;
        let _ = claim.lock();
        if self.stored(&job.key).is_none() {
            let _ = fs::remove_file(self.path(&job.key, "failed"));
            let measured = self.lab.measure(job.scenario, &Options::default());
            self.lab.progress().check()?;
            match measured {
                Ok(measurement) => {
                    write_whole(&self.path(&job.key, "json"), &output::pretty(&measurement.summary)?)?
                }
                Err(error) => write_whole(
                    &self.path(&job.key, "failed"),
                    format!("{}\n{}", error.with_help(), error.printed()).trim_end().as_bytes(),
                )?,
            }
        }
        let _ = fs::remove_file(claim_path);
        Ok(())
    }
}

/// Replaces `path` in one step, once the bytes are on the disk.
fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::file("write", path))
}
