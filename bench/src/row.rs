//! What is timed: a design or a GPU scenario, and the mode that it runs in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use serde::Deserialize;

/// Each scenario has steady work for at least this long.
const SCENARIO_CYCLES: u64 = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    /// Against Verilator, with assertions off in both
    Plain,
    /// With assertions on in both
    Assert,
    /// Warptick's clock is driven through the Rust API
    Step,
    /// Both count lines and branches
    Coverage,
    /// Both write every signal to a VCD file
    Vcd,
    /// Both write every signal to an FST file
    Fst,
    /// Against Icarus Verilog
    Icarus,
}

impl Mode {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn writes_waves(self) -> bool {
        matches!(self, Self::Vcd | Self::Fst)
    }

    /// The share of a row's cycles that takes about as long in this mode as all of them do in the plain one.
    pub fn share(self) -> f64 {
        match self {
            Self::Plain | Self::Assert | Self::Step | Self::Icarus => 1.0,
            Self::Coverage => 0.3,
            Self::Vcd | Self::Fst => 0.05,
        }
    }
}

/// A testbench that takes `+cycles=N` and ends with a line `RESULT cycles=N ...`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    pub name: String,
    pub cycles: u64,
    pub plusargs: Vec<String>,
    /// It has delays of its own, so Verilator needs `--timing` and no clock is driven from outside.
    pub timing: bool,
    /// Icarus can compile it.
    pub icarus: bool,
    pub results: BTreeMap<String, String>,
    /// Where it runs, and its file list there.
    #[serde(skip)]
    pub directory: PathBuf,
    #[serde(skip)]
    pub list: String,
    /// A GPU scenario, to be exported to `directory` first.
    #[serde(skip)]
    pub scenario: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Rows {
    row: Vec<Row>,
}

pub fn all(cache: &Path) -> Result<Vec<Row>> {
    let bench = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut rows = toml::from_str::<Rows>(&fs::read_to_string(bench.join("designs/rows.toml"))?)?.row;
    for row in &mut rows {
        row.directory = bench.join("designs");
        row.list = format!("{}.f", row.name);
    }
    let mut scenarios =
        fs::read_dir(bench.join("scenarios"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    scenarios.sort();
    for scenario in scenarios {
        let name = scenario.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        rows.push(Row {
            directory: cache.join("exports").join(&name),
            list: "files.f".into(),
            name,
            cycles: SCENARIO_CYCLES,
            scenario: Some(scenario),
            ..Row::default()
        });
    }
    Ok(rows)
}
