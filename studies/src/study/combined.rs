//! Beyond the papers: the `combined` estimator against HSM's, and the `combined` policy against the best of the others.

use super::findings::{Findings, Sheet};
use super::flare::{self, Grid, Pair, Trial};
use super::hsm::{self, Line};
use super::steady::{self, EPOCH, SCALE, Sample, Steady};
use super::{Bench, highest, in_parallel, lowest, mean};
use crate::report::Plot;
use crate::{Result, Scenario};

/// With FLARE's best configuration, these stand for the papers when there is a deadline.
const DEADLINE_RIVALS: [&str; 4] = ["ppq:yield", "dss:yield", "hsm_qos:yield", "gloop:yield"];
/// And these when there is none. Time slices cannot beat an STP of 1, which is counted as a rival too.
const THROUGHPUT_RIVALS: [&str; 3] = ["dss", "hsm_fair", "flare"];
/// The `combined` policy tries its layouts in about the first half of a run this many times as long as the others.
const COMBINED_STRETCH: u32 = 3;
/// In a contest with a deadline.
const REQUESTS: u32 = 4;

struct Round {
    split: Vec<Vec<Sample>>,
    within_sms: Vec<Vec<Sample>>,
    /// For some pairs: the mix under each rival, and last under `combined`.
    contests: Vec<Vec<Vec<Sample>>>,
    /// The first of `split` again, in a full study's first round.
    unscaled: Vec<Sample>,
}

fn round(bench: &Bench, line: &Line, seed: u64) -> Result<Round> {
    let steady = Steady::new(bench.lab, line.loaded_into(steady::blank("pascal", seed)), &bench.judged)?;
    // By default `flare` leaves the second application half of its blocks on every SM, and the first the rest.
    let share = |names: &Vec<String>, policy| {
        let stretch = match policy {
            "combined" => COMBINED_STRETCH,
            "hsm_fair" => hsm::POLICY_STRETCH,
            _ => 1,
        };
        steady.share(steady.apps(names), policy, stretch)
    };
    let policies = [&THROUGHPUT_RIVALS[..], &["combined"]].concat();
    let pairs = steady.groups(2, 6);
    let (contested, others) = pairs.split_at(pairs.len().min(bench.size(1, 3)));
    let contests = in_parallel(contested, |names| in_parallel(&policies, |policy| share(names, policy)))?;
    let split = steady.even_mixes()?;
    Ok(Round {
        unscaled: if bench.checks_unscaled(seed) {
            steady.unscaled().even(&steady::kernels(&split[0]))?
        } else {
            Vec::new()
        },
        split,
        within_sms: in_parallel(others, |names| share(names, "flare"))?,
        contests,
    })
}

impl Round {
    fn estimates(&self) -> impl Iterator<Item = &Sample> {
        self.split.iter().flatten().chain(self.shared_sms())
    }

    fn shared_sms(&self) -> impl Iterator<Item = &Sample> {
        let under_flare = self.contests.iter().map(|contest| &contest[THROUGHPUT_RIVALS.len() - 1]);
        under_flare.chain(&self.within_sms).flatten()
    }
}

struct Contest {
    seed: u64,
    pair: String,
    /// Each of [`DEADLINE_RIVALS`], and last FLARE.
    rivals: Vec<Trial>,
    combined: Trial,
}

impl Contest {
    fn of(pair: &Pair, grid: &Grid) -> Result<Self> {
        let mut scenario: Scenario = pair.scenario.clone();
        let deadline = scenario.apps[0].deadline.unwrap_or(1);
        // Each rival is told of the deadline in its own terms.
        scenario.apps[0].target = 0.5;
        scenario.settings.insert("slice".to_owned(), deadline / 2);
        let mut rivals = in_parallel(&DEADLINE_RIVALS, |policy| pair.trial(&scenario.with_policy(policy)))?;
        let score = |trial: &Trial| trial.best_effort - trial.misses as f64;
        rivals.extend(pair.surface(grid)?.0.into_values().max_by(|a, b| score(a).total_cmp(&score(b))));
        Ok(Self { seed: scenario.seed, pair: pair.name.clone(), rivals, combined: pair.under("combined")? })
    }

    fn fewest_misses(&self) -> usize {
        self.rivals.iter().map(|trial| trial.misses).min().unwrap_or(0)
    }

    /// Over the best of the rivals that miss the fewest deadlines.
    fn gain(&self) -> f64 {
        let punctual = self.rivals.iter().filter(|trial| trial.misses == self.fewest_misses());
        self.combined.best_effort / highest(punctual.map(|trial| trial.best_effort))
    }
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let line = Line::fit(bench, "pascal")?;
    let rounds = bench.for_each_seed(|seed| Ok(vec![round(bench, &line, seed)?]))?;
    let contests = bench.for_each_seed(|seed| {
        // The contests with a deadline have kernels of their own.
        if bench.own_kernels {
            return Ok(Vec::new());
        }
        let pairs = flare::pairs(bench, &line.loaded_into(steady::blank("pascal", seed)), false, REQUESTS)?;
        in_parallel(&pairs, |pair| Contest::of(pair, &Grid::COARSE))
    })?;
    let mut findings = Findings::new(
        "Combined: an estimator and a policy from all five papers",
        format!(
            "On pascal, with epochs ({EPOCH} cycles) and context bytes scaled down {SCALE} times. Both estimators run side by side in the hardware, on \
             even splits and on pairs that share every SM; their constants come from other kernels. The policy is held against the best rival for \
             each pair, FLARE's after an exhaustive search."
        ),
    );
    report_estimates(&mut findings, &rounds);
    report_policy(&mut findings, &rounds, &contests);
    Ok(findings)
}

fn report_estimates(findings: &mut Findings, rounds: &[Round]) {
    let samples: Vec<&Sample> = rounds.iter().flat_map(Round::estimates).collect();
    let filling = || samples.iter().filter(|sample| sample.fills_the_gpu && !sample.is_starved());
    for (estimator, prefix) in [("combined", ""), ("hsm", "hsm_")] {
        steady::report_errors(findings, &samples, (estimator, prefix), ["", ""]);
        let errors = rounds
            .iter()
            .flat_map(Round::shared_sms)
            .filter(|sample| !sample.is_starved())
            .map(|sample| (sample.seed, sample.error(estimator)));
        findings.mean(
            &format!("{prefix}mean_error_within_sms"),
            &format!("{estimator} estimate: mean error, sharing SMs"),
            errors,
            "",
        );
    }
    let error = |estimator| mean(filling().map(|sample| sample.error(estimator)));
    findings.figure(
        "error_over_hsm",
        "mean error over HSM's (our target: 0.5)",
        error("combined") / error("hsm"),
        "",
    );
    let starved = samples.iter().filter(|sample| sample.is_starved()).count();
    findings.figure(
        "starved",
        "applications that issued nothing, and so are in no error",
        starved as f64,
        "",
    );
    let estimators = ["hsm", "combined"];
    findings.sheet(steady::sheet(
        "estimates",
        "Normalized progress on an even split",
        rounds.iter().flat_map(|round| &round.split).flatten(),
        &estimators,
    ));
    findings.sheet(steady::sheet(
        "within_sms",
        "Normalized progress, sharing every SM",
        rounds.iter().flat_map(Round::shared_sms),
        &estimators,
    ));
    findings.sheet(steady::sheet(
        "unscaled",
        "The first mix on an even split, unscaled",
        &rounds[0].unscaled,
        &estimators,
    ));
    let points =
        |estimator| filling().map(move |sample| (sample.progress, sample.window.estimate(estimator)));
    let plot =
        Plot::new("Both estimates against the truth", "true normalized progress", "estimate").diagonal();
    findings.plot(plot.points("combined", points("combined")).points("HSM", points("hsm")));
}

fn report_policy(findings: &mut Findings, rounds: &[Round], contests: &[Contest]) {
    let header = [&["mix", "seed"][..], &THROUGHPUT_RIVALS, &["combined"]].concat();
    let (mut sheet, mut gains) = (Sheet::new("throughput", "STP, with no deadline", header), Vec::new());
    for contest in rounds.iter().flat_map(|round| &round.contests) {
        let (first, stps) = (&contest[0][0], contest.iter().map(|mix| steady::stp(mix)).collect::<Vec<_>>());
        let (rivals, combined) = stps.split_at(THROUGHPUT_RIVALS.len());
        gains.push((first.seed, combined[0] / highest(rivals.iter().copied()).max(1.0)));
        sheet.row([&first.mix], [first.seed as f64].into_iter().chain(stps));
    }
    findings.sheet(sheet);
    findings.mean("stp_gain", "no deadline: STP over the best rival's (our target: 1)", gains.clone(), "");
    findings.figure(
        "worst_stp_gain",
        "the same, worst pair",
        lowest(gains.iter().map(|&(_, gain)| gain)),
        "",
    );

    if contests.is_empty() {
        return;
    }
    let header = [
        "pair",
        "policy",
        "seed",
        "best-effort progress",
        "deadlines missed",
        "longest turnaround over deadline",
    ];
    let mut sheet = Sheet::new("deadlines", "With a deadline", header);
    for contest in contests {
        let policies = DEADLINE_RIVALS.into_iter().chain(["flare:yield", "combined"]);
        for (policy, trial) in policies.zip(contest.rivals.iter().chain([&contest.combined])) {
            sheet.row(
                [&contest.pair, policy],
                [contest.seed as f64, trial.best_effort, trial.misses as f64, trial.lateness],
            );
        }
    }
    findings.sheet(sheet);
    let label = "with a deadline: best-effort progress over the best punctual rival's (our target: 1)";
    findings.mean(
        "best_effort_gain",
        label,
        contests.iter().map(|contest| (contest.seed, contest.gain())),
        "",
    );
    findings.figure(
        "worst_best_effort_gain",
        "the same, worst pair",
        lowest(contests.iter().map(Contest::gain)),
        "",
    );
    let fewest = contests.iter().map(|contest| contest.fewest_misses() as f64).sum();
    findings.figure("rival_deadline_misses", "deadlines missed by those rivals", fewest, "");
    findings.figure(
        "deadline_misses",
        "deadlines missed by combined",
        contests.iter().map(|contest| contest.combined.misses as f64).sum(),
        "",
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimator_beats_hsm_on_a_kernel_that_saturates_the_network_and_within_sms() {
        for (kernels, policy) in
            [(["few_warps", "dram_random"], "even"), (["special", "arithmetic"], "flare")]
        {
            let (steady, names) = steady::on_tiny(&kernels);
            let mix = steady.share(steady.apps(&names), policy, 1).unwrap();
            let error = |estimator| mean(mix.iter().map(|sample| sample.error(estimator)));
            assert!(error("combined") < error("hsm"), "{kernels:?}: {} {}", error("combined"), error("hsm"));
        }
    }

    #[test]
    fn the_policy_beats_an_even_split_of_unlike_kernels() {
        let (steady, names) = steady::on_tiny(&["dram_read", "special"]);
        let stp = |policy, stretch| steady::stp(&steady.share(steady.apps(&names), policy, stretch).unwrap());
        assert!(stp("combined", 3) > stp("even", 1));
    }

    #[test]
    fn the_policy_meets_deadlines_beside_blocks_that_are_slow_to_yield_and_beats_preemption() {
        let kernels = crate::study::plan::flare().unwrap();
        let (lab, blank) = (crate::study::test_lab(), steady::blank("tiny", 1));
        let pair = Pair::new(lab, &blank, &kernels["lc_filter"], &kernels["be_hash"], 6).unwrap();
        let [combined, preemption] = ["combined", "ppq:yield"].map(|policy| pair.under(policy).unwrap());
        assert_eq!(combined.misses, 0);
        assert!(combined.best_effort > preemption.best_effort, "{combined:?} {preemption:?}");
    }
}
