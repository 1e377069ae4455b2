//! GLoop (Suzuki et al., SoCC 2017): "GPU eaters" that never end, under weighted fair time slices.

use super::findings::{Findings, Sheet};
use super::{Bench, highest, in_parallel, mean, plan, relative_error, with_apps};
use crate::kernel::Kernels;
use crate::metrics::Summary;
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

    fn measure(&self, apps: impl IntoIterator<Item = App>, policy: &str, slices: u32) -> Result<Summary> {
        let max_cycles = Some(u64::from(slices * self.slice));
        let scenario = Scenario { max_cycles, ..with_apps(&self.blank.with_policy(policy), apps) };
        Ok(self.lab.measure(&scenario, &Options::default())?.summary)
    }

    /// Of four requests that arrive beside the eater: how many complete, the longest turnaround in slices, and the
    /// eater's normalized progress.
    fn isolation(&self, eater: &str, policy: &str) -> Result<[f64; 3]> {
        let arrivals = Arrivals::Periodic(self.slice * 9 / 4);
        let request =
            App { arrivals, requests: Some(4), start: u64::from(self.slice) / 4, ..self.app("request") };
        let apps = self.measure([self.app(eater), request], policy, 10)?.apps;
        let longest = apps[1].latency.map_or(f64::NAN, |latency| latency.max as f64 / f64::from(self.slice));
        Ok([apps[1].runs as f64, longest, apps[0].normalized_progress])
    }

    /// For each of some crunchers: the share that its weight promises, and its share of the progress. Then the STP.
    fn shares(&self, weights: &[u32], policy: &str, rounds: u32) -> Result<(Vec<[f64; 2]>, f64)> {
        let total: u32 = weights.iter().sum();
        let summary = self.measure(
            weights.iter().map(|&weight| App { weight, ..self.app("cruncher") }),
            policy,
            rounds * total,
        )?;
        let share = |(&weight, app): (&u32, &crate::metrics::AppSummary)| {
            [f64::from(weight) / f64::from(total), app.normalized_progress / summary.stp]
        };
        Ok((weights.iter().zip(&summary.apps).map(share).collect(), summary.stp))
    }

    /// The part of its speed that a kernel alone loses to a yield point after each task.
    fn yield_cost(&self, task_length: u32) -> Result<f64> {
        let cycles = |point: &str| {
            let tasks = 512 / task_length;
            let body =
                format!("loop {tasks}\nx = load tasks stream\nx = alu x times={task_length}\n{point}\nend\n");
            let kernel = Kernel { body, ..self.kernels["cruncher"].clone() };
            Ok(self.lab.run(&with_apps(&self.blank, [App::of_kernel(kernel)]), &Options::default())?.cycles
                as f64)
        };
        Ok(1.0 - cycles("")? / cycles("yield")?)
    }
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let scale = bench.size(1000, 200);
    let eaters = |seed| Eaters::new(bench.lab, "k20", scale, seed);
    let first = eaters(plan::SEEDS[0])?;
    let mut findings = Findings::new(
        "GLoop: isolating applications that never end",
        format!(
            "On k20, with the time slice ({} cycles) and context bytes scaled down {scale} times; memory latency is not scaled, so a hand-over costs \
             far more of a slice than it would. The eaters have no random part, so there is no spread over seeds.",
            first.slice
        ),
    );

    let cases: Vec<_> = ["gloop:yield", "gloop:switch"]
        .iter()
        .flat_map(|policy| WEIGHTS.map(|weights| (*policy, weights)))
        .collect();
    let shares = in_parallel(&cases, |(policy, weights)| first.shares(weights, policy, bench.size(6, 12)))?;
    let mut sheet =
        Sheet::new("shares", "Shares against weights", ["policy", "weights", "promised", "measured", "STP"]);
    for ((policy, weights), (shares, stp)) in cases.iter().zip(&shares) {
        shares.iter().for_each(|&[promised, measured]| {
            sheet.row([policy.to_string(), format!("{weights:?}")], [promised, measured, *stp])
        });
    }
    findings.sheet(sheet);
    let points =
        || shares.iter().flat_map(|(shares, _)| shares).map(|&[promised, measured]| (promised, measured));
    let errors = || points().map(|(promised, measured)| relative_error(measured, promised));
    findings.figure(
        "mean_error",
        "share against weight: mean error",
        mean(errors()),
        "shares follow weights (recalled)",
    );
    findings.figure("worst_error", "share against weight: worst error", highest(errors()), "");
    findings.figure("stp", "STP of crunchers in time slices", mean(shares.iter().map(|&(_, stp)| stp)), "");
    findings.plot(
        Plot::new("Shares against weights", "share promised by the weight", "share of the progress")
            .diagonal()
            .points("crunchers", points()),
    );

    let cases: Vec<_> = EATERS.iter().flat_map(|eater| POLICIES.map(|policy| (*eater, policy))).collect();
    let isolation = in_parallel(&cases, |(eater, policy)| first.isolation(eater, policy))?;
    let header = ["eater", "policy", "requests served", "longest turnaround in slices", "eater progress"];
    let mut sheet = Sheet::new("isolation", "Four short requests beside an eater", header);
    cases.iter().zip(&isolation).for_each(|(&(eater, policy), &figures)| sheet.row([eater, policy], figures));
    findings.sheet(sheet);
    for (index, policy) in POLICIES.iter().enumerate() {
        let isolated = isolation.chunks(POLICIES.len()).filter(|eater| eater[index][0] == 4.0).count();
        let paper = if *policy == "gloop:yield" { "those that yield (abstract)" } else { "" };
        let label = format!("{policy}: eaters, of 3, beside which every request is served");
        findings.figure(&format!("{}_isolated", policy.replace(':', "_")), &label, isolated as f64, paper);
    }

    let costs = in_parallel(&TASK_LENGTHS, |&length| first.yield_cost(length))?;
    for (length, cost) in TASK_LENGTHS.iter().zip(costs) {
        let label = format!("speed lost to a yield point every {length} instructions");
        findings.figure(&format!("yield_cost_{length}"), &label, cost, "under about 0.1 (recalled)");
    }
    Ok(findings)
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
    fn shares_follow_weights() {
        let (shares, _) = eaters().shares(&[1, 3], "gloop:yield", 6).unwrap();
        assert!(shares.iter().all(|[promised, measured]| (promised - measured).abs() < 0.05), "{shares:?}");
    }
}
