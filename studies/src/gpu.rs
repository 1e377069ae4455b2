//! One configuration of the GPU, compiled once with its host, and run on any number of workloads.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use warptick_compiler::{ElabOptions, Observe, Sources};
use warptick_hw::Rtl;
use warptick_sim::{BuildOptions, Outcome, Output, Program, RunOptions, WaveOptions};

use crate::host::{self, Description, Log};
use crate::lab::{Progress, Settings, lock};
use crate::record::Run;
use crate::workload::{Image, Workload};
use crate::{Error, Result};

/// How many of a run's failures its error shows.
const MAX_FAILURES: usize = 3;

/// What to keep of a shared run, besides its counters.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Record what each SM did, for a report.
    pub timeline: bool,
    /// Write a waveform; of the whole GPU, unless it names scopes.
    pub wave: Option<WaveOptions>,
    /// If the RTL fails, replay the run and write the time before the failure here.
    pub failure_wave: Option<PathBuf>,
}

pub(crate) struct Gpu {
    pub program: Program,
    pub host: Arc<Description>,
}

impl Gpu {
    /// `rtl` is already configured. With `observable`, every signal can be traced.
    pub fn compile(rtl: &Rtl, settings: &Settings, observable: bool) -> Result<Self> {
        let mut sources = Sources::default();
        for (name, text) in host::sources(rtl) {
            sources.add_text(name, text.to_owned());
        }
        let elaboration = ElabOptions {
            top: Some(host::TOP.to_owned()),
            assertions: settings.assertions,
            ..ElabOptions::default()
        };
        let observe = if observable { Observe::All } else { Observe::Ports };
        let build = BuildOptions {
            engine: settings.engine,
            random_init: settings.random_init,
            observe,
            ..BuildOptions::default()
        };
        let program = Program::compile(&sources, &elaboration, &build)
            .map_err(|refusal| Error::refused("the RTL does not compile").details(refusal))?;

        let outcome =
            program.run(RunOptions { plusargs: vec!["describe".to_owned()], ..RunOptions::default() });
        if !outcome.passed() {
            return Err(Error::refused("the RTL fails as it starts").details(failures(&program, &outcome)));
        }
        Ok(Self { host: Arc::new(Description::parse(&outcome.output, rtl.policies())), program })
    }

    /// Runs `image`, which is `workload`'s, with its files in a new folder below `scratch`.
    pub fn run(
        &self,
        workload: &Arc<Workload>,
        image: &Image,
        options: &Options,
        scratch: &Path,
        progress: &Arc<Progress>,
    ) -> Result<Run> {
        let folder = tempfile::tempdir_in(scratch).map_err(Error::file("write in", scratch))?;
        image.write(folder.path())?;
        let listener = Listener {
            state: Arc::new(Mutex::new((
                Log::new(workload.clone(), self.host.clone(), options.timeline),
                Ok(()),
            ))),
            stop: Arc::new(AtomicBool::new(false)),
            progress: progress.clone(),
            partial: Vec::new(),
        };
        let state = listener.state.clone();
        let mut wave = options.wave.clone();
        if let Some(wave) = &mut wave {
            wave.path = std::path::absolute(&wave.path).map_err(Error::file("write", &wave.path))?;
            if wave.scopes.is_empty() {
                wave.scopes.push(host::GPU_INSTANCE.to_owned());
            }
        }
        let (outcome, replay) = self.program.run_with_replay(RunOptions {
            seed: workload.scenario.seed,
            plusargs: vec!["log".to_owned()],
            directory: Some(folder.path().to_owned()),
            stop: Some(listener.stop.clone()),
            output: Output::Writer(Box::new(listener)),
            wave,
            ..RunOptions::default()
        });
        if let Some(cause) = outcome.failures.first().filter(|_| outcome.wave_refused) {
            let refusal = Error::refused(&cause.message);
            return Err(cause.help.iter().fold(refusal, Error::help));
        }

        let mut failures = failures(&self.program, &outcome);
        failures.extend(
            replay.zip(options.failure_wave.as_ref()).map(|(replay, path)| replay.write_and_tell(path, None)),
        );
        let (log, checked) = &mut *lock(&state);
        match (checked.clone(), log.finish()) {
            (Err(error), _) if failures.is_empty() => Err(error),
            (Err(error), _) => Err(error.details(failures)),
            (Ok(()), Some(run)) if outcome.passed() => {
                eprint!("{}", log.other);
                Ok(run)
            }
            (Ok(()), _) => {
                let cause =
                    outcome.failures.first().map_or("it stopped before its end", |failure| &failure.message);
                Err(Error::failed(format!("the simulation failed: {cause}"))
                    .details(format!("{}{failures}", log.other)))
            }
        }
    }
}

fn failures(program: &Program, outcome: &Outcome) -> String {
    outcome
        .failures
        .iter()
        .take(MAX_FAILURES)
        .map(|failure| program.design().sources.render(failure, false))
        .collect()
}

/// Hands the design's output to the log line by line, and stops the run at the first wrong block.
struct Listener {
    state: Arc<Mutex<(Log, Result<()>)>>,
    stop: Arc<AtomicBool>,
    progress: Arc<Progress>,
    partial: Vec<u8>,
}

impl Write for Listener {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.partial.extend_from_slice(bytes);
        let Some(end) = self.partial.iter().rposition(|&byte| byte == b'\n') else { return Ok(bytes.len()) };
        let (log, checked) = &mut *lock(&self.state);
        if checked.is_ok() {
            let before = log.cycle();
            let lines = String::from_utf8_lossy(&self.partial[..end]);
            *checked = lines.lines().try_for_each(|line| log.line(line)).and_then(|()| self.progress.check());
            self.progress.cycles.fetch_add(log.cycle().saturating_sub(before), Ordering::Relaxed);
            self.stop.store(checked.is_err(), Ordering::Relaxed);
        }
        self.partial.drain(..=end);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
