//! Index arithmetic that never wraps, and is only as wide as the values that it can have.

use super::context::Elaborator;
use crate::ir::{Binary, Expr, ExprId, Unary};

/// Wider indices are saturated. Every bound of a range is far smaller.
const INDEX_WIDTH: u32 = 48;
/// How far into an expression its bounds are traced.
const TRACE_DEPTH: u32 = 8;

/// An integer that is computed at run time, with the least and greatest values that it can have.
#[derive(Clone, Copy)]
pub struct Index {
    bits: ExprId,
    signed: bool,
    /// It stands for `bias - bits` if `negated`, and otherwise for `bias + bits`.
    negated: bool,
    bias: i128,
    pub low: i128,
    pub high: i128,
}

impl Index {
    pub fn plus(self, amount: i64) -> Index {
        let amount = i128::from(amount);
        Index { bias: self.bias + amount, low: self.low + amount, high: self.high + amount, ..self }
    }

    pub fn taken_from(self, minuend: i64) -> Index {
        Index { negated: !self.negated, bias: -self.bias, low: -self.high, high: -self.low, ..self }
            .plus(minuend)
    }

    /// Whether `count` places from it on are always among the first `len`.
    pub fn fits(self, count: u64, len: u64) -> bool {
        self.low >= 0 && self.high + i128::from(count) <= len.into()
    }

    pub fn is_constant(self) -> bool {
        self.low == self.high
    }
}

fn bit_length(value: u128) -> u32 {
    (u128::BITS - value.leading_zeros()).max(1)
}

impl Elaborator<'_> {
    /// The least and greatest unsigned value of an expression, or wider bounds. Above 126 bits they saturate.
    pub fn bounds(&self, expr: ExprId) -> (u128, u128) {
        self.trace_bounds(expr, TRACE_DEPTH)
    }

    fn trace_bounds(&self, expr: ExprId, depth: u32) -> (u128, u128) {
        let (exprs, width) = (&self.modules[self.at.unit].code.exprs, self.width(expr));
        let most = (1u128 << width.min(126)) - 1;
        let of = |operand| self.trace_bounds(operand, depth - 1);
        let traced = || match exprs[expr] {
            Expr::Const(ref bits) => bits.to_u64().map(|value| (value.into(), value.into())),
            Expr::Var(var) => {
                let &(low, high) = self.units[self.at.unit].counters.get(&var)?;
                Some((low.try_into().ok()?, high.try_into().ok()?))
            }
            _ if depth == 0 || width > 64 => None,
            Expr::Unary(Unary::ZeroExtend, a) | Expr::Slice(a, 0) => Some(of(a)),
            Expr::Unary(Unary::SignExtend, a) => {
                Some(of(a)).filter(|a_bounds| a_bounds.1 >> (self.width(a) - 1) == 0)
            }
            Expr::Mux(_, a, b) => {
                let (a, b) = (of(a), of(b));
                Some((a.0.min(b.0), a.1.max(b.1)))
            }
            Expr::Concat(ref parts) if parts.len() <= 4 => {
                Some(parts.iter().fold((0, 0), |(low, high), &part| {
                    let (shift, part) = (self.width(part), of(part));
                    (low << shift | part.0, high << shift | part.1)
                }))
            }
            Expr::Binary(op, a, b) if !op.is_comparison() => {
                let (a, b) = (of(a), of(b));
                let positive = (a.1 | b.1) <= most >> 1;
                match op {
                    Binary::Add => Some((a.0 + b.0, a.1 + b.1)),
                    Binary::Sub => Some((a.0.checked_sub(b.1)?, a.1 - b.0)),
                    Binary::Mul => Some((a.0 * b.0, a.1 * b.1)),
                    Binary::And => Some((0, a.1.min(b.1))),
                    Binary::Shl if b.1 < 64 => Some((a.0 << b.0, a.1 << b.1)),
                    Binary::Shr if b.1 < 64 => Some((a.0 >> b.1, a.1 >> b.0)),
                    Binary::Div | Binary::SignedDiv if positive || op == Binary::Div => {
                        Some((0, a.1 / b.0.max(1)))
                    }
                    Binary::Rem | Binary::SignedRem if positive || op == Binary::Rem => {
                        Some((0, a.1.min(b.1.saturating_sub(1))))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        traced().filter(|&(_, high)| high <= most).unwrap_or((0, most))
    }

    pub fn index(&mut self, bits: ExprId, signed: bool) -> Index {
        let (width, (low, high)) = (self.width(bits), self.bounds(bits));
        if width > INDEX_WIDTH {
            let narrow = self.exprs().slice(bits, 0, INDEX_WIDTH);
            if high >> (INDEX_WIDTH - 1) == 0 {
                return self.index(narrow, false);
            }
            let (back, beyond) = (
                self.exprs().resize(narrow, width, signed),
                self.number(1 << (INDEX_WIDTH - 2), INDEX_WIDTH),
            );
            let fits = self.binary(Binary::Eq, back, bits);
            let saturated = self.exprs().mux(fits, narrow, beyond);
            return self.index(saturated, signed);
        }
        let (low, high, half) = (low as i128, high as i128, 1i128 << (width - 1));
        let (low, high) = match signed {
            true if low >= half => (low - 2 * half, high - 2 * half),
            true if high >= half => (-half, half - 1),
            _ => (low, high),
        };
        Index { bits, signed, negated: false, bias: 0, low, high }
    }

    /// An index as an unsigned number. Where it is negative, the number is at least `len`.
    pub fn unsigned_index(&mut self, index: Index, len: u64) -> ExprId {
        let greatest = index.high.max(if index.low < 0 { i128::from(len) - index.low - 1 } else { 0 });
        self.index_in(index, bit_length(greatest as u128).max(self.width(index.bits)))
    }

    /// An index times `stride`, as an offset of the IR, which is signed if it has 64 bits.
    pub fn signed_offset(&mut self, index: Index, stride: u32) -> ExprId {
        if index.low >= 0 && bit_length(index.high as u128 * u128::from(stride)) < 64 {
            let position = self.unsigned_index(index, 0);
            return self.scale(position, stride.into());
        }
        let mut position = self.index_in(index, 64);
        if stride == 1 {
            return position;
        }
        if bit_length(index.high.max(-index.low) as u128 * u128::from(stride)) >= 64 {
            let (narrow, beyond) = (self.exprs().slice(position, 0, 32), self.number(1 << 32, 64));
            let back = self.exprs().resize(narrow, 64, true);
            let fits = self.binary(Binary::Eq, back, position);
            position = self.exprs().mux(fits, position, beyond);
        }
        self.exprs().with_number(Binary::Mul, position, stride.into())
    }

    fn index_in(&mut self, index: Index, width: u32) -> ExprId {
        let bits = self.exprs().resize(index.bits, width, index.signed);
        match index.bias {
            bias if index.negated => {
                let bias = self.number(bias as u64, width);
                self.binary(Binary::Sub, bias, bits)
            }
            0 => bits,
            bias @ 1.. => self.exprs().with_number(Binary::Add, bits, bias as u64),
            bias => self.exprs().with_number(Binary::Sub, bits, -bias as u64),
        }
    }

    /// Whether [`Self::scale`] has room for the product.
    pub fn can_scale(&self, position: ExprId, stride: u64) -> bool {
        bit_length(self.bounds(position).1 * u128::from(stride)) <= 56
    }

    pub fn scale(&mut self, position: ExprId, stride: u64) -> ExprId {
        if stride == 1 {
            return position;
        }
        let greatest = self.bounds(position).1.max(1) * u128::from(stride);
        let width = bit_length(greatest).max(self.width(position)).min(63);
        let position = self.exprs().resize(position, width, false);
        self.exprs().with_number(Binary::Mul, position, stride)
    }

    /// The sum of two offsets that are not negative.
    pub fn sum(&mut self, a: ExprId, b: ExprId) -> ExprId {
        match (self.as_u64(a), self.as_u64(b)) {
            (Some(0), _) => b,
            (_, Some(0)) => a,
            (known_a, known_b) => {
                let own = |expr, known: Option<u64>| if known.is_some() { 1 } else { self.width(expr) };
                let width = bit_length(self.bounds(a).1 + self.bounds(b).1)
                    .max(own(a, known_a))
                    .max(own(b, known_b))
                    .min(63);
                let [a, b] = [a, b].map(|side| self.exprs().resize(side, width, false));
                self.binary(Binary::Add, a, b)
            }
        }
    }

    /// One bit: whether an unsigned number is less than `limit`.
    pub fn below(&mut self, position: ExprId, limit: u64) -> ExprId {
        if self.bounds(position).1 < limit.into() {
            return self.number(1, 1);
        }
        self.exprs().with_number(Binary::Lt, position, limit)
    }

    /// A fixed slice, taken from as near its source as is plain.
    pub fn slice(&mut self, value: ExprId, low: u32, width: u32) -> ExprId {
        let exprs = self.exprs();
        match exprs[value] {
            Expr::Const(ref bits) => {
                let part = bits.slice(low, width);
                exprs.constant(part)
            }
            Expr::Slice(whole, start) => exprs.slice(whole, start + low, width),
            _ => exprs.slice(value, low, width),
        }
    }
}
