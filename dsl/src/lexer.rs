//! Cuts preprocessed text into tokens, and spells them out for the grammar.
//!
//! In the spelt-out text each token is followed by one space, and names, system names, numbers and
//! strings are `ID`, `SYS`, `NUM` and `STR`. So the grammar needs no rules for white space, reserved
//! words or longest matches, and each of its terminals is one comparison. Attributes are dropped.

use std::ops::Range;

use crate::keywords::{Dialect, is_reserved};
use crate::{Diagnostic, Span};

#[derive(Default)]
pub(crate) struct Tokens {
    pub spelt: String,
    /// The place of each token, then of the end of the text.
    pub spans: Vec<Span>,
    /// For each byte of `spelt`, and for its end, the index of its token.
    indices: Vec<u32>,
}

impl Tokens {
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.spelt.split_ascii_whitespace()
    }

    pub fn index_at(&self, offset: usize) -> usize {
        self.indices[offset] as usize
    }

    /// The source of a range of the spelt-out text.
    pub fn span(&self, spelt: Range<usize>) -> Span {
        let start = self.spans[self.index_at(spelt.start)].range().start;
        let end = if spelt.is_empty() { start } else { self.spans[self.index_at(spelt.end - 1)].range().end };
        Span::new(start..end)
    }

    fn push(&mut self, spelling: &str, range: Range<usize>) {
        self.spelt.push_str(spelling);
        self.spelt.push(' ');
        self.indices.resize(self.spelt.len(), self.spans.len() as u32);
        self.spans.push(Span::new(range));
    }
}

pub(crate) fn lex(text: &str, range: Range<usize>, dialect: Dialect) -> Result<Tokens, Box<Diagnostic>> {
    let mut tokens = Tokens::default();
    let mut at = range.start;
    loop {
        let rest = text[at..range.end].trim_ascii_start();
        at = range.end - rest.len();
        let error = |length: usize, message: &str| Diagnostic::error(Span::new(at..at + length), message);
        let (spelling, length) = match rest.as_bytes() {
            [] => break,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let word = &rest[..name_length(rest)];
                // After a dot, `and`, `unique` and the like are methods.
                let reserved = is_reserved(word, dialect) && !tokens.spelt.ends_with(". ");
                (if reserved { word } else { "ID" }, word.len())
            }
            [b'\\', next, ..] if !next.is_ascii_whitespace() => ("ID", escaped_name_length(rest)),
            [b'$', ..] => match &rest[..name_length(rest)] {
                "$" => ("$", 1),
                "$unit" | "$root" => ("ID", 5),
                word => ("SYS", word.len()),
            },
            [b'0'..=b'9', ..] => ("NUM", number_length(rest, tokens.spelt.ends_with("# "))),
            [b'\'', ..] if based_length(rest) > 0 => ("NUM", based_length(rest)),
            [b'\'', b'0' | b'1' | b'x' | b'X' | b'z' | b'Z', ..] => ("NUM", 2),
            [b'"', ..] => {
                ("STR", string_length(rest).ok_or_else(|| error(1, "this string is never closed"))?)
            }
            [b'(', b'*', ..] if !rest[2..].trim_ascii_start().starts_with(')') => {
                at += attribute_length(rest).ok_or_else(|| error(2, "this attribute is never closed"))?;
                continue;
            }
            // A macro can paste a comment together.
            [b'/', b'*' | b'/', ..] => {
                at += comment_length(rest).ok_or_else(|| error(2, "this comment is never closed"))?;
                continue;
            }
            [first, ..] if first.is_ascii_punctuation() && !b"\\`".contains(first) => {
                let length = operator_length(rest.as_bytes());
                (&rest[..length], length)
            }
            _ => {
                let character = rest.chars().next().unwrap_or_default();
                let message = format!("unexpected character {character:?} (U+{:04X})", character as u32);
                return Err(error(character.len_utf8(), &message)
                    .help("outside comments and strings, source text must be ASCII")
                    .into());
            }
        };
        tokens.push(spelling, at..at + length);
        at += length;
    }
    let end = tokens.spans.last().map_or(range.start, |last| last.range().end);
    tokens.indices.push(tokens.spans.len() as u32);
    tokens.spans.push(Span::new(end..end));
    crate::nesting::check(&tokens)?;
    Ok(tokens)
}

fn run_length(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !belongs(byte)).unwrap_or(text.len())
}

pub(crate) fn name_length(text: &str) -> usize {
    run_length(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$')
}

pub(crate) fn escaped_name_length(text: &str) -> usize {
    run_length(text, |byte| !byte.is_ascii_whitespace())
}

/// The length of the comment at the start of the text: 0 if there is none, `None` if it never ends.
pub(crate) fn comment_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => text[2..].find("*/").map(|end| end + 4),
        _ => Some(0),
    }
}

/// The length of the string literal at the start of the text, if it is closed.
pub(crate) fn string_length(text: &str) -> Option<usize> {
    let quote = if text.starts_with(r#"""""#) { r#"""""# } else { "\"" };
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    loop {
        match bytes.get(at)? {
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return None,
            b'"' if bytes[at..].starts_with(quote.as_bytes()) => return Some(at + quote.len()),
            _ => at += 1,
        }
    }
}

fn attribute_length(text: &str) -> Option<usize> {
    let mut at = 2;
    loop {
        match &text.as_bytes()[at..] {
            [] => return None,
            [b'*', b')', ..] => return Some(at + 2),
            [b'"', ..] => at += string_length(&text[at..])?,
            _ => at += 1,
        }
    }
}

/// A delay does not reach across a space to become the size of a literal, as in `a = #1 'b0`.
fn number_length(text: &str, is_delay: bool) -> usize {
    let digits = |from: usize| from + run_length(&text[from..], |byte| byte.is_ascii_digit() || byte == b'_');
    let mut end = digits(0);
    let after_size = if is_delay { &text[end..] } else { text[end..].trim_ascii_start() };
    if based_length(after_size) > 0 {
        return text.len() - after_size.len() + based_length(after_size);
    }
    if let [b'.', b'0'..=b'9', ..] = text.as_bytes()[end..] {
        end = digits(end + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text.as_bytes()[end..] {
        end = digits(end + 2);
    }
    end + name_length(&text[end..])
}

/// The length of the `'sh ff` at the start of the text, or 0.
fn based_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('\'') else { return 0 };
    let rest = rest.strip_prefix(['s', 'S']).unwrap_or(rest);
    let Some(digits) = rest.strip_prefix(['b', 'B', 'o', 'O', 'd', 'D', 'h', 'H']) else { return 0 };
    let digits = digits.trim_ascii_start();
    let takes_wildcards = !rest.starts_with(['d', 'D']) || digits.starts_with('?');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'?' && takes_wildcards;
    text.len() - digits.len() + run_length(digits, is_digit)
}

fn operator_length(text: &[u8]) -> usize {
    const LONGEST_FIRST: [&str; 42] = [
        "<<<=", ">>>=", "<<<", ">>>", "<<=", ">>=", "===", "!==", "==?", "!=?", "|->", "|=>", "->>", "<->",
        "#-#", "#=#", "<=", ">=", "==", "!=", "&&", "||", "<<", ">>", "::", "+:", "-:", "++", "--", "**",
        "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "~&", "~|", "->", "##",
    ];
    match text {
        [b'~', b'^', ..] | [b'^', b'~', ..] => 2,
        [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'.', ..] | [_, b' ', ..] => 1,
        _ => LONGEST_FIRST
            .iter()
            .find(|operator| text.starts_with(operator.as_bytes()))
            .map_or(1, |op| op.len()),
    }
}
