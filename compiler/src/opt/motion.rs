//! Moves a statement that only computes locals into the one branch that uses them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::split::escapes;
use crate::ir::*;

/// Each level looks at all the statements below it, so the descent stops here.
const MAX_DEPTH: u32 = 24;

type Counts = FxHashMap<VarId, u32>;

/// Where the later statements of a block mention a variable.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Only in this way of this statement.
    Way(usize, usize),
    Elsewhere,
}

pub(super) fn sink_statements(code: &Code, body: &mut Block) {
    let totals = count(code, body);
    sink(code, body, &totals, 0);
}

/// What the statement itself reads or writes, without its blocks.
fn mentions(code: &Code, stmt: &Stmt) -> Vec<VarId> {
    let reads = stmt.exprs().into_iter().flat_map(|&id| code.vars_in(id));
    reads.chain(stmt.targets().into_iter().copied()).collect()
}

fn count(code: &Code, block: &[Stmt]) -> Counts {
    let mut counts = Counts::default();
    walk(block, &mut |stmt| {
        mentions(code, stmt).into_iter().for_each(|var| *counts.entry(var).or_default() += 1)
    });
    counts
}

fn sink(code: &Code, block: &mut Block, totals: &Counts, depth: u32) {
    let is_branch = |stmt: &Stmt| matches!(stmt, Stmt::If { .. } | Stmt::Switch { .. });
    if block.len() > 1 && block[1..].iter().any(is_branch) {
        let here = count(code, block);
        let mut uses = FxHashMap::default();
        // For each variable, the next statement that changes it at once.
        let mut next_write = FxHashMap::default();
        let mut moves = vec![None; block.len()];
        for (at, stmt) in block.iter().enumerate().rev() {
            let alone = std::slice::from_ref(stmt);
            let (mut written, mut movable) = (Vec::new(), !escapes(alone));
            walk(alone, &mut |stmt| {
                movable &= !matches!(stmt, Stmt::System(_) | Stmt::Loop { .. })
                    && stmt.targets().iter().all(|&&var| code.is_local(var));
                if !matches!(stmt, Stmt::Assign { timing: Timing::NonBlocking, .. }) {
                    written.extend(stmt.targets().into_iter().copied());
                }
            });
            let mut wanted = written.iter().filter_map(|var| {
                if here[var] == totals[var] { uses.get(var).copied() } else { Some(Use::Elsewhere) }
            });
            let target = match wanted.next().filter(|&first| movable && wanted.all(|other| other == first)) {
                Some(Use::Way(branch, way)) => {
                    let undisturbed = code
                        .vars_read(alone)
                        .iter()
                        .all(|var| next_write.get(var).is_none_or(|&write| write >= branch));
                    undisturbed.then_some((branch, way))
                }
                _ => None,
            };
            let mut note = |vars: &mut dyn Iterator<Item = VarId>, place: Use| {
                vars.for_each(|var| {
                    _ = uses
                        .entry(var)
                        .and_modify(|known| *known = if *known == place { place } else { Use::Elsewhere })
                        .or_insert(place)
                });
            };
            match target {
                Some((branch, way)) => note(&mut count(code, alone).into_keys(), Use::Way(branch, way)),
                None => {
                    note(&mut mentions(code, stmt).into_iter(), Use::Elsewhere);
                    for (way, inner) in stmt.blocks().into_iter().enumerate() {
                        note(
                            &mut count(code, inner).into_keys(),
                            if is_branch(stmt) { Use::Way(at, way) } else { Use::Elsewhere },
                        );
                    }
                }
            }
            let lands = target.map_or(at, |target| target.0);
            written.into_iter().for_each(|var| {
                _ = next_write.entry(var).and_modify(|next| *next = lands.min(*next)).or_insert(lands)
            });
            moves[at] = target;
        }
        let mut arrivals = FxHashMap::<_, Block>::default();
        for (at, (mut stmt, target)) in std::mem::take(block).into_iter().zip(moves).enumerate() {
            for (way, inner) in stmt.blocks_mut().into_iter().enumerate() {
                inner.splice(..0, arrivals.remove(&(at, way)).unwrap_or_default());
            }
            match target {
                Some(target) => arrivals.entry(target).or_default().push(stmt),
                None => block.push(stmt),
            }
        }
    }
    for stmt in block.iter_mut().filter(|stmt| !stmt.is_loop() && depth < MAX_DEPTH) {
        stmt.blocks_mut().into_iter().for_each(|inner| sink(code, inner, totals, depth + 1));
    }
}

/// Moves each copy of a variable into a local down to where it is needed, so that it holds no register before.
pub(super) fn delay_copies(code: &Code, body: &mut Block) {
    fn delay(code: &Code, block: &mut Block, depth: u32) {
        // By the local, and by the source, the copies that are still waiting.
        let (mut waiting, mut by_source) = (BTreeMap::new(), FxHashMap::<_, Vec<_>>::default());
        for mut stmt in std::mem::take(block) {
            if !waiting.is_empty() {
                let mut due = Vec::new();
                walk(std::slice::from_ref(&stmt), &mut |inner| match inner {
                    Stmt::Break(_) => due.extend(waiting.keys()),
                    _ => {
                        due.extend(mentions(code, inner));
                        due.extend(
                            inner.targets().into_iter().filter_map(|var| by_source.remove(var)).flatten(),
                        );
                    }
                });
                block.extend(due.iter().filter_map(|local| waiting.remove(local)));
            }
            if let Stmt::Assign { place, value, .. } = stmt
                && let Expr::Var(source) = code.exprs[value]
                && place == place.var.into()
                && code.is_local(place.var)
                && !code.is_local(source)
            {
                by_source.entry(source).or_default().push(place.var);
                waiting.insert(place.var, stmt);
                continue;
            }
            stmt.blocks_mut()
                .into_iter()
                .filter(|_| depth < MAX_DEPTH)
                .for_each(|inner| delay(code, inner, depth + 1));
            block.push(stmt);
        }
        block.extend(waiting.into_values());
    }
    delay(code, body, 0);
}
