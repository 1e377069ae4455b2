//! Judges a shared run against each application's run alone.
//!
//! An application that completed what it owed is judged by the turnaround of its complete requests, against the same
//! requests alone. An endless or starved one, or a single epoch, is judged by the cycles it needs alone to reach the same
//! count of instructions.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::FORMAT_VERSION;
use crate::instruction::LINE_BYTES;
use crate::record::{AppRun, Counts, Epoch, Run};
use crate::workload::{Goal, Parameters, Process, Workload};

/// The result of a scenario, as `--json` prints it. `docs/scenarios.md` defines each figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub version: u32,
    pub scenario: String,
    pub preset: String,
    pub policy: String,
    pub mechanism: String,
    pub seed: u64,
    pub cycles: u64,
    pub antt: f64,
    pub stp: f64,
    pub fairness: f64,
    pub ipc: f64,
    pub occupancy: f64,
    pub dram_gb_per_s: f64,
    pub apps: Vec<AppSummary>,
    pub settings: BTreeMap<String, u32>,
    pub parameters: Parameters,
    /// The line that an export of this scenario prints.
    pub result_line: String,
}

/// One application's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppSummary {
    pub name: String,
    pub status: Status,
    /// Complete requests.
    pub runs: u64,
    /// These four are for one complete request, or else for the whole run.
    pub blocks: u64,
    pub warp_instructions: u64,
    pub load_lines: u64,
    pub store_lines: u64,
    /// Mean turnaround, or else the cycles for which it had work.
    pub cycles: u64,
    pub cycles_alone: u64,
    pub normalized_progress: f64,
    pub ipc: f64,
    pub latency: Option<Distribution>,
    pub deadline: Option<u32>,
    pub deadline_misses: u64,
    pub preemptions: u64,
    pub preemption_latency: Option<Distribution>,
    pub saved_blocks: u64,
    pub migrated_blocks: u64,
    pub flushed_blocks: u64,
    pub wasted_instructions: u64,
    pub l1_hit_rate: Option<f64>,
    pub l2_hit_rate: Option<f64>,
    pub row_hit_rate: Option<f64>,
    pub mshr_stalls: u64,
    pub dram_gb_per_s: f64,
    /// Every counter of the RTL, over the whole run.
    pub counters: BTreeMap<String, u64>,
}

/// How far an application got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    /// The cycle limit came before it had completed what it owed.
    Unfinished,
    /// It has a kernel that never ends.
    Endless,
}

/// Of a set of times, in cycles. Percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distribution {
    pub mean: f64,
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
    pub max: u64,
}

impl Distribution {
    /// `None` if there are no times.
    pub fn of(times: impl IntoIterator<Item = u64>) -> Option<Self> {
        let mut times: Vec<u64> = times.into_iter().collect();
        times.sort_unstable();
        let max = *times.last()?;
        let rank = |percent: usize| times[(percent * times.len()).div_ceil(100) - 1];
        Some(Self {
            mean: times.iter().sum::<u64>() as f64 / times.len() as f64,
            p50: rank(50),
            p95: rank(95),
            p99: rank(99),
            max,
        })
    }
}

/// A scenario's result, with the runs behind it.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub summary: Summary,
    pub workload: Arc<Workload>,
    pub shared: Arc<Run>,
    /// For each application, a run in which it is the only one.
    pub alone: Vec<Arc<Run>>,
}

impl Measurement {
    pub(crate) fn new(workload: Arc<Workload>, shared: Arc<Run>, alone: Vec<Arc<Run>>) -> Self {
        let judge = |(index, process)| judge(process, &workload.parameters, &shared, index, &alone[index]);
        let apps: Vec<AppSummary> = workload.apps.iter().enumerate().map(judge).collect();
        let progress = || apps.iter().map(|app| app.normalized_progress);
        let total = |of: fn(&AppRun) -> u64| {
            shared.apps.iter().map(of).sum::<u64>() as f64 / shared.cycles.max(1) as f64
        };
        let (scenario, parameters) = (&workload.scenario, &workload.parameters);
        let summary = Summary {
            version: FORMAT_VERSION,
            scenario: scenario.name.clone(),
            preset: scenario.preset.clone(),
            policy: scenario.policy.clone(),
            mechanism: scenario.mechanism.clone(),
            seed: scenario.seed,
            cycles: shared.cycles,
            antt: progress().map(f64::recip).sum::<f64>() / apps.len() as f64,
            stp: progress().sum(),
            fairness: progress().fold(f64::INFINITY, f64::min) / progress().fold(0.0, f64::max),
            ipc: total(AppRun::useful_instructions),
            occupancy: total(|app| app.warp_cycles)
                / (parameters["num_sms"] * parameters["num_warps"]) as f64,
            dram_gb_per_s: apps.iter().map(|app| app.dram_gb_per_s).sum(),
            settings: scenario.settings.clone(),
            parameters: parameters.clone(),
            result_line: shared.result_line.clone(),
            apps,
        };
        Self { summary, workload, shared, alone }
    }

    /// Each epoch in which `app` had work throughout, with its true normalized progress over that epoch.
    pub fn epochs(&self, app: usize) -> Vec<(&Epoch, f64)> {
        let (shared, alone) = (&self.shared.apps[app], Pace::of(&self.alone[app]));
        let busy = BusyTime::of(shared, self.shared.cycles);
        let (mut issued, mut epochs) = (0, Vec::new());
        for epoch in &shared.epochs {
            let (start, end) = (epoch.cycles.start, epoch.cycles.end);
            let before = issued;
            issued += epoch.counts.get("issued").copied().unwrap_or(0);
            let cycles_alone =
                |issued: u64, cycle| alone.cycles_for(issued.saturating_sub(shared.wasted_by(cycle)));
            if end > start && busy.by(end) - busy.by(start) == end - start {
                epochs.push((
                    epoch,
                    (cycles_alone(issued, end) - cycles_alone(before, start)).max(0.0) / (end - start) as f64,
                ));
            }
        }
        epochs
    }
}

/// How far a run alone must get, to judge this part in a shared run.
pub(crate) fn goal_alone(process: &Process, shared: &AppRun) -> Goal {
    let in_epochs = shared.epochs.iter().filter_map(|epoch| epoch.counts.get("issued")).sum::<u64>();
    match status(process, shared) {
        Status::Complete => Goal {
            requests: shared.requests.len() as u32,
            instructions: in_epochs.saturating_sub(shared.wasted_by(u64::MAX)),
        },
        Status::Unfinished | Status::Endless => {
            Goal { requests: 0, instructions: shared.useful_instructions().max(1) }
        }
    }
}

/// Whether `alone` has got as far as `goal`, or as far as it can.
pub(crate) fn reaches(alone: &Run, goal: Goal) -> bool {
    let instructions = Pace::of(alone).points.last().map_or(0, |&(instructions, _)| instructions);
    alone.hit_limit
        || (alone.apps[0].requests.len() >= goal.requests as usize && instructions >= goal.instructions)
}

/// GB/s, from lines in each cycle.
pub(crate) fn gb_per_s(lines_per_cycle: f64, parameters: &Parameters) -> f64 {
    lines_per_cycle * f64::from(LINE_BYTES) * parameters["core_mhz"] as f64 / 1000.0
}

fn status(process: &Process, record: &AppRun) -> Status {
    match process.owed() as usize {
        0 => Status::Endless,
        owed if record.requests.len() < owed => Status::Unfinished,
        _ => Status::Complete,
    }
}

fn judge(process: &Process, parameters: &Parameters, run: &Run, app: usize, alone: &Run) -> AppSummary {
    let record = &run.apps[app];
    let status = status(process, record);
    let busy = BusyTime::of(record, run.cycles).by(run.cycles).max(1);
    let compared = record.requests.len().min(alone.apps[0].requests.len());
    let mean = |record: &AppRun| {
        record.requests[..compared].iter().map(|request| request.turnaround()).sum::<u64>() as f64
            / compared as f64
    };
    let (work, cycles, cycles_alone) = if status == Status::Complete && compared > 0 {
        (record.requests[0].work_so_far, mean(record), mean(&alone.apps[0]))
    } else {
        // An application that issued nothing is credited with one cycle, so that the means stay finite.
        let warp_instructions = record.useful_instructions();
        (
            Counts { warp_instructions, ..record.work },
            busy as f64,
            Pace::of(alone).cycles_for(warp_instructions).max(1.0),
        )
    };
    let waits = record.requests.iter().map(|request| request.turnaround());
    let overdue = waits.clone().chain(record.outstanding.iter().map(|arrival| run.cycles - arrival));
    let rate = |hits: u64, all: u64| (all > 0).then(|| hits as f64 / all as f64);
    let hit_rate = |hits, misses| rate(record.total(hits), record.total(hits) + record.total(misses));
    let dram_lines = record.total("dram_reads") + record.total("dram_writes");
    AppSummary {
        name: process.app.name.clone(),
        status,
        runs: record.requests.len() as u64,
        blocks: work.blocks,
        warp_instructions: work.warp_instructions,
        load_lines: work.load_lines,
        store_lines: work.store_lines,
        cycles: cycles.round() as u64,
        cycles_alone: cycles_alone.round() as u64,
        normalized_progress: cycles_alone / cycles,
        ipc: record.useful_instructions() as f64 / busy as f64,
        latency: Distribution::of(waits),
        deadline: process.app.deadline,
        deadline_misses: process
            .app
            .deadline
            .map_or(0, |deadline| overdue.filter(|&wait| wait > deadline.into()).count() as u64),
        preemptions: record.preemptions.len() as u64,
        preemption_latency: Distribution::of(record.preemptions.iter().map(|preemption| preemption.latency)),
        saved_blocks: record.saved_blocks,
        migrated_blocks: record.migrated_blocks,
        flushed_blocks: record.wasted.len() as u64,
        wasted_instructions: record.wasted_by(u64::MAX),
        l1_hit_rate: hit_rate("l1_hits", "l1_misses"),
        l2_hit_rate: hit_rate("l2_hits", "l2_misses"),
        row_hit_rate: rate(record.total("dram_row_hits").min(dram_lines), dram_lines),
        mshr_stalls: record.total("mshr_stalls"),
        dram_gb_per_s: gb_per_s(dram_lines as f64 / run.cycles.max(1) as f64, parameters),
        counters: record.counters.keys().map(|name| (name.clone(), record.total(name))).collect(),
    }
}

/// The cycles for which an application has had a request outstanding.
struct BusyTime {
    /// Disjoint and in order: start, end, and the busy cycles before the start.
    spans: Vec<(u64, u64, u64)>,
}

impl BusyTime {
    fn of(record: &AppRun, end: u64) -> Self {
        let unfinished = record.outstanding.first().map(|&arrival| (arrival, end));
        let (mut free_at, mut before, mut spans) = (0, 0, Vec::new());
        for (arrival, finish) in
            record.requests.iter().map(|request| (request.arrival, request.finish)).chain(unfinished)
        {
            let start = arrival.max(free_at);
            spans.push((start, finish, before));
            (free_at, before) = (finish, before + finish - start);
        }
        Self { spans }
    }

    fn by(&self, cycle: u64) -> u64 {
        let started = &self.spans[..self.spans.partition_point(|&(start, ..)| start <= cycle)];
        started.last().map_or(0, |&(start, end, before)| before + cycle.min(end) - start)
    }
}

/// Instructions against busy cycles, in a run alone. A longer run only adds points, so results do not depend on its length.
struct Pace {
    points: Vec<(u64, u64)>,
}

impl Pace {
    fn of(run: &Run) -> Self {
        let record = &run.apps[0];
        let busy = BusyTime::of(record, run.cycles);
        let readings = record.readings("issued");
        // The last reading is from wherever this run happened to end.
        let samples = readings[..readings.len().saturating_sub(usize::from(!run.hit_limit))].iter().copied();
        let ends =
            record.requests.iter().map(|request| (request.finish, request.work_so_far.warp_instructions));
        let mut points: Vec<_> =
            samples.chain(ends).chain([(0, 0)]).map(|(cycle, issued)| (issued, busy.by(cycle))).collect();
        points.sort_unstable();
        Self { points }
    }

    /// Interpolates, or beyond the last point keeps the mean rate.
    fn cycles_for(&self, instructions: u64) -> f64 {
        let after = self.points.partition_point(|&(issued, _)| issued < instructions);
        let (from, to) = match after {
            0 => return 0.0,
            _ if after == self.points.len() => ((0, 0), self.points[after - 1]),
            _ => (self.points[after - 1], self.points[after]),
        };
        from.1 as f64
            + (instructions - from.0) as f64 * (to.1 as f64 - from.1 as f64) / (to.0 - from.0).max(1) as f64
    }
}
