//! Machine code for expressions of at most one word. None can trap.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use warptick_compiler::ir::{Binary, Expr, ExprId, RealBinary, Unary};

use super::builder::Builder;

impl Builder<'_> {
    pub fn width(&self, id: ExprId) -> u32 {
        self.code.exprs.width(id)
    }

    pub fn largest(&self, id: ExprId) -> u64 {
        self.bounds.largest(self.code, id)
    }

    pub fn word(&mut self, id: ExprId) -> Value {
        let (value, clean) = self.raw(id);
        if clean { value } else { self.truncate(value, self.width(id)) }
    }

    /// A value, of any type, that is not 0 exactly when a one-bit expression holds.
    pub fn condition(&mut self, id: ExprId) -> Value {
        match self.code.exprs[id] {
            Expr::Binary(op, a, b) if op.is_comparison() => self.compare(op, a, b),
            Expr::Unary(Unary::Not, a) => {
                let inverse = self.condition(a);
                self.b.ins().icmp_imm_u(IntCC::Equal, inverse, 0)
            }
            Expr::Slice(a, bit @ ..31) if self.width(a) <= 64 => {
                let (whole, _) = self.raw(a);
                self.b.ins().band_imm_u(whole, 1 << bit)
            }
            _ => self.word(id),
        }
    }

    /// The value, and whether it is zero above its width. Most operators do not need that of their operands.
    pub fn raw(&mut self, id: ExprId) -> (Value, bool) {
        if let Some(&known) = self.words.get(&id) {
            return known;
        }
        let width = self.width(id);
        let (value, clean) = match self.code.exprs[id] {
            Expr::Const(ref bits) => (self.number(bits.low_u64()), true),
            Expr::Var(_) | Expr::Element(..) => (self.read_word(id, 0), true),
            // For no bit set, the machine's count has the same low bits as the width.
            Expr::Slice(count, 0)
                if let Expr::Unary(Unary::LowestSet, a) = self.code.exprs[count]
                    && self.width(a) <= 64
                    && self.width(a).trailing_zeros() >= width =>
            {
                let value = self.word(a);
                (self.b.ins().ctz(value), false)
            }
            Expr::Slice(a, low) if self.width(a) <= 64 => {
                let (whole, clean) = self.raw(a);
                (
                    self.shr(whole, low),
                    clean && (low + width == self.width(a) || self.largest(a) >> (low + width) == 0),
                )
            }
            Expr::Slice(a, low) => (self.part(a, low, width), true),
            Expr::Select(a, offset) => (self.select(a, offset, width)[0], false),
            Expr::Concat(ref parts) => (self.concat_part(parts, 0, width), true),
            Expr::Unary(op, a) if self.width(a) <= 64 => self.unary(id, op, a),
            Expr::Unary(op, a) => (self.reduce_wide(id, op, a), true),
            Expr::Binary(op, a, b) if op.is_comparison() => {
                let holds = self.compare(op, a, b);
                (self.b.ins().uextend(I64, holds), true)
            }
            Expr::Binary(op, a, b) => self.binary(id, op, a, b),
            Expr::Mux(mut condition, mut a, mut b) => {
                if let Expr::Unary(Unary::Not, inverse) = self.code.exprs[condition] {
                    (condition, a, b) = (inverse, b, a);
                }
                let (a, b, condition) = (self.raw(a), self.raw(b), self.condition(condition));
                (self.b.ins().select(condition, a.0, b.0), a.1 && b.1)
            }
        };
        self.words.insert(id, (value, clean || width == 64));
        (value, clean || width == 64)
    }

    fn signed(&mut self, id: ExprId) -> Value {
        let (value, _) = self.raw(id);
        self.sign_extend(value, self.width(id))
    }

    fn real(&mut self, id: ExprId) -> Value {
        let bits = self.word(id);
        self.b.ins().bitcast(F64, MemFlagsData::new(), bits)
    }

    fn unary(&mut self, id: ExprId, op: Unary, a: ExprId) -> (Value, bool) {
        let (from, width) = (self.width(a), self.width(id));
        match op {
            Unary::Not => match self.raw(a) {
                (value, clean) if width < 32 => (self.b.ins().bxor_imm_u(value, (1 << width) - 1), clean),
                (value, _) => (self.b.ins().bnot(value), false),
            },
            Unary::Negate => {
                let (value, _) = self.raw(a);
                (self.b.ins().ineg(value), false)
            }
            Unary::SignExtend => (self.signed(a), false),
            Unary::ZeroExtend => (self.word(a), true),
            Unary::Repeat
            | Unary::Reverse
            | Unary::Parity
            | Unary::CountOnes
            | Unary::LowestSet
            | Unary::BitLength => {
                let value = self.word(a);
                let ins = self.b.ins();
                match op {
                    Unary::Repeat if from == 1 => (ins.ineg(value), false),
                    Unary::Repeat => (
                        ins.imul_imm_u(
                            value,
                            (0..width).step_by(from as usize).fold(0, |ones, at| ones | 1 << at),
                        ),
                        true,
                    ),
                    Unary::Reverse => {
                        let reversed = ins.bitrev(value);
                        (self.shr(reversed, 64 - width), true)
                    }
                    Unary::Parity | Unary::CountOnes => (ins.popcnt(value), op == Unary::CountOnes),
                    Unary::LowestSet => {
                        let stopped = ins.bor_imm_u(value, 1i64.unbounded_shl(from));
                        (self.b.ins().ctz(stopped), true)
                    }
                    _ => {
                        let (zeros, all) = (ins.clz(value), self.number(64));
                        (self.b.ins().isub(all, zeros), true)
                    }
                }
            }
            _ => (self.evaluate(id)[0], true),
        }
    }

    /// A shift amount in one word. One that does not fit is still too large afterwards.
    pub fn amount(&mut self, id: ExprId) -> Value {
        if self.width(id) <= 64 {
            return self.word(id);
        }
        let limbs = self.all_limbs(id);
        let (high, huge) = (self.or_all(limbs[1..].iter().copied()), self.number(u64::MAX));
        self.b.ins().select(high, huge, limbs[0])
    }

    fn binary(&mut self, id: ExprId, op: Binary, a: ExprId, b: ExprId) -> (Value, bool) {
        let width = self.width(id);
        match op {
            Binary::And | Binary::Or | Binary::Xor | Binary::Add | Binary::Sub | Binary::Mul => {
                let ((x, clean_x), (y, clean_y)) = (self.raw(a), self.raw(b));
                let fits = clean_x && clean_y && self.largest(id) < warptick_compiler::eval::low_mask(width);
                let ins = self.b.ins();
                match op {
                    Binary::And => (ins.band(x, y), clean_x || clean_y),
                    Binary::Or => (ins.bor(x, y), clean_x && clean_y),
                    Binary::Xor => (ins.bxor(x, y), clean_x && clean_y),
                    Binary::Add => (ins.iadd(x, y), fits),
                    Binary::Sub => (ins.isub(x, y), false),
                    _ => (ins.imul(x, y), fits),
                }
            }
            Binary::Shl | Binary::Shr => {
                let (x, by) = (if op == Binary::Shl { self.raw(a).0 } else { self.word(a) }, self.amount(b));
                let shifted =
                    if op == Binary::Shl { self.b.ins().ishl(x, by) } else { self.b.ins().ushr(x, by) };
                let in_range = (self.largest(b) >= 64).then(|| self.is_below(by, 64));
                (in_range.map_or(shifted, |in_range| self.or_zero(in_range, shifted)), op == Binary::Shr)
            }
            Binary::SignedShr => {
                let (x, by, most) = (self.signed(a), self.amount(b), self.number(63));
                let by = if self.largest(b) < 64 { by } else { self.b.ins().umin(by, most) };
                (self.b.ins().sshr(x, by), false)
            }
            Binary::Div | Binary::Rem
                if let Some(divisor @ 2..=0xffff_ffff) = self.code.exprs.as_u64(b)
                    && self.largest(a) >> 32 == 0 =>
            {
                // Exact, since both have at most 32 bits.
                let (x, reciprocal) = (self.word(a), self.number(u64::MAX / divisor + 1));
                let quotient = self.b.ins().umulhi(x, reciprocal);
                let product = self.b.ins().imul_imm_u(quotient, divisor as i64);
                (if op == Binary::Div { quotient } else { self.b.ins().isub(x, product) }, true)
            }
            Binary::Div | Binary::Rem => {
                let (x, y, one) = (self.word(a), self.word(b), self.number(1));
                let divisor = self.b.ins().select(y, y, one);
                let result = if op == Binary::Div {
                    self.b.ins().udiv(x, divisor)
                } else {
                    self.b.ins().urem(x, divisor)
                };
                (self.or_zero(y, result), true)
            }
            Binary::SignedDiv | Binary::SignedRem => {
                // Neither 0 nor -1 reaches the instruction, and for both, the product is the quotient.
                let (x, y, one) = (self.signed(a), self.signed(b), self.number(1));
                let next = self.b.ins().iadd_imm_u(y, 1);
                let special = self.is_below(next, 2);
                let divisor = self.b.ins().select(special, one, y);
                if op == Binary::SignedRem {
                    return (self.b.ins().srem(x, divisor), false);
                }
                let (quotient, product) = (self.b.ins().sdiv(x, divisor), self.b.ins().imul(x, y));
                (self.b.ins().select(special, product, quotient), false)
            }
            Binary::Real(op @ (RealBinary::Add | RealBinary::Sub | RealBinary::Mul | RealBinary::Div)) => {
                let (x, y) = (self.real(a), self.real(b));
                let result = match op {
                    RealBinary::Add => self.b.ins().fadd(x, y),
                    RealBinary::Sub => self.b.ins().fsub(x, y),
                    RealBinary::Mul => self.b.ins().fmul(x, y),
                    _ => self.b.ins().fdiv(x, y),
                };
                (self.b.ins().bitcast(I64, MemFlagsData::new(), result), true)
            }
            _ => (self.evaluate(id)[0], true),
        }
    }

    fn compare(&mut self, op: Binary, a: ExprId, b: ExprId) -> Value {
        let (order, signed) = match op {
            Binary::Real(op) => {
                let (x, y) = (self.real(a), self.real(b));
                let order = match op {
                    RealBinary::Eq => FloatCC::Equal,
                    RealBinary::Lt => FloatCC::LessThan,
                    _ => FloatCC::LessThanOrEqual,
                };
                return self.b.ins().fcmp(order, x, y);
            }
            Binary::Eq => (IntCC::Equal, false),
            Binary::Ne => (IntCC::NotEqual, false),
            Binary::Lt => (IntCC::UnsignedLessThan, false),
            Binary::Le => (IntCC::UnsignedLessThanOrEqual, false),
            Binary::SignedLt => (IntCC::SignedLessThan, true),
            _ => (IntCC::SignedLessThanOrEqual, true),
        };
        if self.width(a) > 64 {
            return self.compare_wide(order, signed, a, b);
        }
        let (x, y) = if signed { (self.signed(a), self.signed(b)) } else { (self.word(a), self.word(b)) };
        self.b.ins().icmp(order, x, y)
    }
}
