//! GLoop (Suzuki et al., SoCC 2017): "GPU eaters" that never end, under weighted fair time slices.

use super::findings::{Findings, Sheet};
use super::{Bench, highest, in_parallel, lowest, mean, plan, relative_error, with_apps};
use crate::kernel::{Kernels, mix};
use crate::metrics::{AppSummary, Summary};
use crate::report::Plot;
use crate::{App, Arrivals, Kernel, Lab, Options, Result, Scenario};

/// GLoop's slice of 10 ms, at k20's clock.
const FULL_SLICE: u32 = 7_060_000;
const EATERS: [&str; 3] = ["cruncher", "poller", "hog"];
const POLICIES: [&str; 4] = ["fcfs", "gloop:drain", "gloop:yield", "gloop:switch"];
const WEIGHTS: [&[u32]; 3] = [&[1, 1], &[1, 3], &[1, 2, 4]];
/// Instructions between yield points.
const TASK_LENGTHS: [u32; 3] = [8, 32, 128];

struct Eaters<'a> {
    lab: &'a Lab,
    kernels: Kernels,
    blank: Scenario,
    slice: u32,
}

impl<'a> Eaters<'a> {
    /// Slices and context bytes are divided by `scale`.
    fn new(lab: &'a Lab, preset: &str, scale: u32, seed: u64) -> Result<Self> {
        let slice = FULL_SLICE / scale;
        let blank = Scenario {
            seed,
            context_scale: scale,
            settings: [("slice".to_owned(), slice)].into(),
            ..Scenario::new(preset, Vec::new())
        };
        Ok(Self { lab, kernels: plan::gloop()?, blank, slice })
    }

    fn app(&self, kernel: &str) -> App {
        App::of_kernel(self.kernels[kernel].clone())
    }

    /// A random time within the first slice.
    fn start(&self, draw: u32) -> u64 {
        (mix(self.blank.seed as u32, draw) % self.slice).into()
    }

    fn measure(&self, apps: impl IntoIterator<Item = App>, policy: &str, slices: u32) -> Result<Summary> {
        let max_cycles = Some(u64::from(slices * self.slice));
        let scenario = Scenario { max_cycles, ..with_apps(&self.blank.with_policy(policy), apps) };
        Ok(self.lab.measure(&scenario, &Options::default())?.summary)
    }

    /// Of four requests that arrive beside the eater: how many complete, the longest turnaround in slices, and the
    /// eater's normalized progress.
    fn isolation(&self, eater: &str, policy: &str) -> Result<[f64; 3]> {
        let arrivals = Arrivals::Periodic(self.slice * 9 / 4);
        let request = App {
            arrivals,
            requests: Some(4),
            start: u64::from(self.slice / 8) + self.start(0) / 2,
            ..self.app("request")
        };
        let apps = self.measure([self.app(eater), request], policy, 10)?.apps;
        let longest = apps[1].latency.map_or(f64::NAN, |latency| latency.max as f64 / f64::from(self.slice));
        Ok([apps[1].runs as f64, longest, apps[0].normalized_progress])
    }

    /// For each of some crunchers: the share that its weight promises, and its share of the progress. Then the STP.
    fn shares(&self, weights: &[u32], policy: &str, rounds: u32) -> Result<(Vec<[f64; 2]>, f64)> {
        let total: u32 = weights.iter().sum();
        let summary = self.measure(
            weights.iter().zip(0..).map(|(&weight, draw)| App {
                weight,
                start: self.start(draw),
                ..self.app("cruncher")
            }),
            policy,
            rounds * total,
        )?;
        let share = |(&weight, app): (&u32, &AppSummary)| {
            [f64::from(weight) / f64::from(total), app.normalized_progress / summary.stp]
        };
        Ok((weights.iter().zip(&summary.apps).map(share).collect(), summary.stp))
    }

    /// The part of its speed that a kernel alone loses to a yield point after each task. It is bound by issue, so
    /// nothing hides the cost.
    fn yield_cost(&self, task_length: u32) -> Result<f64> {
        let cycles = |point: &str| {
            let body = format!("loop {}\nx = alu x times={task_length}\n{point}\nend\n", 512 / task_length);
            let kernel = Kernel { body, threads: 256, registers: 32, ..self.kernels["cruncher"].clone() };
            Ok(self.lab.run(&with_apps(&self.blank, [App::of_kernel(kernel)]), &Options::default())?.cycles
                as f64)
        };
        Ok(1.0 - cycles("")? / cycles("yield")?)
    }

    /// The turnaround, in slices, of one request that arrives as the slice of an eater that never yields begins.
    fn wait_beside_a_hog(&self) -> Result<f64> {
        const ARRIVAL: u64 = 200;
        let request = App { arrivals: Arrivals::Once, start: ARRIVAL, ..self.app("request") };
        let scenario = with_apps(&self.blank.with_policy("gloop:switch"), [self.app("hog"), request]);
        let run = self.lab.run(&scenario, &Options::default())?;
        let turnaround = run.apps[1].requests.first().map_or(f64::NAN, |request| request.turnaround() as f64);
        Ok(turnaround / f64::from(self.slice))
    }
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let scale = bench.size(1000, 500);
    let eaters = |scale, seed| Eaters::new(bench.lab, "k20", scale, seed);
    let rounds = bench.for_each_seed(|seed| Ok(vec![eaters(scale, seed)?]))?;
    let mut findings = Findings::new(
        "GLoop: isolating applications that never end",
        format!(
            "On k20, with the time slice ({} cycles) and context bytes scaled down {scale} times; memory latency is not scaled, so a hand-over costs \
             far more of a slice than it would. The seed decides when applications arrive.",
            rounds[0].slice
        ),
    );
    report_shares(&mut findings, &rounds, bench.size(12, 16))?;
    report_isolation(&mut findings, &rounds)?;

    let costs = in_parallel(&TASK_LENGTHS, |&length| rounds[0].yield_cost(length))?;
    for (length, cost) in TASK_LENGTHS.iter().zip(costs) {
        let label = format!("speed lost to a yield point every {length} instructions");
        findings.figure(&format!("yield_cost_{length}"), &label, cost, "under about 0.1 (recalled)");
    }
    if !bench.quick {
        let header = ["eater", "scale", "turnaround in slices"];
        let mut sheet = Sheet::new("unscaled", "At two scales: one request under gloop:switch", header);
        for scale in [scale, 1] {
            sheet.row(["hog"], [scale.into(), eaters(scale, plan::SEEDS[0])?.wait_beside_a_hog()?]);
        }
        findings.sheet(sheet);
    }
    Ok(findings)
}

/// Every way to take a round and one of each list.
fn cases<'a, A: Copy, B: Copy>(
    rounds: &'a [Eaters<'a>],
    first: &[A],
    second: &[B],
) -> Vec<(&'a Eaters<'a>, A, B)> {
    let pairs = || first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b)));
    rounds.iter().flat_map(|round| pairs().map(move |(a, b)| (round, a, b))).collect()
}

fn report_shares(findings: &mut Findings, rounds: &[Eaters], turns: u32) -> Result<()> {
    let cases = cases(rounds, &["gloop:yield", "gloop:switch"], &WEIGHTS);
    let results = in_parallel(&cases, |(round, policy, weights)| round.shares(weights, policy, turns))?;
    let header = ["policy", "weights", "seed", "promised", "measured", "STP"];
    let (mut sheet, mut points) = (Sheet::new("shares", "Shares against weights", header), Vec::new());
    for ((round, policy, weights), (shares, stp)) in cases.iter().zip(&results) {
        for &[promised, measured] in shares {
            sheet.row(
                [policy.to_string(), format!("{weights:?}")],
                [round.blank.seed as f64, promised, measured, *stp],
            );
            points.push((round.blank.seed, promised, measured));
        }
    }
    findings.sheet(sheet);
    let errors =
        || points.iter().map(|&(seed, promised, measured)| (seed, relative_error(measured, promised)));
    findings.mean(
        "mean_error",
        "share against weight: mean error",
        errors(),
        "shares follow weights (recalled)",
    );
    findings.figure(
        "worst_error",
        "share against weight: worst error",
        highest(errors().map(|(_, error)| error)),
        "",
    );
    let stps = cases.iter().zip(&results).map(|((round, ..), (_, stp))| (round.blank.seed, *stp));
    findings.mean("stp", "STP of crunchers in time slices", stps, "");
    findings.plot(
        Plot::new("Shares against weights", "share promised by the weight", "share of the progress")
            .diagonal()
            .points("crunchers", points.iter().map(|&(_, promised, measured)| (promised, measured))),
    );
    Ok(())
}

fn report_isolation(findings: &mut Findings, rounds: &[Eaters]) -> Result<()> {
    let cases = cases(rounds, &EATERS, &POLICIES);
    let results = in_parallel(&cases, |(round, eater, policy)| round.isolation(eater, policy))?;
    let over_seeds = |eater, policy| {
        let column = |index: usize| {
            let same =
                cases.iter().zip(&results).filter(move |(case, _)| (case.1, case.2) == (eater, policy));
            same.map(move |(_, result)| result[index])
        };
        [lowest(column(0)), highest(column(1)), mean(column(2))]
    };
    let header = ["eater", "policy", "fewest served", "longest turnaround in slices", "eater progress"];
    let mut sheet = Sheet::new("isolation", "Four short requests beside an eater", header);
    for policy in POLICIES {
        EATERS.iter().for_each(|&eater| sheet.row([eater, policy], over_seeds(eater, policy)));
        let isolated = EATERS.iter().filter(|&&eater| over_seeds(eater, policy)[0] == 4.0).count();
        let paper = if policy == "gloop:yield" { "those that yield (abstract)" } else { "" };
        let label = format!("{policy}: eaters, of 3, beside which every request is served");
        findings.figure(&format!("{}_isolated", policy.replace(':', "_")), &label, isolated as f64, paper);
    }
    findings.sheet(sheet);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eaters() -> Eaters<'static> {
        Eaters::new(crate::study::test_lab(), "tiny", 2000, 1).unwrap()
    }

    #[test]
    fn only_a_context_switch_isolates_an_eater_that_never_yields() {
        let served = |eater| POLICIES.map(|policy| eaters().isolation(eater, policy).unwrap()[0]);
        assert_eq!(served("cruncher"), [0.0, 0.0, 4.0, 4.0]);
        assert_eq!(served("hog"), [0.0, 0.0, 0.0, 4.0]);
    }

    #[test]
    fn yield_points_cost_more_the_closer_they_are() {
        let [close, far] = [8, 128].map(|length| eaters().yield_cost(length).unwrap());
        assert!(close > far && far > 0.0 && far < 0.05, "{close} {far}");
    }

    #[test]
    fn shares_follow_weights() {
        let (shares, _) = eaters().shares(&[1, 3], "gloop:yield", 6).unwrap();
        assert!(shares.iter().all(|[promised, measured]| (promised - measured).abs() < 0.05), "{shares:?}");
    }
}
