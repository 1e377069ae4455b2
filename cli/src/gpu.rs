//! `warptick gpu`: runs a scenario under one or more policies, and presents the result.

use std::path::PathBuf;

use rayon::prelude::*;
use warptick_studies::report::{self, Table};
use warptick_studies::{
    App, Error, FORMAT_VERSION, Kernel, Lab, Measurement, Options, Place, Result, Scenario, Settings,
    examples, kernel,
};

use crate::Verdict;
use crate::lab::{LabArgs, conclude, create_folder_of, print, watch};
use crate::simulation::EngineName;
use crate::terminal::tell;
use crate::wave::WaveArgs;

#[derive(clap::Args)]
pub struct GpuArgs {
    /// A scenario file, or the name of an example (see --list)
    #[arg(required_unless_present_any = ["trace", "kernel", "list"])]
    scenario: Option<PathBuf>,
    /// Add an application from an Accel-Sim kernelslist.g or .traceg, plain or .xz
    #[arg(long, value_name = "PATH")]
    trace: Vec<PathBuf>,
    /// Add an application of one kernel from the library
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// The GPU: tiny, k20, pascal or volta [default: the scenario's, or k20]
    #[arg(long)]
    preset: Option<String>,
    /// POLICY or POLICY:MECHANISM; give several to compare them [default: the scenario's, or fcfs]
    #[arg(long)]
    policy: Vec<String>,
    /// drain, switch, flush, yield or auto [default: the scenario's, or switch]
    #[arg(long)]
    mechanism: Option<String>,
    /// Override a parameter of the preset, such as num_sms=8
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    parameter: Vec<(String, u32)>,
    /// Override a setting of the controller, such as epoch=5000
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    setting: Vec<(String, u32)>,
    /// Override the scenario's seed
    #[arg(long)]
    seed: Option<u64>,
    /// Override the scenario's cycle limit
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,
    #[command(flatten)]
    common: LabArgs,
    /// Write the shared run as a folder for any simulator; it is run here only if other output is asked for
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Skip the RTL's assertions; signatures are still checked
    #[arg(long)]
    no_assert: bool,
    /// Do not replay a failure of the RTL to write gpu.failure.vcd
    #[arg(long)]
    no_failure_wave: bool,
    /// List the examples, kernels, policies and parameters
    #[arg(long)]
    list: bool,
    /// What runs the RTL
    #[arg(long, value_enum, default_value_t = EngineName::Jit)]
    engine: EngineName,
    #[command(flatten)]
    wave: WaveArgs,
}

fn assignment(text: &str) -> Result<(String, u32), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.parse().map_err(|_| format!("`{value}` is not a whole number below 2^32"))?))
}

pub fn gpu(args: &GpuArgs) -> anyhow::Result<Verdict> {
    conclude(args.run())
}

impl GpuArgs {
    fn run(&self) -> Result<()> {
        let lab = Lab::open(
            self.common.hw.as_deref(),
            Settings { engine: self.engine.into(), assertions: !self.no_assert, ..Settings::default() },
        )?;
        if self.list {
            return print(&listing(&lab));
        }
        let scenarios = self.scenarios()?;
        if scenarios.len() > 1 && (self.wave.wave.is_some() || self.export.is_some()) {
            return Err(Error::refused(
                "`--wave` and `--export` take one run, but several policies were given",
            ));
        }
        create_folder_of(self.common.report.as_deref())?;
        create_folder_of(self.wave.wave.as_deref())?;
        let measurements = watch(&lab, &String::new, || self.measure(&lab, &scenarios))?;
        if measurements.is_empty() { Ok(()) } else { self.present(&measurements) }
    }

    fn scenarios(&self) -> Result<Vec<Scenario>> {
        let mut scenario =
            self.scenario.as_deref().map_or_else(|| Ok(Scenario::default()), examples::open)?;
        for path in &self.trace {
            scenario.add(App::of_trace(path));
        }
        for name in &self.kernel {
            scenario.add(App::of_kernel(Kernel::named(name)?));
        }
        if self.scenario.is_none() {
            scenario.name = scenario.apps.iter().map(|app| app.name.as_str()).collect::<Vec<_>>().join("+");
        }

        let mut replaced = |keys: &[&str]| scenario.place.overridden(keys, Place::default());
        for (key, given, field) in [
            ("preset", &self.preset, &mut scenario.preset),
            ("mechanism", &self.mechanism, &mut scenario.mechanism),
        ] {
            if let Some(value) = given {
                field.clone_from(value);
                replaced(&[key]);
            }
        }
        if self.max_cycles.is_some() {
            scenario.max_cycles = self.max_cycles;
            replaced(&["max_cycles"]);
        }
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        let tables = [
            ("parameters", &self.parameter, &mut scenario.parameters),
            ("settings", &self.setting, &mut scenario.settings),
        ];
        for (table, given, values) in tables {
            values.extend(given.iter().cloned());
            given.iter().for_each(|(name, _)| replaced(&[table, name]));
        }
        Ok(if self.policy.is_empty() {
            vec![scenario]
        } else {
            self.policy.iter().map(|policy| scenario.with_policy(policy)).collect()
        })
    }

    fn measure(&self, lab: &Lab, scenarios: &[Scenario]) -> Result<Vec<Measurement>> {
        for warning in lab.workload(&scenarios[0])?.warnings {
            tell(&format!("warning: {warning}\n"));
        }
        if let Some(folder) = &self.export {
            lab.export(&scenarios[0], folder)?;
            tell(&format!("Exported. In {}, run: warptick run -f files.f --top tb\n", folder.display()));
            if !self.common.json && self.common.report.is_none() && self.wave.wave.is_none() {
                return Ok(Vec::new());
            }
        }
        if scenarios.len() > 1 {
            scenarios.iter().try_for_each(|scenario| lab.check(scenario))?;
        }
        let wave = match self.wave.wave {
            Some(_) => self.wave.options(lab.traceable(&scenarios[0])?.design()),
            None => None,
        };
        let failure_wave = (scenarios.len() == 1 && !self.no_failure_wave).then(|| "gpu.failure.vcd".into());
        let options = Options { timeline: self.common.report.is_some(), wave, failure_wave };
        scenarios.par_iter().map(|scenario| lab.measure(scenario, &options)).collect()
    }

    fn present(&self, measurements: &[Measurement]) -> Result<()> {
        let summaries: Vec<_> = measurements.iter().map(|measurement| &measurement.summary).collect();
        if self.common.json {
            let text = match summaries[..] {
                [only] => serde_json::to_string_pretty(only),
                _ => serde_json::to_string_pretty(
                    &serde_json::json!({ "version": FORMAT_VERSION, "runs": summaries }),
                ),
            };
            print(&(text.map_err(Error::failed)? + "\n"))?;
        } else {
            let tables: Vec<String> = report::tables(&summaries).iter().map(Table::to_string).collect();
            print(&format!("{} on {}\n\n{}", summaries[0].scenario, summaries[0].preset, tables.join("\n")))?;
        }
        for note in summaries.iter().flat_map(|summary| report::notes(summary)) {
            tell(&format!("note: {note}\n"));
        }
        self.common.write_report(|| report::page(measurements))?;
        if let Some(path) = &self.wave.wave {
            tell(&format!("Waveform: {0} (open it with `warptick view {0}`)\n", path.display()));
        }
        Ok(())
    }
}

fn listing(lab: &Lab) -> String {
    let about = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("# ");
    let examples = examples::SCENARIOS.map(|(name, text)| format!("  {name:<12}{}\n", about(text))).concat();
    let kernels: String =
        kernel::library().values().map(|kernel| format!("  {:<12}{}\n", kernel.name, kernel.about)).collect();
    let presets = lab.rtl().presets();
    let columns: Vec<_> = presets.iter().filter_map(|preset| lab.rtl().parameters(preset).ok()).collect();
    let mut table = Table::new(["Parameters".to_owned()].into_iter().chain(presets));
    for name in columns.iter().take(1).flat_map(|column| column.keys()) {
        let values = columns.iter().map(|column| column.get(name).map_or("-".to_owned(), i64::to_string));
        table.row([format!("  {name}")].into_iter().chain(values));
    }
    format!(
        "Examples\n{examples}\nKernels\n{kernels}\nPolicies\n  {}\n\n{table}",
        lab.rtl().policies().join(" ")
    )
}
