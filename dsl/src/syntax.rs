//! Runs the grammar, and words its failures as the user would: by tokens, never by rule names.

use std::sync::{Mutex, PoisonError};

use pest::Parser;
use pest::iterators::Pairs;

use crate::ast::Unsupported;
use crate::keywords::construct_name;
use crate::lexer::Tokens;
use crate::{Diagnostic, SourceMap, Span};

#[derive(pest_derive::Parser)]
#[grammar = "grammar.pest"]
struct Grammar;

/// Parses the tokens. A failure carries no detail, which is slow to gather: [`explain`] gives it.
pub(crate) fn parse(rule: Rule, tokens: &Tokens) -> Option<Pairs<'_, Rule>> {
    Grammar::parse(rule, &tokens.spelt).ok()
}

/// Says why [`parse`] failed.
pub(crate) fn explain(rule: Rule, tokens: &Tokens, map: &SourceMap) -> Diagnostic {
    // The switch is global. Another thread's parse may be slowed by it, but is not changed.
    static DETAIL: Mutex<()> = Mutex::new(());
    let error = {
        let _only_user = DETAIL.lock().unwrap_or_else(PoisonError::into_inner);
        pest::set_error_detail(true);
        let error = Grammar::parse(rule, &tokens.spelt).err();
        pest::set_error_detail(false);
        error
    };
    let attempts = error.as_ref().and_then(|error| error.parse_attempts());
    let offset = attempts.as_ref().map_or(0, |attempts| attempts.max_position);
    let index = tokens.index_at(offset);
    let expected = attempts.iter().flat_map(|attempts| attempts.expected_tokens());
    let expected: Vec<String> = expected.map(|token| token.to_string()).collect();
    let expected: Vec<&str> = expected.iter().filter_map(|tokens| tokens.split(' ').next()).collect();
    Failure { tokens, map, index, rest: &tokens.spelt[offset..], expected }.diagnostic()
}

struct Failure<'a> {
    tokens: &'a Tokens,
    map: &'a SourceMap,
    /// The first token that fits nothing, and the spelt-out text from there on.
    index: usize,
    rest: &'a str,
    expected: Vec<&'a str>,
}

const BRACKETS: [(&[&str], &str); 10] = [
    (&["("], ")"),
    (&["["], "]"),
    (&["{"], "}"),
    (&["begin"], "end"),
    (&["case", "casez", "casex"], "endcase"),
    (&["module"], "endmodule"),
    (&["package"], "endpackage"),
    (&["function"], "endfunction"),
    (&["task"], "endtask"),
    (&["generate"], "endgenerate"),
];

impl Failure<'_> {
    fn expects(&self, token: &str) -> bool {
        self.expected.contains(&token)
    }

    fn diagnostic(&self) -> Diagnostic {
        let span = self.tokens.spans[self.index];
        let kind = self.rest.split(' ').next().unwrap_or_default();
        if ["matches", "tagged", "rand", "randc", "constraint", "class"].contains(&kind) {
            return Unsupported { what: construct_name(self.rest), span }.refusal();
        }
        let found = match kind {
            "" => "the end of the file".into(),
            "STR" => "a string".into(),
            _ => format!("`{}`", self.map.text(span)),
        };
        let message = format!("expected {}, found {found}", self.wanted());
        let previous = self.tokens.spans[self.index.saturating_sub(1)];
        let starts_line = self.map.location(previous).line != self.map.location(span).line;
        if self.expects(";") && !self.expects("always") && !self.expects("while") && starts_line {
            return Diagnostic::error(previous, message).label(previous, "a `;` may be missing after this");
        }
        let diagnostic = Diagnostic::error(if kind.is_empty() { previous } else { span }, message);
        let is_word = kind.starts_with(|first: char| first.is_ascii_lowercase());
        if let Some((opener, closer)) = self.unclosed().filter(|_| self.is_closer(kind)) {
            diagnostic.label(opener, format!("this has no `{closer}` yet"))
        } else if matches!(kind, "=" | "<=") && self.expects("#") && self.expects("ID") {
            diagnostic.help("outside a process, an assignment needs `assign` before it")
        } else if is_word && self.wanted() == "a name" {
            diagnostic.help(format!("`{kind}` is a reserved word, so it cannot be a name"))
        } else {
            self.suggest_keyword(diagnostic)
        }
    }

    fn is_closer(&self, kind: &str) -> bool {
        kind.starts_with("end")
            || ["", ";", ")", "]", "}", "always", "always_ff", "always_comb"].contains(&kind)
    }

    /// The innermost open bracket, if closing it is expected.
    fn unclosed(&self) -> Option<(Span, &'static str)> {
        let mut open = Vec::new();
        for (token, &span) in self.tokens.spellings().zip(&self.tokens.spans[..self.index]) {
            if open.last().is_some_and(|&(_, closer)| closer == token) {
                open.pop();
            } else if let Some(&(_, closer)) = BRACKETS.iter().find(|(openers, _)| openers.contains(&token)) {
                open.push((span, closer));
            }
        }
        open.pop().filter(|&(_, closer)| self.expects(closer))
    }

    /// A misspelt keyword reads as a name, so the failure comes a token or two after it.
    fn suggest_keyword(&self, diagnostic: Diagnostic) -> Diagnostic {
        const COMMON: &str = "always always_comb always_ff assign begin default endcase endfunction \
            endmodule endtask function generate initial input localparam module negedge output \
            parameter posedge typedef";
        let nearby = &self.tokens.spans[self.index.saturating_sub(2)..=self.index];
        let words = nearby.iter().map(|&span| self.map.text(span));
        words
            .filter(|word| word.len() > 4 && !COMMON.split(' ').any(|keyword| keyword == *word))
            .fold(diagnostic, |diagnostic, word| diagnostic.suggest(word, COMMON.split(' ')))
    }

    fn wanted(&self) -> String {
        let mut wanted = Vec::new();
        let mut add = |token: &str| wanted.push(format!("`{token}`"));
        let ends = self.expected.iter().filter(|token| token.starts_with("end") || **token == "join");
        let start = if self.expects("always_ff") {
            Some("a declaration, a process")
        } else if self.expects("forever") {
            Some("a statement")
        } else if self.expects("STR") {
            Some("an expression")
        } else {
            None
        };
        ends.for_each(|token| add(token));
        if start.is_none() {
            // In parentheses a colon could only start the rare `min:typical:max`.
            let likely = |token: &&str| self.expects(token) && !(*token == ":" && self.expects(")"));
            [";", ",", ")", "]", "}", ":"].into_iter().filter(likely).for_each(add);
        }
        wanted.dedup();
        if let Some(start) = start {
            wanted.insert(0, start.into());
            if self.expects("always_ff") && wanted.len() == 1 {
                wanted = vec!["a module or a declaration".into()];
            }
        } else if self.expects("ID") && !self.expects(",") {
            let is_type = self.expects("logic") && !self.expects("signed");
            wanted = vec![if is_type { "a type" } else { "a name" }.into()];
        } else if wanted.is_empty() {
            let others = ["(", "=", "{", "[", "while", "iff", "::", "'"];
            wanted.extend(others.iter().find(|token| self.expects(token)).map(|token| format!("`{token}`")));
        }
        match wanted.as_slice() {
            [] if self.expects("NUM") => "a number".into(),
            [] => "something else".into(),
            [only] => only.clone(),
            [most @ .., last] => format!("{} or {last}", most.join(", ")),
        }
    }
}
