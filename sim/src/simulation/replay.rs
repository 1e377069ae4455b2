//! Runs a failed simulation again, in silence, to write a waveform of the time before its first failure.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use warptick_compiler::{Diagnostic, Span};

use super::{Outcome, RunOptions, Simulation};
use crate::program::Program;
use crate::runtime::{End, Runtime};
use crate::trace::{FailureSite, Sample, Subject, Tracer, WaveOptions};

/// How much of the run is written.
const CYCLES_BEFORE_FAILURE: u64 = 500;

/// All that is needed to repeat a failed run. It repeats none of that run's output and writes none of its files.
pub struct Replay {
    program: Program,
    runtime: Runtime,
    site: FailureSite,
    from: u64,
}

impl Program {
    /// Like `run`. If the design failed, no waveform of the run shows that, and the run can be repeated, also
    /// gives the means to.
    pub fn run_with_replay(&self, options: RunOptions) -> (Outcome, Option<Replay>) {
        let mut simulation = self.start(options);
        simulation.run_to_end();
        let site = simulation.failure_site().filter(|site| !simulation.tracer.shows(site.time));
        let (program, steps) = (Program(simulation.scheduler.compiled.clone()), simulation.steps);
        let (outcome, runtime) = simulation.conclude();
        let is_due = runtime.can_replay() && outcome.end != End::Stopped;
        let replay = site.filter(|_| is_due).map(|site| {
            // A testbench may have no clocked logic, but then each of its time steps is counted.
            let cycle = outcome.time.div_ceil(outcome.cycles.max(steps / 2).max(1));
            let from = site.time.saturating_sub(cycle.saturating_mul(CYCLES_BEFORE_FAILURE));
            Replay { program, runtime: runtime.into_replay(), site, from }
        });
        (outcome, replay)
    }
}

impl Replay {
    /// Like `write`, but gives lines for the user: how to see the waveform, or why there is none.
    pub fn write_and_tell(self, path: &Path, stop: Option<Arc<AtomicBool>>) -> String {
        match self.write(path, stop) {
            Ok(()) => format!("to see the time before the failure:\n    warptick view {}\n", path.display()),
            Err(error) => format!("no waveform of the failure: {}\n", error.message),
        }
    }

    /// Takes about as long as the run did up to its failure, unless `stop` is set.
    pub fn write(self, path: &Path, stop: Option<Arc<AtomicBool>>) -> Result<(), Diagnostic> {
        let Self { program, runtime, site, from } = self;
        let program = program.observable()?;
        let subject = Subject { netlist: &program.0.netlist, layout: &program.0.layout };
        let mut tracer = Tracer::default();
        tracer.open(subject, &WaveOptions { from, ..WaveOptions::new(path) })?;
        let mut simulation = Simulation { tracer, ..Simulation::unstarted(&program, runtime, stop) };
        simulation.scheduler.complete_step();
        simulation.advance(Some(site.time));
        let (time, state) = (simulation.time(), &simulation.scheduler.state.bytes);
        simulation.tracer.sample(subject, &Sample::of(state, time, time))?;
        // GTKWave shows nothing past the end of a file, so a marker there would lie on the window's edge.
        let margin = time.saturating_sub(from) / 4;
        simulation.tracer.close(subject, time.saturating_add(margin), state, Some(&site))?;
        match simulation.wave_error {
            Some(error) => Err(error),
            None if time < site.time => Err(Diagnostic::error(Span::default(), "the replay was stopped")),
            None => Ok(()),
        }
    }
}

impl Simulation {
    /// The first failure, unless it was that of a waveform.
    pub(super) fn failure_site(&self) -> Option<FailureSite> {
        let runtime = &self.scheduler.host.runtime;
        let (time, failure) = runtime.first_failure_time.zip(runtime.failures.first())?;
        let site = FailureSite { time, span: failure.span, scope: runtime.first_failure_scope.clone() };
        (self.wave_error.as_ref() != Some(failure)).then_some(site)
    }
}
