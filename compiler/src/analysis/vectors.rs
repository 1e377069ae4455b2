//! Recognises the loops over small arrays that vector instructions can run, several passes at a time.

use crate::ir::{Binary, Code, Expr, ExprId, Place, Stmt, Timing, Unary, VarId};

pub const VECTOR_BYTES: u64 = 16;
/// Fewer passes are as quick one by one, and the code for more bytes than this is long.
const FEWEST_PASSES: u64 = 8;
const MOST_BYTES: u64 = 256;
/// How deep an expression is followed.
const DEPTH: u32 = 5;

/// `for (counter = 0; counter < count; ...) if (guard) place = value`, where each pass reads only its own elements
/// and writes its own element, or its own bit of a word.
pub struct VectorLoop {
    pub counter: VarId,
    pub count: u64,
    /// The size of an element of each array. Every value fits in that.
    pub lane_bytes: u64,
    pub guard: Option<ExprId>,
    pub place: Place,
    pub value: ExprId,
}

impl VectorLoop {
    pub fn of(code: &Code, stmt: &Stmt) -> Option<VectorLoop> {
        let Stmt::For {
            var: counter,
            first: 0,
            step: 1,
            count: count @ FEWEST_PASSES..=MOST_BYTES,
            ref body,
        } = *stmt
        else {
            return None;
        };
        let (guard, body) = match &body[..] {
            [Stmt::If { condition, then, otherwise }] if otherwise.is_empty() => (Some(*condition), then),
            _ => (None, body),
        };
        let [Stmt::Assign { place, value, timing: Timing::Blocking | Timing::NonBlocking, .. }] = body[..]
        else {
            return None;
        };
        let mut found = VectorLoop { counter, count, lane_bytes: 0, guard, place, value };
        let mut widest = 0;
        let fits = guard.into_iter().chain([value]).all(|id| found.fits(code, id, DEPTH, &mut widest));
        // Copying and filling are better written out, since that lets the array be taken apart.
        let computes = found.lane_bytes > 0
            && (guard.is_some() || code.exprs[value].var().is_none() || place.index.is_none());
        let is_target = match (place.index, place.offset) {
            (Some(index), None) => found.is_own_element(code, place.var, index),
            (None, Some(offset)) => {
                let is_word =
                    code.is_local(place.var) && u64::from(code.vars[place.var].width) == count && count <= 64;
                is_word && guard.is_none() && code.exprs.width(value) == 1 && found.is_counter(code, offset)
            }
            _ => false,
        };
        let bytes = count * found.lane_bytes;
        let fills_vectors = bytes == 8 || (VECTOR_BYTES..=MOST_BYTES).contains(&bytes);
        (fits && computes && is_target && fills_vectors && u64::from(widest) <= 8 * found.lane_bytes)
            .then_some(found)
    }

    pub fn vectors(&self) -> u64 {
        (self.count * self.lane_bytes).div_ceil(VECTOR_BYTES)
    }

    /// Whether an expression has one value in all passes.
    pub fn is_invariant(&self, code: &Code, id: ExprId) -> bool {
        code.vars_in(id).iter().all(|&var| var != self.counter && var != self.place.var)
    }

    fn is_counter(&self, code: &Code, id: ExprId) -> bool {
        (self.count - 1).unbounded_shr(code.exprs.width(id)) == 0
            && match code.exprs[id] {
                Expr::Unary(Unary::ZeroExtend, a) | Expr::Slice(a, 0) => self.is_counter(code, a),
                ref expr => *expr == Expr::Var(self.counter),
            }
    }

    fn is_own_element(&mut self, code: &Code, var: VarId, index: ExprId) -> bool {
        let bytes = u64::from(code.vars[var].width.div_ceil(8).next_power_of_two());
        let before = std::mem::replace(&mut self.lane_bytes, bytes);
        bytes <= 8
            && [0, bytes].contains(&before)
            && code.vars[var].len >= Some(self.count)
            && self.is_counter(code, index)
    }

    fn fits(&mut self, code: &Code, id: ExprId, depth: u32, widest: &mut u32) -> bool {
        use Binary::*;
        *widest = code.exprs.width(id).max(*widest);
        match code.exprs[id] {
            _ if self.is_invariant(code, id) => true,
            Expr::Element(var, index) => self.is_own_element(code, var, index),
            ref expr @ (Expr::Slice(..)
            | Expr::Mux(..)
            | Expr::Unary(Unary::Not | Unary::ZeroExtend, _)
            | Expr::Binary(And | Or | Xor | Add | Sub | Eq | Ne | Lt | Le, ..)) => {
                let mut all = depth > 0;
                expr.for_each_operand(|operand| all = all && self.fits(code, operand, depth - 1, widest));
                all
            }
            _ => false,
        }
    }
}
