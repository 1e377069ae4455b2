//! Runs kernels together in their steady state, and judges each against its own steady state alone.
//!
//! A grid that fills the GPU is made too long to end, and a smaller one is launched again and again. Only the epochs
//! of a run's second half count, so that the caches are warm and a policy has had time to settle.

use std::collections::BTreeMap;

use super::findings::{Findings, Sheet};
use super::{highest, in_parallel, mean, plan, relative_error, with_apps};
use crate::record::{Epoch, Run};
use crate::{App, Error, Kernel, Lab, Options, Result, Scenario, mdm};

/// Epochs and context bytes are divided by this.
pub const SCALE: u32 = 100;
pub const EPOCH: u32 = FULL_EPOCH / SCALE;
/// The length of a steady run.
pub const EPOCHS: u32 = 8;
/// HSM's, as recalled.
const FULL_EPOCH: u32 = 500_000;
const ENDLESS_WAVES: f64 = 4096.0;
const ENDLESS_LAUNCHES: u32 = 1 << 20;
/// The run goes on this long after its last epoch, for that epoch's estimates.
const ESTIMATE_CYCLES: u64 = 3000;

/// One GPU, one seed, and each kernel's run alone on it.
pub struct Steady<'a> {
    lab: &'a Lab,
    /// Everything but the applications.
    pub blank: Scenario,
    epochs: u32,
    pub alone: BTreeMap<String, Alone>,
}

#[derive(Clone)]
pub struct Alone {
    pub app: App,
    pub fills_the_gpu: bool,
    pub divergent: bool,
    pub window: Window,
}

/// One application's epochs in the second half of a run.
#[derive(Clone)]
pub struct Window(Vec<Epoch>);

/// One application's part in a mix.
#[derive(Clone)]
pub struct Sample {
    pub seed: u64,
    pub kernel: String,
    pub mix: String,
    /// Whether all of the mix's grids do.
    pub fills_the_gpu: bool,
    pub divergent: bool,
    /// Its true normalized progress.
    pub progress: f64,
    pub window: Window,
    ipc_alone: f64,
}

impl Window {
    fn of(run: &Run, app: usize, epochs: u32) -> Self {
        let record = &run.apps[app];
        let useful = |epoch: &Epoch| {
            let (mut epoch, wasted) =
                (epoch.clone(), record.wasted_by(epoch.cycles.end) - record.wasted_by(epoch.cycles.start));
            epoch.counts.insert("wasted".to_owned(), wasted);
            epoch
        };
        Self(record.epochs.iter().take(epochs as usize).skip(epochs as usize / 2).map(useful).collect())
    }

    /// A counter's mean in each cycle.
    fn rate(&self, counter: &str) -> f64 {
        mean(self.0.iter().map(|epoch| rate(epoch, counter)))
    }

    pub fn ipc(&self) -> f64 {
        (self.rate("issued") - self.rate("wasted")).max(0.0)
    }

    pub fn estimate(&self, estimator: &str) -> f64 {
        mean(self.0.iter().map(|epoch| epoch.estimates[estimator]))
    }

    pub fn dram_lines(&self) -> f64 {
        self.rate("dram_reads") + self.rate("dram_writes")
    }

    pub fn row_hit_rate(&self) -> f64 {
        self.rate("dram_row_hits") / self.dram_lines()
    }

    /// As HSM's hardware classed it in most epochs.
    pub fn is_memory_bound(&self) -> bool {
        2 * self.0.iter().map(|epoch| epoch.counts["hsm_memory_bound"]).sum::<u64>() > self.0.len() as u64
    }
}

fn rate(epoch: &Epoch, counter: &str) -> f64 {
    epoch.counts[counter] as f64 / (epoch.cycles.end - epoch.cycles.start) as f64
}

impl Sample {
    /// Whether it issued nothing. Then no estimate has a relative error.
    pub fn is_starved(&self) -> bool {
        self.window.ipc() == 0.0
    }

    pub fn error(&self, estimator: &str) -> f64 {
        relative_error(self.window.estimate(estimator), self.progress)
    }

    /// The mean error of single epochs. One in which nothing issued has no relative error.
    pub fn epoch_error(&self, estimator: &str) -> f64 {
        let error = |epoch: &Epoch| {
            relative_error(epoch.estimates[estimator], rate(epoch, "issued") / self.ipc_alone)
        };
        mean(self.window.0.iter().map(error).filter(|error| error.is_finite()))
    }
}

/// A scenario for [`Steady`], with no applications yet.
pub fn blank(preset: &str, seed: u64) -> Scenario {
    scaled(Scenario { seed, mechanism: "auto".to_owned(), ..Scenario::new(preset, Vec::new()) }, SCALE)
}

fn scaled(mut blank: Scenario, scale: u32) -> Scenario {
    let epoch = FULL_EPOCH / scale;
    blank.settings.extend([("epoch".to_owned(), epoch), ("latency_bound".to_owned(), epoch / 4)]);
    Scenario { context_scale: scale, ..blank }
}

impl<'a> Steady<'a> {
    /// Runs each kernel alone, for [`EPOCHS`] like the mixes later.
    pub fn new(lab: &'a Lab, blank: Scenario, kernels: &[Kernel]) -> Result<Self> {
        let mut steady = Self { lab, blank, epochs: EPOCHS, alone: BTreeMap::new() };
        steady.alone = in_parallel(kernels, |kernel| Ok((kernel.name.clone(), steady.run_alone(kernel)?)))?
            .into_iter()
            .collect();
        Ok(steady)
    }

    /// With whole epochs and contexts, for runs of one epoch. The kernels' speeds alone stay as they were measured.
    pub fn unscaled(&self) -> Self {
        Self { lab: self.lab, blank: scaled(self.blank.clone(), 1), epochs: 1, alone: self.alone.clone() }
    }

    fn run_alone(&self, kernel: &Kernel) -> Result<Alone> {
        let as_given =
            Scenario { max_cycles: Some(1), ..with_apps(&self.blank, [App::of_kernel(kernel.clone())]) };
        let workload = self.lab.workload(&as_given)?;
        let (grid, parameters) = (&workload.apps[0].grids[0], &workload.parameters);
        let fills_the_gpu = grid.fills_the_gpu(parameters);
        let lengthen = fills_the_gpu && !grid.is_endless();
        let sized = if lengthen { kernel.clone().with_waves(ENDLESS_WAVES) } else { kernel.clone() };
        let app = App { requests: (!fills_the_gpu).then_some(ENDLESS_LAUNCHES), ..App::of_kernel(sized) };
        let window = Window::of(&self.run(vec![app.clone()], "fcfs", self.epochs)?, 0, self.epochs);
        if window.ipc() == 0.0 {
            return Err(kernel.place.locate(Error::refused(format!(
                "`{}` issues nothing in the epochs that are measured",
                kernel.name
            ))));
        }
        Ok(Alone { app, fills_the_gpu, divergent: mdm::predict(grid, parameters)?.is_divergent(), window })
    }

    fn run(&self, apps: Vec<App>, policy: &str, epochs: u32) -> Result<Run> {
        let max_cycles = Some(u64::from(epochs * self.blank.settings["epoch"]) + ESTIMATE_CYCLES);
        self.lab.run(
            &Scenario { max_cycles, ..with_apps(&self.blank.with_policy(policy), apps) },
            &Options::default(),
        )
    }

    pub fn apps(&self, names: &[String]) -> Vec<App> {
        names.iter().map(|name| self.alone[name].app.clone()).collect()
    }

    /// The names of the kernels of which `wanted` holds.
    pub fn names(&self, wanted: impl Fn(&Alone) -> bool) -> Vec<String> {
        self.alone.iter().filter(|(_, alone)| wanted(alone)).map(|(name, _)| name.clone()).collect()
    }

    /// Random groups of the kernels that fill the GPU, in which each kernel appears once.
    pub fn groups(&self, size: usize, draw: u32) -> Vec<Vec<String>> {
        plan::groups(&self.names(|alone| alone.fills_the_gpu), size, self.blank.seed, draw)
    }

    /// Runs the applications together, `stretch` times as long as they ran alone.
    pub fn share(&self, apps: Vec<App>, policy: &str, stretch: u32) -> Result<Vec<Sample>> {
        let names: Vec<String> = apps.iter().map(|app| app.name.clone()).collect();
        let run = self.run(apps, policy, stretch * self.epochs)?;
        let sample = |(index, name): (usize, &String)| {
            let (alone, window) = (&self.alone[name], Window::of(&run, index, stretch * self.epochs));
            Sample {
                seed: self.blank.seed,
                kernel: name.clone(),
                mix: names.join("+"),
                fills_the_gpu: names.iter().all(|name| self.alone[name].fills_the_gpu),
                divergent: alone.divergent,
                // As in `metrics`, a starved application is credited with one cycle, so that the means stay finite.
                progress: (window.ipc() / alone.window.ipc()).max(1.0 / run.cycles as f64),
                ipc_alone: alone.window.ipc(),
                window,
            }
        };
        Ok(names.iter().enumerate().map(sample).collect())
    }

    pub fn even(&self, names: &[String]) -> Result<Vec<Sample>> {
        self.share(self.apps(names), "even", 1)
    }

    /// Pairs and quadruples on an even split, then each small grid beside one kernel that fills the GPU.
    pub fn even_mixes(&self) -> Result<Vec<Vec<Sample>>> {
        let mut mixes = [self.groups(2, 0), self.groups(4, 2)].concat();
        let partners = self.groups(1, 3).into_iter().cycle();
        mixes.extend(
            self.names(|alone| !alone.fills_the_gpu)
                .into_iter()
                .zip(partners)
                .map(|(small, large)| [vec![small], large].concat()),
        );
        if mixes.is_empty() {
            return Err(Error::refused("there is no mix to judge")
                .help("give at least two kernels, one of which fills the GPU"));
        }
        in_parallel(&mixes, |names| self.even(names))
    }
}

pub fn kernels(mix: &[Sample]) -> Vec<String> {
    mix.iter().map(|sample| sample.kernel.clone()).collect()
}

pub fn stp(mix: &[Sample]) -> f64 {
    mix.iter().map(|sample| sample.progress).sum()
}

/// Reports an estimator's errors, under keys that start with `prefix`. `papers` are for the mean and the worst.
pub fn report_errors(
    findings: &mut Findings,
    samples: &[&Sample],
    (estimator, prefix): (&str, &str),
    papers: [&'static str; 2],
) {
    let samples: Vec<_> = samples.iter().filter(|sample| !sample.is_starved()).collect();
    let errors = |wanted: fn(&Sample) -> bool| {
        samples
            .iter()
            .filter(move |sample| wanted(sample))
            .map(|sample| (sample.seed, sample.error(estimator)))
    };
    let filling = || errors(|sample| sample.fills_the_gpu);
    let names = |key: &str, label: &str| (format!("{prefix}{key}"), format!("{estimator} estimate: {label}"));
    let epochs = samples
        .iter()
        .filter(|sample| sample.fills_the_gpu)
        .map(|sample| (sample.seed, sample.epoch_error(estimator)));
    let (key, label) = names("mean_error", "mean error");
    findings.mean(&key, &label, filling(), papers[0]);
    let (key, label) = names("worst_error", "worst error");
    findings.figure(&key, &label, highest(filling().map(|(_, error)| error)), papers[1]);
    let (key, label) = names("mean_error_divergent", "mean error, divergent kernels");
    findings.mean(&key, &label, errors(|sample| sample.fills_the_gpu && sample.divergent), "");
    let (key, label) = names("mean_error_single_epochs", "mean error of single epochs");
    findings.mean(&key, &label, epochs.filter(|(_, error)| error.is_finite()), "");
    let (key, label) = names("mean_error_small_grids", "mean error, mixes with a small grid");
    findings.mean(&key, &label, errors(|sample| !sample.fills_the_gpu), "");
}

/// Each sample's true progress beside the estimates.
pub fn sheet<'a>(
    key: &'static str,
    title: &'static str,
    samples: impl IntoIterator<Item = &'a Sample>,
    estimators: &[&str],
) -> Sheet {
    let mut sheet = Sheet::new(key, title, [&["kernel", "mix", "seed", "true"], estimators].concat());
    for sample in samples {
        let estimates = estimators.iter().map(|estimator| sample.window.estimate(estimator));
        sheet.row(
            [&sample.kernel, &sample.mix],
            [sample.seed as f64, sample.progress].into_iter().chain(estimates),
        );
    }
    sheet
}

/// Some of the fitting kernels on `tiny`.
#[cfg(test)]
pub fn on_tiny(names: &[&str]) -> (Steady<'static>, Vec<String>) {
    let mut kernels = plan::fitting().unwrap();
    kernels.retain(|kernel| names.contains(&kernel.name.as_str()));
    let steady = Steady::new(super::test_lab(), blank("tiny", 1), &kernels).unwrap();
    (steady, names.iter().map(|&name| name.to_owned()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_too_small_to_fill_the_gpu_runs_to_the_last_epoch() {
        let short = Kernel::named("short").unwrap().with_blocks(2);
        let steady = Steady::new(crate::study::test_lab(), blank("tiny", 1), &[short]).unwrap();
        let Alone { fills_the_gpu, window, .. } = &steady.alone["short"];
        assert!(!fills_the_gpu && window.0.len() == 4 && window.ipc() > 0.0);
    }
}
