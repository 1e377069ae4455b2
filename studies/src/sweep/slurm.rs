//! Runs a sweep as a Slurm job array. Each task is this program again, on its own stretch of the points, so the nodes must
//! see the program, the sweep's inputs and its folder at the same paths.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

use super::{Sweep, write_whole};
use crate::{Error, Result};

/// Slurm's default `MaxArraySize` allows this many.
const MAX_TASKS: usize = 1000;

/// The command comes as arguments, so no path or name is ever read by the shell.
const SCRIPT: &str = "#!/bin/sh\nexec \"$@\" --task \"$SLURM_ARRAY_TASK_ID\"\n";

impl Sweep {
    /// Submits a task for each stretch that lacks a result, and waits for them all.
    /// `command` is the program and its subcommand, with any options that the tasks need.
    pub fn run_on_slurm(&self, command: &[OsString]) -> Result<()> {
        let jobs = self.jobs(0..self.points.len());
        let tasks: BTreeSet<usize> = jobs.iter().map(|job| job.index / self.points_per_task()).collect();
        if tasks.is_empty() {
            return Ok(());
        }
        for job in &jobs {
            let _ = fs::remove_file(self.path(&job.key, "failed"));
        }
        let folder = self.out.join("slurm");
        fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
        write_whole(&folder.join("task.sh"), SCRIPT.as_bytes())?;
        let array = tasks.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        let mut sbatch = Command::new("sbatch");
        sbatch
            .current_dir(&folder)
            .args(["--job-name=warptick", "--output=%A_%a.log"])
            .args(&self.sbatch_options);
        sbatch.args(["--wait", "--parsable", &format!("--array={array}"), "task.sh"]);
        sbatch.args(command).arg(&self.file).arg("--out").arg(&self.out);
        let output = sbatch.output().map_err(|cause| {
            Error::refused(format!("cannot run `sbatch`: {cause}"))
                .help("`--slurm` needs a Slurm submit host")
        })?;
        // With a job's id printed, a failure is that of a task, and its points show as unfinished.
        if output.stdout.is_empty() && !output.status.success() {
            return Err(Error::refused(format!(
                "Slurm refused the job: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        }
        Ok(())
    }

    /// Runs the missing points of one task of the array.
    pub fn run_task(&self, task: usize) -> Result<()> {
        let bound = |task: usize| task.saturating_mul(self.points_per_task()).min(self.points.len());
        self.run_jobs(self.jobs(bound(task)..bound(task.saturating_add(1))), &|| ())
    }

    fn points_per_task(&self) -> usize {
        self.points.len().div_ceil(MAX_TASKS)
    }
}
