//! The order of events within a time step, which both engines share.
//!
//! Ready threads run, and logic settles, until no thread is ready. Then the clocked cells of all the edges
//! seen so far run together, then threads that waited for `#0`, and then non-blocking updates land. That
//! repeats until nothing is left, and the postponed cells close the step.

use std::sync::Arc;

use warptick_compiler::Span;
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::{Clock, Role};

use crate::host::Host;
use crate::jit::{Phase, Spun, Tuner};
use crate::program::Compiled;
use crate::reference::Reference;
use crate::state::State;
use crate::threads::Routine;
use crate::trace::Sample;

/// A time step with more rounds than this is a zero-delay loop.
pub(crate) const MAX_ROUNDS: u32 = 1 << 20;

/// After this many edges, machine code returns so that a request to stop is seen.
const MAX_SPIN: u64 = 1 << 12;

pub(crate) struct Scheduler {
    pub compiled: Arc<Compiled>,
    pub state: State,
    pub host: Host,
    /// Absent when there is machine code.
    reference: Option<Reference>,
    pub tuner: Tuner,
    /// Whether logic has not settled since clocked cells ran.
    just_clocked: bool,
    /// The last thread to run, as the likely cause of a loop.
    last: Routine,
}

#[inline]
pub(crate) fn earlier(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a.min(b)).or(a).or(b)
}

impl Scheduler {
    /// Gives the variables their initial values, with no edge, and readies the threads.
    pub fn new(host: Host) -> Scheduler {
        let compiled = host.compiled.clone();
        let mut state = State::new(&compiled.netlist, &compiled.layout);
        compiled.jit.iter().for_each(|jit| jit.prepare(&compiled, &mut state));
        let reference = compiled.jit.is_none().then(|| Reference::new(&compiled));
        let mut scheduler = Scheduler {
            compiled: compiled.clone(),
            state,
            host,
            reference,
            tuner: Tuner::new(&compiled),
            just_clocked: false,
            last: Routine::default(),
        };
        scheduler.run_all(|role| *role == Role::Initializer);
        scheduler.phase(Phase::Settle);
        compiled.fired.iter().for_each(|&flag| scheduler.state.bytes[flag] = 0);
        scheduler.phase(Phase::Sample);
        for first in [true, false] {
            let threads =
                scheduler.routines(|role| matches!(role, Role::Thread { always, .. } if *always == first));
            threads.into_iter().for_each(|routine| scheduler.host.threads.start(routine));
        }
        scheduler
    }

    fn routines(&self, wanted: impl Fn(&Role) -> bool) -> Vec<Routine> {
        let mut routines = Vec::new();
        for (number, unit) in self.compiled.netlist.units.iter().enumerate() {
            let cells: Vec<_> =
                unit.routines().filter(|(_, cell)| wanted(&cell.role)).map(|(cell, _)| cell as u32).collect();
            for instance in 0..unit.roots.len() as u32 {
                routines.extend(cells.iter().map(|&cell| Routine { unit: number as u32, instance, cell }));
            }
        }
        routines
    }

    pub fn run_all(&mut self, wanted: impl Fn(&Role) -> bool) {
        self.routines(wanted).into_iter().for_each(|routine| self.run(routine));
    }

    #[inline]
    fn run(&mut self, routine: Routine) {
        let Scheduler { compiled, state, host, reference, tuner, .. } = self;
        match (&tuner.running.jit, reference) {
            (Some(jit), _) => jit.run(compiled, routine, state, host),
            (_, Some(reference)) => reference.run(
                compiled,
                state,
                host,
                [&compiled.netlist.units[0].cells[routine.cell as usize]],
            ),
            (None, None) => unreachable!("there is one engine"),
        }
    }

    /// After `Phase::Settle`, gives whether a clock event is waiting.
    #[inline]
    fn phase(&mut self, phase: Phase) -> bool {
        let Scheduler { compiled, state, host, reference, tuner, just_clocked, .. } = self;
        let Some(reference) = reference else {
            let tuned = tuner.code().filter(|_| std::mem::take(just_clocked) || phase == Phase::Clock);
            let fired = tuner.running.jit.as_ref().is_some_and(|jit| jit.phase(phase, tuned, state, host));
            return if phase == Phase::Settle && host.control.misguessed != 0 {
                self.recover()
            } else {
                fired
            };
        };
        match phase {
            Phase::Settle => return reference.settle(compiled, state, host),
            Phase::Clock => reference.clock(compiled, state, host),
            Phase::Sample => reference.run_steps(compiled, state, host, &compiled.netlist.schedule.sample),
            Phase::Close => {
                reference.run_steps(compiled, state, host, &compiled.netlist.schedule.postponed);
                reference.run_steps(compiled, state, host, &compiled.netlist.schedule.sample);
            }
        }
        false
    }

    /// Settles the logic again, in the general design.
    #[cold]
    fn recover(&mut self) -> bool {
        self.tuner.generalise(&mut self.state, &mut self.host);
        let fired = self.phase(Phase::Settle);
        self.tuner.look(&self.state, &self.host);
        fired
    }

    /// After an input of the top has changed.
    #[inline]
    pub fn wake(&mut self, input: VarId) {
        self.tuner.running.jit.iter().for_each(|jit| jit.wake(input, &mut self.state, &mut self.host));
        self.reference.iter_mut().for_each(|reference| reference.unsettled = true);
    }

    /// Gives whether there was anything to land.
    #[inline]
    fn land(&mut self, clocked: bool) -> bool {
        let count = self.host.updates.begin_landing(clocked);
        for entry in 0..count {
            let (applier, cursor) = self.host.updates.landing.entries[entry];
            self.host.updates.cursor = cursor;
            self.run(applier);
        }
        count > 0
    }

    fn after_clock(&mut self) {
        self.just_clocked = true;
        if !self.compiled.netlist.has_zero_delay {
            self.land(true);
            self.land(false);
        }
    }

    /// Does all that is left of this time step, short of closing it.
    pub fn settle(&mut self) {
        self.host.threads.stirred = true;
        for _ in 0..MAX_ROUNDS {
            while let Some(routine) = self.host.threads.next().filter(|_| !self.host.abandoned) {
                self.last = routine;
                self.run(routine);
                self.host.threads.ran();
            }
            if self.host.abandoned {
                return;
            }
            let fired = self.phase(Phase::Settle);
            if self.host.threads.has_ready() || self.host.threads.release_pollers() {
                continue;
            }
            if fired {
                self.phase(Phase::Clock);
                self.after_clock();
            } else if !self.host.threads.release_zero_delays() && !(self.land(true) | self.land(false)) {
                return;
            }
            self.host.threads.stirred = true;
        }
        let Routine { unit, cell, .. } = self.last;
        let suspect = self.compiled.netlist.units[unit as usize].cells.get(cell as usize);
        self.host.never_settles(suspect.map_or(Span::default(), |cell| cell.span));
    }

    pub fn complete_step(&mut self) {
        self.settle();
        if !self.host.abandoned {
            self.phase(Phase::Close);
        }
    }

    #[inline]
    pub fn next_event(&mut self) -> Option<u64> {
        earlier(self.host.threads.next_timer(), self.host.updates.next_time())
    }

    pub fn tune_now(&mut self) {
        if self.compiled.jit.is_some() {
            self.tuner.tune_now(&mut self.state, &mut self.host);
        }
    }

    /// Begins the time step at `time`, which is no later than the next event.
    #[inline]
    pub fn begin_step(&mut self, time: u64) {
        self.tuner.attend(&mut self.state, &mut self.host);
        self.host.control.time = time;
        self.host.threads.release_timers(time);
        self.host.updates.release(time);
    }

    /// If the next event, at `next`, is only the toggle of a free-running clock, runs whole time steps of that
    /// clock in machine code, up to `last`, for as long as they need no thread. Gives whether it ran any.
    ///
    /// `between` sees the state after each step but the last, and gives whether to go on.
    pub fn spin(&mut self, next: u64, last: u64, mut between: Option<impl FnMut(&Sample) -> bool>) -> bool {
        self.tuner.attend(&mut self.state, &mut self.host);
        let Scheduler { compiled, state, host, tuner, .. } = self;
        let Some((jit, (routine, at))) = tuner.running.jit.as_ref().zip(host.threads.first_sleeper()) else {
            return false;
        };
        let role = &compiled.netlist.units[routine.unit as usize].cells[routine.cell as usize].role;
        let &Role::Thread { clock: Some(Clock { half_period, state: toggling, .. }), .. } = role else {
            return false;
        };
        if at != toggling || host.threads.next_timer() != Some(next) {
            return false;
        }
        let thread = host.threads.take_first_sleeper();
        let others = host.threads.next_timer().into_iter().chain(host.updates.next_time());
        let edges = if tuner.looks > 0 { 0 } else { MAX_SPIN };
        let last = last.min(next.saturating_add(half_period.saturating_mul(edges)));
        let end = others.fold(last.saturating_add(1).min(u64::MAX - half_period), u64::min);
        if end <= next {
            host.threads.sleep_until(thread, next, false);
            return false;
        }
        (host.control.time, host.control.attention) = (next, 0);
        let spun = loop {
            let Some(between) = &mut between else { break jit.spin(routine, end, tuner.code(), state, host) };
            let (now, then, events) =
                (host.control.time, host.control.time + half_period, host.control.events);
            let spun = jit.spin(routine, then, tuner.code(), state, host);
            let mut sample = Sample::of(&state.bytes, now, then);
            if let Some(bytes) =
                jit.toggled[routine.cell as usize].clone().filter(|_| host.control.events == events)
            {
                sample.changed = bytes;
            }
            let is_last = host.control.attention != 0 || then >= end || host.is_told_to_stop();
            if spun != Spun::Closed || is_last || !between(&sample) {
                break spun;
            }
            host.control.time = then;
        };
        host.threads.sleep_until(thread, host.control.time + half_period, true);
        self.take_over(spun);
        true
    }

    /// Like `complete_step`, when all that has happened in this step is that inputs were poked.
    #[inline]
    pub fn complete_poked_step(&mut self) {
        let Scheduler { state, host, tuner, .. } = self;
        let is_quiet = !host.threads.may_run() && host.control.misguessed == 0 && !host.abandoned;
        let Some(jit) = tuner.running.jit.as_ref().filter(|_| is_quiet) else { return self.complete_step() };
        host.control.attention = 0;
        let spun = jit.step(tuner.code(), state, host);
        self.take_over(spun);
    }

    /// Completes the time step that machine code has left.
    #[inline]
    fn take_over(&mut self, spun: Spun) {
        if spun == Spun::Clocked {
            self.after_clock();
        }
        if spun != Spun::Closed {
            self.complete_step();
        }
    }
}
