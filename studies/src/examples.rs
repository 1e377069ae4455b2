//! The example scenarios, built in, and the working copy that `warptick init` makes.

use std::fs;
use std::path::Path;

use warptick_hw::Rtl;

use crate::kernel::LIBRARY_TEXT;
use crate::{Error, Result, Scenario, trace};

/// Each example scenario's name and text.
pub const SCENARIOS: [(&str, &str); 5] = [
    ("preempt", include_str!("../scenarios/preempt.toml")),
    ("share", include_str!("../scenarios/share.toml")),
    ("deadline", include_str!("../scenarios/deadline.toml")),
    ("eaters", include_str!("../scenarios/eaters.toml")),
    ("pipeline", include_str!("../scenarios/pipeline.toml")),
];

const SWEEP: &str = include_str!("../scenarios/sweep.toml");

/// The scenario in the file `name`, or else the example of that name.
pub fn open(name: &Path) -> Result<Scenario> {
    match SCENARIOS.iter().find(|(example, _)| Path::new(example) == name) {
        Some((example, text)) if !name.is_file() => Scenario::parse(&format!("{example}.toml"), text),
        _ if name.extension().is_none() && !name.exists() => {
            let error = Error::refused(format!("there is no file or example `{}`", name.display()));
            Err(error.suggest(&name.to_string_lossy(), SCENARIOS.map(|(example, _)| example)))
        }
        _ if trace::is_named_as_one(name) => {
            Err(Error::refused(format!("{} is a trace, not a scenario", name.display()))
                .help("give it with `--trace`"))
        }
        _ => Scenario::load(name),
    }
}

/// Copies `hw/`, `testbenches/` and `scenarios/` into `folder`. If any file is in the way, it writes none.
pub fn init(folder: &Path) -> Result<()> {
    let mut files = Rtl::embedded();
    for (name, text) in SCENARIOS.into_iter().chain([("sweep", SWEEP), ("kernels", LIBRARY_TEXT)]) {
        files.set(format!("scenarios/{name}.toml"), text);
    }
    fs::create_dir_all(folder).map_err(Error::file("create", folder))?;
    files
        .write(folder)
        .map_err(|error| Error::refused(error).help("`init` replaces no file; give it a new folder"))
}
