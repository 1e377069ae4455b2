//! Finds the sources below a folder. The build script uses it too.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const EXTENSIONS: [&str; 5] = ["sv", "svh", "v", "vh", "f"];

/// Each source below `folder`: its name, `prefix/…` with forward slashes, and its path.
pub fn sources(folder: &Path, prefix: &str) -> io::Result<Vec<(String, PathBuf)>> {
    let wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let foreign = entry.depth() == 1 && ["target", "tests"].contains(&&*name);
        entry.depth() == 0 || !(foreign || name.starts_with('.'))
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(wanted)
    {
        let entry = entry?;
        let is_source =
            entry.path().extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known));
        if is_source && entry.file_type().is_file() {
            let below = entry.path().strip_prefix(folder).map_err(io::Error::other)?;
            let name =
                below.iter().fold(prefix.to_owned(), |name, part| name + "/" + &part.to_string_lossy());
            found.push((name, entry.into_path()));
        }
    }
    Ok(found)
}
