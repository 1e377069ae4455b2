//! Upper bounds on unsigned values, which make range checks and comparisons needless.

use rustc_hash::FxHashMap;

use crate::eval::low_mask;
use crate::ir::{Binary, Code, Expr, ExprId, Stmt, Unary, VarId};

/// How far down an expression is followed.
const DEPTH: u32 = 6;

/// The largest values of the loop variables in scope.
#[derive(Default)]
pub struct Bounds(FxHashMap<VarId, u64>);

impl Bounds {
    /// Notes the range of a loop's variable, before its body is looked at.
    pub fn enter(&mut self, code: &Code, stmt: &Stmt) {
        match *stmt {
            Stmt::For { var, first, step, count, .. } => {
                let last = i128::from(first) + i128::from(step) * i128::from(count.saturating_sub(1));
                let largest = u64::try_from(last).ok().zip(u64::try_from(first).ok()).map(|(a, b)| a.max(b));
                self.0.insert(var, largest.unwrap_or(u64::MAX));
            }
            Stmt::Scan { var, mask, .. } => _ = self.0.insert(var, u64::from(code.exprs.width(mask)) - 1),
            _ => {}
        }
    }

    pub fn leave(&mut self, stmt: &Stmt) {
        if let Stmt::For { var, .. } | Stmt::Scan { var, .. } = stmt {
            self.0.remove(var);
        }
    }

    /// No value of the expression is larger; `u64::MAX` when nothing is known.
    pub fn largest(&self, code: &Code, id: ExprId) -> u64 {
        self.follow(code, id, DEPTH)
    }

    fn follow(&self, code: &Code, id: ExprId, depth: u32) -> u64 {
        let exprs = &code.exprs;
        let limit = low_mask(exprs.width(id).min(64));
        if let Some(value) = exprs.as_u64(id) {
            return value;
        }
        if depth == 0 || exprs.width(id) > 64 {
            return limit;
        }
        let of = |operand| self.follow(code, operand, depth - 1);
        let bound = match exprs[id] {
            Expr::Var(var) => self.0.get(&var).copied(),
            Expr::Slice(a, low) if exprs.width(a) <= 64 => Some(of(a) >> low),
            Expr::Unary(Unary::ZeroExtend, a) => Some(of(a)),
            Expr::Unary(Unary::SignExtend, a) => {
                Some(of(a)).filter(|bound| bound >> (exprs.width(a) - 1) == 0)
            }
            Expr::Unary(Unary::CountOnes | Unary::LowestSet | Unary::BitLength, a) => {
                Some(exprs.width(a).into())
            }
            Expr::Concat(ref parts) => Some(
                parts.iter().fold(0, |high: u64, &part| high.unbounded_shl(exprs.width(part)) | of(part)),
            ),
            Expr::Mux(_, a, b) => Some(of(a).max(of(b))),
            Expr::Binary(Binary::And, a, b) => Some(of(a).min(of(b))),
            Expr::Binary(Binary::Or | Binary::Xor, a, b) => {
                Some(low_mask(64 - (of(a) | of(b) | 1).leading_zeros()))
            }
            Expr::Binary(Binary::Add, a, b) => of(a).checked_add(of(b)),
            Expr::Binary(Binary::Mul, a, b) => of(a).checked_mul(of(b)),
            Expr::Binary(Binary::Shl, a, b) if of(b) < 64 => of(a).checked_mul(1 << of(b)),
            Expr::Binary(Binary::Shr, a, b) => Some(of(a) >> exprs.as_u64(b).unwrap_or(0).min(63)),
            Expr::Binary(Binary::Div, a, b) => Some(of(a) / exprs.as_u64(b).unwrap_or(1).max(1)),
            Expr::Binary(Binary::Rem, a, b) => Some(of(a).min(of(b).saturating_sub(1))),
            _ => None,
        };
        bound.map_or(limit, |bound| bound.min(limit))
    }
}
