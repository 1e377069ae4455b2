//! The one place that knows which blocks, expressions and variables each statement holds.

use smallvec::{SmallVec, smallvec};

use super::{Block, ExprId, Stmt, Timing, VarId};

/// Writes an accessor twice, for shared and for mutable references.
macro_rules! accessors {
    ($blocks:ident, $exprs:ident, $targets:ident, $iter:ident $(, $mut:tt)?) => {
        /// The blocks directly inside, in program order.
        pub fn $blocks(&$($mut)? self) -> SmallVec<[&$($mut)? Block; 2]> {
            match self {
                Stmt::If { then, otherwise, .. } => smallvec![then, otherwise],
                Stmt::Check { pass, fail, .. } => smallvec![pass, fail],
                Stmt::Switch { arms, default, .. } => arms.$iter().map(|(_, body)| body).chain([default]).collect(),
                Stmt::Fork { branches, .. } => branches.$iter().collect(),
                Stmt::For { body, .. }
                | Stmt::Scan { body, .. }
                | Stmt::Loop { body, .. }
                | Stmt::Labelled { body, .. }
                | Stmt::Named { body, .. }
                | Stmt::WaitUntil { setup: body, .. } => smallvec![body],
                _ => SmallVec::new(),
            }
        }

        /// The expressions that the statement itself evaluates.
        pub fn $exprs(&$($mut)? self) -> SmallVec<[&$($mut)? ExprId; 4]> {
            match self {
                Stmt::Assign { place, value, timing, .. } => {
                    let delay = if let Timing::After(delay) = timing { Some(delay) } else { None };
                    place.index.$iter().chain(place.offset.$iter()).chain([value]).chain(delay).collect()
                }
                Stmt::If { condition: value, .. }
                | Stmt::Switch { value, .. }
                | Stmt::Scan { mask: value, .. }
                | Stmt::Check { holds: value, .. }
                | Stmt::WaitUntil { condition: value, .. }
                | Stmt::Delay(value) => smallvec![value],
                Stmt::System(call) => call.args.$iter().collect(),
                Stmt::Call { args, .. } => args.$iter().collect(),
                Stmt::Wait(triggers) => triggers.$iter().map(|trigger| &$($mut)? trigger.value).collect(),
                _ => SmallVec::new(),
            }
        }

        /// The variables that the statement itself writes, or uses as a name.
        pub fn $targets(&$($mut)? self) -> SmallVec<[&$($mut)? VarId; 2]> {
            match self {
                Stmt::Assign { place, .. } => smallvec![&$($mut)? place.var],
                Stmt::For { var, .. }
                | Stmt::Scan { var, .. }
                | Stmt::Declare(var)
                | Stmt::Named { name: var, .. }
                | Stmt::Disable(var) => smallvec![var],
                Stmt::System(call) => call.outs.$iter().collect(),
                Stmt::Call { outs, .. } => outs.$iter().collect(),
                _ => SmallVec::new(),
            }
        }
    };
}

impl Stmt {
    accessors!(blocks, exprs, targets, iter);
    accessors!(blocks_mut, exprs_mut, targets_mut, iter_mut, mut);

    pub fn is_loop(&self) -> bool {
        matches!(self, Stmt::For { .. } | Stmt::Scan { .. } | Stmt::Loop { .. })
    }
}

/// Visits every statement, outer ones first.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut().into_iter().for_each(|inner| walk_mut(inner, visit));
    }
}

pub fn contains(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| contains(inner, test)))
}

/// Replaces every statement, inner ones first, by whatever `expand` pushes.
pub fn rewrite(block: &mut Block, expand: &mut impl FnMut(Stmt, &mut Block)) {
    for mut stmt in std::mem::replace(block, Vec::with_capacity(block.len())) {
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite(inner, expand));
        expand(stmt, block);
    }
}
