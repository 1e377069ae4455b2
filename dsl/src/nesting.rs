//! Keeps the grammar, which recurses, within its stack.
//!
//! The depth is estimated from the tokens alone and errs on the high side, so the bounds here are
//! looser than [`limits::NESTING`], which the tree builder applies exactly.

use crate::lexer::Tokens;
use crate::{Diagnostic, Span, limits};

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("nesting is deeper than the limit of {} levels", limits::NESTING))
        .help("move the inner parts into signals or functions of their own")
}

pub(crate) fn check(tokens: &Tokens) -> Result<(), Box<Diagnostic>> {
    // `open` counts the constructs without a closing token, such as `if` and `?`, that may still be
    // open. `brackets` holds its value at each open bracket or block.
    let (mut brackets, mut open) = (Vec::new(), 0);
    let (mut previous, mut ended) = ("", false);
    for (token, &span) in tokens.spellings().zip(&tokens.spans) {
        if std::mem::take(&mut ended) && !matches!(token, "else" | "while") {
            open = brackets.last().copied().unwrap_or_default();
        }
        match token {
            "ID" | "NUM" => {}
            ";" | "," => ended = true,
            "fork" if matches!(previous, "wait" | "disable") => {}
            "class" if previous == "typedef" => {}
            "(" | "[" | "{" | "begin" | "fork" | "case" | "casez" | "casex" | "randcase" | "generate"
            | "module" | "macromodule" | "interface" | "package" | "class" => brackets.push(open),
            ")" | "]" | "}" => open = brackets.pop().unwrap_or_default(),
            "end" | "join" | "join_any" | "join_none" | "endcase" | "endgenerate" | "endmodule"
            | "endinterface" | "endpackage" | "endclass" => {
                (open, ended) = (brackets.pop().unwrap_or_default(), true);
            }
            "if" if previous == "else" => {}
            "if" | "for" | "foreach" | "while" | "repeat" | "wait" | "forever" | "do" | "#" | "@" | "?"
            | "assert" | "assume" | "cover" | "restrict" | "enum" => open += 1,
            _ => {}
        }
        if brackets.len() > 2 * limits::NESTING || open > limits::EXPRESSION_DEPTH {
            return Err(too_deep(span).into());
        }
        previous = token;
    }
    Ok(())
}
