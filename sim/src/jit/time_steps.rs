//! Machine code for whole time steps that need no thread: one after inputs were poked, and the loop of a
//! free-running clock.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::Role;

use super::builder::Builder;
use super::clock_tree::{self, is_closing};
use super::{Job, Phase, Spun};
use crate::host::Control;

/// A time step with more rounds than this is left to the scheduler.
const MAX_ROUNDS: u64 = 64;

impl Builder<'_> {
    fn return_if_needed(&mut self, at: Spun) {
        let attention = self.load(self.control(offset_of!(Control, attention)), 8);
        self.return_if(attention, at as u64);
    }

    /// Tuned code would run its busy cells, which is a waste unless clocked cells have just run.
    fn settle_by_flags(&mut self) -> Value {
        self.call_untuned(Job::Phase(Phase::Settle), self.argument)
    }

    /// Goes on from the first settling of a time step, which found that a clock event has `fired`, or not.
    fn complete(&mut self, fired: Value) {
        self.return_if_needed(Spun::Settled);
        self.when(fired, |builder| {
            let most = builder.number(MAX_ROUNDS);
            let rounds = builder.variable(most);
            builder.repeat(|builder| {
                builder.phase(Phase::Clock);
                builder.return_if_needed(Spun::Clocked);
                let fired = builder.phase(Phase::Settle).expect("settling has a result");
                builder.return_if_needed(Spun::Settled);
                builder.when_seldom(true, fired, |builder| {
                    let before = builder.b.use_var(rounds);
                    let left = builder.b.ins().iadd_imm_s(before, -1);
                    builder.b.def_var(rounds, left);
                    let none = builder.is_below(left, 1);
                    builder.return_if(none, Spun::Settled as u64);
                });
                fired
            });
        });
        if self.plan.compiled.netlist.units.iter().any(|unit| unit.cells.iter().any(is_closing)) {
            self.phase(Phase::Close);
            self.return_if_needed(Spun::Closed);
        }
    }

    pub fn step(&mut self) -> Value {
        let fired = self.settle_by_flags();
        self.complete(fired);
        self.number(Spun::Closed as u64)
    }

    /// Inverts the `clock` that `driver` drives, settles, and gives whether a clock event is waiting.
    fn toggle(&mut self, driver: usize, clock: VarId) -> Value {
        let (cells, tree) = (&self.unit.cells, clock_tree::cells(&self.plan.compiled.netlist, clock));
        // A detector for a thread that is not waiting stays asleep.
        let (inlined, polling): (Vec<_>, Vec<_>) =
            tree.iter().flatten().partition(|&&cell| cells[cell].polled.is_empty());
        (self.cell, self.unflagged) = (Some(driver), inlined.clone());
        self.invert(clock);
        self.raise_flags();
        if tree.is_none() {
            return self.settle_by_flags();
        }
        let (logic, detectors) = inlined.split_at(inlined.partition_point(|&cell| cells[cell].is_logic()));
        logic.iter().for_each(|&cell| _ = self.routine(cell));
        if !logic.is_empty() {
            self.return_if_misguessed();
        }
        detectors.iter().for_each(|&cell| _ = self.routine(cell));
        self.unflagged.clear();
        if !polling.is_empty() {
            self.steps(&self.plan.compiled.netlist.schedule.detectors, None);
        }
        self.any_of(&self.plan.compiled.fired)
    }

    /// Toggles the clock of a thread now, and at each half period before the time in the argument.
    pub fn spin(&mut self, cell: usize) -> Value {
        let Role::Thread { clock: Some(clock), .. } = self.unit.cells[cell].role else {
            unreachable!("only clocks spin")
        };
        let head = self.b.create_block();
        self.jump(head);
        self.b.switch_to_block(head);
        let fired = self.toggle(cell, clock.var);
        self.complete(fired);
        let (time, done) = (self.control(offset_of!(Control, time)), self.b.create_block());
        let now = self.load(time, 8);
        let next = self.b.ins().iadd_imm_u(now, clock.half_period as i64);
        let goes_on = self.b.ins().icmp(IntCC::UnsignedLessThan, next, self.argument);
        self.branch(goes_on, false, done);
        self.store(time, 8, next);
        self.jump(head);
        self.b.seal_block(head);
        self.enter(done);
        self.cold();
        self.number(Spun::Closed as u64)
    }
}
