//! Pure expressions, shared by structure: equal expressions have equal ids, and operands precede their users.
//!
//! An expression reads its variables when the statement that holds it runs.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::{ExprId, VarId};
use crate::{Bits, eval};

/// An *index* or *offset* operand is at most 64 bits wide. It is zero-extended to 64 bits and then read as
/// signed, so only a 64-bit one can be negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Const(Bits),
    /// A variable that is not an array.
    Var(VarId),
    /// An element of an array; 0 when the index is out of range.
    Element(VarId, ExprId),
    /// Bits from a fixed offset up, all in range.
    Slice(ExprId, u32),
    /// Bits from a computed offset up; those out of range are 0.
    Select(ExprId, ExprId),
    /// Most significant part first.
    Concat(Box<[ExprId]>),
    Unary(Unary, ExprId),
    Binary(Binary, ExprId, ExprId),
    /// A one-bit condition, the value if it is set, and the value if not.
    Mux(ExprId, ExprId, ExprId),
}

/// The result's width is the expression's own. Reals are IEEE 754 doubles in 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    Negate,
    ZeroExtend,
    SignExtend,
    /// Copies of the operand, as many as fill the result.
    Repeat,
    /// The bits in the opposite order.
    Reverse,
    /// One bit: the exclusive or of all. The other reductions are comparisons with a constant.
    Parity,
    /// 32 bits.
    CountOnes,
    /// 32 bits: the index of the lowest set bit, or the operand's width if there is none.
    LowestSet,
    /// 32 bits: one more than the index of the highest set bit, or 0 if there is none.
    BitLength,
    UnsignedToReal,
    SignedToReal,
    /// Rounds half away from zero, and wraps to the result's width.
    RealToInteger,
    Real(RealUnary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealUnary {
    Negate,
    Truncate,
    Floor,
    Ceil,
    Sqrt,
    Exp,
    Ln,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    /// To the 32 bits of a `shortreal`.
    ToSingle,
    FromSingle,
}

/// Operands and result have one width, except that comparisons give one bit, and the right operand of a shift
/// or a power has any width. Division by zero gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Div,
    SignedDiv,
    Rem,
    SignedRem,
    Pow { signed_base: bool, signed_exponent: bool },
    Shl,
    Shr,
    SignedShr,
    Eq,
    Ne,
    Lt,
    Le,
    SignedLt,
    SignedLe,
    Real(RealBinary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealBinary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Atan2,
    Hypot,
    Eq,
    Lt,
    Le,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(
            self,
            Eq | Ne | Lt | Le | SignedLt | SignedLe | Real(RealBinary::Eq | RealBinary::Lt | RealBinary::Le)
        )
    }
}

impl Expr {
    pub fn for_each_operand(&self, mut visit: impl FnMut(ExprId)) {
        match *self {
            Expr::Const(_) | Expr::Var(_) => {}
            Expr::Element(_, a) | Expr::Slice(a, _) | Expr::Unary(_, a) => visit(a),
            Expr::Select(a, b) | Expr::Binary(_, a, b) => [a, b].into_iter().for_each(visit),
            Expr::Mux(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Expr::Concat(ref parts) => parts.iter().copied().for_each(visit),
        }
    }

    pub fn map_operands(&self, mut map: impl FnMut(ExprId) -> ExprId) -> Expr {
        match *self {
            Expr::Const(_) | Expr::Var(_) => self.clone(),
            Expr::Element(var, a) => Expr::Element(var, map(a)),
            Expr::Slice(a, low) => Expr::Slice(map(a), low),
            Expr::Unary(op, a) => Expr::Unary(op, map(a)),
            Expr::Select(a, b) => Expr::Select(map(a), map(b)),
            Expr::Binary(op, a, b) => Expr::Binary(op, map(a), map(b)),
            Expr::Mux(a, b, c) => Expr::Mux(map(a), map(b), map(c)),
            Expr::Concat(ref parts) => Expr::Concat(parts.iter().map(|&part| map(part)).collect()),
        }
    }
}

/// The table of expressions. Its constructors fold constants and drop operations that do nothing; every other
/// rewrite belongs to the optimiser, which the reference engine does not run.
#[derive(Clone, Debug, Default)]
pub struct Exprs {
    nodes: PrimaryMap<ExprId, (Expr, u32)>,
    ids: FxHashMap<(Expr, u32), ExprId>,
}

impl Index<ExprId> for Exprs {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.nodes[id].0
    }
}

impl Exprs {
    pub fn ids(&self) -> cranelift_entity::Keys<ExprId> {
        self.nodes.keys()
    }

    pub fn width(&self, id: ExprId) -> u32 {
        self.nodes[id].1
    }

    pub fn as_const(&self, id: ExprId) -> Option<&Bits> {
        match &self[id] {
            Expr::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of a constant that fits in 64 bits.
    pub fn as_u64(&self, id: ExprId) -> Option<u64> {
        self.as_const(id)?.to_u64()
    }

    /// Adds any expression, `width` bits wide. A width is never 0.
    pub fn add(&mut self, expr: Expr, width: u32) -> ExprId {
        match expr {
            Expr::Slice(a, _) | Expr::Unary(Unary::ZeroExtend | Unary::SignExtend | Unary::Repeat, a)
                if self.width(a) == width =>
            {
                return a;
            }
            Expr::Concat(ref parts) if parts.len() == 1 => return parts[0],
            Expr::Mux(condition, a, b) if let Some(value) = self.as_u64(condition) => {
                return if value == 1 { a } else { b };
            }
            Expr::Select(a, offset)
                if let Some(low) = self.as_u64(offset)
                    && low.saturating_add(width.into()) <= self.width(a).into() =>
            {
                return self.slice(a, low as u32, width);
            }
            _ => {}
        }
        let mut folds = !matches!(expr, Expr::Const(_) | Expr::Var(_) | Expr::Element(..));
        expr.for_each_operand(|operand| folds &= self.as_const(operand).is_some());
        let expr = match folds {
            true => Expr::Const(eval::apply(&expr, width, |id| self.as_const(id).expect("checked").clone())),
            false => expr,
        };
        *self.ids.entry((expr, width)).or_insert_with_key(|key| self.nodes.push(key.clone()))
    }

    pub fn constant(&mut self, bits: Bits) -> ExprId {
        let width = bits.width();
        self.add(Expr::Const(bits), width)
    }

    /// `value`, truncated or zero-extended.
    pub fn number(&mut self, value: u64, width: u32) -> ExprId {
        self.constant(Bits::from_u64(value, width))
    }

    pub fn slice(&mut self, value: ExprId, low: u32, width: u32) -> ExprId {
        self.add(Expr::Slice(value, low), width)
    }

    pub fn concat(&mut self, parts: &[ExprId]) -> ExprId {
        let width = parts.iter().map(|&part| self.width(part)).sum();
        self.add(Expr::Concat(parts.into()), width)
    }

    /// Truncates or extends.
    pub fn resize(&mut self, value: ExprId, width: u32, signed: bool) -> ExprId {
        match (width <= self.width(value), signed) {
            (true, _) => self.slice(value, 0, width),
            (false, true) => self.add(Expr::Unary(Unary::SignExtend, value), width),
            (false, false) => self.add(Expr::Unary(Unary::ZeroExtend, value), width),
        }
    }

    pub fn not(&mut self, value: ExprId) -> ExprId {
        self.add(Expr::Unary(Unary::Not, value), self.width(value))
    }

    pub fn binary(&mut self, op: Binary, a: ExprId, b: ExprId) -> ExprId {
        self.add(Expr::Binary(op, a, b), if op.is_comparison() { 1 } else { self.width(a) })
    }

    /// `a op number`, with the number as wide as `a`.
    pub fn with_number(&mut self, op: Binary, a: ExprId, number: u64) -> ExprId {
        let b = self.number(number, self.width(a));
        self.binary(op, a, b)
    }

    /// One bit: whether any bit is set.
    pub fn any(&mut self, value: ExprId) -> ExprId {
        if self.width(value) == 1 { value } else { self.with_number(Binary::Ne, value, 0) }
    }

    pub fn mux(&mut self, condition: ExprId, a: ExprId, b: ExprId) -> ExprId {
        self.add(Expr::Mux(condition, a, b), self.width(a))
    }
}
