//! `warptick study`: runs a paper's experiment on the RTL, or MDM's models alone.

use std::path::PathBuf;

use warptick_studies::study::{self, Findings, Setup};
use warptick_studies::{App, Error, Kernel, Lab, Place, Result, Scenario, Settings, examples, kernel};

use crate::Verdict;
use crate::lab::{conclude, print, report_path, watch};

#[derive(clap::Args)]
pub struct StudyArgs {
    /// preemption, hsm, mdm, flare, gloop or combined
    name: String,
    /// Fewer mixes, shorter runs and one seed
    #[arg(long)]
    quick: bool,
    /// Judge hsm, mdm or combined on the [kernel.NAME] tables of this file
    #[arg(long, value_name = "FILE.toml")]
    kernels: Option<PathBuf>,
    /// With mdm: simulate nothing, and print the prediction and CPI stack of a scenario's kernels, a trace, or a kernel of the library
    #[arg(long, value_name = "SCENARIO|TRACE|KERNEL", conflicts_with_all = ["quick", "kernels"])]
    predict: Option<PathBuf>,
    /// The GPU to predict for [default: the scenario's, or pascal]
    #[arg(long, requires = "predict")]
    preset: Option<String>,
    /// Use this edited copy of the RTL, as `warptick init` makes
    #[arg(long, value_name = "DIR")]
    hw: Option<PathBuf>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    json: bool,
    /// Write a self-contained HTML report with plots
    #[arg(long, value_name = "OUT.html", value_parser = report_path)]
    report: Option<PathBuf>,
}

pub fn study(args: &StudyArgs) -> anyhow::Result<Verdict> {
    conclude(args.run())
}

impl StudyArgs {
    fn run(&self) -> Result<()> {
        let lab = Lab::open(self.hw.as_deref(), Settings::default())?;
        if let Some(folder) = self.report.as_ref().and_then(|path| path.parent()) {
            std::fs::create_dir_all(folder).map_err(Error::file("create", folder))?;
        }
        let findings = watch(&lab, &String::new, || self.find(&lab))?;
        print(&if self.json { format!("{:#}\n", findings.json()) } else { findings.to_string() })?;
        if let Some(path) = &self.report {
            std::fs::write(path, findings.page().html()).map_err(Error::file("write", path))?;
            eprintln!("Report: {}", path.display());
        }
        Ok(())
    }

    fn find(&self, lab: &Lab) -> Result<Findings> {
        let Some(subject) = &self.predict else {
            let kernels = self.kernels.as_deref().map(kernel::load_file).transpose()?;
            let kernels = kernels.map(|kernels| kernels.into_values().collect());
            return study::run(lab, &self.name, &Setup { quick: self.quick, kernels });
        };
        if self.name != "mdm" {
            return Err(Error::refused("only `warptick study mdm` takes `--predict`"));
        }
        let mut scenario = match subject.extension() {
            Some(extension) if extension == "toml" => examples::open(subject)?,
            None if !subject.exists() => {
                Scenario::new("pascal", vec![App::of_kernel(Kernel::named(&subject.to_string_lossy())?)])
            }
            _ => Scenario::new("pascal", vec![App::of_trace(subject)]),
        };
        if let Some(preset) = &self.preset {
            scenario.preset.clone_from(preset);
            scenario.place.overridden(&["preset"], Place::default());
        }
        study::predictions(lab, &scenario)
    }
}
