//! Compiles one testbench, for zeroed and for random initial state, and runs it over the seeds.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use warptick_compiler::{ElabOptions, Refusal};
use warptick_dsl::{Diagnostic, Input, Severity};
use warptick_sim::runtime::time_text;
use warptick_sim::{BuildOptions, End, Outcome, Output, Program, Replay, RunOptions};

use super::TestArgs;
use super::coverage::Coverage;
use super::discover::Testbench;
use crate::simulation::{EngineName, early_end, hang};
use crate::{Verdict, terminal, wave};

/// How much of a failed run is shown.
const MOST_OUTPUT_BYTES: usize = 8 << 10;
const MOST_FAILURES: usize = 5;

#[derive(Default)]
pub struct Report {
    pub name: String,
    pub file: PathBuf,
    pub warnings: Vec<String>,
    /// Why it did not compile.
    pub refusal: Option<String>,
    pub runs: Vec<Run>,
    pub coverage: Coverage,
    pub duration: Duration,
}

pub struct Run {
    pub start: Start,
    pub duration: Duration,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Start {
    seed: u64,
    random_init: bool,
}

pub struct Failure {
    pub headline: String,
    /// The end of what the design printed, the messages, and the command that repeats the run.
    pub details: String,
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}, {} state", self.seed, if self.random_init { "random" } else { "zeroed" })
    }
}

impl Report {
    pub fn unreadable(file: PathBuf, message: String) -> Self {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into();
        Self { name, file, refusal: Some(message), ..Self::default() }
    }

    pub fn failures(&self) -> impl Iterator<Item = (Start, &Failure)> {
        self.runs.iter().filter_map(|run| Some((run.start, run.failure.as_ref()?)))
    }

    pub fn verdict(&self) -> Verdict {
        match (&self.refusal, self.failures().next()) {
            (Some(_), _) => Verdict::Refused,
            (None, Some(_)) => Verdict::Failed,
            (None, None) => Verdict::Passed,
        }
    }
}

pub fn run(testbench: &Testbench, args: &TestArgs) -> Report {
    let began = Instant::now();
    let mut report =
        Report { name: testbench.top.clone(), file: testbench.file.clone(), ..Report::default() };
    let runner = Runner { testbench, args, endless: AtomicBool::new(false), replayed: Mutex::new(None) };
    report.refusal = runner.fill(&mut report).err().map(|refusal| refusal.render(true));
    Report { duration: began.elapsed(), ..report }
}

struct Runner<'a> {
    testbench: &'a Testbench,
    args: &'a TestArgs,
    /// A run has timed out, so no more are begun.
    endless: AtomicBool,
    /// The run whose failure the waveform shows, and the waveform's name.
    replayed: Mutex<Option<(Start, String)>>,
}

impl Runner<'_> {
    fn fill(&self, report: &mut Report) -> Result<(), Refusal> {
        let request = &self.testbench.request;
        let options = ElabOptions { coverage: self.args.coverage.is_some(), ..request.options.clone() };
        let design = Arc::new(warptick_compiler::elaborate(&request.sources, &options)?);
        report.warnings =
            design.warnings.iter().map(|warning| design.sources.render(warning, true)).collect();
        let build = |random_init| {
            let engine = self.args.simulation.engine.into();
            Program::build(design.clone(), &BuildOptions { engine, random_init, ..BuildOptions::default() })
        };
        let (zeroed, random) = rayon::join(|| build(false), || build(true));
        let (zeroed, random) = (zeroed?, random?);

        let hits = Mutex::new(vec![0u64; design.cover_points.len()]);
        let starts = (0..2 * self.args.seeds.get() as usize).into_par_iter().with_max_len(1);
        let starts = starts.map(|index| Start { seed: index as u64 / 2 + 1, random_init: index % 2 == 1 });
        let runs = starts.filter_map(|start| {
            let (run, cover) = self.run_once(if start.random_init { &random } else { &zeroed }, start)?;
            let mut hits = hits.lock().unwrap_or_else(PoisonError::into_inner);
            hits.iter_mut().zip(cover).for_each(|(sum, count)| *sum += count);
            Some(run)
        });
        report.runs = runs.collect();
        report.coverage = Coverage::of(&design, &hits.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }

    fn run_once(&self, program: &Program, start: Start) -> Option<(Run, Vec<u64>)> {
        // All runs share the working folder, so those that may write to it take turns.
        static FOLDER: Mutex<()> = Mutex::new(());
        let _turn = self.testbench.opens_files.then(|| FOLDER.lock());
        if self.endless.load(Ordering::Relaxed) {
            return None;
        }
        let (tail, began) = (Tail::default(), Instant::now());
        let (mut outcome, replay) = with_deadline(Duration::from_secs(self.args.timeout.get()), |stop| {
            program.run_with_replay(RunOptions {
                seed: start.seed,
                plusargs: self.testbench.request.plusargs.clone(),
                output: Output::Writer(Box::new(tail.clone())),
                max_time: self.args.simulation.max_time.map(|time| time.ticks(program.design())),
                stop: Some(stop),
                ..RunOptions::default()
            })
        });
        let hang = hang(&outcome, program.design());
        outcome.failures.extend(hang.map(|warning| Diagnostic { severity: Severity::Error, ..warning }));
        self.endless.fetch_or(matches!(outcome.end, End::Stopped), Ordering::Relaxed);
        let mut failure = (!outcome.passed()).then(|| self.failure(program, start, &outcome, tail.text()));
        if let Some((failure, replay)) = failure.as_mut().zip(replay) {
            failure.details.extend(self.write_wave(start, replay));
        }
        Some((Run { start, duration: began.elapsed(), failure }, outcome.cover))
    }

    /// Only the first run that fails is shown, so only its waveform is kept.
    fn write_wave(&self, start: Start, replay: Replay) -> Option<String> {
        // Testbenches in different files may share a name.
        static TOPS: Mutex<Vec<String>> = Mutex::new(Vec::new());
        let mut replayed = self.replayed.lock().unwrap_or_else(PoisonError::into_inner);
        if self.args.simulation.no_failure_wave || replayed.as_ref().is_some_and(|(first, _)| *first < start)
        {
            return None;
        }
        let (first, name) = replayed.get_or_insert_with(|| {
            let (mut tops, top) = (TOPS.lock().unwrap_or_else(PoisonError::into_inner), &self.testbench.top);
            tops.push(top.clone());
            let copy = tops.iter().filter(|other| *other == top).count();
            (start, if copy == 1 { top.clone() } else { format!("{top}-{copy}") })
        });
        *first = start;
        Some(wave::of_failure(replay, name, Arc::default()))
    }

    fn failure(&self, program: &Program, start: Start, outcome: &Outcome, mut details: String) -> Failure {
        let design = program.design();
        details.extend(
            outcome.failures.iter().take(MOST_FAILURES).map(|failure| design.sources.render(failure, true)),
        );
        if outcome.failures.len() > MOST_FAILURES {
            details += "later failures are left out\n";
        }
        let ending = early_end(outcome, design)
            .map(|reason| format!("{reason}, past the time limit of {} s (--timeout)", self.args.timeout));
        details.extend(ending.clone().map(terminal::render_message));
        let limit = matches!(outcome.end, End::TimeLimit | End::Stopped)
            .then(|| time_text(outcome.time, design.precision).replace(' ', ""));
        details += &format!("to repeat it:\n    {}\n", self.command(start, limit));
        let headline = outcome.failures.first().map(|failure| failure.message.clone()).or(ending);
        Failure { headline: headline.unwrap_or_default(), details }
    }

    fn command(&self, start: Start, max_time: Option<String>) -> String {
        let request = &self.testbench.request;
        let mut words = vec!["warptick".to_owned(), "run".to_owned()];
        words.extend(request.sources.inputs.iter().filter_map(|input| match input {
            Input::Path(path) => Some(path.display().to_string()),
            Input::Text { .. } => None,
        }));
        words.extend(request.sources.include_dirs.iter().map(|dir| format!("-I{}", dir.display())));
        words.extend(request.sources.defines.iter().map(|(name, body)| format!("-D{name}={body}")));
        words.extend(request.options.parameters.iter().map(|(name, value)| format!("-G{name}={value}")));
        words.extend(request.plusargs.iter().map(|plusarg| format!("+{plusarg}")));
        words.extend(["--top".into(), self.testbench.top.clone(), "--seed".into(), start.seed.to_string()]);
        words.extend(start.random_init.then(|| "--random-init".into()));
        words.extend(
            (self.args.simulation.engine == EngineName::Reference).then(|| "--engine=reference".into()),
        );
        words.extend(max_time.into_iter().flat_map(|time| ["--max-time".into(), time]));
        shell_words::join(words)
    }
}

/// Gives the work a flag that is set once its time is up.
fn with_deadline<T>(limit: Duration, work: impl FnOnce(Arc<AtomicBool>) -> T) -> T {
    let stop = Arc::new(AtomicBool::new(false));
    let (_still_working, finished) = mpsc::channel::<()>();
    let flag = Arc::clone(&stop);
    std::thread::spawn(move || {
        let _ = finished.recv_timeout(limit);
        flag.store(true, Ordering::Relaxed);
    });
    work(stop)
}

/// Keeps the end of what a design prints, however much that is.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    fn text(&self) -> String {
        let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_cut = bytes.len() == MOST_OUTPUT_BYTES;
        let text = String::from_utf8_lossy(bytes.make_contiguous());
        let cut = text
            .split_once('\n')
            .filter(|_| is_cut)
            .map(|(_, whole)| format!("(earlier output left out)\n{whole}"));
        cut.as_deref().unwrap_or(&text).lines().flat_map(|line| [line, "\n"]).collect()
    }
}

impl Write for Tail {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.extend(new);
        let excess = bytes.len().saturating_sub(MOST_OUTPUT_BYTES);
        bytes.drain(..excess);
        Ok(new.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
