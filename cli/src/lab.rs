//! What the GPU's commands share: flags, a line of progress, Ctrl-C, and how their errors are shown.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use warptick_studies::report::{Page, count};
use warptick_studies::{Error, Lab, Result};

use crate::terminal::{self, tell};
use crate::{Verdict, interrupt};

const TICK: Duration = Duration::from_millis(200);
/// Without a terminal, progress is a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct LabArgs {
    /// Use this edited copy of the RTL, as `warptick init` makes
    #[arg(long, value_name = "DIR")]
    pub hw: Option<PathBuf>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    pub json: bool,
    /// Write a self-contained HTML report
    #[arg(long, value_name = "OUT.html", value_parser = report_path)]
    pub report: Option<PathBuf>,
}

impl LabArgs {
    /// Writes the page, if a report was asked for.
    pub fn write_report(&self, page: impl FnOnce() -> Page) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        std::fs::write(path, page().html()).map_err(Error::file("write", path))?;
        tell(&format!("Report: {}\n", path.display()));
        Ok(())
    }
}

/// Creates the folder of an output file beforehand, so that a long run does not end with nowhere to write.
pub fn create_folder_of(output: Option<&Path>) -> Result<()> {
    let Some(folder) = output.and_then(Path::parent) else { return Ok(()) };
    std::fs::create_dir_all(folder).map_err(Error::file("create", folder))
}

/// Runs `work`, and meanwhile shows `status` and the lab's progress on standard error. Ctrl-C ends the work with an error.
pub fn watch<T>(
    lab: &Lab,
    status: &(dyn Fn() -> String + Sync),
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let progress = lab.progress();
    let stop = interrupt::stop_flag().map_err(Error::refused)?;
    let message =
        || match (progress.cycles.load(Ordering::Relaxed), progress.imported.load(Ordering::Relaxed)) {
            (0, 0) => format!("{}compiling the GPU", status()),
            (0, imported) => format!("{}{} instructions imported", status(), count(imported)),
            (cycles, _) => format!("{}{} cycles simulated", status(), count(cycles)),
        };
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (spinner, mut logged) = (ProgressBar::new_spinner(), Instant::now());
            while waiting.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                progress.interrupted.store(stop.load(Ordering::Relaxed), Ordering::Relaxed);
                spinner.set_message(message());
                if spinner.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
                    tell(&(message() + "\n"));
                    logged = Instant::now();
                }
            }
            spinner.finish_and_clear();
        });
        let _done = done;
        work()
    })
}

/// Prints a command's result.
pub fn print(text: &str) -> Result<()> {
    terminal::print(text).map_err(|cause| Error::refused(format!("cannot print the result: {cause}")))
}

/// Shows the error, if any, and gives the verdict.
pub fn conclude(result: Result<()>) -> anyhow::Result<Verdict> {
    let Err(error) = result else { return Ok(Verdict::Passed) };
    tell(&error.render(true));
    Ok(if error.is_refusal() { Verdict::Refused } else { Verdict::Failed })
}

/// The name keeps `--report *.toml` from overwriting a scenario.
fn report_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|ending| text.to_ascii_lowercase().ends_with(ending));
    is_page.then(|| text.into()).ok_or("a report's name ends in .html")
}
