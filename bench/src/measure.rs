//! Runs one command and reports what it cost.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

pub struct Measurement {
    pub seconds: f64,
    /// Of the command and of all that it started.
    pub cpu_seconds: f64,
    /// Of its largest process.
    pub peak_bytes: u64,
    pub stdout: String,
}

/// Fails, with the end of the command's output, unless the command succeeds.
pub fn measure(command: &mut Command) -> Result<Measurement> {
    let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()));
    let usage = child?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    let (stdout, stderr) = (contents(&mut stdout)?, contents(&mut stderr)?);
    ensure!(usage.status.success(), "{command:?}: {}\n{}\n{}", usage.status, tail(&stdout), tail(&stderr));
    let cpu_seconds = (usage.rusage.utime + usage.rusage.stime).as_secs_f64();
    Ok(Measurement { seconds, cpu_seconds, peak_bytes: usage.rusage.maxrss, stdout })
}

fn contents(file: &mut std::fs::File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(25)..].join("\n")
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
