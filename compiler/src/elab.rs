//! From source text to a [`Design`]: names, types, parameters, generate constructs and the sizing rules end here.
//!
//! A module is elaborated once for each set of parameters and interfaces. Only what the top module reaches is
//! judged. Every error is reported through [`context::Elaborator::report`], and elaboration goes on with the next
//! statement or item, so one run finds several.

mod aggregates;
mod assertions;
mod assign;
mod bounds;
mod builtins;
mod calls;
mod choices;
mod constants;
mod context;
mod declarations;
mod design;
mod expressions;
mod flow;
mod generate;
mod items;
mod limits;
mod lint;
mod literals;
mod loops;
mod names;
mod objects;
mod operators;
mod patterns;
mod ports;
mod processes;
mod reads;
mod routines;
mod scope;
mod selects;
mod sharing;
mod statements;
mod sva;
mod system;
mod table;
mod timing;
mod type_syntax;
mod types;
mod units;
mod value;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use warptick_dsl::{Diagnostic, Parsed, Sources};

use crate::Refusal;
use crate::ir::Design;
use context::Elaborator;
use sharing::Plan;

#[derive(Clone, Debug)]
pub struct ElabOptions {
    /// The top module. It may be left out if only one module is never instantiated.
    pub top: Option<String>,
    /// Parameters of the top module: each name, and an expression for its value.
    pub parameters: Vec<(String, String)>,
    pub assertions: bool,
    /// Whether to count the lines and branches that run.
    pub coverage: bool,
}

impl Default for ElabOptions {
    fn default() -> Self {
        ElabOptions { top: None, parameters: Vec::new(), assertions: true, coverage: false }
    }
}

/// Parses and elaborates the sources.
pub fn elaborate(sources: &Sources, options: &ElabOptions) -> Result<Design, Refusal> {
    let thread =
        std::thread::Builder::new().name("elaborate".into()).stack_size(warptick_dsl::limits::STACK_BYTES);
    std::thread::scope(|scope| {
        let running =
            thread.spawn_scoped(scope, || on_large_stack(sources, options)).expect("a thread can be started");
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn on_large_stack(sources: &Sources, options: &ElabOptions) -> Result<Design, Refusal> {
    let mut sources = sources.clone();
    sources.overrides.extend(options.parameters.iter().cloned());
    let Parsed { files, source_map, mut diagnostics, overrides, .. } = warptick_dsl::parse(&sources);
    let sources = Arc::new(source_map);
    let (mut placed, mut plan): (FxHashSet<_>, Plan) = Default::default();
    while !diagnostics.iter().any(Diagnostic::is_error) {
        let mut elaborator = Elaborator::new(options, &sources, placed.clone(), plan.clone());
        let top = elaborator.declare_design(&files, &overrides);
        if let Some(better) = elaborator.better_plan().or_else(|| {
            elaborator.build_design(top.ok()?);
            elaborator.better_plan()
        }) {
            plan = better;
            continue;
        }
        if let Some(more) = elaborator.modules_to_place() {
            placed = more;
            continue;
        }
        diagnostics.append(&mut elaborator.diagnostics);
        if let (Ok(top), 0) = (top, elaborator.errors) {
            return Ok(elaborator.into_design(top, sources.clone(), diagnostics));
        }
        break;
    }
    Err(Refusal { sources, diagnostics })
}
