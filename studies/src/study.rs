//! The central experiment of each of five papers, run on the RTL, and a sixth that combines their ideas.
//!
//! A study runs what `plan` fixes and reports all of it. `docs/studies.md` gives the methods and their limits.

mod combined;
mod divergence;
mod findings;
mod flare;
mod gloop;
mod hsm;
mod plan;
mod preemption;
mod steady;

use rayon::prelude::*;

pub use self::divergence::predictions;
pub use self::findings::Findings;
use crate::{App, Error, Kernel, Lab, Result, Scenario};

type Study = fn(&Bench) -> Result<Findings>;

const STUDIES: [(&str, Study); 6] = [
    ("preemption", preemption::run),
    ("hsm", hsm::run),
    ("mdm", divergence::run),
    ("flare", flare::run),
    ("gloop", gloop::run),
    ("combined", combined::run),
];

/// The studies that can be judged on a user's own kernels.
const TAKE_KERNELS: [&str; 3] = ["hsm", "mdm", "combined"];

/// How to run a study.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Fewer mixes, shorter runs and one seed.
    pub quick: bool,
    /// Judge on these kernels instead of those in `plans/judging.toml`.
    pub kernels: Option<Vec<Kernel>>,
}

/// Runs the study called `name`.
pub fn run(lab: &Lab, name: &str, setup: &Setup) -> Result<Findings> {
    let unknown = || Error::unknown("study", name, STUDIES.map(|(name, _)| name));
    let (_, study) = STUDIES.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
    if setup.kernels.is_some() && !TAKE_KERNELS.contains(&name) {
        return Err(Error::refused(format!("`{name}` has kernels of its own"))
            .help(format!("{} take others", TAKE_KERNELS.join(", "))));
    }
    let judged = setup.kernels.clone().map_or_else(plan::judging, Ok)?;
    let findings = study(&Bench { lab, quick: setup.quick, judged, own_kernels: setup.kernels.is_some() })?;
    Ok(findings.named(name, setup.quick))
}

/// What every study works with.
struct Bench<'a> {
    lab: &'a Lab,
    quick: bool,
    judged: Vec<Kernel>,
    /// Whether those are the user's.
    own_kernels: bool,
}

impl Bench<'_> {
    fn size<T>(&self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }

    fn seeds(&self) -> &'static [u64] {
        self.size(&plan::SEEDS[..1], &plan::SEEDS)
    }

    /// Whether this seed's round also runs a mix with nothing scaled down.
    fn checks_unscaled(&self, seed: u64) -> bool {
        !self.quick && seed == plan::SEEDS[0]
    }

    /// The results of `work` for each seed, one after another.
    fn for_each_seed<T: Send>(&self, work: impl Fn(u64) -> Result<Vec<T>> + Sync) -> Result<Vec<T>> {
        Ok(in_parallel(self.seeds(), |&seed| work(seed))?.into_iter().flatten().collect())
    }
}

fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    items.par_iter().with_max_len(1).map(work).collect()
}

/// `blank` with these applications.
fn with_apps(blank: &Scenario, apps: impl IntoIterator<Item = App>) -> Scenario {
    let mut scenario = blank.clone();
    apps.into_iter().for_each(|app| scenario.add(app));
    scenario
}

/// Not a number if there are none.
fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

fn highest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NAN, f64::max)
}

fn lowest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NAN, f64::min)
}

fn relative_error(predicted: f64, truth: f64) -> f64 {
    (predicted - truth).abs() / truth
}

/// The tests check each study's directions on `tiny`, which this compiles once for all of them.
#[cfg(test)]
fn test_lab() -> &'static Lab {
    static LAB: std::sync::LazyLock<Lab> = std::sync::LazyLock::new(|| Lab::new().unwrap());
    &LAB
}
