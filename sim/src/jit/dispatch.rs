//! Machine code for the phases of a time step, which call the groups that have a flag up.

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
                    // Neighbouring instances on the same clocks share one loop.
                    let contents = &self.plan.compiled.netlist.units[*unit];
                    let clocked = contents.cells[contents.groups[groups.start].start].is_clocked();
                    let mut first = 0;
                    for alike in contents.fired.chunk_by(|a, b| !clocked || a == b) {
                        self.instances(*unit, first..first + alike.len(), groups.clone(), ran);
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

    fn instances(
        &mut self,
        unit: usize,
        instances: Range<usize>,
        groups: Range<usize>,
        ran: Option<Variable>,
    ) {
        let (contents, layout) =
            (&self.plan.compiled.netlist.units[unit], &self.plan.compiled.layout.units[unit]);
        let cells = |group: usize| &contents.cells[contents.groups[group].clone()];
        let enabled: Vec<_> = groups
            .clone()
            .map(|group| self.enabled(cells(group), &contents.fired[instances.start]))
            .collect();
        let one = |builder: &mut Self, base: Value| {
            for (group, enabled) in groups.clone().zip(enabled) {
                let due = if builder.plan.busy_cells(unit, group) == 0 {
                    let up = builder.flags_at(base, layout.flags(group));
                    let mask = enabled.map(|enabled| builder.b.ins().ireduce(I32, enabled));
                    mask.map_or(up, |mask| builder.b.ins().band(up, mask))
                } else {
                    enabled.unwrap_or_else(|| builder.number(1))
                };
                let is_rare = cells(group)[0].role == Role::Detector && builder.plan.profile.is_some();
                builder.when_seldom(is_rare, due, |builder| {
                    let small = || {
                        cells(group).iter().map(|cell| size(&contents.code, &cell.body)).sum::<u32>()
                            <= INLINE_SIZE
                    };
                    if cells(group)[0].role == Role::Detector && small() {
                        builder.group(group, None);
                    } else {
                        let argument = enabled.unwrap_or_else(|| builder.number(0));
                        builder.call(Job::Group { unit, group }, base, argument);
                    }
                    let yes = builder.number(1);
                    ran.into_iter().for_each(|ran| builder.b.def_var(ran, yes));
                });
            }
        };
        let [first, end] =
            [instances.start, instances.end].map(|at| self.plus(self.base, layout.base(at) as u64));
        if instances.len() == 1 {
            return one(self, first);
        }
        let cursor = self.variable(first);
        self.repeat(|builder| {
            let base = builder.b.use_var(cursor);
            one(builder, base);
            let next = builder.b.ins().iadd_imm_u(base, layout.stride as i64);
            builder.b.def_var(cursor, next);
            builder.b.ins().icmp(IntCC::NotEqual, next, end)
        });
    }

    /// Before detectors run, since logic may have given them wrong values.
    pub fn return_if_misguessed(&mut self) {
        if !self.plan.compiled.assumed.is_empty() {
            let misguessed = self.load(self.control(offset_of!(Control, misguessed)), 8);
            self.return_if(misguessed, Spun::Settled as u64);
        }
    }
}
