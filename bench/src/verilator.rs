//! Builds a row with Verilator. A build is kept, and used again while the preprocessed sources, the flags and
//! Verilator's version stay the same.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::measure::measure;
use crate::row::{Mode, Row};
use crate::tools::Tools;

const DRIVER: &str = include_str!("driver.cpp");

/// What makes Verilator dump the signals that warptick does.
const SAME_SIGNALS: &str =
    "--trace-structs --no-trace-params --trace-underscore --trace-max-array 256 --trace-max-width 65536";

#[derive(Clone, Debug)]
pub struct Recipe {
    /// The C++ compiler's optimisation level, such as `Os`. `O0` is the quickest build.
    pub level: String,
    pub threads: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Build {
    #[serde(skip)]
    pub binary: PathBuf,
    #[serde(skip)]
    pub label: String,
    pub seconds: f64,
    pub translate_cpu_seconds: f64,
    pub compile_cpu_seconds: f64,
    pub peak_bytes: u64,
}

impl Build {
    pub fn cpu_seconds(&self) -> f64 {
        self.translate_cpu_seconds + self.compile_cpu_seconds
    }

    /// The time on an idle machine, had the C++ compiler used every core all the while. It does not depend on
    /// the load under which a kept build was made, and errs in Verilator's favour.
    pub fn best_case_seconds(&self) -> f64 {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.translate_cpu_seconds + self.compile_cpu_seconds / cores as f64
    }
}

pub struct Verilator<'a> {
    pub tools: &'a Tools,
    pub cache: &'a Path,
    pub jobs: usize,
}

impl Verilator<'_> {
    pub fn build(&self, row: &Row, mode: Mode, recipe: &Recipe) -> Result<Build> {
        // Its clock is always driven from outside.
        let mode = if mode == Mode::Step { Mode::Plain } else { mode };
        let flags = flags(row, mode, recipe);
        let verilator = || {
            let mut command = self.tools.command("verilator");
            command.current_dir(&row.directory).args(["-f", &row.list, "-Wno-fatal"]);
            command.args((!row.timing).then_some("+define+EXTERNAL_CLOCK"));
            command
        };
        let sources = measure(verilator().args(["-E", "-P"]))?.stdout;
        let inputs = [&self.tools.verilator_version, &flags, &recipe.level, DRIVER, &sources].join("\0");
        let key: String = Sha256::digest(inputs)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = self.cache.join("verilator").join(format!("{}-{}-{key}", mode.name(), recipe.level));
        let record = folder.join("build.toml");
        let label = match recipe.threads {
            1 => format!("-{}", recipe.level),
            threads => format!("-{}, {threads} threads", recipe.level),
        };
        if !record.exists() {
            eprintln!("{}: building with Verilator ({}, {label})", row.name, mode.name());
            let objects = tempfile::tempdir_in(self.cache)?;
            let mut translate = verilator();
            translate.args(flags.split_whitespace()).arg("--Mdir").arg(objects.path());
            if !row.timing {
                fs::write(objects.path().join("driver.cpp"), DRIVER)?;
                translate.arg(objects.path().join("driver.cpp"));
            }
            let translate = measure(&mut translate)?;
            let mut make = self.tools.command("make");
            make.current_dir(&objects).args(["-f", "Vtb.mk", "OBJCACHE=", "OPT_SLOW=-O0"]);
            make.args(["OPT_FAST", "OPT_GLOBAL"].map(|name| format!("{name}=-{}", recipe.level)));
            let compile = measure(make.arg(format!("-j{}", self.jobs)))?;
            let build = Build {
                binary: PathBuf::new(),
                label: String::new(),
                seconds: translate.seconds + compile.seconds,
                translate_cpu_seconds: translate.cpu_seconds,
                compile_cpu_seconds: compile.cpu_seconds,
                peak_bytes: translate.peak_bytes.max(compile.peak_bytes),
            };
            fs::create_dir_all(&folder)?;
            fs::rename(objects.path().join("Vtb"), folder.join("Vtb"))?;
            fs::write(&record, toml::to_string(&build)?)?;
        }
        Ok(Build { binary: folder.join("Vtb"), label, ..toml::from_str(&fs::read_to_string(record)?)? })
    }
}

fn flags(row: &Row, mode: Mode, recipe: &Recipe) -> String {
    let mut flags = vec!["--cc --exe --prefix Vtb --x-assign fast --x-initial fast".to_string()];
    flags.push(if row.timing { "--main --timing" } else { "--no-timing" }.into());
    flags.push(if mode == Mode::Assert { "--assert" } else { "--no-assert" }.into());
    if recipe.level != "O0" {
        flags.push("-O3 -CFLAGS -march=native".into());
    }
    if recipe.threads > 1 {
        flags.push(format!("--threads {}", recipe.threads));
    }
    flags.extend((mode == Mode::Coverage).then(|| "--coverage-line".into()));
    if mode.writes_waves() {
        flags.push(format!("--trace-{} {SAME_SIGNALS}", mode.name()));
    }
    flags.join(" ")
}
