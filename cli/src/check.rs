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

/// Elaborates the design and shows its warnings.
pub fn elaborate(request: &Request) -> Result<Arc<Design>> {
    let design = warptick_compiler::elaborate(&request.sources, &request.options)?;
    terminal::show_diagnostics(&design.sources, &design.warnings);
    Ok(Arc::new(design))
}

pub fn check(args: &CheckArgs) -> Result<Verdict> {
    Netlist::build(elaborate(&args.sources.design()?)?, &NetlistOptions::default())?;
    Ok(Verdict::Passed)
}
