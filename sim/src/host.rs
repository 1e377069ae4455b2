//! All of a run that is not the design's state, and the one door through which either engine reaches it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use warptick_compiler::eval::word_count;
use warptick_compiler::ir::{Code, MAX_THREADS, ScheduleOp, ScopeId, SystemCall, SystemOp};
use warptick_compiler::netlist::NodeId;
use warptick_compiler::{Diagnostic, Span};

use crate::program::Compiled;
use crate::runtime::{Context, End, Runtime, Site, time_text};
use crate::threads::{Routine, Threads};
use crate::updates::Updates;

/// How many passes of its loops a design makes between two looks at whether it should go on.
pub(crate) const FUEL: u64 = 1 << 20;

/// What machine code reads and writes directly.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Control {
    pub time: u64,
    /// How often clocked logic has run for a rising edge.
    pub cycles: u64,
    /// The same for edges of any kind.
    pub events: u64,
    /// Not 0 once there is work for the scheduler.
    pub attention: u64,
    /// Not 0 once the specialised design that runs has seen one of its assumptions fail.
    pub misguessed: u64,
    /// Loop passes left until `Host::refuel`.
    pub fuel: u64,
    /// The addresses of `Host::counts` and `Host::cover`.
    pub counts: usize,
    pub cover: usize,
}

/// A system call in the netlist.
pub(crate) struct CallSite {
    site: Site,
    pub unit: usize,
    origin: u32,
    scope: Option<ScopeId>,
    pub arg_words: usize,
    pub out_words: usize,
}

impl CallSite {
    pub fn new(call: &SystemCall, code: &Code, unit: usize) -> CallSite {
        let arg_words = call.args.iter().map(|&arg| word_count(code.exprs.width(arg))).sum();
        let out_words = call.outs.iter().map(|&out| word_count(code.vars[out].width)).sum();
        CallSite { site: Site::new(call), unit, origin: call.origin, scope: call.scope, arg_words, out_words }
    }
}

#[repr(C)]
pub(crate) struct Host {
    pub control: Control,
    pub compiled: Arc<Compiled>,
    pub runtime: Runtime,
    pub threads: Threads,
    pub updates: Updates,
    /// The values of the netlist's `counters`.
    pub cover: Vec<u64>,
    /// How often each block of the machine code has run.
    pub counts: Vec<u64>,
    pub stop: Option<Arc<AtomicBool>>,
    /// For machine code, which names an instance by its address.
    pub state_address: usize,
    /// Set when the time step cannot be completed.
    pub abandoned: bool,
    /// The time of the last refuelling, and how many there have been at that time.
    refuelled: (u64, u64),
}

impl Host {
    pub fn new(compiled: Arc<Compiled>, runtime: Runtime, stop: Option<Arc<AtomicBool>>) -> Host {
        Host {
            control: Control { fuel: FUEL, ..Control::default() },
            counts: compiled.jit.as_ref().map_or_else(Vec::new, |jit| jit.counters.zeros()),
            cover: vec![0; compiled.netlist.counters.len()],
            compiled,
            runtime,
            threads: Threads::default(),
            updates: Updates::default(),
            stop,
            state_address: 0,
            abandoned: false,
            refuelled: (0, 0),
        }
    }

    #[inline]
    pub fn call(&mut self, call: &CallSite, instance: usize, args: &[u64], outs: &mut [u64]) {
        if self.runtime.call_quickly(&call.site, args, outs) {
            return;
        }
        let time = self.control.time;
        match &*call.site.op {
            &SystemOp::Schedule(ScheduleOp::Count { counter, once }) => {
                let count = &mut self.cover[counter as usize];
                *count = if once { 1 } else { *count + 1 };
            }
            SystemOp::Schedule(ScheduleOp::Fetch) => self.updates.fetch(outs),
            SystemOp::Schedule(ScheduleOp::SeenEdge) => {
                outs[0] = (self.control.cycles > 0 || time > 0 && self.compiled.rising.is_empty()).into();
            }
            &SystemOp::Schedule(ScheduleOp::Defer { applier, clocked }) => {
                if let Some(&cell) = self.compiled.appliers[call.unit].get(&applier) {
                    let applier = Routine { unit: call.unit as u32, instance: instance as u32, cell };
                    self.updates.push(
                        applier,
                        &args[1..],
                        clocked,
                        (args[0] > 0).then(|| time.saturating_add(args[0])),
                    );
                    self.control.attention = 1;
                }
            }
            SystemOp::Schedule(op) => {
                self.control.attention = 1;
                if self.threads.call(op, time, args, outs).is_err() {
                    self.abandon(
                        call.site.span,
                        format!("more than {MAX_THREADS} forked processes are alive at once"),
                    );
                }
            }
            _ => {
                let netlist = &self.compiled.netlist;
                let scope = || {
                    let root = netlist.units[call.unit].roots[instance].as_u32();
                    let node = NodeId::from_u32(if (call.origin as i32) < 0 {
                        !call.origin
                    } else {
                        root + call.origin
                    });
                    let scopes =
                        netlist.design.modules[netlist.hierarchy.nodes[node].module].scope_prefix(call.scope);
                    format!("{}.{scopes}", netlist.hierarchy.path(&netlist.design, node))
                        .trim_end_matches('.')
                        .to_owned()
                };
                self.runtime.call(&call.site, Context { time, scope: &scope }, args, outs);
                self.control.attention |= u64::from(self.runtime.needs_attention());
            }
        }
    }

    pub fn is_told_to_stop(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    /// Gives whether the loop at `span` may go on. At most `limit` passes are allowed in one time step.
    pub fn refuel(&mut self, span: Span, limit: u64) -> bool {
        let time = self.control.time;
        self.refuelled = (time, if self.refuelled.0 == time { self.refuelled.1 + 1 } else { 1 });
        if self.is_told_to_stop() {
            self.runtime.end.get_or_insert(End::Stopped);
            (self.abandoned, self.control.attention) = (true, 1);
        } else if self.refuelled.1 * FUEL > limit {
            self.abandon(
                span,
                format!("this loop never lets time pass: it made more than {limit} passes at one time"),
            );
        }
        self.control.fuel = FUEL;
        !self.abandoned
    }

    pub fn never_settles(&mut self, span: Span) {
        self.abandon(span, "a zero-delay loop never settles".into());
    }

    #[cold]
    fn abandon(&mut self, span: Span, message: String) {
        if !std::mem::replace(&mut self.abandoned, true) {
            let when = time_text(self.control.time, self.compiled.netlist.design.precision);
            self.runtime.fail(Diagnostic::error(span, message).note(format!("at {when}")), self.control.time);
        }
        (self.runtime.end, self.control.attention) = (Some(End::Fatal), 1);
    }
}
