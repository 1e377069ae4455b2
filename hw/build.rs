//! Lists the RTL and the testbenches for the library to embed.

use std::path::PathBuf;
use std::{env, fs, io};

#[path = "src/walk.rs"]
mod walk;

/// A link to the testbenches, so that a package carries them. It is hidden from tools that walk `hw/`.
const TESTBENCHES_LINK: &str = ".testbenches";

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let hw = folder("CARGO_MANIFEST_DIR")?;
    let mut files = walk::sources(&hw, "hw")?;
    files.extend(walk::sources(&hw.join(TESTBENCHES_LINK), "testbenches")?);

    let mut table = String::new();
    for (name, path) in files {
        table += &format!("({name:?}, include_str!({path:?})),\n");
        // A folder is watched whole, which would take in `tests`, so watch the crate's own by its files.
        let watched = path.parent().filter(|parent| *parent != hw).unwrap_or(&path);
        println!("cargo::rerun-if-changed={}", watched.display());
    }
    println!("cargo::rerun-if-changed={TESTBENCHES_LINK}");
    fs::write(folder("OUT_DIR")?.join("files.rs"), format!("&[\n{table}]"))
}
