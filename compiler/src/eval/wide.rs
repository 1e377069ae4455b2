//! Operators on vectors of any width.

use num_bigint::BigUint;
use smallvec::SmallVec;

use super::narrow;
use crate::Bits;
use crate::bits::word_at;
use crate::ir::{Binary, Expr, ExprId, Unary};

/// The value of `expr`, `width` bits wide, from the values of its operands. It must not read a variable.
pub fn apply(expr: &Expr, width: u32, mut operand: impl FnMut(ExprId) -> Bits) -> Bits {
    match *expr {
        Expr::Const(ref bits) => bits.clone(),
        Expr::Var(_) | Expr::Element(..) => unreachable!("only a machine can read a variable"),
        Expr::Slice(a, low) => operand(a).slice(low, width),
        Expr::Select(a, offset) => operand(a).select(operand(offset).low_u64() as i64, width),
        Expr::Concat(ref parts) => {
            let (mut result, mut offset) = (Bits::zero(width), i64::from(width));
            for &part in parts {
                let part = operand(part);
                offset -= i64::from(part.width());
                result.insert(offset, &part);
            }
            result
        }
        Expr::Unary(op, a) => unary(op, &operand(a), width),
        Expr::Binary(op, a, b) => binary(op, &operand(a), &operand(b)),
        Expr::Mux(condition, a, b) => match operand(condition).is_zero() {
            false => operand(a),
            true => operand(b),
        },
    }
}

pub fn unary(op: Unary, a: &Bits, width: u32) -> Bits {
    let number = |value: u64| Bits::from_u64(value, width);
    match op {
        _ if a.width().max(width) <= 64 => number(narrow::unary(op, a.low_u64(), a.width(), width)),
        Unary::Not => Bits::from_fn(width, |index| !a.words()[index]),
        Unary::Negate => a.negated(),
        Unary::ZeroExtend => a.resize(width, false),
        Unary::SignExtend => a.resize(width, true),
        Unary::Repeat => {
            let mut result = Bits::zero(width);
            (0..width).step_by(a.width() as usize).for_each(|at| result.insert(at.into(), a));
            result
        }
        Unary::Reverse => Bits::from_fn(width, |index| {
            word_at(a.words(), i64::from(width) - 64 * (index as i64 + 1)).reverse_bits()
        }),
        Unary::Parity => number((a.count_ones() & 1).into()),
        Unary::CountOnes => number(a.count_ones().into()),
        Unary::LowestSet => number(a.lowest_set().into()),
        Unary::BitLength => number(a.bit_length().into()),
        Unary::SignedToReal if a.is_negative() => number((-to_real(&a.negated())).to_bits()),
        Unary::SignedToReal | Unary::UnsignedToReal => number(to_real(a).to_bits()),
        Unary::RealToInteger => real_to_integer(f64::from_bits(a.low_u64()), width),
        Unary::Real(_) => unreachable!("a real fits in a word"),
    }
}

fn to_real(a: &Bits) -> f64 {
    let low = a.bit_length().saturating_sub(64);
    // The dropped bits still break a tie in rounding.
    let top = word_at(a.words(), low.into()) | u64::from(a.lowest_set() < low);
    top as f64 * 2f64.powi(low as i32)
}

pub(super) fn real_to_integer(real: f64, width: u32) -> Bits {
    let rounded = real.round();
    if rounded.abs() < 2f64.powi(63) {
        return Bits::from_i64(rounded as i64, width);
    }
    let mut result = Bits::zero(width);
    if real.is_finite() {
        let exponent = (real.to_bits() >> 52 & 0x7ff) as i64 - 1075;
        result.insert(exponent, &Bits::from_u64(real.to_bits() | 1 << 52, 53));
    }
    if real < 0.0 { result.negated() } else { result }
}

pub(super) fn to_big(a: &Bits) -> BigUint {
    let halves = a.words().iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
    BigUint::from_slice(&halves.collect::<SmallVec<[u32; 16]>>())
}

pub(super) fn from_big(a: &BigUint, width: u32) -> Bits {
    let mut words = a.iter_u64_digits();
    Bits::from_fn(width, |_| words.next().unwrap_or(0))
}

pub fn binary(op: Binary, a: &Bits, b: &Bits) -> Bits {
    let width = a.width();
    if width.max(b.width()) <= 64 {
        let result = narrow::binary(op, a.low_u64(), b.low_u64(), width, b.width());
        return Bits::from_u64(result, if op.is_comparison() { 1 } else { width });
    }
    let each = |op: fn(u64, u64) -> u64| Bits::from_fn(width, |at| op(a.words()[at], b.words()[at]));
    let carrying = |op: fn(u64, u64, bool) -> (u64, bool)| {
        let mut carry = false;
        Bits::from_fn(width, |at| {
            let word;
            (word, carry) = op(a.words()[at], b.words()[at], carry);
            word
        })
    };
    let truth = |holds: bool| Bits::from_u64(holds.into(), 1);
    let signed_order = || b.is_negative().cmp(&a.is_negative()).then_with(|| a.compare(b));
    let negate_if = |negate: bool, value: &Bits| if negate { value.negated() } else { value.clone() };
    let on_magnitudes = |op| binary(op, &negate_if(a.is_negative(), a), &negate_if(b.is_negative(), b));
    let amount = || b.to_u64().unwrap_or(u64::MAX).min(width.into()) as i64;
    match op {
        Binary::And => each(|a, b| a & b),
        Binary::Or => each(|a, b| a | b),
        Binary::Xor => each(|a, b| a ^ b),
        Binary::Add => carrying(u64::carrying_add),
        Binary::Sub => carrying(u64::borrowing_sub),
        Binary::Mul => from_big(&(to_big(a) * to_big(b)), width),
        Binary::Div | Binary::Rem if b.is_zero() => Bits::zero(width),
        Binary::Div => from_big(&(to_big(a) / to_big(b)), width),
        Binary::Rem => from_big(&(to_big(a) % to_big(b)), width),
        Binary::SignedDiv => negate_if(a.is_negative() != b.is_negative(), &on_magnitudes(Binary::Div)),
        Binary::SignedRem => negate_if(a.is_negative(), &on_magnitudes(Binary::Rem)),
        Binary::Pow { signed_base, signed_exponent } => {
            let is_unit = a.to_u64() == Some(1) || (signed_base && a.is_ones());
            if signed_exponent && b.is_negative() && !is_unit { Bits::zero(width) } else { power(a, b) }
        }
        Binary::Shl => a.select(-amount(), width),
        Binary::Shr => a.select(amount(), width),
        Binary::SignedShr => {
            let mut result = Bits::from_i64(-i64::from(a.is_negative()), width);
            result.insert(-amount(), a);
            result
        }
        Binary::Eq => truth(a == b),
        Binary::Ne => truth(a != b),
        Binary::Lt => truth(a.compare(b).is_lt()),
        Binary::Le => truth(a.compare(b).is_le()),
        Binary::SignedLt => truth(signed_order().is_lt()),
        Binary::SignedLe => truth(signed_order().is_le()),
        Binary::Real(_) => unreachable!("a real fits in a word"),
    }
}

fn power(base: &Bits, exponent: &Bits) -> Bits {
    let modulus = BigUint::from(1u8) << base.width();
    from_big(&to_big(base).modpow(&to_big(exponent), &modulus), base.width())
}
