//! Non-blocking assignments by way of the scheduler's queue: right for all of them, and the slowest way.

use crate::ir::{Code, Place, ScheduleOp, Stmt, Timing, rewrite};
use crate::netlist::{Cell, Role, Unit};

/// Makes the routines that land deferred assignments.
pub(crate) struct Appliers {
    next: u32,
    pub cells: Vec<Cell>,
}

impl Appliers {
    pub fn after(cells: &[Cell]) -> Appliers {
        let next =
            cells.iter().map(|cell| if let Role::Applier(number) = cell.role { number + 1 } else { 0 });
        Appliers { next: next.max().unwrap_or(0), cells: Vec::new() }
    }

    /// The statement itself, unless it is a non-blocking assignment.
    pub fn defer(&mut self, code: &mut Code, stmt: Stmt, clocked: bool) -> Stmt {
        let Stmt::Assign { place, value, timing: timing @ (Timing::NonBlocking | Timing::After(_)), span } =
            stmt
        else {
            return stmt;
        };
        let mut args = vec![if let Timing::After(delay) = timing { delay } else { code.exprs.number(0, 64) }];
        let mut fetched = Vec::new();
        let mut carry = |id| {
            if code.exprs.as_const(id).is_some() {
                return id;
            }
            let var = code.temporary(code.exprs.width(id));
            args.push(id);
            fetched.push(var);
            code.read(var)
        };
        let place = Place {
            var: place.var,
            index: place.index.map(&mut carry),
            offset: place.offset.map(&mut carry),
        };
        let assign = Stmt::Assign { place, value: carry(value), timing: Timing::Blocking, span };
        let body = vec![Stmt::schedule(ScheduleOp::Fetch, vec![], fetched), assign];
        self.cells.push(Cell::new(Role::Applier(self.next), body, span));
        self.next += 1;
        Stmt::schedule(ScheduleOp::Defer { applier: self.next - 1, clocked }, args, vec![])
    }
}

fn defer_where(unit: &mut Unit, clocked: bool) {
    let mut appliers = Appliers::after(&unit.cells);
    for cell in unit.cells.iter_mut().filter(|cell| cell.is_clocked() == clocked) {
        rewrite(&mut cell.body, &mut |stmt, out| out.push(appliers.defer(&mut unit.code, stmt, clocked)));
    }
    unit.cells.append(&mut appliers.cells);
}

pub(super) fn defer_routines(unit: &mut Unit) {
    defer_where(unit, false);
}

pub(crate) fn defer_all(unit: &mut Unit) {
    defer_where(unit, true);
}
