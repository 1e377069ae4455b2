//! Defining and expanding macros. Arguments are filled in unexpanded, and the result is read again.

use std::ops::Range;
use std::rc::Rc;

use super::{Preprocessor, Result, Site, plain_length};
use crate::lexer::{comment_length, escaped_name_length, name_length, string_length};
use crate::source_map::{Origin, Traced};

pub(crate) struct Macro {
    /// Each formal's name and default; `None` for a macro without parentheses.
    formals: Option<Vec<(String, Option<Traced>)>>,
    body: Traced,
    /// Where the body names a formal, and which.
    uses: Vec<(Range<usize>, usize)>,
}

const DIRECTIVES: [&str; 12] = [
    "define",
    "undef",
    "ifdef",
    "ifndef",
    "elsif",
    "else",
    "endif",
    "include",
    "timescale",
    "resetall",
    "__FILE__",
    "__LINE__",
];

/// The length of the quotation mark of a macro, or of the string, at the start of the text.
fn quotation_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'`', b'\\', b'`', b'"', ..] => Some(4),
        [b'`', b'"' | b'`', ..] => Some(2),
        [b'"', ..] => string_length(text),
        _ => None,
    }
}

fn find_uses(body: &str, formals: &[(String, Option<Traced>)]) -> Vec<(Range<usize>, usize)> {
    let formals: rustc_hash::FxHashMap<&str, usize> =
        formals.iter().enumerate().map(|(index, (name, _))| (name.as_str(), index)).collect();
    let (mut uses, mut at) = (Vec::new(), 0);
    while at < body.len() {
        let rest = &body[at..];
        let length = name_length(rest);
        uses.extend(formals.get(&rest[..length]).map(|&formal| (at..at + length, formal)));
        at += quotation_length(rest).unwrap_or(length.max(rest.ceil_char_boundary(1)));
    }
    uses
}

impl Preprocessor<'_> {
    /// Defines a macro from the command line.
    pub fn predefine(&mut self, name: &str, text: &str) {
        let file = self.map.add_file(format!("-D{name}"), text);
        let mut body = Traced::default();
        body.push(text, Origin { file, offset: 0, expansion: None });
        self.macros.insert(name.into(), Rc::new(Macro { formals: None, body, uses: Vec::new() }));
    }

    pub(super) fn macro_name(&mut self, site: &Site) -> Result<String> {
        self.frame().skip_blanks(true);
        let (length, name) = self.frame().pasted_name();
        self.frame().at += length;
        if name.is_empty() {
            return Err(self.error(site, format!("expected a name after {}", site.text)));
        }
        Ok(name)
    }

    pub(super) fn define(&mut self, site: &Site) -> Result<()> {
        let name = self.macro_name(site)?;
        if DIRECTIVES.contains(&name.as_str()) {
            return Err(self.error(site, format!("`{name} is a directive, so it cannot be defined")));
        }
        let formals = if self.frame().eat("(") { Some(self.formals(site)?) } else { None };
        self.frame().skip_blanks(false);
        let body = self.macro_body()?;
        let uses = formals.as_ref().map_or_else(Vec::new, |formals| find_uses(&body.text, formals));
        self.macros.insert(name, Rc::new(Macro { formals, body, uses }));
        Ok(())
    }

    fn formals(&mut self, site: &Site) -> Result<Vec<(String, Option<Traced>)>> {
        let mut formals = Vec::new();
        self.frame().skip_blanks(true);
        while !self.frame().eat(")") {
            if !formals.is_empty() && !self.frame().eat(",") {
                return Err(self.error(site, "expected `,` or `)` after an argument of this macro"));
            }
            let name = self.macro_name(site)?;
            self.frame().skip_blanks(true);
            let default = if self.frame().eat("=") { Some(self.argument(site)?) } else { None };
            formals.push((name, default));
        }
        Ok(formals)
    }

    /// Reads to the end of a line that is not continued, leaving out comments.
    pub(super) fn macro_body(&mut self) -> Result<Traced> {
        let (mut body, mut quoting) = (Traced::default(), false);
        loop {
            let frame = self.frame();
            let rest = frame.rest();
            match rest.as_bytes() {
                [] | [b'\n', ..] => break,
                [b'\\', ..] if rest[1..].trim_start_matches([' ', '\t']).starts_with('\n') => {
                    frame.replace(frame.line_length() + 1, "\n", &mut body);
                }
                [b'/', b'/' | b'*', ..] if !quoting => {
                    let Some(length) = comment_length(rest) else { return Err(self.unclosed_comment()) };
                    let continued = rest[..length].ends_with('\\');
                    frame.replace(length - usize::from(continued), " ", &mut body);
                }
                _ => {
                    quoting ^= rest.starts_with("`\"");
                    let plain = || plain_length(&rest[..rest.floor_char_boundary(64)]);
                    let within_line = || rest[..plain()].find('\n').unwrap_or_else(plain).max(1);
                    frame.copy(quotation_length(rest).unwrap_or_else(within_line), &mut body);
                }
            }
        }
        body.truncate(body.text.trim_ascii_end().len());
        Ok(body)
    }

    /// Reads up to a comma or closing parenthesis that no bracket or string holds.
    fn argument(&mut self, site: &Site) -> Result<Traced> {
        let (mut argument, mut depth, mut quoting) = (Traced::default(), 0usize, false);
        // An escaped name keeps the space that ends it.
        let mut keep = 0;
        self.frame().skip_blanks(true);
        loop {
            let frame = self.frame();
            let rest = frame.rest();
            let length = match rest.as_bytes() {
                [] => {
                    return Err(self.error(site, format!("the arguments of {} are never closed", site.text)));
                }
                [b',' | b')', ..] if depth == 0 && !quoting => break,
                [b'(' | b'[' | b'{', ..] if !quoting => {
                    depth += 1;
                    1
                }
                [b')' | b']' | b'}', ..] if !quoting => {
                    depth = depth.saturating_sub(1);
                    1
                }
                [b'\\', b'\n', ..] => {
                    frame.replace(2, "\n", &mut argument);
                    continue;
                }
                [b'\\', ..] if !quoting => {
                    keep = argument.text.len() + escaped_name_length(rest) + 1;
                    escaped_name_length(rest)
                }
                [b'/', b'/' | b'*', ..] if !quoting => {
                    let Some(length) = comment_length(rest) else { return Err(self.unclosed_comment()) };
                    frame.replace(length, " ", &mut argument);
                    continue;
                }
                _ => {
                    quoting ^= rest.starts_with("`\"");
                    quotation_length(rest).unwrap_or(name_length(rest).max(rest.ceil_char_boundary(1)))
                }
            };
            frame.copy(length, &mut argument);
        }
        argument.truncate(argument.text.trim_ascii_end().len().max(keep));
        Ok(argument)
    }

    fn arguments(&mut self, site: &Site) -> Result<Vec<Traced>> {
        // A macro that ends a body takes its arguments from what follows that body.
        self.frame().skip_blanks(true);
        while self.frame().rest().is_empty() && !self.frame().is_file {
            self.stack.pop();
            self.frame().skip_blanks(true);
        }
        if !self.frame().eat("(") {
            return Err(self.error(site, format!("{} needs its arguments in parentheses", site.text)));
        }
        let mut arguments = vec![self.argument(site)?];
        while self.frame().eat(",") {
            arguments.push(self.argument(site)?);
        }
        self.frame().eat(")");
        Ok(arguments)
    }

    pub(super) fn expand(&mut self, name: &str, site: &Site) -> Result<()> {
        let definition = Rc::clone(&self.macros[name]);
        let Macro { formals, body, uses } = &*definition;
        let arguments = if formals.is_some() { self.arguments(site)? } else { Vec::new() };
        let formals = formals.as_deref().unwrap_or_default();
        let given = if formals.is_empty() && arguments.iter().all(|a| a.text.is_empty()) {
            0
        } else {
            arguments.len()
        };
        if given > formals.len() {
            let message = format!("{} takes {} argument(s), but has {given}", site.text, formals.len());
            return Err(self.error(site, message));
        }
        if let Some((missing, _)) = formals[given..].iter().find(|(_, default)| default.is_none()) {
            return Err(self.error(site, format!("{} lacks its argument `{missing}`", site.text)));
        }
        self.charge(formals.len(), site)?;

        let expansion = Some(self.begin_expansion(site, true)?);
        let mut text = Traced::default();
        let from_definition = |text: &mut Traced, part: &Traced, range| {
            for (piece, origin) in crate::source_map::pieces(&part.text, &part.segments, range) {
                text.push(piece, Origin { expansion, ..origin });
            }
        };
        let mut at = 0;
        for (range, formal) in uses {
            from_definition(&mut text, body, at..range.start);
            match (arguments.get(*formal).filter(|given| !given.text.is_empty()), &formals[*formal].1) {
                (Some(given), _) => {
                    self.charge(given.footprint(), site)?;
                    text.push_range(&given.text, &given.segments, 0..given.text.len());
                }
                (None, default) => {
                    self.charge(default.as_ref().map_or(1, Traced::footprint), site)?;
                    default
                        .iter()
                        .for_each(|default| from_definition(&mut text, default, 0..default.text.len()));
                }
            }
            at = range.end;
        }
        from_definition(&mut text, body, at..body.text.len());
        self.push_text(text, site)
    }
}
