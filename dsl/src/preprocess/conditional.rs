//! The `` `ifdef `` family.

use super::{Preprocessor, Result, Site};

/// An `` `ifdef `` that is still open.
pub(super) struct Conditional {
    pub site: Site,
    active: bool,
    /// No later branch may be taken: one has been, or the whole lies in skipped text.
    decided: bool,
    seen_else: bool,
}

/// Parentheses and operators in one condition.
const MOST_OPERATORS: usize = 200;

impl Preprocessor<'_> {
    pub(super) fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.active)
    }

    pub(super) fn conditional(&mut self, site: Site) -> Result<()> {
        let directive = &site.text[1..];
        if matches!(directive, "ifdef" | "ifndef") {
            let decided = !self.is_active();
            self.conditionals.push(Conditional {
                site: site.clone(),
                active: false,
                decided,
                seen_else: false,
            });
        }
        let Some(mut open) = self.conditionals.pop() else {
            return Err(self.error(&site, format!("this {} has no `ifdef", site.text)));
        };
        let holds = match directive {
            "endif" => return Ok(()),
            _ if open.seen_else => {
                return Err(self.error(&site, format!("this {} follows the `else", site.text)));
            }
            "else" => true,
            _ => self.condition(&site, &mut 0)? != (directive == "ifndef"),
        };
        open.seen_else = directive == "else";
        open.active = holds && !open.decided;
        open.decided |= holds;
        self.conditionals.push(open);
        Ok(())
    }

    /// A name, a negation, or `&&` and `||` in parentheses.
    fn condition(&mut self, site: &Site, operators: &mut usize) -> Result<bool> {
        *operators += 1;
        if *operators > MOST_OPERATORS {
            return Err(
                self.error(site, format!("this condition is past the limit of {MOST_OPERATORS} operators"))
            );
        }
        self.frame().skip_blanks(true);
        if self.frame().eat("!") {
            return Ok(!self.condition(site, operators)?);
        }
        if !self.frame().eat("(") {
            let name = self.macro_name(site)?;
            return Ok(self.macros.contains_key(&name));
        }
        let (mut any, mut all) = (false, true);
        loop {
            all &= self.condition(site, operators)?;
            self.frame().skip_blanks(true);
            if self.frame().eat(")") {
                return Ok(any || all);
            } else if self.frame().eat("||") {
                (any, all) = (any || all, true);
            } else if !self.frame().eat("&&") {
                return Err(self.error(site, "expected `&&`, `||` or `)` in this condition"));
            }
        }
    }
}
