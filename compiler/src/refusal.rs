//! The error of every stage of the compiler.

use std::fmt;
use std::sync::Arc;

use warptick_dsl::{Diagnostic, SourceMap};

/// Why a design was refused: at least one error, and any warnings found on the way.
pub struct Refusal {
    pub sources: Arc<SourceMap>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Refusal {
    pub fn render(&self, colour: bool) -> String {
        self.diagnostics.iter().map(|diagnostic| self.sources.render(diagnostic, colour)).collect()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Refusal {}
