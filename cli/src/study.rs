//! `warptick study`: runs a paper's experiment on the RTL, or MDM's models alone.

use std::path::PathBuf;

use warptick_studies::study::{self, Findings, Setup};
use warptick_studies::{App, Error, Kernel, Lab, Place, Result, Scenario, Settings, examples, kernel};

use crate::Verdict;
use crate::lab::{LabArgs, conclude, create_folder_of, print, watch};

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
    #[command(flatten)]
    common: LabArgs,
}

pub fn study(args: &StudyArgs) -> anyhow::Result<Verdict> {
    conclude(args.run())
}

impl StudyArgs {
    fn run(&self) -> Result<()> {
        let lab = Lab::open(self.common.hw.as_deref(), Settings::default())?;
        create_folder_of(self.common.report.as_deref())?;
        let findings = watch(&lab, &String::new, || self.find(&lab))?;
        print(&if self.common.json { format!("{:#}\n", findings.json()) } else { findings.to_string() })?;
        self.common.write_report(|| findings.page())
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
