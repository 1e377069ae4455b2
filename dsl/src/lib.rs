//! The front end: source files in, syntax trees out, with spans that survive macros and includes.
#![allow(dead_code)]

pub mod ast;
mod diagnostic;
pub mod limits;
mod source_map;
mod sources;

pub use diagnostic::{Diagnostic, Severity};
pub use source_map::{Location, SourceMap, Span};
pub use sources::{Input, Sources};

/// The result of [`parse`]. If any diagnostic is an error, the trees are incomplete.
#[derive(Debug, Default)]
pub struct Parsed {
    pub files: Vec<ast::File>,
    pub source_map: SourceMap,
    pub diagnostics: Vec<Diagnostic>,
}

impl Parsed {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Reads, preprocesses and parses the sources, reporting at most one syntax error for each file.
pub fn parse(_sources: &Sources) -> Parsed {
    Parsed { diagnostics: vec![Diagnostic::error(Span::default(), "no parser yet")], ..Parsed::default() }
}
