//! The reference engine: it interprets every cell of a netlist that was not optimised, and skips none.

use cranelift_entity::EntitySet;
use warptick_compiler::eval::{Interpreter, Machine};
use warptick_compiler::ir::{SystemCall, VarId};
use warptick_compiler::netlist::{Cell, Role, Step, Unit};
use warptick_compiler::{Bits, Span};

use crate::host::{CallSite, Host};
use crate::layout::{UnitLayout, bytes_of};
use crate::program::{Compiled, MAX_SETTLING_PASSES};
use crate::state::State;

/// Loop passes in one time step. Machine code allows more, since it makes them faster.
const MAX_PASSES: u64 = 1 << 25;

pub(crate) struct Reference {
    interpreter: Interpreter,
    /// What logic reads or drives, and whether any of that changed since it last settled.
    watched: EntitySet<VarId>,
    pub unsettled: bool,
}

/// The netlist has only one unit, with one instance.
struct Access<'a> {
    unit: &'a Unit,
    layout: &'a UnitLayout,
    state: &'a mut State,
    host: &'a mut Host,
    watched: &'a EntitySet<VarId>,
    unsettled: &'a mut bool,
}

impl Access<'_> {
    #[inline]
    fn address(&self, var: VarId, index: u64) -> usize {
        self.layout.offset(var).expect("in the layout")
            + index as usize * bytes_of(self.unit.code.vars[var].width)
    }
}

impl Machine for Access<'_> {
    /// The time step was abandoned.
    type Error = ();

    fn read(&mut self, var: VarId, index: u64) -> Bits {
        self.state.read(self.address(var, index), self.unit.code.vars[var].width)
    }

    #[inline]
    fn read_word(&mut self, var: VarId, index: u64) -> u64 {
        self.state.read_word(self.address(var, index), bytes_of(self.unit.code.vars[var].width))
    }

    #[inline]
    fn write(&mut self, var: VarId, index: u64, value: &Bits) {
        *self.unsettled |= self.state.write(self.address(var, index), value) && self.watched.contains(var);
    }

    fn declare(&mut self, _: VarId) {
        unreachable!("declarations were lowered")
    }

    fn system(&mut self, call: &SystemCall, args: &[u64], outs: &mut [u64]) -> Result<(), ()> {
        self.host.call(&CallSite::new(call, &self.unit.code, 0), 0, args, outs);
        Ok(())
    }

    fn step(&mut self, span: Span) -> Result<(), ()> {
        self.host.control.fuel -= u64::from(!span.is_none());
        if self.host.control.fuel > 0 || self.host.refuel(span, MAX_PASSES) { Ok(()) } else { Err(()) }
    }
}

fn cells<'a>(unit: &'a Unit, steps: &[Step]) -> &'a [Cell] {
    let range = |step: &Step| match step {
        Step::Run { groups, .. } => unit.groups[groups.start].start..unit.groups[groups.end - 1].end,
        Step::Settle(..) => unreachable!("loops do not nest"),
    };
    steps
        .first()
        .zip(steps.last())
        .map_or(&[], |(first, last)| &unit.cells[range(first).start..range(last).end])
}

impl Reference {
    pub fn new(compiled: &Compiled) -> Reference {
        let logic = compiled.netlist.units[0].cells.iter().filter(|cell| cell.is_logic());
        let mut watched = EntitySet::new();
        watched
            .extend(logic.flat_map(|cell| cell.footprint.reads.vars().chain(cell.footprint.writes.vars())));
        Reference { interpreter: Interpreter::default(), watched, unsettled: true }
    }

    pub fn run<'a>(
        &mut self,
        compiled: &Compiled,
        state: &mut State,
        host: &mut Host,
        cells: impl IntoIterator<Item = &'a Cell>,
    ) {
        let (unit, layout) = (&compiled.netlist.units[0], &compiled.layout.units[0]);
        let mut access =
            Access { unit, layout, state, host, watched: &self.watched, unsettled: &mut self.unsettled };
        _ = cells
            .into_iter()
            .try_for_each(|cell| self.interpreter.run(&mut access, &unit.code, &cell.body).map(drop));
    }

    pub fn run_steps(&mut self, compiled: &Compiled, state: &mut State, host: &mut Host, steps: &[Step]) {
        let unit = &compiled.netlist.units[0];
        for step in steps {
            let Step::Settle(steps, span) = step else {
                self.run(compiled, state, host, cells(unit, std::slice::from_ref(step)));
                continue;
            };
            let cells = cells(unit, steps);
            let mut before = outputs(compiled, state, cells);
            let settled = (0..MAX_SETTLING_PASSES).any(|_| {
                self.run(compiled, state, host, cells);
                let after = outputs(compiled, state, cells);
                std::mem::replace(&mut before, after) == before
            });
            if !settled {
                host.never_settles(*span);
            }
        }
    }

    /// Gives whether a clock event is waiting.
    pub fn settle(&mut self, compiled: &Compiled, state: &mut State, host: &mut Host) -> bool {
        if self.unsettled {
            self.run_steps(compiled, state, host, &compiled.netlist.schedule.logic);
            self.unsettled = false;
        }
        self.run_steps(compiled, state, host, &compiled.netlist.schedule.detectors);
        compiled.fired.iter().any(|&flag| state.bytes[flag] != 0)
    }

    pub fn clock(&mut self, compiled: &Compiled, state: &mut State, host: &mut Host) {
        let unit = &compiled.netlist.units[0];
        let is_up =
            |&flag: &VarId| compiled.layout.units[0].offset(flag).is_some_and(|flag| state.bytes[flag] != 0);
        let fired: Vec<_> = unit.fired[0].iter().map(is_up).collect();
        host.control.cycles += u64::from(compiled.rising.iter().any(|&flag| state.bytes[flag] != 0));
        compiled.fired.iter().for_each(|&flag| state.bytes[flag] = 0);
        let due = |cell: &&Cell| matches!(&cell.role, Role::Clocked(events) if events.iter().any(|&event| fired[event as usize]));
        self.run(compiled, state, host, cells(unit, &compiled.netlist.schedule.clocked).iter().filter(due));
    }
}

fn outputs(compiled: &Compiled, state: &State, cells: &[Cell]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for var in cells.iter().flat_map(|cell| cell.footprint.writes.vars()) {
        let (declared, start) =
            (&compiled.netlist.units[0].code.vars[var], compiled.layout.units[0].offset(var));
        let len = bytes_of(declared.width) * declared.len.unwrap_or(1) as usize;
        bytes.extend_from_slice(&state.bytes[start.expect("in the layout")..][..len]);
    }
    bytes
}
