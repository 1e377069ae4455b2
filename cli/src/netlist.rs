//! `warptick netlist`: the levels that the engine runs.

use anyhow::Result;
use warptick_compiler::{Netlist, NetlistOptions};

use crate::sources::SourceArgs;
use crate::{Verdict, check, terminal};

#[derive(clap::Args)]
pub struct NetlistArgs {
    /// Text to read, a Graphviz graph, or JSON
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    sources: SourceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Dot,
    Json,
}

pub fn netlist(args: &NetlistArgs) -> Result<Verdict> {
    let netlist = Netlist::build(check::elaborate(&args.sources.design()?)?, &NetlistOptions::default())?;
    terminal::print(&match args.format {
        Format::Text => netlist.to_text(),
        Format::Dot => netlist.to_dot(),
        Format::Json => netlist.to_json(),
    })?;
    Ok(Verdict::Passed)
}
