//! The words of a `-f` or `-F` list: comments removed, quotes obeyed and variables filled in.

use anyhow::{Context, Result, bail};

pub fn words(text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while !rest.is_empty() {
        let line = || format!("line {}", text[..text.len() - rest.len()].matches('\n').count() + 1);
        let length = if rest.starts_with("//") || rest.starts_with('#') {
            rest.find(['\n', '\r']).unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").context("this comment is never closed").with_context(line)? + 4
        } else {
            let (word, length) = word(rest).with_context(line)?;
            words.extend(Some(word).filter(|word| word != "\\"));
            length
        };
        rest = rest[length..].trim_start();
    }
    Ok(words)
}

/// The word at the start of the text, and its length there. Quotes that open right after a `=` are
/// kept, since they make the value of a macro or parameter a string.
fn word(text: &str) -> Result<(String, usize)> {
    let (mut word, mut quoted, mut keep_quotes) = (String::new(), false, false);
    let mut rest = text;
    while let Some(next) = rest.chars().next().filter(|next| quoted || !next.is_whitespace()) {
        rest = &rest[next.len_utf8()..];
        match next {
            '\n' => break,
            '\\' if rest.starts_with(['"', ' ', '$']) => {
                word.push_str(&rest[..1]);
                rest = &rest[1..];
            }
            '"' => {
                keep_quotes = if quoted { keep_quotes } else { word.ends_with('=') };
                quoted = !quoted;
                word.extend(keep_quotes.then_some('"'));
            }
            '$' => {
                let (name, after) = variable(rest)?;
                let value =
                    std::env::var(name).ok().with_context(|| format!("the variable ${name} is not set"))?;
                word.push_str(&value);
                rest = after;
            }
            _ => word.push(next),
        }
    }
    if quoted {
        bail!("this quotation is never closed");
    }
    Ok((word, text.len() - rest.len()))
}

/// Splits `NAME`, `{NAME}` or `(NAME)` from what follows it.
fn variable(text: &str) -> Result<(&str, &str)> {
    let closer = match text.chars().next() {
        Some('{') => '}',
        Some('(') => ')',
        _ => {
            let end = text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
            return Ok(text.split_at(end.unwrap_or(text.len())));
        }
    };
    text[1..].split_once(closer).with_context(|| format!("expected `{closer}` after a variable's name"))
}
