//! `warptick check`: everything that `run` would refuse or warn of, without the machine code.

use std::sync::Arc;

use anyhow::Result;
use warptick_compiler::ir::Design;
use warptick_compiler::{Netlist, NetlistOptions};

use crate::sources::{Request, SourceArgs};
use crate::{Verdict, terminal};

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    sources: SourceArgs,
}

/// More would bury what the command was run for.
const MOST_WARNINGS: usize = 30;

/// Elaborates the design and shows its first warnings.
pub fn elaborate(request: &Request) -> Result<Arc<Design>> {
    let design = warptick_compiler::elaborate(&request.sources, &request.options)?;
    let (shown, rest) = design.warnings.split_at(design.warnings.len().min(MOST_WARNINGS));
    terminal::show_diagnostics(&design.sources, shown);
    if !rest.is_empty() {
        terminal::tell(&format!(
            "{} more warnings are left out; `warptick check` shows them all\n",
            rest.len()
        ));
    }
    Ok(Arc::new(design))
}

pub fn check(args: &CheckArgs) -> Result<Verdict> {
    let request = args.sources.design()?;
    let design = warptick_compiler::elaborate(&request.sources, &request.options)?;
    terminal::show_diagnostics(&design.sources, &design.warnings);
    Netlist::build(Arc::new(design), &NetlistOptions::default())?;
    Ok(Verdict::Passed)
}
