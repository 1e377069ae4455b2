//! Machine code for the phases of a time step, which call the groups, and for the loop of a group over the
//! instances of its unit.

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;
use warptick_compiler::analysis::size;
use warptick_compiler::ir::VarId;
use warptick_compiler::netlist::{Cell, Role, Step};

use super::builder::Builder;
use super::native::Callback;
use super::{Job, Phase, Spun};
use crate::host::Control;
use crate::program::MAX_SETTLING_PASSES;

/// A group of detectors up to this size is built into its caller.
const INLINE_SIZE: u32 = 100;

impl Builder<'_> {
    pub fn phase(&mut self, phase: Phase) -> Option<Value> {
        let compiled = self.plan.compiled;
        let schedule = &compiled.netlist.schedule;
        match phase {
            Phase::Settle => {
                self.steps(&schedule.logic, None);
                self.return_if_misguessed();
                self.steps(&schedule.detectors, None);
                return Some(self.any_of(&compiled.fired));
            }
            Phase::Clock => {
                let (rose, one) = (self.any_of(&compiled.rising), self.number(1));
                for (field, more) in [(offset_of!(Control, cycles), rose), (offset_of!(Control, events), one)]
                {
                    let count = self.load(self.control(field), 8);
                    let count = self.b.ins().iadd(count, more);
                    self.store(self.control(field), 8, count);
                }
                self.steps(&schedule.clocked, None);
                for &flag in &compiled.fired {
                    let (address, zero) = (self.address(self.base, flag), self.number(0));
                    self.store(address, 1, zero);
                }
            }
            Phase::Close => {
                [&schedule.postponed, &schedule.sample].into_iter().for_each(|steps| self.steps(steps, None))
            }
            Phase::Sample => self.steps(&schedule.sample, None),
        }
        None
    }

    pub fn any_of(&mut self, bytes: &[usize]) -> Value {
        let loaded = bytes.iter().map(|&offset| {
            let address = self.address(self.base, offset);
            self.load(address, 1)
        });
        let loaded: Vec<_> = loaded.collect();
        self.or_all(loaded)
    }

    /// Sets `ran` if any group runs.
    pub fn steps(&mut self, steps: &[Step], ran: Option<Variable>) {
        for step in steps {
            match step {
                Step::Run { unit, groups } => {
                    let contents = &self.plan.compiled.netlist.units[*unit];
                    let clocked = contents.cells[contents.groups[groups.start].start].is_clocked();
                    let mut first = 0;
                    for alike in contents.fired.chunk_by(|a, b| !clocked || a == b) {
                        groups
                            .clone()
                            .for_each(|group| self.call_group(*unit, group, first..first + alike.len(), ran));
                        first += alike.len();
                    }
                }
                Step::Settle(steps, span) => {
                    let (zero, most) = (self.number(0), self.number(MAX_SETTLING_PASSES.into()));
                    let (ran, left) = (self.variable(zero), self.variable(most));
                    self.repeat(|builder| {
                        let before = builder.b.use_var(left);
                        let after = builder.b.ins().iadd_imm_s(before, -1);
                        builder.b.def_var(left, after);
                        builder.b.def_var(ran, zero);
                        builder.steps(steps, Some(ran));
                        let ran = builder.b.use_var(ran);
                        builder.or_zero(ran, after)
                    });
                    let unsettled = self.b.use_var(ran);
                    self.when(unsettled, |builder| {
                        builder.cold();
                        builder.call_back(Callback::NeverSettles(*span), &[], 0);
                    });
                }
            }
        }
    }

    /// The cells of a clocked group whose events have fired.
    fn enabled(&mut self, cells: &[Cell], fired: &[VarId]) -> Option<Value> {
        let mut masks = BTreeMap::<_, u32>::new();
        for (bit, cell) in cells.iter().enumerate() {
            let Role::Clocked(events) = &cell.role else { return None };
            let flags = events
                .iter()
                .filter_map(|&event| self.plan.compiled.layout.units[0].offset(fired[event as usize]));
            flags.for_each(|flag| *masks.entry(flag).or_default() |= 1 << bit);
        }
        let each = masks.into_iter().map(|(flag, mask)| {
            // The clocked cells run only once some flag is up.
            let up = if self.plan.compiled.fired.len() == 1 { self.number(1) } else { self.any_of(&[flag]) };
            self.times(up, mask.into())
        });
        let each: Vec<_> = each.collect();
        Some(self.or_all(each))
    }

    /// Runs a group in some neighbouring instances, which are on the same clocks.
    fn call_group(&mut self, unit: usize, group: usize, instances: Range<usize>, ran: Option<Variable>) {
        let (contents, layout) =
            (&self.plan.compiled.netlist.units[unit], &self.plan.compiled.layout.units[unit]);
        let cells = &contents.cells[contents.groups[group].clone()];
        let enabled = self.enabled(cells, &contents.fired[instances.start]);
        let job = Job::Group { unit, group };
        if unit > 0 {
            let first = self.plus(self.base, layout.base(instances.start) as u64);
            let count = self.number((instances.len() as u64) << 32);
            let argument = self.or_all(enabled.into_iter().chain([count]));
            let any = self.call(job, first, argument);
            return ran.into_iter().for_each(|ran| self.add_bits(ran, any));
        }
        let (due, detects) = (self.is_due(group, enabled), cells[0].role == Role::Detector);
        self.when_seldom(detects && self.plan.profile.is_some(), due, |builder| {
            if detects
                && cells.iter().map(|cell| size(&contents.code, &cell.body)).sum::<u32>() <= INLINE_SIZE
            {
                builder.group(group, None);
            } else {
                let argument = enabled.unwrap_or_else(|| builder.number(0));
                builder.call(job, builder.base, argument);
            }
            let yes = builder.number(1);
            ran.into_iter().for_each(|ran| builder.b.def_var(ran, yes));
        });
    }

    /// Not 0 if a group of the instance at hand has anything to do.
    fn is_due(&mut self, group: usize, enabled: Option<Value>) -> Value {
        if self.plan.busy_cells(self.number, group) != 0 {
            return enabled.unwrap_or_else(|| self.number(1));
        }
        let up = self.flags_at(self.base, self.plan.compiled.layout.units[self.number].flags(group));
        let mask = enabled.map(|enabled| self.b.ins().ireduce(I32, enabled));
        mask.map_or(up, |mask| self.b.ins().band(up, mask))
    }

    /// The low half of the argument has the enabled cells. Outside the top, the high half says how many instances
    /// to run the group in, and the result whether it ran in any.
    pub fn group_function(&mut self, group: usize) -> Option<Value> {
        let clocked = self.unit.cells[self.unit.groups[group].start].is_clocked();
        let enabled = clocked.then(|| self.truncate(self.argument, 32));
        if self.number == 0 {
            self.group(group, enabled);
            return None;
        }
        let stride = self.plan.compiled.layout.units[self.number].stride as u64;
        let (count, no) = (self.shr(self.argument, 32), self.number(0));
        let bytes = self.times(count, stride);
        let (end, cursor, ran) =
            (self.b.ins().iadd(self.base, bytes), self.variable(self.base), self.variable(no));
        self.repeat(|builder| {
            builder.base = builder.b.use_var(cursor);
            let due = builder.is_due(group, enabled);
            builder.when(due, |builder| {
                builder.group(group, enabled);
                let yes = builder.number(1);
                builder.b.def_var(ran, yes);
            });
            let next = builder.plus(builder.base, stride);
            builder.b.def_var(cursor, next);
            builder.b.ins().icmp(IntCC::NotEqual, next, end)
        });
        Some(self.b.use_var(ran))
    }

    /// Before detectors run, since logic may have given them wrong values.
    pub fn return_if_misguessed(&mut self) {
        if !self.plan.compiled.assumed.is_empty() {
            let misguessed = self.load(self.control(offset_of!(Control, misguessed)), 8);
            self.return_if(misguessed, Spun::Settled as u64);
        }
    }
}
