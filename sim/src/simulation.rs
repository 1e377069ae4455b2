//! One run of a program, and the Rust API to it. One seed gives one run, on either engine.

mod replay;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use warptick_compiler::eval::low_mask;
use warptick_compiler::netlist::Role;
use warptick_compiler::{Bits, Diagnostic, Observe, Span};

use crate::activity::Activity;
use crate::host::Host;
use crate::layout::bytes_of;
use crate::program::Program;
use crate::runtime::{DumpRequest, End, Output, Runtime, time_text};
use crate::scheduler::{Scheduler, earlier};
use crate::signals::{Error, SignalRef};
use crate::trace::{Sample, Subject, Tracer, WaveOptions};

pub use replay::Replay;

/// The ticks that `Simulation::step` lets pass before each edge.
const HALF_PERIOD: u64 = 5;

#[derive(Default)]
pub struct RunOptions {
    pub seed: u64,
    /// Without their `+`.
    pub plusargs: Vec<String>,
    pub output: Output,
    /// Where the design's relative paths start.
    pub directory: Option<PathBuf>,
    /// In ticks. A run that has not finished by then fails.
    pub max_time: Option<u64>,
    /// Once set, the run soon ends as `End::Stopped`.
    pub stop: Option<Arc<AtomicBool>>,
    pub wave: Option<WaveOptions>,
}

#[derive(Debug)]
pub struct Outcome {
    pub end: End,
    pub time: u64,
    /// How often clocked logic ran for a rising edge.
    pub cycles: u64,
    /// What `Output::Capture` gathered.
    pub output: String,
    pub failures: Vec<Diagnostic>,
    pub first_failure_time: Option<u64>,
    /// The hits of each of the design's cover points.
    pub cover: Vec<u64>,
    /// With `BuildOptions::profile`, for machine code.
    pub activity: Option<Activity>,
    /// The strings, queues and other objects that were left.
    pub live_objects: usize,
    /// The run never began, because `RunOptions::wave` could not be met. `failures` says why.
    pub wave_refused: bool,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.failures.is_empty() && matches!(self.end, End::Finished | End::Idle)
    }
}

pub struct Simulation {
    scheduler: Scheduler,
    tracer: Tracer,
    directory: Option<PathBuf>,
    max_time: u64,
    wave: Option<WaveOptions>,
    /// Whether an input has changed since logic last settled, and since the time step was last closed.
    unsettled: bool,
    reopened: bool,
    /// A run that was driven from outside cannot be replayed.
    poked: bool,
    /// The time steps so far, with each run of them in machine code as one.
    steps: u64,
    wave_error: Option<Diagnostic>,
    wave_refused: bool,
}

impl Simulation {
    pub(crate) fn start(program: &Program, options: RunOptions) -> Simulation {
        let RunOptions { seed, plusargs, output, directory, max_time, stop, wave } = options;
        let runtime = Runtime::new(program.design(), seed, plusargs, output, directory.clone());
        let chosen = if wave.is_some() { program.observable() } else { Ok(program.clone()) };
        let unstarted = Simulation::unstarted(chosen.as_ref().unwrap_or(program), runtime, stop);
        let mut simulation =
            Simulation { directory, max_time: max_time.unwrap_or(u64::MAX), wave, ..unstarted };
        match chosen {
            Ok(_) => simulation.run_time_zero(),
            Err(error) => simulation.fail(error),
        }
        simulation
    }

    fn unstarted(program: &Program, runtime: Runtime, stop: Option<Arc<AtomicBool>>) -> Simulation {
        Simulation {
            scheduler: Scheduler::new(Host::new(program.0.clone(), runtime, stop)),
            tracer: Tracer::default(),
            directory: None,
            max_time: u64::MAX,
            wave: None,
            unsettled: false,
            reopened: false,
            poked: false,
            steps: 0,
            wave_error: None,
            wave_refused: false,
        }
    }

    fn run_time_zero(&mut self) {
        self.tracer = Tracer::new(self.directory.clone());
        let compiled = &self.scheduler.compiled;
        let subject = Subject { netlist: &compiled.netlist, layout: &compiled.layout };
        if let Some(Err(error)) = self.wave.as_ref().map(|wave| self.tracer.open(subject, wave)) {
            self.wave_refused = true;
            return self.fail_to_trace(error);
        }
        self.scheduler.complete_step();
        self.obey_dump_tasks();
    }

    fn fail(&mut self, error: Diagnostic) {
        let host = &mut self.scheduler.host;
        host.runtime.fail(error, host.control.time);
        host.runtime.end = Some(End::Fatal);
    }

    fn fail_to_trace(&mut self, error: Diagnostic) {
        if !error.is_error() {
            return self.scheduler.host.runtime.warn(&error);
        }
        self.wave_error = Some(error.clone());
        self.fail(error);
    }

    fn obey_dump_tasks(&mut self) {
        for request in std::mem::take(&mut self.scheduler.host.runtime.dumps) {
            if let DumpRequest::Vars { span, .. } = request
                && self.scheduler.compiled.options.observe != Observe::All
            {
                return self.restart_observed(span);
            }
            if let Err(error) = self.tracer.request(&self.scheduler.compiled.netlist, request) {
                self.fail_to_trace(error);
            }
        }
    }

    /// A design that may dump runs at full speed until it does. Then it is built again with every signal in
    /// the state, and silently replayed up to here.
    fn restart_observed(&mut self, span: Span) {
        let host = &mut self.scheduler.host;
        if self.poked || !host.runtime.can_replay() {
            let error =
                Diagnostic::error(span, "the dump cannot start here, since this run cannot be replayed");
            return self.fail(error.help(
                "call `$dumpvars` at time 0 followed by `$dumpoff`, or ask for a waveform from the start",
            ));
        }
        match Program(host.compiled.clone()).observable() {
            Ok(program) => {
                let idle = Runtime::new(program.design(), 0, Vec::new(), Output::Discard, None);
                let runtime = std::mem::replace(&mut host.runtime, idle).into_replay();
                self.scheduler = Scheduler::new(Host::new(program.0, runtime, host.stop.take()));
                self.run_time_zero();
            }
            Err(error) => self.fail(error),
        }
    }

    /// Records the time step that has just been completed, whose values hold until `next`.
    fn sample(&mut self, next: u64) {
        let Scheduler { compiled, state, host, .. } = &self.scheduler;
        let subject = Subject { netlist: &compiled.netlist, layout: &compiled.layout };
        if let Err(error) = self.tracer.sample(subject, &Sample::of(&state.bytes, host.control.time, next)) {
            self.fail_to_trace(error);
        }
    }

    #[inline]
    fn close_step(&mut self) {
        if std::mem::take(&mut self.reopened) && !self.is_finished() {
            self.scheduler.complete_poked_step();
            self.unsettled = false;
        }
    }

    /// Runs every time step up to `until`, or until nothing is left to do.
    fn advance(&mut self, until: Option<u64>) {
        self.close_step();
        let last = until.unwrap_or(u64::MAX).min(self.max_time);
        loop {
            if !self.scheduler.host.runtime.dumps.is_empty() {
                self.obey_dump_tasks();
            }
            if self.scheduler.host.is_told_to_stop() {
                self.scheduler.host.runtime.end.get_or_insert(End::Stopped);
            }
            let event = self.scheduler.next_event();
            let next = earlier(event, until.filter(|&until| until > self.time()));
            let Some(next) =
                next.filter(|&next| !self.is_finished() && until.is_none_or(|until| next <= until))
            else {
                return;
            };
            if self.tracer.is_active() {
                self.sample(next);
            }
            self.steps += 1;
            if next > self.max_time {
                let limit = time_text(self.max_time, self.scheduler.compiled.netlist.design.precision);
                self.scheduler.host.control.time = self.max_time;
                self.fail(Diagnostic::error(
                    Span::default(),
                    format!("the run did not finish within its time limit of {limit}"),
                ));
                self.scheduler.host.runtime.end = Some(End::TimeLimit);
            } else if event != Some(next) {
                self.scheduler.begin_step(next);
            } else if !self.spin(next, last) {
                self.scheduler.begin_step(next);
                self.scheduler.complete_step();
            }
        }
    }

    /// Like `Scheduler::spin`, with a sample of each step that a waveform wants.
    fn spin(&mut self, next: u64, last: u64) -> bool {
        let Simulation { scheduler, tracer, steps, .. } = self;
        let (wanted, mut failure) = (tracer.next_wanted(next), None);
        let compiled = (wanted == next).then(|| scheduler.compiled.clone());
        let last = if wanted == next { last } else { last.min(wanted) };
        let sample = compiled.as_ref().map(|compiled| {
            |sample: &Sample| {
                *steps += 1;
                let subject = Subject { netlist: &compiled.netlist, layout: &compiled.layout };
                tracer.sample(subject, sample).map_err(|error| failure = Some(error)).is_ok()
            }
        });
        let spun = scheduler.spin(next, last, sample);
        failure.into_iter().for_each(|error| self.fail_to_trace(error));
        spun
    }

    pub fn run_to_end(&mut self) {
        self.advance(None);
    }

    #[inline]
    pub fn run_for(&mut self, ticks: u64) {
        self.close_step();
        let (until, host) = (self.time().saturating_add(ticks), &self.scheduler.host);
        let is_attended = host.runtime.needs_attention() || host.is_told_to_stop() || self.tracer.is_active();
        if is_attended || until > self.max_time || self.scheduler.next_event().is_some() {
            return self.advance(Some(until));
        }
        // A design that is only ever poked has nothing to do meanwhile.
        self.steps += 1;
        self.scheduler.begin_step(until);
    }

    /// A signal by its path below the top module, as in `fifo.count_q` or `memory[3]`.
    pub fn signal(&self, path: &str) -> Result<SignalRef, Error> {
        SignalRef::find(&self.scheduler.compiled, path)
    }

    /// Drives an input of the top module with `value`, truncated to its width.
    ///
    /// # Panics
    /// If the signal is no such input.
    #[inline]
    pub fn poke(&mut self, signal: SignalRef, value: u64) {
        match signal.width() {
            width @ ..=64 => {
                let changed =
                    self.scheduler.state.write_word(signal.offset, bytes_of(width), value & low_mask(width));
                self.after_poke(signal, changed);
            }
            width => self.poke_bits(signal, &Bits::from_u64(value, width)),
        }
    }

    pub fn poke_bits(&mut self, signal: SignalRef, value: &Bits) {
        let changed = self.scheduler.state.write(signal.offset, &value.resize(signal.width(), false));
        self.after_poke(signal, changed);
    }

    #[inline]
    fn after_poke(&mut self, signal: SignalRef, changed: bool) {
        let var = signal.input.expect("only an input of the top module can be poked");
        if changed {
            self.scheduler.wake(var);
            (self.unsettled, self.reopened, self.poked) = (true, true, true);
        }
    }

    /// The low 64 bits of a signal, once logic has settled.
    pub fn peek(&mut self, signal: SignalRef) -> u64 {
        self.settle_pokes();
        self.scheduler.state.read_word(signal.offset, bytes_of(signal.width()).min(8))
    }

    pub fn peek_bits(&mut self, signal: SignalRef) -> Bits {
        self.settle_pokes();
        self.scheduler.state.read(signal.offset, signal.width())
    }

    #[inline]
    fn settle_pokes(&mut self) {
        if std::mem::take(&mut self.unsettled) && !self.is_finished() {
            self.scheduler.settle();
        }
    }

    /// One cycle of a clock input: it rises after 5 ticks, and falls after 5 more.
    pub fn step(&mut self, clock: SignalRef) {
        for level in [1, 0] {
            self.run_for(HALF_PERIOD);
            self.poke(clock, level);
        }
    }

    /// Switches at once to machine code that is tuned to the run so far, as a long run does by itself. The next
    /// call specialises the design for the signals that have been steady since, and the third tunes that.
    pub fn tune_now(&mut self) {
        self.scheduler.tune_now();
    }

    /// In ticks.
    pub fn time(&self) -> u64 {
        self.scheduler.host.control.time
    }

    pub fn failures(&self) -> &[Diagnostic] {
        &self.scheduler.host.runtime.failures
    }

    pub fn is_finished(&self) -> bool {
        self.scheduler.host.runtime.end.is_some()
    }

    /// Runs the `final` blocks, and completes the design's files and the waveforms.
    pub fn finish(self) -> Outcome {
        self.conclude().0
    }

    fn conclude(mut self) -> (Outcome, Runtime) {
        self.close_step();
        self.obey_dump_tasks();
        let site = self.failure_site();
        let Scheduler { compiled, state, host, .. } = &self.scheduler;
        let subject = Subject { netlist: &compiled.netlist, layout: &compiled.layout };
        if let Err(error) = self.tracer.close(subject, host.control.time, &state.bytes, site.as_ref()) {
            self.fail(error);
        }
        if !self.scheduler.host.abandoned && !self.wave_refused {
            self.scheduler.run_all(|role| *role == Role::Final);
        }
        let Scheduler { compiled, mut host, tuner, .. } = self.scheduler;
        host.runtime.flush();
        let tally = tuner.tally(&host);
        let outcome = Outcome {
            end: host.runtime.end.unwrap_or(End::Idle),
            time: host.control.time,
            cycles: host.control.cycles,
            output: host.runtime.take_output(),
            first_failure_time: host.runtime.first_failure_time,
            live_objects: host.runtime.live_objects(),
            failures: host.runtime.failures.clone(),
            wave_refused: self.wave_refused,
            cover: compiled.netlist.hits(&host.cover),
            activity: Activity::measure(&compiled, &tally),
        };
        (outcome, host.runtime)
    }
}
