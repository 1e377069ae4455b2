//! Numbers to digits and back.

use std::io::Write;

use num_bigint::BigUint;

use super::wide::{from_big, to_big};
use crate::Bits;
use crate::bits::word_at;

/// The bytes of a number, the highest first.
pub fn bytes(words: &[u64]) -> impl Iterator<Item = u8> {
    words.iter().rev().flat_map(|word| word.to_be_bytes())
}

/// The value of a digit. The unknown ones, `x`, `z` and `?`, are 0 outside decimal.
#[inline]
pub fn digit(byte: u8, radix: u8) -> Option<u8> {
    match byte {
        b'x' | b'X' | b'z' | b'Z' | b'?' if radix != 10 => Some(0),
        _ => char::from(byte).to_digit(radix.into()).map(|value| value as u8),
    }
}

/// Fills `out` with the lowest bits of the number that `text` spells in radix 2, 8 or 16. False if it holds
/// anything but digits and underscores.
pub fn parse_digits(text: &[u8], radix: u8, out: &mut [u64]) -> bool {
    out.fill(0);
    let (step, mut at) = (radix.ilog2() as usize, 0);
    for &byte in text.iter().rev().filter(|&&byte| byte != b'_') {
        let Some(value) = digit(byte, radix) else { return false };
        let shifted = u128::from(value) << (at % 64);
        for (word, part) in out.iter_mut().skip(at / 64).zip([shifted as u64, (shifted >> 64) as u64]) {
            *word |= part;
        }
        at += step;
    }
    true
}

/// The integer that `text` starts with, after any space and sign; 0 if there is none.
pub fn leading_integer(text: &[u8], radix: u8, width: u32) -> Bits {
    let text = text.trim_ascii_start();
    let rest = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let digits = rest.iter().filter(|&&byte| byte != b'_').map_while(|&byte| digit(byte, radix));
    let magnitude = if width <= 64 {
        Bits::from_u64(
            digits.fold(0, |sum: u64, next| sum.wrapping_mul(radix.into()).wrapping_add(next.into())),
            width,
        )
    } else {
        from_big(
            &BigUint::from_radix_be(&digits.collect::<Vec<_>>(), radix.into()).unwrap_or_default(),
            width,
        )
    };
    if text.starts_with(b"-") { magnitude.negated() } else { magnitude }
}

/// The real number that `text` starts with; 0 if there is none.
pub fn leading_real(text: &[u8]) -> f64 {
    let plain = text.trim_ascii_start().iter().filter(|&&byte| byte != b'_').take(400);
    let plain: String =
        plain.map(|&byte| char::from(byte)).take_while(|&c| "0123456789+-.eE".contains(c)).collect();
    (1..=plain.len()).rev().find_map(|end| plain[..end].parse().ok()).unwrap_or(0.0)
}

pub(super) fn write_decimal(out: &mut Vec<u8>, words: &[u64]) {
    if words[1..].iter().all(|&word| word == 0) {
        out.extend_from_slice(itoa::Buffer::new().format(words[0]).as_bytes());
    } else {
        out.extend(to_big(&Bits::from_words(words, words.len() as u32 * 64)).to_string().bytes());
    }
}

/// Writes at least `least` digits of `step` bits each.
pub(super) fn write_digits(out: &mut Vec<u8>, words: &[u64], step: u32, least: u32) {
    let top = words.iter().rposition(|&word| word != 0).unwrap_or(0);
    let length = top as u32 * 64 + 64 - words[top].leading_zeros();
    let digits = (0..length.div_ceil(step).max(least)).rev().map(|at| match words {
        [word] => word.unbounded_shr(at * step),
        _ => word_at(words, (at * step).into()),
    });
    out.extend(digits.map(|digit| b"0123456789abcdef"[(digit & ((1 << step) - 1) & 15) as usize]));
}

/// Writes as C's `%e`, `%f` or `%g` does.
pub(super) fn write_real(out: &mut Vec<u8>, real: f64, conversion: u8, precision: usize) {
    if !real.is_finite() {
        return out.extend(real.to_string().to_lowercase().bytes());
    }
    if conversion == b'f' {
        return write!(out, "{real:.precision$}").expect("a vector takes any bytes");
    }
    let decimals = if conversion == b'g' { precision.max(1) - 1 } else { precision };
    let scientific = format!("{real:.decimals$e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("an exponent is a number");
    let trimmed = |text: &str| match conversion == b'g' && text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let text = if conversion == b'g' && (-4..=decimals as i32).contains(&exponent) {
        trimmed(&format!("{real:.*}", (decimals as i32 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    };
    out.extend(text.bytes());
}
