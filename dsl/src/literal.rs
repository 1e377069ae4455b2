//! The values of number and string tokens.

use crate::ast::{ExprKind, Number};

/// The power of ten of a second that a unit stands for.
pub fn unit_exponent(unit: &str) -> Option<i8> {
    ["s", "ms", "us", "ns", "ps", "fs"].iter().position(|&known| known == unit).map(|index| -3 * index as i8)
}

/// Reads a step of a timescale, such as `10 ns`, as a power of ten; also returns what follows it.
pub(crate) fn time_step(text: &str) -> Option<(i8, &str)> {
    let after_one = text.trim_ascii_start().strip_prefix('1')?;
    let rest = after_one.trim_start_matches('0');
    let zeros = i8::try_from(after_one.len() - rest.len()).ok().filter(|&zeros| zeros <= 2)?;
    let rest = rest.trim_ascii_start();
    let (unit, rest) = rest.split_at(crate::lexer::name_length(rest));
    Some((unit_exponent(unit)? + zeros, rest))
}

pub(crate) fn number(text: &str) -> Result<ExprKind, String> {
    let mut clean = text.to_ascii_lowercase();
    clean.retain(|character| character != '_' && !character.is_ascii_whitespace());
    if let Some((size, rest)) = clean.split_once('\'') {
        return based(size, rest);
    }
    if clean.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(ExprKind::Number(Number {
            width: None,
            signed: true,
            based: false,
            radix: 10,
            digits: clean,
        }));
    }
    let (digits, unit) = clean.split_at(clean.trim_end_matches(char::is_alphabetic).len());
    match (digits.parse::<f64>(), unit_exponent(unit)) {
        (Ok(value), _) if !value.is_finite() => Err(format!("`{text}` is too large for a `real`")),
        (Ok(value), _) if unit.is_empty() => Ok(ExprKind::Real(value)),
        (Ok(value), Some(exponent)) => Ok(ExprKind::Time { value, exponent }),
        _ if clean.starts_with("0x") => Err(format!("a hexadecimal number is written `'h{}`", &clean[2..])),
        _ => Err(format!("`{text}` is neither a number nor a name")),
    }
}

fn based(size: &str, rest: &str) -> Result<ExprKind, String> {
    let unsigned = rest.strip_prefix('s').unwrap_or(rest);
    let mut characters = unsigned.chars();
    let (radix, base) = match characters.next().unwrap_or_default() {
        'b' => (2, "a binary"),
        'o' => (8, "an octal"),
        'd' => (10, "a decimal"),
        'h' => (16, "a hexadecimal"),
        fill => return Ok(ExprKind::Fill(fill)),
    };
    let digits = characters.as_str();
    let may_be_unknown = radix != 10 || digits.len() == 1;
    let is_digit = |digit: char| digit.is_digit(radix) || may_be_unknown && "xz?".contains(digit);
    if let Some(wrong) = digits.chars().find(|&digit| !is_digit(digit)) {
        return Err(format!("`{wrong}` is not {base} digit"));
    }
    let width = (!size.is_empty()).then(|| size.parse().unwrap_or(u32::MAX));
    match (width, digits) {
        (_, "") => Err("this number has no digits after its base".into()),
        (Some(0), _) => Err("a number cannot be 0 bits wide".into()),
        _ => {
            let signed = unsigned.len() < rest.len();
            Ok(ExprKind::Number(Number {
                width,
                signed,
                based: true,
                radix: radix as u8,
                digits: digits.into(),
            }))
        }
    }
}

pub(crate) fn string(text: &str) -> Vec<u8> {
    let quote = if text.len() >= 6 && text.starts_with(r#"""""#) { 3 } else { 1 };
    let mut bytes = text[quote..text.len() - quote].bytes().peekable();
    let mut value = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            value.push(byte);
            continue;
        }
        let (radix, most) = match bytes.next_if_eq(&b'x') {
            Some(_) => (16, 2),
            None => (8, 3),
        };
        let digits = std::iter::from_fn(|| bytes.next_if(|&digit| char::from(digit).is_digit(radix)));
        let digits = digits.take(most).filter_map(|digit| char::from(digit).to_digit(radix));
        match digits.reduce(|code, digit| code * radix + digit) {
            Some(code) => value.push(code as u8),
            None if radix == 16 => value.push(b'x'),
            None => {
                value.extend(bytes.next().filter(|&escaped| escaped != b'\n').map(|escaped| match escaped {
                    b'n' => b'\n',
                    b't' => b'\t',
                    b'r' => b'\r',
                    b'v' => 0x0b,
                    b'f' => 0x0c,
                    b'a' => 0x07,
                    other => other,
                }))
            }
        }
    }
    value
}
