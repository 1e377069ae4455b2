//! Operators whose operands and result each fit in one word. Unused upper bits are zero, in and out.

use crate::bits::low_mask;
use crate::ir::{Binary, RealBinary, RealUnary, Unary};

#[inline]
pub(super) fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

/// `op` of `a`, which is `from` bits wide, as `width` bits.
#[inline]
pub fn unary(op: Unary, a: u64, from: u32, width: u32) -> u64 {
    let result = match op {
        Unary::Not => !a,
        Unary::Negate => a.wrapping_neg(),
        Unary::ZeroExtend => a,
        Unary::SignExtend => signed(a, from) as u64,
        Unary::Repeat => (0..width).step_by(from as usize).fold(0, |all, at| all | a << at),
        Unary::Reverse => a.reverse_bits() >> (64 - from),
        Unary::Parity => (a.count_ones() & 1).into(),
        Unary::CountOnes => a.count_ones().into(),
        Unary::LowestSet => a.trailing_zeros().min(from).into(),
        Unary::BitLength => (64 - a.leading_zeros()).into(),
        Unary::UnsignedToReal => (a as f64).to_bits(),
        Unary::SignedToReal => (signed(a, from) as f64).to_bits(),
        Unary::RealToInteger => super::wide::real_to_integer(f64::from_bits(a), width).low_u64(),
        Unary::Real(op) => real_unary(op, a),
    };
    result & low_mask(width)
}

fn real_unary(op: RealUnary, a: u64) -> u64 {
    let function: fn(f64) -> f64 = match op {
        RealUnary::ToSingle => return (f64::from_bits(a) as f32).to_bits().into(),
        RealUnary::FromSingle => return f64::from(f32::from_bits(a as u32)).to_bits(),
        RealUnary::Negate => |x| -x,
        RealUnary::Truncate => f64::trunc,
        RealUnary::Floor => f64::floor,
        RealUnary::Ceil => f64::ceil,
        RealUnary::Sqrt => f64::sqrt,
        RealUnary::Exp => f64::exp,
        RealUnary::Ln => f64::ln,
        RealUnary::Log10 => f64::log10,
        RealUnary::Sin => f64::sin,
        RealUnary::Cos => f64::cos,
        RealUnary::Tan => f64::tan,
        RealUnary::Asin => f64::asin,
        RealUnary::Acos => f64::acos,
        RealUnary::Atan => f64::atan,
        RealUnary::Sinh => f64::sinh,
        RealUnary::Cosh => f64::cosh,
        RealUnary::Tanh => f64::tanh,
        RealUnary::Asinh => f64::asinh,
        RealUnary::Acosh => f64::acosh,
        RealUnary::Atanh => f64::atanh,
    };
    function(f64::from_bits(a)).to_bits()
}

/// `a op b`, for operands `width` and `right_width` bits wide.
#[inline]
pub fn binary(op: Binary, a: u64, b: u64, width: u32, right_width: u32) -> u64 {
    let result = match op {
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div | Binary::SignedDiv | Binary::Rem | Binary::SignedRem if b == 0 => 0,
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::SignedDiv => signed(a, width).wrapping_div(signed(b, width)) as u64,
        Binary::SignedRem => signed(a, width).wrapping_rem(signed(b, width)) as u64,
        Binary::Pow { signed_base, signed_exponent } => {
            let is_unit = a == 1 || (signed_base && a == low_mask(width));
            if signed_exponent && signed(b, right_width) < 0 && !is_unit { 0 } else { power(a, b) }
        }
        Binary::Shl | Binary::Shr if b >= 64 => 0,
        Binary::Shl => a << b,
        Binary::Shr => a >> b,
        Binary::SignedShr => (signed(a, width) >> b.min(63)) as u64,
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::SignedLt => (signed(a, width) < signed(b, width)).into(),
        Binary::SignedLe => (signed(a, width) <= signed(b, width)).into(),
        Binary::Real(op) => real_binary(op, f64::from_bits(a), f64::from_bits(b)),
    };
    result & low_mask(width)
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..64 - exponent.leading_zeros()).rev().fold(1, |result: u64, bit| {
        result.wrapping_mul(result).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

fn real_binary(op: RealBinary, a: f64, b: f64) -> u64 {
    match op {
        RealBinary::Add => (a + b).to_bits(),
        RealBinary::Sub => (a - b).to_bits(),
        RealBinary::Mul => (a * b).to_bits(),
        RealBinary::Div => (a / b).to_bits(),
        RealBinary::Pow => a.powf(b).to_bits(),
        RealBinary::Atan2 => a.atan2(b).to_bits(),
        RealBinary::Hypot => a.hypot(b).to_bits(),
        RealBinary::Eq => (a == b).into(),
        RealBinary::Lt => (a < b).into(),
        RealBinary::Le => (a <= b).into(),
    }
}
