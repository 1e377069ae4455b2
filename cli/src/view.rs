//! `warptick view`: opens a waveform in GTKWave, with the view that was saved beside it.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use warptick_waveforms::view::save_file;

use crate::{Verdict, terminal};

#[derive(clap::Args)]
pub struct ViewArgs {
    /// A VCD or FST file
    wave: PathBuf,
}

pub fn view(args: &ViewArgs) -> Result<Verdict> {
    File::open(&args.wave).with_context(|| format!("cannot read {}", args.wave.display()))?;
    // An absolute name cannot be taken for a flag.
    let wave = std::path::absolute(&args.wave)?;
    let view = Some(save_file(&wave)).filter(|view| view.exists());
    if view.is_none() {
        terminal::tell(&format!("{} has no view beside it, so GTKWave opens empty\n", args.wave.display()));
    }
    match Command::new("gtkwave").arg(&wave).args(view).status() {
        Ok(status) => ensure!(status.success(), "GTKWave could not show {} ({status})", args.wave.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "GTKWave is not on the PATH; install it with `sudo apt install gtkwave`, `sudo dnf install gtkwave` \
             or `conda install -c conda-forge gtkwave`"
        ),
        Err(error) => return Err(error).context("cannot start GTKWave"),
    }
    Ok(Verdict::Passed)
}
