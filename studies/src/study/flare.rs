//! After FLARE (Han et al., LCPC 2019): a latency-critical application beside a best-effort one, within the same SMs.

use std::collections::BTreeMap;

use super::findings::{Findings, Sheet};
use super::{Bench, highest, in_parallel, lowest, mean, plan, relative_error, with_apps};
use crate::record::{AppRun, Run};
use crate::report::Plot;
use crate::{App, Arrivals, Kernel, Lab, Options, Result, Scenario};

/// A request's deadline is this many times its time alone.
const SLACK: f64 = 2.0;
/// Requests arrive this many deadlines apart.
const PERIOD: f64 = 1.25;
/// The best-effort kernel has the GPU to itself for this long before the first request.
const HEAD_START: u64 = 1500;

/// Indices into the lists of SMs to share and of blocks to give up on each. Both grow towards the critical application.
type Spot = (usize, usize);

/// Two applications, and how each runs alone.
pub struct Pair<'a> {
    lab: &'a Lab,
    pub name: String,
    pub scenario: Scenario,
    cycles_alone: f64,
    best_effort_ipc: f64,
    /// For each of the two: how far it is from compute-bound (0) towards memory-bound (1).
    intensity: [f64; 2],
}

/// One pair under one policy.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The sum of both normalized progresses, while a request is being served.
    pub utilisation: f64,
    /// The best-effort kernel's normalized progress from the first request to the end of the last period.
    pub best_effort: f64,
    /// The longest turnaround over the deadline.
    pub lateness: f64,
    pub misses: usize,
}

/// The instructions issued by `cycle` and not flushed, between the two nearest readings.
fn issued_by(record: &AppRun, cycle: u64) -> f64 {
    let readings = record.readings("issued");
    let after = readings.partition_point(|&(at, _)| at < cycle).min(readings.len() - 1);
    let ((from, before), (to, total)) =
        (after.checked_sub(1).map_or((0, 0), |index| readings[index]), readings[after]);
    let issued = before as f64
        + (total - before) as f64 * ((cycle - from) as f64 / (to - from).max(1) as f64).min(1.0);
    issued - record.wasted_by(cycle) as f64
}

fn intensity(run: &Run, peak_ipc: f64, peak_lines: f64) -> f64 {
    let memory = run.apps[0].total("dram_reads") as f64 / peak_lines;
    memory / (memory + run.apps[0].total("issued") as f64 / peak_ipc)
}

impl<'a> Pair<'a> {
    pub fn new(
        lab: &'a Lab,
        blank: &Scenario,
        critical: &Kernel,
        best_effort: &Kernel,
        requests: u32,
    ) -> Result<Self> {
        const MEASURED: std::ops::Range<u64> = HEAD_START..5 * HEAD_START;
        let first = App { priority: 1, requests: Some(1), ..App::of_kernel(critical.clone()) };
        let second = App::of_kernel(best_effort.clone());
        let request = lab.run(&with_apps(blank, [first.clone()]), &Options::default())?;
        let background = Scenario { max_cycles: Some(MEASURED.end), ..with_apps(blank, [second.clone()]) };
        let parameters = lab.workload(&background)?.parameters;
        let background = lab.run(&background, &Options::default())?;

        let deadline = SLACK * request.cycles as f64;
        let period = (PERIOD * deadline) as u32;
        let first = App {
            deadline: Some(deadline as u32),
            start: HEAD_START,
            arrivals: Arrivals::Periodic(period),
            requests: None,
            ..first
        };
        let peak_ipc = (parameters["num_sms"] * parameters["num_schedulers"]) as f64;
        let peak_lines = parameters["dram_gbps"] as f64 / crate::metrics::gb_per_s(1.0, &parameters);
        let issued = |cycle| issued_by(&background.apps[0], cycle);
        Ok(Self {
            lab,
            name: format!("{}+{}", critical.name, best_effort.name),
            scenario: Scenario {
                max_cycles: Some(HEAD_START + u64::from(requests * period) - 1),
                ..with_apps(blank, [first, second])
            },
            cycles_alone: request.cycles as f64,
            best_effort_ipc: (issued(MEASURED.end) - issued(MEASURED.start))
                / (MEASURED.end - MEASURED.start) as f64,
            intensity: [&request, &background].map(|run| intensity(run, peak_ipc, peak_lines)),
        })
    }

    pub fn trial(&self, scenario: &Scenario) -> Result<Trial> {
        let run = self.lab.run(scenario, &Options::default())?;
        let (critical, deadline) = (&run.apps[0], f64::from(scenario.apps[0].deadline.unwrap_or(1)));
        let progress = |from, to| {
            (issued_by(&run.apps[1], to) - issued_by(&run.apps[1], from))
                / self.best_effort_ipc
                / (to - from) as f64
        };
        let unfinished = critical.outstanding.iter().map(|&arrival| run.cycles - arrival);
        let lateness: Vec<f64> = critical
            .requests
            .iter()
            .map(|request| request.turnaround())
            .chain(unfinished)
            .map(|wait| wait as f64 / deadline)
            .collect();
        let during = |request: &crate::record::Request| {
            self.cycles_alone / request.turnaround() as f64 + progress(request.arrival, request.finish)
        };
        Ok(Trial {
            utilisation: mean(critical.requests.iter().map(during)),
            best_effort: progress(HEAD_START, run.cycles),
            misses: lateness.iter().filter(|&&lateness| lateness > 1.0).count(),
            lateness: highest(lateness),
        })
    }

    pub fn under(&self, policy: &str) -> Result<Trial> {
        self.trial(&self.scenario.with_policy(policy))
    }

    /// Tries every configuration.
    pub fn surface(&self, grid: &Grid) -> Result<Surface> {
        let spots: Vec<Spot> = (0..grid.sms.len())
            .flat_map(|sms| (0..grid.blocks.len()).map(move |blocks| (sms, blocks)))
            .collect();
        let trial = |&(sms, blocks): &Spot| {
            let mut scenario = self.scenario.with_policy("flare:yield");
            (scenario.apps[0].sms, scenario.apps[0].yield_blocks) = (grid.sms[sms], grid.blocks[blocks]);
            Ok(((sms, blocks), self.trial(&scenario)?))
        };
        Ok(Surface(in_parallel(&spots, trial)?.into_iter().collect()))
    }
}

/// The configurations. The best-effort kernels put 8 blocks on an SM.
pub struct Grid {
    sms: &'static [u32],
    blocks: &'static [u32],
}

impl Grid {
    pub const COARSE: Self = Self { sms: &[14, 21, 28], blocks: &[4, 6, 8] };
    const FINE: Self = Self { sms: &[7, 14, 21, 28], blocks: &[2, 4, 5, 6, 8] };

    fn name(&self, (sms, blocks): Spot) -> String {
        format!("{} x {}", self.sms[sms], self.blocks[blocks])
    }
}

/// The trial of each configuration.
pub struct Surface(pub BTreeMap<Spot, Trial>);

impl Surface {
    /// Meeting the deadlines comes first, then utilisation. Short of that, being less late is better.
    fn best_of(&self, spots: impl IntoIterator<Item = Spot>) -> Spot {
        let score = |spot: &Spot| {
            if self.0[spot].misses == 0 { self.0[spot].utilisation } else { -self.0[spot].lateness }
        };
        spots.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or_default()
    }

    fn best(&self) -> Spot {
        self.best_of(self.0.keys().copied())
    }

    /// Climbs from `start` to a local optimum, and gives that and the configurations probed. From one that misses a
    /// deadline it looks only towards more resources.
    fn search(&self, start: Spot) -> (Spot, Vec<Spot>) {
        let (mut at, mut probed) = (start, vec![start]);
        loop {
            let steps = [(1, 0), (0, 1), (-1, 0), (0, -1)].into_iter().take(if self.0[&at].misses == 0 {
                4
            } else {
                2
            });
            let neighbours = steps.filter_map(|(sms, blocks)| {
                Some((at.0.checked_add_signed(sms)?, at.1.checked_add_signed(blocks)?))
            });
            let fresh: Vec<Spot> =
                neighbours.filter(|spot| self.0.contains_key(spot) && !probed.contains(spot)).collect();
            probed.extend(&fresh);
            let best = self.best_of(probed.iter().copied());
            let next = if self.0[&best].misses == 0 || fresh.is_empty() {
                best
            } else {
                self.best_of(fresh.iter().copied())
            };
            if next == at || fresh.is_empty() {
                return (best, probed);
            }
            at = next;
        }
    }
}

/// A scenario for [`Pair`], with no applications yet.
fn blank(seed: u64) -> Scenario {
    Scenario { seed, ..Scenario::new("pascal", Vec::new()) }
}

/// Every pair of microbenchmarks, or else random pairs in which each judged kernel appears once.
pub fn pairs<'a>(bench: &Bench<'a>, blank: &Scenario, micro: bool, requests: u32) -> Result<Vec<Pair<'a>>> {
    let kernels = plan::flare()?;
    let side = |prefix| {
        kernels
            .values()
            .filter(|kernel| kernel.name.starts_with(prefix) && kernel.name.ends_with("_micro") == micro)
            .collect::<Vec<_>>()
    };
    let (critical, best_effort) = (side("lc_"), plan::shuffled(&side("be_"), blank.seed, 0));
    let pairs: Vec<_> = if micro {
        critical.iter().flat_map(|first| best_effort.iter().map(move |second| (*first, *second))).collect()
    } else {
        critical.into_iter().zip(best_effort).collect()
    };
    in_parallel(&pairs, |(first, second)| Pair::new(bench.lab, blank, first, second, requests))
}

struct Outcome {
    seed: u64,
    name: String,
    start: Spot,
    /// The utilisation that the microbenchmarks reached there.
    expected: f64,
    found: Spot,
    probed: Vec<Spot>,
    surface: Surface,
    preemption: Trial,
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let (grid, requests) = (bench.size(Grid::COARSE, Grid::FINE), bench.size(1, 3));
    let micro = pairs(bench, &blank(plan::SEEDS[0]), true, 1)?;
    let judged = bench.for_each_seed(|seed| pairs(bench, &blank(seed), false, requests))?;
    let nearest = |pair: &Pair| {
        let distance = |index: &usize| {
            (micro[*index].intensity[0] - pair.intensity[0])
                .hypot(micro[*index].intensity[1] - pair.intensity[1])
        };
        (0..micro.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    };
    let needed: Vec<usize> =
        (0..micro.len()).filter(|&index| judged.iter().any(|pair| nearest(pair) == index)).collect();
    let known: BTreeMap<_, _> =
        in_parallel(&needed, |&index| Ok((index, micro[index].surface(&grid)?)))?.into_iter().collect();
    let outcomes = in_parallel(&judged, |pair| {
        let (surface, model) = (pair.surface(&grid)?, &known[&nearest(pair)]);
        let start = model.best();
        let (found, probed) = surface.search(start);
        Ok(Outcome {
            seed: pair.scenario.seed,
            name: pair.name.clone(),
            start,
            expected: model.0[&start].utilisation,
            found,
            probed,
            surface,
            preemption: pair.under("ppq:yield")?,
        })
    })?;
    Ok(report(&outcomes, &grid, requests))
}

fn report(outcomes: &[Outcome], grid: &Grid, requests: u32) -> Findings {
    let mut findings = Findings::new(
        "FLARE-style sharing: a deadline, and the rest of the GPU for best-effort work",
        format!(
            "On pascal, unscaled. A request's deadline is {SLACK} times its time alone. A configuration is (SMs x blocks that the best-effort kernel gives up on each); \
             there are {}. The search starts from the best one of the nearest microbenchmark pair, and each probe is a run of {requests} request(s). \
             Utilisation is the sum of both normalized progresses while a request is served.",
            grid.sms.len() * grid.blocks.len()
        ),
    );
    let each = |of: fn(&Outcome) -> f64| outcomes.iter().map(move |outcome| (outcome.seed, of(outcome)));
    let gain: fn(&Outcome) -> f64 = |outcome| outcome.found().utilisation / outcome.preemption.utilisation;
    findings.mean(
        "utilisation_gain",
        "utilisation over whole-GPU preemption's",
        each(gain),
        "1.39 (abstract; its metric is not known)",
    );
    findings.figure("worst_utilisation_gain", "the same, worst pair", lowest(outcomes.iter().map(gain)), "");
    let throughput = each(|outcome| outcome.found().best_effort / outcome.preemption.best_effort);
    findings.mean(
        "best_effort_gain",
        "best-effort progress in the whole run, over preemption's",
        throughput,
        "",
    );
    let gap = each(|outcome| outcome.found().utilisation / outcome.best().utilisation);
    findings.mean("fraction_of_exhaustive", "utilisation over exhaustive search's", gap, "");
    let errors =
        each(|outcome| relative_error(outcome.expected, outcome.surface.0[&outcome.start].utilisation));
    findings.mean(
        "mean_error",
        "the microbenchmarks' utilisation at the start, as a prediction: mean error",
        errors.filter(|(_, error)| error.is_finite()),
        "",
    );
    findings.mean("probes", "probes", each(|outcome| outcome.probed.len() as f64), "");
    findings.mean(
        "misses_in_search",
        "deadlines missed in the search",
        each(|outcome| outcome.misses() as f64),
        "",
    );
    findings.mean(
        "misses_after_search",
        "deadlines missed in the configuration found",
        each(|outcome| outcome.found().misses as f64),
        "",
    );

    let header =
        ["pair", "start", "found", "best", "seed", "probes", "misses", "preemption", "search", "exhaustive"];
    let mut sheet = Sheet::new("pairs", "The search, and utilisation", header);
    for outcome in outcomes {
        let spots = [outcome.start, outcome.found, outcome.surface.best()].map(|spot| grid.name(spot));
        let counts = [outcome.seed as f64, outcome.probed.len() as f64, outcome.misses() as f64];
        let utilisations =
            [outcome.preemption, outcome.found(), outcome.best()].map(|trial| trial.utilisation);
        sheet.row([outcome.name.clone()].into_iter().chain(spots), counts.into_iter().chain(utilisations));
    }
    findings.sheet(sheet);
    let first_seed: Vec<_> = outcomes.iter().filter(|outcome| outcome.seed == plan::SEEDS[0]).collect();
    let bars = |of: fn(&Outcome) -> Trial| first_seed.iter().map(move |outcome| of(outcome).utilisation);
    let plot = Plot::new("Utilisation while a request is served", "pair", "sum of normalized progress")
        .categories(first_seed.iter().map(|outcome| &outcome.name));
    findings.plot(
        plot.bars("preemption", bars(|outcome| outcome.preemption))
            .bars("search", bars(Outcome::found))
            .bars("exhaustive", bars(Outcome::best)),
    );
    findings
}

impl Outcome {
    fn found(&self) -> Trial {
        self.surface.0[&self.found]
    }

    fn best(&self) -> Trial {
        self.surface.0[&self.surface.best()]
    }

    fn misses(&self) -> usize {
        self.probed.iter().map(|spot| self.surface.0[spot].misses).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unlike_kernels_side_by_side_use_the_gpu_better_than_preemption() {
        let (kernels, blank) = (plan::flare().unwrap(), Scenario { preset: "tiny".to_owned(), ..blank(1) });
        let (critical, best_effort) = (&kernels["lc_memory_micro"], &kernels["be_compute_micro"]);
        let pair = Pair::new(crate::study::test_lab(), &blank, critical, best_effort, 2).unwrap();
        let surface = pair.surface(&Grid { sms: &[2, 3, 4], blocks: &[3, 4] }).unwrap();
        let (best, preemption) = (surface.0[&surface.best()], pair.under("ppq:yield").unwrap());
        assert_eq!((best.misses, preemption.misses), (0, 0));
        assert!(best.utilisation > preemption.utilisation && best.best_effort > preemption.best_effort);
    }

    #[test]
    fn the_search_climbs_out_of_missed_deadlines_and_stops_at_a_peak() {
        let trial = |(sms, blocks): Spot| {
            let misses = usize::from(sms + blocks < 4);
            Trial {
                utilisation: 9.0 - (sms + 2 * blocks) as f64 / 2.0,
                best_effort: 0.0,
                lateness: 5.0 - (sms + blocks) as f64,
                misses,
            }
        };
        let surface =
            Surface((0..16).map(|index| (index / 4, index % 4)).map(|spot| (spot, trial(spot))).collect());
        assert_eq!(surface.best(), (3, 1));
        for &start in surface.0.keys() {
            let (found, probed) = surface.search(start);
            assert_eq!(found.0 + found.1, 4, "from {start:?}");
            assert!(probed.len() < surface.0.len());
        }
    }
}
