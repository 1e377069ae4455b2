//! Waveforms from the command line to the viewer.

mod contents;
mod endings;
mod outside;
#[path = "../../../waveforms/tests/files/reader.rs"]
mod reader;
mod views;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Answer, Project};
use reader::Waves;

impl Project {
    /// With `source` as `tb.sv`.
    fn with(source: &str) -> Self {
        Self::new(&[("tb.sv", source)])
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> Answer {
        self.warptick(arguments).exits(code)
    }

    fn waves(&self, name: &str) -> Waves {
        reader::read(&self.path(name))
    }

    /// The signals that a save file shows, in order.
    fn traces(&self, name: &str) -> Vec<String> {
        let text = self.read(name);
        let rows = text.lines().filter(|line| !line.starts_with(['[', '*', '@', '-', '^']));
        rows.filter_map(|line| line.rsplit(' ').next()).map(String::from).collect()
    }
}

#[track_caller]
fn finish(command: &mut Command, code: i32) -> Answer {
    Answer::of(command).exits(code)
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// One signal's changes, as in `0:00 5:01`.
#[track_caller]
fn story(waves: &Waves, name: &str) -> String {
    let changes = waves.get(name).unwrap_or_else(|| panic!("no {name} in {:?}", waves.keys()));
    changes.iter().map(|(time, value)| format!("{time}:{value}")).collect::<Vec<_>>().join(" ")
}
