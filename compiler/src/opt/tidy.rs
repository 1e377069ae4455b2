//! Rewrites of neighbouring statements and of needless jumps.

use rustc_hash::FxHashMap;

use super::simplify::Simplifier;
use crate::ir::*;

/// How many statements back a branch looks for one on the same condition.
const REACH: usize = 8;

/// Gives a copy of a block labels of its own.
pub(super) fn renew_labels(code: &mut Code, block: &mut Block) {
    let mut renewed = FxHashMap::default();
    walk_mut(block, &mut |stmt| match stmt {
        Stmt::Labelled { label, .. } => *label = *renewed.entry(*label).insert_entry(code.label()).get(),
        Stmt::Break(label) => *label = *renewed.get(label).unwrap_or(label),
        _ => {}
    });
}

/// Turns the breaks out of a labelled body into plain branches where it can. Gives whether any are left.
pub(super) fn remove_breaks(body: &mut Block, label: Label) -> bool {
    fn untangle(block: &mut Block, label: Label) {
        let leaves = |way: &Block| matches!(way.last(), Some(Stmt::Break(_)));
        let early = block.iter().position(
            |stmt| matches!(stmt, Stmt::If { then, otherwise, .. } if leaves(then) != leaves(otherwise)),
        );
        if let Some(at) = early {
            let rest = block.split_off(at + 1);
            block[at]
                .blocks_mut()
                .into_iter()
                .find(|way| !leaves(way))
                .expect("one way goes on")
                .extend(rest);
        }
        match block.last_mut() {
            Some(Stmt::Break(target)) if *target == label => {
                block.pop();
                untangle(block, label);
            }
            Some(last) if !last.is_loop() => {
                last.blocks_mut().into_iter().for_each(|way| untangle(way, label))
            }
            _ => {}
        }
    }
    // Each exit would nest all that follows it one level deeper, so a very long chain stays flat.
    const MOST_EXITS: usize = 128;
    let mut exits = 0;
    walk(body, &mut |stmt| exits += usize::from(matches!(stmt, Stmt::Break(target) if *target == label)));
    if exits <= MOST_EXITS {
        untangle(body, label);
    }
    contains(body, &|stmt| matches!(stmt, Stmt::Break(target) if *target == label))
}

fn writes_now(block: &[Stmt], vars: &[VarId]) -> bool {
    contains(block, &|stmt| {
        !matches!(stmt, Stmt::Assign { timing: Timing::NonBlocking, .. })
            && stmt.targets().iter().any(|var| vars.contains(var))
    })
}

/// Whether `late` may run before `early`.
fn commutes(code: &Code, early: &Stmt, late: &Stmt) -> bool {
    let [early, late] = [early, late].map(std::slice::from_ref);
    let mut written = Vec::new();
    walk(early, &mut |stmt| written.extend(stmt.targets()));
    !contains(early, &|stmt| matches!(stmt, Stmt::System(_) | Stmt::Break(_)))
        && !contains(late, &|stmt| {
            matches!(stmt, Stmt::Break(_)) || stmt.targets().iter().any(|var| written.contains(*var))
        })
        && !writes_now(early, &code.vars_read(late))
        && !writes_now(late, &code.vars_read(early))
}

/// Appends a simplified statement, joining it to an earlier one where it can.
pub(super) fn push(simplifier: &mut Simplifier, mut stmt: Stmt, out: &mut Block) {
    if !stmt.blocks().is_empty()
        && !matches!(stmt, Stmt::Loop { .. })
        && stmt.blocks().iter().all(|way| way.is_empty())
    {
        return;
    }
    if let Stmt::If { condition, then, otherwise } = &mut stmt {
        if let Expr::Unary(Unary::Not, inverse) = simplifier.code.exprs[*condition] {
            *condition = inverse;
            std::mem::swap(then, otherwise);
        }
        let (code, condition) = (&*simplifier.code, *condition);
        let same =
            |earlier: &Stmt| matches!(earlier, Stmt::If { condition: other, .. } if *other == condition);
        if let Some(back) = out.iter().rev().take(REACH).position(same)
            && let (before, between) = out.split_at(out.len() - back)
            && !writes_now(&before[before.len() - 1..], &code.vars_in(condition))
            && between.iter().all(|early| commutes(code, early, &stmt))
        {
            let at = before.len() - 1;
            return out[at]
                .blocks_mut()
                .into_iter()
                .zip(stmt.blocks_mut())
                .for_each(|(way, more)| way.append(more));
        }
    }
    if let (
        Some(Stmt::Assign { place: first, value: early, timing: when, .. }),
        Stmt::Assign { place, value, timing, .. },
    ) = (out.last_mut(), &stmt)
        && (first.var, first.index, *when) == (place.var, place.index, *timing)
        && let exprs = &simplifier.code.exprs
        && let [Some(start), Some(next)] =
            [first.offset, place.offset].map(|offset| exprs.as_u64(offset?).filter(|at| at >> 32 == 0))
        && let above = next == start + u64::from(exprs.width(*early))
        && (above || start == next + u64::from(exprs.width(*value)))
        && exprs.width(*early) + exprs.width(*value) <= 256
        && !(*timing == Timing::Blocking
            && simplifier.code.vars_read(std::slice::from_ref(&stmt)).contains(&place.var))
    {
        *early = simplifier.concat(&if above { [*value, *early] } else { [*early, *value] });
        let whole = start.min(next) == 0
            && simplifier.code.exprs.width(*early) == simplifier.code.vars[place.var].width;
        first.offset = if above { first.offset } else { place.offset }.filter(|_| !whole);
        return;
    }
    out.push(stmt);
}
