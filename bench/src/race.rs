//! Times warptick and another simulator on one row, in turns, and checks that they print the same result.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::measure::{measure, median};
use crate::row::{Mode, Row};
use crate::tools::Tools;

/// A command line that runs a row, given `+cycles=N`.
#[derive(Clone)]
pub struct Runner {
    pub program: PathBuf,
    pub arguments: Vec<String>,
}

/// The medians of one simulator's runs.
pub struct Timing {
    /// Without the time to start.
    pub cycles_per_second: f64,
    /// Of a run of one cycle.
    pub start_seconds: f64,
    pub peak_bytes: u64,
    pub wave_bytes: u64,
    pub result: String,
}

pub struct Track<'a> {
    pub tools: &'a Tools,
    pub row: &'a Row,
    pub mode: Mode,
    /// The file that a mode with waveforms writes, in a folder that the run may fill.
    pub wave: PathBuf,
}

struct Lap {
    seconds: f64,
    peak_bytes: u64,
    wave_bytes: u64,
    result: String,
}

impl Track<'_> {
    pub fn warptick(&self, binary: &Path) -> Result<Runner> {
        if matches!(self.mode, Mode::Step | Mode::Coverage) {
            let arguments = vec!["--modes".into(), self.mode.name(), "--api".into(), self.row.list.clone()];
            return Ok(Runner { program: std::env::current_exe()?, arguments });
        }
        let mut arguments = vec!["run".into(), "-f".into(), self.row.list.clone()];
        if self.mode != Mode::Assert {
            arguments.push("--no-assert".into());
        }
        if self.mode.writes_waves() {
            arguments.push(format!("--wave={}", self.wave.display()));
        }
        Ok(Runner { program: binary.into(), arguments })
    }

    pub fn verilated(&self, binary: &Path) -> Runner {
        let wave = self.mode.writes_waves().then(|| format!("+wave={}", self.wave.display()));
        Runner { program: binary.into(), arguments: wave.into_iter().collect() }
    }

    /// Also gives the seconds that compiling took.
    pub fn icarus(&self, scratch: &Path) -> Result<(Runner, f64)> {
        let (list, image) = (scratch.join("icarus.f"), scratch.join("icarus.vvp"));
        let sources = std::fs::read_to_string(self.row.directory.join(&self.row.list))?;
        std::fs::write(&list, sources.replace("--top-module tb", ""))?;
        let mut compile = self.command("iverilog");
        let compile = measure(compile.args(["-g2012", "-s", "tb", "-o"]).arg(&image).arg("-f").arg(list))?;
        let arguments = vec!["-n".into(), image.display().to_string()];
        Ok((Runner { program: "vvp".into(), arguments }, compile.seconds))
    }

    /// Runs each of `runners` for its number of cycles, in turns, `repeats` times.
    pub fn race(&self, runners: &[(&Runner, u64)], repeats: u32) -> Result<Vec<Timing>> {
        let mut laps: Vec<Vec<(Lap, Lap)>> = runners.iter().map(|_| Vec::new()).collect();
        for _ in 0..repeats {
            for (&(runner, cycles), laps) in runners.iter().zip(&mut laps) {
                laps.push((self.lap(runner, 1)?, self.lap(runner, cycles)?));
            }
        }
        laps.iter().map(|laps| timing(laps)).collect()
    }

    /// Fails unless `runner` prints `expected` after `cycles`.
    pub fn check(&self, runner: &Runner, cycles: u64, expected: &str) -> Result<()> {
        agree(&self.lap(runner, cycles)?.result, expected)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.tools.command(program);
        command.current_dir(&self.row.directory);
        command
    }

    fn lap(&self, runner: &Runner, cycles: u64) -> Result<Lap> {
        let mut command = self.command(&runner.program);
        command.args(&runner.arguments).args(&self.row.plusargs).arg(format!("+cycles={cycles}"));
        command.arg(format!("+scratch={}", self.wave.with_file_name("scratch").display()));
        let run = measure(&mut command)?;
        let result = run.stdout.lines().rfind(|line| line.starts_with("RESULT "));
        let result = result.with_context(|| format!("{command:?} printed no RESULT line"))?.to_string();
        if let Some(expected) = self.row.results.get(&cycles.to_string()) {
            agree(&result, expected).with_context(|| format!("{command:?}"))?;
        }
        let mut wave_bytes = 0;
        if self.mode.writes_waves() {
            wave_bytes =
                self.wave.metadata().with_context(|| format!("{command:?} wrote no waveform"))?.len();
            std::fs::remove_file(&self.wave)?;
        }
        Ok(Lap { seconds: run.seconds, peak_bytes: run.peak_bytes, wave_bytes, result })
    }
}

pub fn agree(found: &str, expected: &str) -> Result<()> {
    ensure!(found == expected, "the outputs differ:\n  {found}\n  {expected}");
    Ok(())
}

/// The value of `key` in a `RESULT` line.
fn field(result: &str, key: &str) -> Option<f64> {
    result.split_whitespace().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
}

fn timing(laps: &[(Lap, Lap)]) -> Result<Timing> {
    let first = &laps[0].1;
    laps.iter().try_for_each(|(_, lap)| agree(&lap.result, &first.result))?;
    let cycles = field(&first.result, "cycles").context("the RESULT line has no cycles=N")?;
    let start_seconds = median(laps.iter().map(|(start, _)| start.seconds));
    let seconds = median(laps.iter().map(|(_, lap)| lap.seconds)) - start_seconds;
    ensure!(seconds > 0.0, "the run is too short to time; raise --scale");
    Ok(Timing {
        cycles_per_second: cycles / seconds,
        start_seconds,
        peak_bytes: laps.iter().map(|(_, lap)| lap.peak_bytes).max().unwrap_or(0),
        wave_bytes: first.wave_bytes,
        result: first.result.clone(),
    })
}
