//! Gives one variable to all the names that ports and plain `assign`s join, so a clock is one clock everywhere.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Code, Expr, Place, Stmt, Storage, Timing, VarId, walk};
use crate::netlist::{Cell, Role, Unit};

pub(super) fn collapse(unit: &mut Unit) {
    let mut writers = SecondaryMap::<VarId, u32>::new();
    let mut racy = EntitySet::new();
    for cell in &unit.cells {
        walk(&cell.body, &mut |stmt| {
            for &var in stmt.targets() {
                writers[var] += 1;
                // Other clocked logic must not see such a write through a port, as it cannot across units.
                if cell.is_clocked() && !matches!(stmt, Stmt::Assign { timing: Timing::NonBlocking, .. }) {
                    racy.insert(var);
                }
            }
        });
    }
    let mut aliases = FxHashMap::default();
    for (to, from) in unit.cells.iter().filter_map(|cell| copy(&unit.code, cell)) {
        let from = root(&mut aliases, from);
        if writers[to] == 1 && !unit.driven.contains(to) && !racy.contains(from) && from != to {
            aliases.insert(to, from);
        }
    }
    let names: Vec<_> = aliases.keys().copied().collect();
    names.into_iter().for_each(|name| _ = root(&mut aliases, name));
    // Logic that reads its own output by another name must see the settled value, not the one of the moment.
    for cell in unit.cells.iter().filter(|cell| cell.role == Role::Logic { continuous: false }) {
        let mut written = FxHashSet::default();
        walk(&cell.body, &mut |stmt| written.extend(stmt.targets().into_iter().copied()));
        for name in unit.code.vars_read(&cell.body) {
            if aliases.get(&name).is_some_and(|root| written.contains(root)) {
                aliases.remove(&name);
            }
        }
    }
    unit.cells.retain(|cell| copy(&unit.code, cell).is_none_or(|(to, _)| !aliases.contains_key(&to)));
    unit.cells.iter_mut().for_each(|cell| unit.code.rename_reads(&mut cell.body, &aliases));
    unit.aliases = aliases;
    unit.events = unit.events.iter().map(|&(edge, var)| (edge, unit.canonical(var))).collect();
}

fn root(aliases: &mut FxHashMap<VarId, VarId>, var: VarId) -> VarId {
    let chain: Vec<_> = std::iter::successors(Some(var), |var| aliases.get(var).copied()).collect();
    let (&root, names) = chain.split_last().expect("the chain starts with the variable");
    aliases.extend(names.iter().map(|&name| (name, root)));
    root
}

/// The target and the source, if all that a cell does is to copy one whole variable or array to another.
pub(super) fn copy(code: &Code, cell: &Cell) -> Option<(VarId, VarId)> {
    let (stmt, len) = match &cell.body[..] {
        [Stmt::For { first: 0, step: 1, count, var, body }] if body.len() == 1 => {
            (&body[0], Some((*count, *var)))
        }
        [stmt] => (stmt, None),
        _ => return None,
    };
    let Stmt::Assign { place: Place { var: to, index, offset: None }, value, .. } = *stmt else {
        return None;
    };
    let from = match (&code.exprs[value], len) {
        (&Expr::Var(from), None) => from,
        (&Expr::Element(from, at), Some((_, counter)))
            if index == Some(at) && code.exprs[at] == Expr::Var(counter) =>
        {
            from
        }
        _ => return None,
    };
    let fits =
        |var: VarId| code.vars[var].storage == Storage::Static && code.vars[var].len == len.map(|len| len.0);
    (cell.role == Role::Logic { continuous: true } && fits(to) && fits(from)).then_some((to, from))
}
