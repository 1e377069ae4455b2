//! The front end: source files in, syntax trees out, with spans that survive macros and includes.

pub mod ast;
mod diagnostic;
mod driver;
mod keywords;
mod lexer;
pub mod limits;
mod literal;
mod nesting;
mod preprocess;
mod render;
mod source_map;
mod sources;
mod syntax;
mod tree;

pub use diagnostic::{Diagnostic, Severity};
pub use driver::{Parsed, parse};
pub use literal::unit_exponent;
pub use preprocess::Listing;
pub use source_map::{Location, SourceMap, Span};
pub use sources::{Input, Sources};
