//! Machine code for whole time steps that need no thread: one after inputs were poked, and the loop of a
//! free-running clock.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use warptick_compiler::analysis::{Regions, size};
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::{Cell, Role, Unit};

use super::builder::Builder;
use super::{Job, Phase, Spun};
use crate::host::Control;

/// A time step with more rounds than this is left to the scheduler.
const MAX_ROUNDS: u64 = 64;
/// The gates and detectors behind a clock are built into its loop up to this size.
const MAX_TREE_SIZE: u32 = 300;

fn is_closing(cell: &Cell) -> bool {
    matches!(cell.role, Role::Postponed | Role::Sample)
}

/// Whether closing a time step can leave logic to settle in the next.
fn stirs_logic(unit: &Unit) -> bool {
    let logic = || unit.cells.iter().filter(|cell| cell.is_logic());
    let mut closers = unit.cells.iter().filter(|cell| is_closing(cell));
    closers.any(|closer| logic().any(|cell| cell.footprint.reads.overlaps(&closer.footprint.writes)))
}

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

    /// The logic and the detectors that a toggle of `clock` reaches, if one pass over them is cheap and enough.
    fn clock_tree(&self, clock: VarId) -> Option<Vec<usize>> {
        let (netlist, mut reached) = (&self.plan.compiled.netlist, Regions::default());
        reached.add(clock, 0..1);
        let (mut tree, mut passed) = (Vec::new(), Regions::default());
        let cells = self.unit.cells.iter().enumerate();
        for (number, cell) in cells.filter(|(_, cell)| cell.is_logic() || cell.role == Role::Detector) {
            let is_reached = cell.footprint.reads.overlaps(&reached);
            if cell.is_logic() || !is_reached {
                passed.add_all(&cell.footprint.reads);
            }
            let polls = cell.is_logic() && !cell.polled.is_empty();
            if is_reached && (polls || cell.footprint.writes.overlaps(&passed)) {
                return None;
            } else if is_reached {
                tree.push(number);
                reached.add_all(&cell.footprint.writes);
            }
        }
        let total = tree.iter().map(|&cell| size(self.code, &self.unit.cells[cell].body)).sum::<u32>();
        let leaves_top = reached.vars().any(|var| netlist.imports.contains_key(&var));
        (total <= MAX_TREE_SIZE && !leaves_top && !netlist.units.iter().any(stirs_logic)).then_some(tree)
    }

    /// Inverts the `clock` that `driver` drives, settles, and gives whether a clock event is waiting.
    fn toggle(&mut self, driver: usize, clock: VarId) -> Value {
        let (cells, tree) = (&self.unit.cells, self.clock_tree(clock));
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
