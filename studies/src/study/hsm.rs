//! HSM (Zhao, Jahre and Eeckhout, ASPLOS 2020): the hardware's slowdown estimate, and the two policies built on it.

use super::findings::{Findings, Sheet};
use super::steady::{self, EPOCH, EPOCHS, SCALE, Sample, Steady, stp};
use super::{Bench, highest, in_parallel, lowest, mean, plan};
use crate::metrics::gb_per_s;
use crate::report::Plot;
use crate::{App, Result, Scenario};

const QOS_TARGET: f64 = 0.8;
/// A policy's run is this many times as long as the others, for it to settle.
pub const POLICY_STRETCH: u32 = 2;
/// In unscaled epochs. The first has hand-overs, so the policy acts only after the second.
const UNSCALED_STRETCH: u32 = 4;

/// DRAM utilisation against row hit rate, for the memory-bound fitting kernels alone.
pub struct Line {
    points: Vec<(f64, f64)>,
    slope: f64,
    intercept: f64,
}

impl Line {
    pub fn fit(bench: &Bench, preset: &str) -> Result<Self> {
        let mut kernels = plan::fitting()?;
        kernels.retain(|kernel| kernel.name.starts_with("dram_"));
        let steady = Steady::new(bench.lab, steady::blank(preset, plan::SEEDS[0]), &kernels)?;
        let parameters = bench.lab.rtl().parameters(preset).map_err(crate::Error::refused)?;
        let utilisation = |lines| gb_per_s(lines, &parameters) / parameters["dram_gbps"] as f64;
        Ok(Self::through(
            steady
                .alone
                .values()
                .map(|alone| (alone.window.row_hit_rate(), utilisation(alone.window.dram_lines())))
                .collect(),
        ))
    }

    /// By least squares.
    fn through(points: Vec<(f64, f64)>) -> Self {
        let (x, y) = (mean(points.iter().map(|point| point.0)), mean(points.iter().map(|point| point.1)));
        let slope = mean(points.iter().map(|point| (point.0 - x) * (point.1 - y)))
            / mean(points.iter().map(|point| (point.0 - x).powi(2)));
        Self { points, slope, intercept: y - slope * x }
    }

    /// `blank` with this line in the hardware's registers.
    pub fn loaded_into(&self, mut blank: Scenario) -> Scenario {
        for (name, value) in [("hsm_slope_permille", self.slope), ("hsm_intercept_permille", self.intercept)]
        {
            blank.settings.insert(name.to_owned(), (1000.0 * value).round() as u32);
        }
        blank
    }
}

/// One pair under a baseline and under an HSM policy.
struct Comparison {
    baseline: Vec<Sample>,
    hsm: Vec<Sample>,
}

struct Round {
    mixes: Vec<Vec<Sample>>,
    fair: Vec<Comparison>,
    qos: Vec<Comparison>,
    /// The first of `fair` again, in a full study's first round.
    unscaled: Option<Comparison>,
    /// A kernel's row hit rate in a mix, less that alone.
    row_hit_shifts: Vec<f64>,
}

fn fairness(mix: &[Sample]) -> f64 {
    let progress = || mix.iter().map(|sample| sample.progress);
    lowest(progress()) / highest(progress())
}

/// Runs a mix from an even split again under HSM-Fair.
fn fair(steady: &Steady, even: &[Sample], stretch: u32) -> Result<Comparison> {
    let hsm = steady.share(steady.apps(&steady::kernels(even)), "hsm_fair", stretch)?;
    Ok(Comparison { baseline: even.to_vec(), hsm })
}

/// The first application is promised the target. The baseline gives it that part of the SMs.
fn qos(steady: &Steady, names: &[String], sms: f64) -> Result<Comparison> {
    let mut apps = steady.apps(names);
    apps[0] =
        App { target: QOS_TARGET, priority: 1, sms: (QOS_TARGET * sms).ceil() as u32, ..apps[0].clone() };
    Ok(Comparison {
        baseline: steady.share(apps.clone(), "fixed", 1)?,
        hsm: steady.share(apps, "hsm_qos", POLICY_STRETCH)?,
    })
}

fn round(bench: &Bench, line: &Line, seed: u64) -> Result<Round> {
    let steady = Steady::new(bench.lab, line.loaded_into(steady::blank("pascal", seed)), &bench.judged)?;
    let class = |memory| {
        plan::shuffled(
            &steady.names(|alone| alone.fills_the_gpu && alone.window.is_memory_bound() == memory),
            seed,
            4,
        )
    };
    let mixed: Vec<_> = class(true)
        .into_iter()
        .zip(class(false))
        .map(|(memory, compute)| vec![memory, compute])
        .take(bench.size(2, 3))
        .collect();
    let sms = bench.lab.rtl().parameters("pascal").map_err(crate::Error::refused)?["num_sms"] as f64;
    let mixes = steady.even_mixes()?;
    let pairs = &mixes[..steady.groups(2, 0).len().min(bench.size(3, usize::MAX))];
    let unscaled = |pair: &Vec<Sample>| {
        let steady = steady.unscaled();
        fair(&steady, &steady.even(&steady::kernels(pair))?, UNSCALED_STRETCH)
    };
    let shift = |sample: &Sample| {
        let alone = &steady.alone[&sample.kernel].window;
        alone.is_memory_bound().then(|| sample.window.row_hit_rate() - alone.row_hit_rate())
    };
    Ok(Round {
        row_hit_shifts: mixes.iter().flatten().filter_map(shift).collect(),
        unscaled: pairs.first().filter(|_| bench.checks_unscaled(seed)).map(unscaled).transpose()?,
        fair: in_parallel(pairs, |pair| fair(&steady, pair, POLICY_STRETCH))?,
        qos: in_parallel(&mixed, |names| qos(&steady, names, sms))?,
        mixes,
    })
}

/// A few pairs on `volta`, with a line fitted there.
fn on_volta(bench: &Bench) -> Result<Vec<Sample>> {
    let kernels: Vec<_> = plan::shuffled(&bench.judged, plan::SEEDS[0], 5)
        .into_iter()
        .filter(|kernel| kernel.waves.is_some())
        .take(4)
        .collect();
    let blank = Line::fit(bench, "volta")?.loaded_into(steady::blank("volta", plan::SEEDS[0]));
    let steady = Steady::new(bench.lab, blank, &kernels)?;
    Ok(in_parallel(&steady.groups(2, 0), |names| steady.even(names))?.into_iter().flatten().collect())
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let line = Line::fit(bench, "pascal")?;
    let rounds = bench.for_each_seed(|seed| Ok(vec![round(bench, &line, seed)?]))?;
    let samples: Vec<&Sample> = rounds.iter().flat_map(|round| &round.mixes).flatten().collect();
    let mut findings = Findings::new(
        "HSM: slowdown estimates, fairness and QoS",
        format!(
            "On pascal, with epochs ({EPOCH} cycles) and context bytes scaled down {SCALE} times. The line is fitted on other kernels than those judged. \
             True progress is IPC shared over IPC alone, each in the second half of a run of at least {EPOCHS} epochs."
        ),
    );
    findings.figure("slope", "fitted line: slope", line.slope, "");
    findings.figure("intercept", "fitted line: intercept", line.intercept, "");
    let shifts = rounds.iter().flat_map(|round| &round.row_hit_shifts).map(|shift| shift.abs());
    findings.figure(
        "row_hit_rate_shift",
        "mean change of a memory-bound kernel's row hit rate in a mix",
        mean(shifts),
        "",
    );
    steady::report_errors(&mut findings, &samples, ("hsm", ""), ["0.068 (abstract)", "about 0.3 (recalled)"]);
    findings.sheet(steady::sheet(
        "estimates",
        "Normalized progress on an even split",
        samples.iter().copied(),
        &["hsm"],
    ));
    if !bench.quick {
        let volta = on_volta(bench)?;
        findings.figure(
            "mean_error_volta",
            "hsm estimate: mean error on volta",
            mean(volta.iter().map(|sample| sample.error("hsm"))),
            "",
        );
        findings.sheet(steady::sheet("volta", "Normalized progress on volta", &volta, &["hsm"]));
    }
    report_policies(&mut findings, &rounds);

    let points = |filling: bool| {
        samples
            .iter()
            .filter(move |sample| sample.fills_the_gpu == filling)
            .map(|sample| (sample.progress, sample.window.estimate("hsm")))
    };
    let scatter =
        Plot::new("HSM's estimate against the truth", "true normalized progress", "estimate").diagonal();
    findings
        .plot(scatter.points("grids fill the GPU", points(true)).points("with a small grid", points(false)));
    let fit = Plot::new("DRAM utilisation against row hit rate", "row hit rate", "utilisation")
        .points("fitting kernels", line.points.clone());
    findings.plot(fit.dashed("least squares", [(0.0, line.intercept), (1.0, line.intercept + line.slope)]));
    Ok(findings)
}

fn report_policies(findings: &mut Findings, rounds: &[Round]) {
    let gain =
        |pair: &Comparison, of: fn(&[Sample]) -> f64| (pair.hsm[0].seed, of(&pair.hsm) / of(&pair.baseline));
    let fair = || rounds.iter().flat_map(|round| &round.fair);
    findings.mean(
        "fairness_gain",
        "HSM-Fair: fairness over an even split's",
        fair().map(|pair| gain(pair, fairness)),
        "1.59 (abstract)",
    );
    findings.figure(
        "worst_fairness_gain",
        "HSM-Fair: the same, worst pair",
        lowest(fair().map(|pair| gain(pair, fairness).1)),
        "",
    );
    let mut sheet = Sheet::new(
        "fair",
        "HSM-Fair",
        ["mix", "seed", "fairness even", "fairness hsm", "STP even", "STP hsm"],
    );
    for Comparison { baseline, hsm } in fair() {
        sheet.row(
            [&hsm[0].mix],
            [hsm[0].seed as f64, fairness(baseline), fairness(hsm), stp(baseline), stp(hsm)],
        );
    }
    findings.sheet(sheet);
    if let Some(unscaled) = &rounds[0].unscaled {
        let header = ["mix", "scale", "error even", "fairness even", "fairness hsm"];
        let mut sheet = Sheet::new("unscaled", "One pair at two scales", header);
        for (scale, Comparison { baseline, hsm }) in [(SCALE, &rounds[0].fair[0]), (1, unscaled)] {
            let error = mean(baseline.iter().map(|sample| sample.error("hsm")));
            sheet.row([&hsm[0].mix], [scale.into(), error, fairness(baseline), fairness(hsm)]);
        }
        findings.sheet(sheet);
    }

    let qos = || rounds.iter().flat_map(|round| &round.qos);
    findings.mean(
        "qos_throughput_gain",
        "HSM-QoS: STP over a proportional split's",
        qos().map(|pair| gain(pair, stp)),
        "1.189 (abstract)",
    );
    findings.figure(
        "worst_qos_throughput_gain",
        "HSM-QoS: the same, worst pair",
        lowest(qos().map(|pair| gain(pair, stp).1)),
        "",
    );
    let promised = || qos().map(|pair| (pair.hsm[0].seed, pair.hsm[0].progress));
    findings.mean("qos_progress", "HSM-QoS: progress at a target of 0.8", promised(), "0.8 (recalled)");
    findings.figure(
        "qos_lowest_progress",
        "HSM-QoS: the same, worst pair",
        lowest(promised().map(|(_, progress)| progress)),
        "",
    );
    let header = ["mix", "seed", "progress proportional", "progress hsm", "STP proportional", "STP hsm"];
    let mut sheet =
        Sheet::new("qos", "HSM-QoS: the first kernel, which is memory-bound, has the target", header);
    for Comparison { baseline, hsm } in qos() {
        sheet.row(
            [&hsm[0].mix],
            [hsm[0].seed as f64, baseline[0].progress, hsm[0].progress, stp(baseline), stp(hsm)],
        );
    }
    findings.sheet(sheet);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn least_squares_finds_the_line() {
        let line = Line::through(vec![(0.0, 1.0), (0.0, 3.0), (2.0, 8.0)]);
        assert!((line.slope - 3.0).abs() < 1e-9 && (line.intercept - 2.0).abs() < 1e-9);
    }

    #[test]
    fn a_memory_bound_kernel_gives_up_sms_cheaply_and_both_policies_use_that() {
        let (steady, names) = steady::on_tiny(&["dram_read", "arithmetic"]);
        assert_eq!(steady.names(|alone| alone.window.is_memory_bound()), ["dram_read"]);

        let Comparison { baseline, hsm } =
            fair(&steady, &steady.even(&names).unwrap(), POLICY_STRETCH).unwrap();
        assert!(baseline.iter().all(|sample| sample.error("hsm") < 0.3));
        assert!(fairness(&hsm) > fairness(&baseline));

        let Comparison { baseline, hsm } = qos(&steady, &names, 4.0).unwrap();
        assert!(stp(&hsm) > stp(&baseline));
    }
}
