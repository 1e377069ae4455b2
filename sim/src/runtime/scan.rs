//! The conversions of `$fscanf`, `$sscanf` and `$value$plusargs`.

use std::io::BufRead;

use warptick_compiler::Bits;
use warptick_compiler::eval::number::{digit, leading_integer, leading_real};
use warptick_compiler::eval::{Kind, Value, unary};
use warptick_compiler::ir::Unary;

fn radix(conversion: u8) -> Option<u8> {
    match conversion {
        b'b' => Some(2),
        b'o' => Some(8),
        b'd' => Some(10),
        b'h' | b'x' => Some(16),
        _ => None,
    }
}

/// `text`, read as this conversion, for a variable of this kind.
pub(super) fn convert(text: &[u8], conversion: u8, kind: &Kind) -> Value {
    let width = kind.width();
    let bits = match (radix(conversion), kind) {
        (_, Kind::Text) => return Value::from_text(text),
        (Some(radix), Kind::Real) => unary(Unary::SignedToReal, &leading_integer(text, radix, 64), 64),
        (Some(radix), _) => leading_integer(text, radix, width),
        (None, Kind::Real) => Bits::from_u64(leading_real(text).to_bits(), 64),
        (None, _) if b"sc".contains(&conversion) => Bits::from_bytes(text, width),
        (None, _) => unary(Unary::RealToInteger, &Bits::from_u64(leading_real(text).to_bits(), 64), width),
    };
    Value::from_words(bits.words())
}

struct Scanner<'a, R> {
    input: &'a mut R,
    token: &'a mut Vec<u8>,
}

impl<R: BufRead> Scanner<'_, R> {
    /// Moves up to `most` bytes to the token while they fit after what it holds.
    fn take(&mut self, most: usize, fits: impl Fn(u8, &[u8]) -> bool) {
        self.token.clear();
        while self.token.len() < most
            && let Ok(&[byte, ..]) = self.input.fill_buf()
            && fits(byte, self.token)
        {
            self.token.push(byte);
            self.input.consume(1);
        }
    }

    fn skip_space(&mut self) {
        self.take(usize::MAX, |byte, _| byte.is_ascii_whitespace() || byte == 0);
    }

    /// Takes the input of one conversion, and says whether there was any.
    fn field(&mut self, conversion: u8, most: usize) -> Result<bool, String> {
        let is_sign = |byte| byte == b'-' || byte == b'+';
        if conversion != b'c' {
            self.skip_space();
        }
        match (conversion, radix(conversion)) {
            (_, Some(radix)) => {
                self.take(most, |byte, before| match byte {
                    b'_' => !before.is_empty(),
                    _ => digit(byte, radix).is_some() || (before.is_empty() && b"+-xXzZ?".contains(&byte)),
                });
                return Ok(self.token.iter().any(|&byte| !is_sign(byte)));
            }
            (b'e' | b'f' | b'g', _) => {
                self.take(most, |byte, before| match byte {
                    b'e' | b'E' => !before.is_empty(),
                    b'-' | b'+' => matches!(before.last(), None | Some(b'e' | b'E')),
                    _ => byte.is_ascii_digit() || byte == b'.',
                });
                return Ok(self.token.iter().any(u8::is_ascii_digit));
            }
            (b'c', _) => self.take(1, |_, _| true),
            (b's', _) => self.take(most, |byte, _| !byte.is_ascii_whitespace()),
            (b'%', _) => self.take(1, |byte, _| byte == b'%'),
            _ => return Err(format!("the format `%{}` cannot be scanned", conversion.escape_ascii())),
        }
        Ok(!self.token.is_empty())
    }
}

/// Reads as `format` says, and passes on the letter and text of each conversion that is to be stored. Gives
/// their count, or -1 if the input ended before the first.
pub(super) fn scan(
    input: &mut impl BufRead,
    format: &[u8],
    token: &mut Vec<u8>,
    mut store: impl FnMut(u8, &[u8]) -> Result<(), String>,
) -> Result<i32, String> {
    let mut scanner = Scanner { input, token };
    let (mut format, mut count) = (format.iter().copied().peekable(), 0);
    while let Some(wanted) = format.next() {
        let matched = if wanted.is_ascii_whitespace() {
            scanner.skip_space();
            true
        } else if wanted != b'%' {
            scanner.take(1, |byte, _| byte == wanted);
            !scanner.token.is_empty()
        } else {
            let is_stored = format.next_if_eq(&b'*').is_none();
            let digits = std::iter::from_fn(|| format.next_if(u8::is_ascii_digit));
            let most = digits
                .fold(0usize, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
            let conversion = format.next().ok_or("this format ends in `%`")?.to_ascii_lowercase();
            let matched = scanner.field(conversion, if most == 0 { usize::MAX } else { most })?;
            if matched && is_stored && conversion != b'%' {
                store(conversion, scanner.token)?;
                count += 1;
            }
            matched
        };
        if !matched {
            let has_ended = !scanner.input.fill_buf().is_ok_and(|bytes| !bytes.is_empty());
            return Ok(if count == 0 && has_ended { -1 } else { count });
        }
    }
    Ok(count)
}
