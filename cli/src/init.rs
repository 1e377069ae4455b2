//! `warptick init`: copies the RTL, its testbenches and the examples out, to edit.

use std::path::PathBuf;

use warptick_studies::examples;

use crate::Verdict;
use crate::lab::{conclude, print};

#[derive(clap::Args)]
pub struct InitArgs {
    /// The folder to fill; no file in it is replaced
    dir: PathBuf,
}

pub fn init(args: &InitArgs) -> anyhow::Result<Verdict> {
    conclude(examples::init(&args.dir).and_then(|()| {
        print(&format!(
            "Wrote hw/, testbenches/ and scenarios/ in `{}`. From there, try:\n\n    warptick gpu scenarios/preempt.toml --hw hw\n    warptick test testbenches\n",
            args.dir.display()
        ))
    }))
}
