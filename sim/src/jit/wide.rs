//! Machine code for values of several words, inline. Only the words that are asked for are computed, where
//! the operator allows that.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use warptick_compiler::eval::{low_mask, word_count};
use warptick_compiler::ir::{Binary, Expr, ExprId, Unary};

use super::builder::Builder;
use super::native::Callback;

/// A wider product goes to the evaluator, since its code grows with the square of the width.
const MAX_INLINE_PRODUCT: u32 = 512;

/// The lowest bit and the width of each word of a value.
pub(super) fn words_of(width: u32) -> impl DoubleEndedIterator<Item = (u32, u32)> {
    (0..width).step_by(64).map(move |low| (low, (width - low).min(64)))
}

impl Builder<'_> {
    pub fn all_limbs(&mut self, id: ExprId) -> Vec<Value> {
        words_of(self.width(id)).map(|(low, count)| self.part(id, low, count)).collect()
    }

    /// `count` bits from `low` up, at most 64 and all in range, of an expression of any width.
    pub fn part(&mut self, id: ExprId, low: u32, count: u32) -> Value {
        let width = self.width(id);
        if count == width {
            return self.word(id);
        } else if width <= 64 {
            let (whole, _) = self.raw(id);
            let shifted = self.shr(whole, low);
            return self.truncate(shifted, count);
        } else if let Some(&known) = self.parts.get(&(id, low, count)) {
            return known;
        }
        let value = match self.code.exprs[id] {
            Expr::Const(ref bits) => self.number(bits.slice(low, count).low_u64()),
            Expr::Slice(a, from) => self.part(a, from + low, count),
            Expr::Concat(ref parts) => self.concat_part(parts, low, count),
            Expr::Unary(Unary::Not, a) => {
                let value = self.part(a, low, count);
                self.b.ins().bxor_imm_u(value, low_mask(count) as i64)
            }
            Expr::Unary(op @ (Unary::ZeroExtend | Unary::SignExtend), a) => {
                let from = self.width(a);
                let low = if op == Unary::SignExtend { low.min(from - 1) } else { low };
                let inside = count.min(from.saturating_sub(low));
                let value = if inside == 0 { self.number(0) } else { self.part(a, low, inside) };
                let value = if op == Unary::SignExtend { self.sign_extend(value, inside) } else { value };
                self.truncate(value, if op == Unary::SignExtend { count } else { 64 })
            }
            Expr::Unary(Unary::Repeat, a) if self.width(a) == 1 => {
                let bit = self.word(a);
                let all = self.b.ins().ineg(bit);
                self.truncate(all, count)
            }
            Expr::Unary(Unary::Repeat, a) => {
                let low = low % self.width(a);
                self.concat_part(&vec![a; (low + count).div_ceil(self.width(a)) as usize], low, count)
            }
            Expr::Unary(Unary::Reverse, a) => {
                let value = self.part(a, width - low - count, count);
                let reversed = self.b.ins().bitrev(value);
                self.shr(reversed, 64 - count)
            }
            Expr::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b) => {
                let (x, y) = (self.part(a, low, count), self.part(b, low, count));
                self.bitwise(op, x, y)
            }
            Expr::Mux(condition, a, b) => {
                let (condition, x, y) =
                    (self.condition(condition), self.part(a, low, count), self.part(b, low, count));
                self.b.ins().select(condition, x, y)
            }
            _ => {
                let (first, shift) = (low as usize / 64, low % 64);
                let lower = self.limb(id, first);
                let mut value = self.shr(lower, shift);
                if shift + count > 64 {
                    let upper = self.limb(id, first + 1);
                    let upper = self.shl(upper, 64 - shift);
                    value = self.b.ins().bor(value, upper);
                }
                if low + count == width || shift + count == 64 { value } else { self.truncate(value, count) }
            }
        };
        self.parts.insert((id, low, count), value);
        value
    }

    pub fn concat_part(&mut self, parts: &[ExprId], low: u32, count: u32) -> Value {
        let (mut start, mut word) = (0, self.number(0));
        for &part in parts.iter().rev() {
            let (from, to) = (low.max(start), (low + count).min(start + self.width(part)));
            if from < to {
                let piece = self.part(part, from - start, to - from);
                let piece = self.shl(piece, from - low);
                word = self.or_all([word, piece]);
            }
            start += self.width(part);
        }
        word
    }

    /// A word of a value in memory, or of one whose words can only be computed together.
    fn limb(&mut self, id: ExprId, at: usize) -> Value {
        if self.code.exprs[id].var().is_some() {
            return self.read_word(id, at);
        }
        if !self.limbs.contains_key(&id) {
            let mut limbs = self.compute_limbs(id);
            let top = limbs.len() - 1;
            limbs[top] = self.truncate(limbs[top], self.width(id) - 64 * top as u32);
            self.limbs.insert(id, limbs);
        }
        self.limbs[&id][at]
    }

    fn compute_limbs(&mut self, id: ExprId) -> Vec<Value> {
        let width = self.width(id);
        match self.code.exprs[id] {
            Expr::Select(a, offset) => self.select(a, offset, width),
            Expr::Unary(Unary::Negate, a) => {
                let (zeros, limbs) = (vec![self.number(0); word_count(width)], self.all_limbs(a));
                self.add_limbs(&zeros, &limbs, true)
            }
            Expr::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let (x, y) = (self.all_limbs(a), self.all_limbs(b));
                self.add_limbs(&x, &y, op == Binary::Sub)
            }
            Expr::Binary(Binary::Mul, a, b) if width <= MAX_INLINE_PRODUCT => {
                let (x, y) = (self.all_limbs(a), self.all_limbs(b));
                self.multiply_limbs(&x, &y)
            }
            Expr::Binary(op @ (Binary::Shl | Binary::Shr | Binary::SignedShr), a, by) => {
                let (amount, most) = (self.amount(by), self.number(width.into()));
                let amount = self.b.ins().umin(amount, most);
                let offset = if op == Binary::Shl { self.b.ins().ineg(amount) } else { amount };
                let mut limbs = self.all_limbs(a);
                let sign = if op == Binary::SignedShr { self.part(a, width - 1, 1) } else { self.number(0) };
                let fill = self.b.ins().ineg(sign);
                let (count, top) = (limbs.len(), limbs.len() - 1);
                if op == Binary::SignedShr {
                    limbs[top] = self.sign_extend(limbs[top], width - 64 * top as u32);
                }
                // With filling on the side that is shifted in, no word needs a range check.
                let padding = vec![fill; count + 1];
                let (padded, skip) = if op == Binary::Shl {
                    ([&padding[1..], &limbs, &[fill]].concat(), count)
                } else {
                    ([limbs, padding].concat(), 0)
                };
                let start = self.spill(&padded).plus(8 * skip);
                self.window(start, None, offset, count, true)
            }
            _ => self.evaluate(id),
        }
    }

    fn add_limbs(&mut self, x: &[Value], y: &[Value], subtract: bool) -> Vec<Value> {
        let mut carry = None;
        let sums = x.iter().zip(y).map(|(&x, &y)| {
            let mut step = |x, y| {
                let result = if subtract { self.b.ins().isub(x, y) } else { self.b.ins().iadd(x, y) };
                let (small, large) = if subtract { (x, y) } else { (result, x) };
                let wrapped = self.b.ins().icmp(IntCC::UnsignedLessThan, small, large);
                (result, self.b.ins().uextend(I64, wrapped))
            };
            let (sum, first) = step(x, y);
            let (sum, second) = carry.map_or((sum, first), |carry| step(sum, carry));
            carry = Some(self.b.ins().bor(first, second));
            sum
        });
        sums.collect()
    }

    fn multiply_limbs(&mut self, x: &[Value], y: &[Value]) -> Vec<Value> {
        let mut product = vec![self.number(0); x.len()];
        for (row, &factor) in x.iter().enumerate() {
            let lows: Vec<_> = y.iter().map(|&word| self.b.ins().imul(factor, word)).collect();
            let highs: Vec<_> = y.iter().map(|&word| self.b.ins().umulhi(factor, word)).collect();
            for (start, terms) in [(row, lows), (row + 1, highs)] {
                let sum = self.add_limbs(&product[start..], &terms, false);
                product[start..].copy_from_slice(&sum);
            }
        }
        product
    }

    pub fn compare_wide(&mut self, order: IntCC, signed: bool, a: ExprId, b: ExprId) -> Value {
        let (mut x, mut y, top) = (self.all_limbs(a), self.all_limbs(b), word_count(self.width(a)) - 1);
        if matches!(order, IntCC::Equal | IntCC::NotEqual) {
            let differences: Vec<_> = x.into_iter().zip(y).map(|(x, y)| self.b.ins().bxor(x, y)).collect();
            let any = self.or_all(differences);
            return self.b.ins().icmp_imm_u(order, any, 0);
        }
        let sign = i64::from(signed) << ((self.width(a) - 1) % 64);
        (x[top], y[top]) = (self.b.ins().bxor_imm_u(x[top], sign), self.b.ins().bxor_imm_u(y[top], sign));
        // The highest word that differs decides.
        let deciding = x.into_iter().zip(y).reduce(|lower, (x, y)| {
            let same = self.b.ins().icmp(IntCC::Equal, x, y);
            (self.b.ins().select(same, lower.0, x), self.b.ins().select(same, lower.1, y))
        });
        let (x, y) = deciding.expect("a wide value has words");
        self.b.ins().icmp(order.unsigned(), x, y)
    }

    /// An operator with a wide operand and a narrow result.
    pub fn reduce_wide(&mut self, id: ExprId, op: Unary, a: ExprId) -> Value {
        let mut limbs: Vec<_> = self.all_limbs(a).into_iter().zip((0..).step_by(64)).collect();
        let start = self.number(if op == Unary::LowestSet { self.width(a).into() } else { 0 });
        match op {
            Unary::Parity | Unary::CountOnes => {
                let total = limbs.into_iter().fold(start, |total, (limb, _)| {
                    let count = self.b.ins().popcnt(limb);
                    self.b.ins().iadd(total, count)
                });
                self.truncate(total, self.width(id))
            }
            Unary::LowestSet | Unary::BitLength => {
                if op == Unary::LowestSet {
                    limbs.reverse();
                }
                limbs.into_iter().fold(start, |otherwise, (limb, low)| {
                    let found = if op == Unary::LowestSet {
                        let (zeros, low) = (self.b.ins().ctz(limb), self.number(low));
                        self.b.ins().iadd(low, zeros)
                    } else {
                        let (zeros, high) = (self.b.ins().clz(limb), self.number(low + 64));
                        self.b.ins().isub(high, zeros)
                    };
                    self.b.ins().select(limb, found, otherwise)
                })
            }
            _ => self.evaluate(id)[0],
        }
    }

    /// Leaves an operator to the evaluator.
    pub fn evaluate(&mut self, id: ExprId) -> Vec<Value> {
        let (expr, mut operands) = (self.code.exprs[id].clone(), Vec::new());
        expr.for_each_operand(|operand| operands.push((operand, self.width(operand))));
        let inputs: Vec<_> = operands.iter().flat_map(|operand| self.all_limbs(operand.0)).collect();
        self.call_back(
            Callback::Evaluate(expr, self.width(id), operands),
            &inputs,
            word_count(self.width(id)),
        )
        .1
    }
}
