//! Finds the other simulators and the third-party designs, and installs from their packages what is missing.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::measure::measure;

/// Conda packages. `.ci/run` installs the same.
const PEERS: &str = include_str!("../peers.txt");
const DESIGNS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/designs/requirements.txt");

pub struct Tools {
    path: OsString,
    /// Beside Verilator. Its FST writer needs LZ4's, which conda's compiler finds only in an activated shell.
    headers: PathBuf,
    designs: PathBuf,
    pub verilator_version: String,
}

impl Tools {
    pub fn find(cache: &Path, peers: Option<&Path>, designs: Option<&Path>) -> Result<Self> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<_> = env::split_paths(&inherited).collect();
        let prefix = match (peers, folders.iter().find(|folder| folder.join("verilator").exists())) {
            (Some(peers), _) => std::path::absolute(peers)?,
            (None, Some(folder)) => folder.join(".."),
            (None, None) => install_peers(&cache.join("peers"))?,
        };
        folders.insert(0, prefix.join("bin"));
        let designs = match designs.map(PathBuf::from).or_else(|| env::var_os("DESIGNS").map(PathBuf::from)) {
            Some(designs) => std::path::absolute(designs)?,
            None => install_designs(&cache.join("designs"))?,
        };
        let (path, headers) = (env::join_paths(folders)?, prefix.join("include"));
        let mut tools = Self { path, headers, designs, verilator_version: String::new() };
        tools.verilator_version = measure(tools.command("verilator").arg("--version"))?.stdout.trim().into();
        Ok(tools)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("PATH", &self.path).env("CPATH", &self.headers).env("DESIGNS", &self.designs);
        command
    }
}

fn install_peers(prefix: &Path) -> Result<PathBuf> {
    if !prefix.join("bin/verilator").exists() {
        eprintln!("installing the other simulators in {}", prefix.display());
        let mut create = Command::new("micromamba");
        create.args(["create", "-y", "-c", "conda-forge", "-p"]).arg(prefix).args(PEERS.lines());
        measure(&mut create).context("install micromamba, or name an installed Verilator with --peers")?;
    }
    Ok(prefix.into())
}

fn install_designs(folder: &Path) -> Result<PathBuf> {
    if !folder.exists() {
        eprintln!("installing the third-party designs in {}", folder.display());
        let mut install = Command::new("python3");
        install.args(["-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary", ":all:"]);
        measure(install.args(["-r", DESIGNS, "--target"]).arg(folder))
            .context("install pip, or name the installed designs with --designs")?;
    }
    Ok(folder.into())
}
