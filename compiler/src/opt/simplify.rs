//! Algebra on expressions. Each constructor takes simplified operands and gives a simplified result.

use crate::Bits;
use crate::analysis::Bounds;
use crate::ir::Binary::*;
use crate::ir::Unary::*;
use crate::ir::{Binary, Code, Expr, ExprId, Storage, Unary};

pub(super) struct Simplifier<'a> {
    pub code: &'a mut Code,
    pub bounds: &'a Bounds,
}

impl Simplifier<'_> {
    pub fn build(&mut self, expr: Expr, width: u32) -> ExprId {
        match expr {
            Expr::Const(_) | Expr::Var(_) => self.add(expr, width),
            Expr::Element(var, index) => {
                let (index, declared) = (self.index(index), &self.code.vars[var]);
                match (self.code.exprs.as_u64(index), &declared.storage) {
                    (at @ Some(_), _) if at >= declared.len => self.number(0, width),
                    (Some(at), Storage::Table(table)) => self.code.exprs.constant(table[at as usize].clone()),
                    _ => self.code.element(var, index),
                }
            }
            Expr::Slice(a, low) => self.slice(a, low, width),
            Expr::Select(a, offset) => match (self.index(offset), self.is_zero(a)) {
                (_, true) => self.number(0, width),
                (offset, _) => match self.code.exprs.as_u64(offset) {
                    Some(low) if low < self.width(a).into() => {
                        let inside = self.slice(a, low as u32, width.min(self.width(a) - low as u32));
                        self.unary(ZeroExtend, inside, width)
                    }
                    Some(low) if low as i64 >= 0 => self.number(0, width),
                    _ => self.add(Expr::Select(a, offset), width),
                },
            },
            Expr::Concat(parts) => self.concat(&parts),
            Expr::Unary(op, a) => self.unary(op, a, width),
            Expr::Binary(op, a, b) => self.binary(op, a, b),
            Expr::Mux(condition, a, b) => self.mux(condition, a, b),
        }
    }

    fn add(&mut self, expr: Expr, width: u32) -> ExprId {
        self.code.exprs.add(expr, width)
    }

    fn get(&self, id: ExprId) -> Expr {
        self.code.exprs[id].clone()
    }

    fn width(&self, id: ExprId) -> u32 {
        self.code.exprs.width(id)
    }

    fn number(&mut self, value: u64, width: u32) -> ExprId {
        self.code.exprs.number(value, width)
    }

    fn is_const(&self, id: ExprId) -> bool {
        self.code.exprs.as_const(id).is_some()
    }

    fn is_zero(&self, id: ExprId) -> bool {
        self.code.exprs.as_const(id).is_some_and(Bits::is_zero)
    }

    fn is_ones(&self, id: ExprId) -> bool {
        self.code.exprs.as_const(id).is_some_and(Bits::is_ones)
    }

    /// `None` for a wide value.
    fn largest(&self, id: ExprId) -> Option<u64> {
        (self.width(id) <= 64).then(|| self.bounds.largest(self.code, id))
    }

    fn fits(&self, id: ExprId, width: u32) -> bool {
        self.largest(id).is_some_and(|largest| largest.unbounded_shr(width) == 0)
    }

    /// The same number without its casts, where the width does not matter: an index, offset or shift amount.
    pub fn index(&self, id: ExprId) -> ExprId {
        match self.code.exprs[id] {
            Expr::Unary(ZeroExtend, a) => self.index(a),
            Expr::Slice(a, 0) if self.fits(a, self.width(id)) => self.index(a),
            _ => id,
        }
    }

    pub fn not(&mut self, a: ExprId) -> ExprId {
        self.unary(Not, a, self.width(a))
    }

    pub fn slice(&mut self, a: ExprId, low: u32, width: u32) -> ExprId {
        let (whole, end) = (self.width(a), low + width);
        // Narrowing an operation repeats it for each slice, so it needs a gain.
        let gains = |s: &Self, x: ExprId| {
            whole > 64
                || matches!(
                    s.code.exprs[x],
                    Expr::Const(_) | Expr::Concat(_) | Expr::Unary(ZeroExtend | SignExtend | Repeat, _)
                )
        };
        match self.get(a) {
            _ if width == whole => a,
            Expr::Slice(inner, from) => self.slice(inner, from + low, width),
            Expr::Concat(parts) => {
                let mut top = whole;
                let kept = parts.iter().filter_map(|&part| {
                    let (start, stop) = (top - self.width(part), top);
                    top = start;
                    (start < end && stop > low)
                        .then(|| self.slice(part, low.max(start) - start, stop.min(end) - low.max(start)))
                });
                let kept: Vec<_> = kept.collect();
                self.concat(&kept)
            }
            Expr::Unary(ZeroExtend, inner) if low >= self.width(inner) => self.number(0, width),
            Expr::Unary(op @ (ZeroExtend | SignExtend), inner) => {
                let low = low.min(self.width(inner) - 1);
                let inside = self.slice(inner, low, width.min(self.width(inner) - low));
                self.unary(op, inside, width)
            }
            Expr::Unary(Repeat, inner) if self.width(inner) == 1 => self.unary(Repeat, inner, width),
            Expr::Unary(Repeat, inner) if low % self.width(inner) + width <= self.width(inner) => {
                self.slice(inner, low % self.width(inner), width)
            }
            Expr::Unary(Not, x) if gains(self, x) => {
                let x = self.slice(x, low, width);
                self.not(x)
            }
            Expr::Binary(op, x, y)
                if (matches!(op, And | Or | Xor) || low == 0 && matches!(op, Add | Sub | Mul))
                    && gains(self, x)
                    && gains(self, y)
                    && [x, y]
                        .iter()
                        .all(|&operand| !matches!(self.code.exprs[operand], Expr::Binary(..))) =>
            {
                let (x, y) = (self.slice(x, low, width), self.slice(y, low, width));
                self.binary(op, x, y)
            }
            Expr::Binary(Shr, x, by) if low == 0 && self.width(by) < 64 && whole > 64 => {
                self.build(Expr::Select(x, by), width)
            }
            Expr::Mux(condition, x, y)
                if self.is_const(x) && gains(self, y) || self.is_const(y) && gains(self, x) =>
            {
                let (x, y) = (self.slice(x, low, width), self.slice(y, low, width));
                self.mux(condition, x, y)
            }
            _ if low > 0 && self.fits(a, low) => self.number(0, width),
            _ => self.code.exprs.slice(a, low, width),
        }
    }

    pub fn concat(&mut self, parts: &[ExprId]) -> ExprId {
        let mut flat: Vec<ExprId> = Vec::new();
        let mut pending: Vec<_> = parts.iter().rev().copied().collect();
        while let Some(part) = pending.pop() {
            match self.get(part) {
                Expr::Concat(inner) => pending.extend(inner.iter().rev()),
                Expr::Unary(ZeroExtend, inner) => {
                    pending.extend([inner, self.number(0, self.width(part) - self.width(inner))])
                }
                _ => match flat.last().and_then(|&high| self.joined(high, part, 4)) {
                    Some(both) => *flat.last_mut().expect("just read") = both,
                    None => flat.push(part),
                },
            }
        }
        let width = flat.iter().map(|&part| self.width(part)).sum();
        match flat[..] {
            [zero, ref rest @ ..] if !rest.is_empty() && self.is_zero(zero) => {
                let rest = self.code.exprs.concat(rest);
                self.unary(ZeroExtend, rest, width)
            }
            [high, low]
                if self.width(self.copies_of(high)) == 1
                    && self.copies_of(high) == self.slice(low, self.width(low) - 1, 1) =>
            {
                self.unary(SignExtend, low, width)
            }
            _ => self.code.exprs.concat(&flat),
        }
    }

    fn copies_of(&self, id: ExprId) -> ExprId {
        if let Expr::Unary(Repeat, inner) = self.code.exprs[id] { inner } else { id }
    }

    /// One operation for two neighbouring parts, which recovers words from per-bit loops.
    fn joined(&mut self, high: ExprId, low: ExprId, depth: u32) -> Option<ExprId> {
        let width = self.width(high) + self.width(low);
        if self.is_const(high) && self.is_const(low) {
            return Some(self.code.exprs.concat(&[high, low]));
        }
        if self.copies_of(high) == self.copies_of(low) {
            return Some(self.unary(Repeat, self.copies_of(low), width));
        }
        let reversed = |s: &Self, id: ExprId| match s.code.exprs[id] {
            Expr::Unary(Reverse, inner) => Some(inner),
            _ => Some(id).filter(|&id| s.width(id) == 1),
        };
        match (self.get(high), self.get(low)) {
            (Expr::Slice(a, from), Expr::Slice(b, start)) if a == b && from == start + self.width(low) => {
                Some(self.slice(a, start, width))
            }
            (Expr::Unary(Not, a), Expr::Unary(Not, b)) if depth > 0 => {
                self.joined(a, b, depth - 1).map(|both| self.not(both))
            }
            (Expr::Binary(op @ (And | Or | Xor), a, b), Expr::Binary(same, c, d))
                if op == same && depth > 0 =>
            {
                let (x, y) = (self.joined(a, c, depth - 1)?, self.joined(b, d, depth - 1)?);
                Some(self.binary(op, x, y))
            }
            (Expr::Mux(condition, a, b), Expr::Mux(same, c, d)) if condition == same && depth > 0 => {
                let (x, y) = (self.joined(a, c, depth - 1)?, self.joined(b, d, depth - 1)?);
                Some(self.mux(condition, x, y))
            }
            _ => {
                let (high, low) = (reversed(self, high)?, reversed(self, low)?);
                let (Expr::Slice(a, start), Expr::Slice(b, from)) = (self.get(high), self.get(low)) else {
                    return None;
                };
                let forwards =
                    (a == b && from == start + self.width(high)).then(|| self.slice(a, start, width))?;
                Some(self.add(Expr::Unary(Reverse, forwards), width))
            }
        }
    }

    pub fn unary(&mut self, op: Unary, a: ExprId, width: u32) -> ExprId {
        match (op, self.get(a)) {
            (Not, Expr::Unary(Not, x))
            | (Negate, Expr::Unary(Negate, x))
            | (Reverse, Expr::Unary(Reverse, x)) => x,
            (Not, Expr::Binary(Eq, x, y)) => self.binary(Ne, x, y),
            (Not, Expr::Binary(Ne, x, y)) => self.binary(Eq, x, y),
            (Not, Expr::Binary(Lt, x, y)) => self.binary(Le, y, x),
            (Not, Expr::Binary(Le, x, y)) => self.binary(Lt, y, x),
            (ZeroExtend | SignExtend, Expr::Unary(ZeroExtend, x)) => self.unary(ZeroExtend, x, width),
            (SignExtend, Expr::Unary(SignExtend, x)) | (Repeat, Expr::Unary(Repeat, x)) => {
                self.unary(op, x, width)
            }
            (SignExtend, _) if self.fits(a, self.width(a) - 1) => self.unary(ZeroExtend, a, width),
            (SignExtend, _) if self.width(a) == 1 => self.unary(Repeat, a, width),
            (ZeroExtend, Expr::Slice(x, 0)) if self.width(x) == width && self.fits(x, self.width(a)) => x,
            (Parity | Negate | Reverse, _) if self.width(a) == 1 => a,
            (Parity | CountOnes, Expr::Unary(ZeroExtend, x)) => self.unary(op, x, width),
            _ => self.add(Expr::Unary(op, a), width),
        }
    }

    pub fn binary(&mut self, op: Binary, a: ExprId, b: ExprId) -> ExprId {
        let width = self.width(a);
        if self.is_const(a) && self.is_const(b) {
            return self.code.exprs.binary(op, a, b);
        }
        let power = self.code.exprs.as_const(b).filter(|bits| bits.count_ones() == 1).map(Bits::lowest_set);
        let positive = |s: &Self| s.fits(a, width - 1) && s.fits(b, width - 1);
        match op {
            And | Or | Xor | Add | Mul | Eq | Ne if self.is_const(a) => self.binary(op, b, a),
            Or | Xor | Add | Sub | Shl | Shr | SignedShr if self.is_zero(b) => a,
            And | Mul if self.is_zero(b) => b,
            Shl | Shr | SignedShr if self.is_zero(a) => a,
            And if self.is_ones(b) => a,
            Or if self.is_ones(b) => b,
            Xor if self.is_ones(b) => self.not(a),
            And | Or if a == b => a,
            Xor | Sub if a == b => self.number(0, width),
            And | Or if self.get(a) == Expr::Unary(Not, b) || self.get(b) == Expr::Unary(Not, a) => {
                self.code.exprs.constant(if op == And { Bits::zero(width) } else { Bits::ones(width) })
            }
            And if let Expr::Unary(Repeat, bit) = self.get(a)
                && self.width(bit) == 1 =>
            {
                let zero = self.number(0, width);
                self.mux(bit, b, zero)
            }
            And if matches!(self.get(b), Expr::Unary(Repeat, bit) if self.width(bit) == 1) => {
                self.binary(And, b, a)
            }
            Add if let Expr::Binary(Add, x, first) = self.get(a)
                && self.is_const(first)
                && self.is_const(b) =>
            {
                let sum = self.binary(Add, first, b);
                self.binary(Add, x, sum)
            }
            Mul | Div if let Some(power) = power => {
                let by = self.number(power.into(), 32);
                self.binary(if op == Mul { Shl } else { Shr }, a, by)
            }
            Rem if power == Some(0) => self.number(0, width),
            Rem if let Some(power @ 1..) = power => {
                let low = self.slice(a, 0, power);
                self.unary(ZeroExtend, low, width)
            }
            Pow { signed_exponent, .. }
                if self.code.exprs.as_u64(a) == Some(2)
                    && width > 2
                    && (!signed_exponent || self.fits(b, self.width(b) - 1)) =>
            {
                let one = self.number(1, width);
                self.binary(Shl, one, b)
            }
            SignedDiv if positive(self) => self.binary(Div, a, b),
            SignedRem if positive(self) => self.binary(Rem, a, b),
            SignedLt if positive(self) => self.binary(Lt, a, b),
            SignedLe if positive(self) => self.binary(Le, a, b),
            SignedShr if self.fits(a, width - 1) => self.binary(Shr, a, b),
            Shl | Shr | SignedShr => self.shift(op, a, self.index(b)),
            Eq | Ne | Lt | Le => self.compare(op, a, b),
            _ => self.code.exprs.binary(op, a, b),
        }
    }

    fn shift(&mut self, op: Binary, a: ExprId, by: ExprId) -> ExprId {
        let width = self.width(a);
        let Some(by) = self
            .code
            .exprs
            .as_const(by)
            .map(|by| by.to_u64().map_or(width, |by| by.min(width.into()) as u32))
        else {
            return self.code.exprs.binary(op, a, by);
        };
        match op {
            Shl | Shr if by == width => self.number(0, width),
            Shl if width <= 64 => self.code.exprs.with_number(Shl, a, by.into()),
            Shl => {
                let parts = [self.slice(a, 0, width - by), self.number(0, by)];
                self.concat(&parts)
            }
            _ => {
                let kept = self.slice(a, by.min(width - 1), width - by.min(width - 1));
                self.unary(if op == Shr { ZeroExtend } else { SignExtend }, kept, width)
            }
        }
    }

    fn compare(&mut self, op: Binary, a: ExprId, b: ExprId) -> ExprId {
        let (known_a, known_b) = (self.code.exprs.as_u64(a), self.code.exprs.as_u64(b));
        let (largest_a, largest_b) = (self.largest(a), self.largest(b));
        let below = |largest: Option<u64>, limit: Option<u64>| largest.zip(limit).is_some_and(|(x, y)| x < y);
        let within =
            |largest: Option<u64>, limit: Option<u64>| largest.zip(limit).is_some_and(|(x, y)| x <= y);
        let narrow = |s: &Self, id: ExprId| match s.code.exprs[id] {
            Expr::Unary(ZeroExtend, inner) => s.width(inner),
            Expr::Const(ref bits) => bits.bit_length().max(1),
            _ => s.width(id),
        };
        let needed = narrow(self, a).max(narrow(self, b));
        match op {
            _ if a == b => self.number(matches!(op, Eq | Le).into(), 1),
            _ if below(largest_a, known_b) => self.number((op != Eq).into(), 1),
            Lt | Le if below(largest_b, known_a) => self.number(0, 1),
            Le if known_a == Some(0) || within(largest_a, known_b) => self.number(1, 1),
            Lt if known_b == Some(0) || within(largest_b, known_a) => self.number(0, 1),
            Lt if known_a == Some(0) => self.binary(Ne, b, a),
            _ if needed < self.width(a) => {
                let (a, b) = (self.slice(a, 0, needed), self.slice(b, 0, needed));
                self.binary(op, a, b)
            }
            Eq | Ne
                if let Expr::Binary(And, x, mask) = self.get(a)
                    && (mask == b || self.is_zero(b))
                    && let Some(bit) = self
                        .code
                        .exprs
                        .as_const(mask)
                        .filter(|mask| mask.count_ones() == 1)
                        .map(Bits::lowest_set) =>
            {
                let bit = self.slice(x, bit, 1);
                if (op == Eq) == (mask == b) { bit } else { self.not(bit) }
            }
            Eq | Ne if needed == 1 && known_b.is_some() => match (op == Eq) == (known_b == Some(1)) {
                true => a,
                false => self.not(a),
            },
            // A reduction of a few separate values needs no packing.
            Eq | Ne
                if let Expr::Concat(parts) = self.get(a)
                    && self.is_const(b)
                    && parts.len() <= 16 =>
            {
                let (mut top, mut all) = (self.width(a), self.number((op == Eq).into(), 1));
                for &part in &parts {
                    top -= self.width(part);
                    let expected = self.slice(b, top, self.width(part));
                    let test = self.binary(op, part, expected);
                    all = self.binary(if op == Eq { And } else { Or }, all, test);
                }
                all
            }
            _ => self.code.exprs.binary(op, a, b),
        }
    }

    pub fn mux(&mut self, condition: ExprId, a: ExprId, b: ExprId) -> ExprId {
        match (self.get(condition), self.get(a), self.get(b)) {
            _ if a == b => a,
            (Expr::Const(_), ..) => self.code.exprs.mux(condition, a, b),
            (Expr::Unary(Not, inverse), ..) => self.mux(inverse, b, a),
            (_, Expr::Mux(same, x, _), _) if same == condition => self.mux(condition, x, b),
            (_, _, Expr::Mux(same, _, y)) if same == condition => self.mux(condition, a, y),
            _ if self.width(a) == 1 && (self.is_const(a) || self.is_const(b)) => {
                let (known, other) = if self.is_const(a) { (a, b) } else { (b, a) };
                let inverted = (known == a) == self.is_zero(known);
                let condition = if inverted { self.not(condition) } else { condition };
                self.binary(if self.is_zero(known) { And } else { Or }, condition, other)
            }
            // With no bit set the count is the width, whose low bits are 0 too.
            (Expr::Binary(Ne, x, zero), Expr::Slice(count, 0), _)
                if self.is_zero(zero)
                    && self.is_zero(b)
                    && self.get(count) == Expr::Unary(LowestSet, x)
                    && self.width(x).trailing_zeros() >= self.width(a) =>
            {
                a
            }
            _ if self.is_zero(b) && self.code.exprs.as_u64(a) == Some(1) => {
                self.unary(ZeroExtend, condition, self.width(a))
            }
            _ => self.code.exprs.mux(condition, a, b),
        }
    }
}
