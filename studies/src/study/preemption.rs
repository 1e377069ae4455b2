//! Preemptive multiprogramming (Tanasić et al., ISCA 2014): priority and DSS, with context switch and with draining.

use serde::Deserialize;

use super::findings::{Findings, Sheet};
use super::{Bench, highest, in_parallel, lowest, mean, plan, relative_error, with_apps};
use crate::instruction::{LINE_BYTES, WARP_THREADS};
use crate::kernel::mix;
use crate::metrics::{Status, Summary, gb_per_s};
use crate::report::Plot;
use crate::workload::Parameters;
use crate::{App, Arrivals, Error, Kernel, Lab, Options, Place, Result, Scenario, Work};

const PROCESSES: [usize; 4] = [2, 4, 6, 8];
/// The first four are compared on a mix with an urgent process, the rest on one of equals. FCFS and NPQ never
/// preempt, so the mechanism makes no difference to them.
const POLICIES: [&str; 7] = ["fcfs", "npq", "ppq:switch", "ppq:drain", "fcfs", "dss:switch", "dss:drain"];
const FCFS: usize = 0;
const NPQ: usize = 1;
const PPQ_SWITCH: usize = 2;
const PPQ_DRAIN: usize = 3;
const FCFS_EQUALS: usize = 4;
const DSS_SWITCH: usize = 5;
const DSS_DRAIN: usize = 6;
/// Longer grids are cut to this.
const MOST_WAVES: f64 = 4.0;
/// The host's time before each launch.
const GAP_MICROSECONDS: f64 = 10.0;
/// The urgent process arrives at a random time up to this.
const ARRIVAL_MICROSECONDS: f64 = 500.0;
/// The blocks of a kernel are longer or shorter than their mean by up to this.
const SPREAD: f64 = 0.25;
/// These also run unscaled: an urgent process beside one with short blocks and, in a full study, one with long ones.
const UNSCALED_MIXES: [[&str; 2]; 2] = [["spmv", "lbm"], ["spmv", "mri-q"]];

/// A line of `plans/parboil.csv`.
#[derive(Clone, Deserialize)]
struct Row {
    app: String,
    kernel: String,
    microseconds: f64,
    blocks: u32,
    shared_bytes: u32,
    registers: u32,
    blocks_per_sm: u32,
}

/// Makes Parboil-like processes for one GPU.
#[derive(Clone)]
struct Parboil {
    rows: Vec<Row>,
    parameters: Parameters,
    /// Divides block lengths, host gaps and context bytes.
    scale: u32,
}

impl Parboil {
    fn new(lab: &Lab, scale: u32) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(plan::PARBOIL.as_bytes());
        let rows = reader.deserialize().collect::<Result<_, _>>().map_err(Error::failed)?;
        Ok(Self { rows, parameters: lab.rtl().parameters("k20").map_err(Error::refused)?, scale })
    }

    fn get(&self, parameter: &str) -> f64 {
        self.parameters[parameter] as f64
    }

    fn cycles(&self, microseconds: f64) -> f64 {
        microseconds * self.get("core_mhz") / f64::from(self.scale)
    }

    /// The row's resources, and a chain of slow instructions that keeps a block on its SM for the time of one wave.
    fn kernel(&self, row: &Row) -> Kernel {
        let waves = f64::from(row.blocks) / (self.get("num_sms") * f64::from(row.blocks_per_sm));
        // The fewest warps that hold its registers and keep one more block off the SM.
        let crowding = self.get("num_warps") as u32 / (row.blocks_per_sm + 1) + 1;
        let limited = row.registers * (row.blocks_per_sm + 1) > self.get("num_registers") as u32
            || row.blocks_per_sm >= self.get("num_blocks") as u32;
        let warps =
            row.registers.div_ceil(255 * WARP_THREADS).max(if limited { 1 } else { crowding.min(32) });
        let resident = f64::from(warps * row.blocks_per_sm) * waves.min(1.0);
        let step =
            self.get("sfu_latency").max(resident / self.get("num_schedulers") * self.get("sfu_interval"));
        let steps = (self.cycles(row.microseconds / waves.ceil()) / step).round().max(1.0);
        Kernel {
            name: row.kernel.clone(),
            about: String::new(),
            blocks: None,
            waves: Some(waves.min(MOST_WAVES)),
            threads: warps * WARP_THREADS,
            registers: row.registers / (warps * WARP_THREADS),
            shared: row.shared_bytes,
            spread: SPREAD,
            body: format!("loop {steps}\nx = sfu x\nend\nstore output stream x\n"),
            place: Place::default(),
        }
    }

    /// Launches each of its kernels once.
    fn app(&self, name: &str) -> App {
        let rows = self.rows.iter().filter(|row| row.app == name);
        let mut app = App::new(name, rows.map(|row| Work::Kernel(self.kernel(row))));
        app.kernels.iter_mut().for_each(|launch| launch.gap = self.cycles(GAP_MICROSECONDS) as u32);
        app
    }

    fn blank(&self, seed: u64) -> Scenario {
        Scenario { seed, context_scale: self.scale, ..Scenario::new("k20", Vec::new()) }
    }

    /// The first process is urgent and runs once. The others restart until all have completed.
    fn scenario(&self, names: &[&str], seed: u64, arrival_microseconds: f64) -> Scenario {
        let mut scenario = with_apps(&self.blank(seed), names.iter().map(|name| self.app(name)));
        let urgent = &mut scenario.apps[0];
        (urgent.priority, urgent.arrivals, urgent.start) =
            (1, Arrivals::Once, self.cycles(arrival_microseconds) as u64);
        scenario.name = names.join("+");
        scenario
    }

    fn random_mix(&self, processes: usize, seed: u64, draw: u32) -> Scenario {
        let mut names: Vec<&str> = self.rows.iter().map(|row| row.app.as_str()).collect();
        names.dedup();
        let draw = draw * 16 + processes as u32;
        let arrival = ARRIVAL_MICROSECONDS * f64::from(mix(seed as u32, draw)) / f64::from(u32::MAX);
        self.scenario(&plan::shuffled(&names, seed, draw)[..processes], seed, arrival)
    }
}

/// One mix under each of some policies.
struct Mix(Vec<Summary>);

impl Mix {
    /// Under the first `count` of [`POLICIES`].
    fn measure(lab: &Lab, urgent: &Scenario, count: usize) -> Result<Self> {
        let mut equals = urgent.clone();
        equals.apps[0] = App { priority: 0, arrivals: Arrivals::Restart, start: 0, ..urgent.apps[0].clone() };
        let measure = |&index: &usize| {
            let (scenario, policy) = (if index < FCFS_EQUALS { urgent } else { &equals }, POLICIES[index]);
            let summary = lab.measure(&scenario.with_policy(policy), &Options::default())?.summary;
            match summary.apps.iter().find(|app| app.status != Status::Complete) {
                Some(app) => Err(Error::failed(format!(
                    "under {policy}, `{}` never completed in the mix {}",
                    app.name, scenario.name
                ))),
                None => Ok(summary),
            }
        };
        in_parallel(&Vec::from_iter(0..count), measure).map(Self)
    }

    fn processes(&self) -> usize {
        self.0[FCFS].apps.len()
    }

    fn turnaround_gain(&self, policy: usize) -> f64 {
        self.0[FCFS].apps[0].cycles as f64 / self.0[policy].apps[0].cycles as f64
    }

    fn antt_gain(&self, policy: usize) -> f64 {
        self.0[FCFS_EQUALS].antt / self.0[policy].antt
    }

    fn fairness_gain(&self, policy: usize) -> f64 {
        self.0[policy].fairness / self.0[FCFS_EQUALS].fairness
    }

    /// PPQ is held against NPQ, and DSS against FCFS.
    fn stp_loss(&self, policy: usize) -> f64 {
        self.0[if policy < FCFS_EQUALS { NPQ } else { FCFS_EQUALS }].stp / self.0[policy].stp
    }
}

/// For a full GPU of the row's blocks, unscaled: the bytes on one SM, the cycles that they need of the DRAM, and the
/// cycles until the last SM was free.
fn save_time(lab: &Lab, parboil: &Parboil, row: &Row) -> Result<[f64; 3]> {
    const FILLED: u64 = 500;
    let kernel = Kernel {
        spread: 0.0,
        body: "loop forever\nx = sfu x\nend\n".to_owned(),
        ..parboil.kernel(row).with_waves(1.0)
    };
    let intruder = Kernel {
        name: "intruder".to_owned(),
        body: "loop forever\nwait_io cycles=100000\nend\n".to_owned(),
        ..kernel.clone()
    };
    let apps = vec![
        App::of_kernel(kernel),
        App { priority: 1, start: FILLED, ..App::of_kernel(intruder.with_blocks(1)) },
    ];
    let mut scenario =
        Scenario { max_cycles: Some(FILLED + 1), ..Scenario::new("k20", apps).with_policy("ppq:switch") };
    let grid = lab.workload(&scenario)?.apps[0].grids[0].clone();
    let lines = f64::from(grid.blocks * grid.context_lines);
    let ideal = gb_per_s(lines, &parboil.parameters) / parboil.get("dram_gbps");
    scenario.max_cycles = Some(4 * (FILLED + ideal as u64));
    let run = lab.run(&scenario, &Options::default())?;
    if run.apps[0].saved_blocks < grid.blocks.into() {
        return Err(Error::failed(format!(
            "saving `{}` takes more than four times its bytes over the bandwidth",
            row.kernel
        )));
    }
    let measured = highest(run.apps[0].preemptions.iter().map(|preemption| preemption.latency as f64));
    Ok([lines * f64::from(LINE_BYTES) / parboil.get("num_sms"), ideal, measured])
}

pub fn run(bench: &Bench) -> Result<Findings> {
    let parboil = Parboil::new(bench.lab, bench.size(128, 64))?;
    let draws: Vec<_> = PROCESSES
        .iter()
        .flat_map(|&processes| (0..bench.size(1, 2)).map(move |draw| (processes, draw)))
        .collect();
    let mixes = bench.for_each_seed(|seed| {
        in_parallel(&draws, |&(processes, draw)| {
            Mix::measure(bench.lab, &parboil.random_mix(processes, seed, draw), POLICIES.len())
        })
    })?;
    let mut findings = Findings::new(
        "Preemptive multiprogramming: context switch against draining",
        format!(
            "Random mixes of Parboil-like processes on k20, with block lengths, host gaps and context bytes scaled down {} times, grids cut to {MOST_WAVES} waves \
             and each kernel launched once. Under NPQ and PPQ one process is urgent and arrives at a random time; under DSS all are equal. Gains are \
             over FCFS, and PPQ's STP loss is against NPQ. The paper's ranges are from 2 to 8 processes.",
            parboil.scale
        ),
    );
    report_mixes(&mut findings, &mixes);

    let rows: Vec<_> = parboil.rows.iter().step_by(bench.size(6, 1)).collect();
    let saves = in_parallel(&rows, |row| save_time(bench.lab, &parboil, row))?;
    let mut sheet = Sheet::new(
        "saves",
        "Saving every SM at once, unscaled",
        ["kernel", "bytes on an SM", "cycles at peak bandwidth", "cycles measured"],
    );
    rows.iter().zip(&saves).for_each(|(row, &save)| sheet.row([&row.kernel], save));
    findings.sheet(sheet);
    let errors = || saves.iter().map(|&[_, ideal, measured]| relative_error(ideal, measured));
    findings.figure(
        "mean_error",
        "bytes over bandwidth as a prediction of save time: mean error",
        mean(errors()),
        "",
    );
    findings.figure("worst_error", "the same: worst error", highest(errors()), "");

    let mut sheet = Sheet::new(
        "unscaled",
        "At two scales: the urgent process's gain",
        ["mix", "scale", "ppq:switch", "ppq:drain"],
    );
    for names in &UNSCALED_MIXES[..bench.size(1, 2)] {
        for scale in [parboil.scale, 1] {
            let scenario = Parboil { scale, ..parboil.clone() }.scenario(names, plan::SEEDS[0], 40.0);
            let mix = Mix::measure(bench.lab, &scenario, FCFS_EQUALS)?;
            sheet.row(
                [&scenario.name],
                [scale.into(), mix.turnaround_gain(PPQ_SWITCH), mix.turnaround_gain(PPQ_DRAIN)],
            );
        }
    }
    findings.sheet(sheet);
    Ok(findings)
}

fn report_mixes(findings: &mut Findings, mixes: &[Mix]) {
    type Metric = (&'static str, &'static str, fn(&Mix, usize) -> f64);
    const TURNAROUND: Metric = ("turnaround_gain", "urgent turnaround gain", Mix::turnaround_gain);
    const ANTT: Metric = ("antt_gain", "ANTT gain", Mix::antt_gain);
    const FAIRNESS: Metric = ("fairness_gain", "fairness gain", Mix::fairness_gain);
    const STP: Metric = ("stp_loss", "STP loss", Mix::stp_loss);
    let figures = [
        (NPQ, TURNAROUND, "up to 1.6 (recalled)"),
        (PPQ_SWITCH, TURNAROUND, "2 (recalled) to 15.6 (abstract)"),
        (PPQ_DRAIN, TURNAROUND, "1.6 to 6 (recalled)"),
        (PPQ_SWITCH, STP, "1.08 to 1.12 (recalled)"),
        (PPQ_DRAIN, STP, "1.09 to 1.38 (recalled)"),
        (DSS_SWITCH, ANTT, "1.5 to 2 (abstract)"),
        (DSS_DRAIN, ANTT, "1.4 to 1.65 (recalled)"),
        (DSS_SWITCH, FAIRNESS, "up to 3.4 (abstract)"),
        (DSS_DRAIN, FAIRNESS, "1.05 to 2.7 (recalled)"),
        (DSS_SWITCH, STP, "1.06 to 1.34 (recalled)"),
        (DSS_DRAIN, STP, "1.08 to 1.5 (recalled)"),
    ];
    let by_size = |policy: usize, of: fn(&Mix, usize) -> f64| {
        PROCESSES.map(|processes| {
            mean(mixes.iter().filter(|mix| mix.processes() == processes).map(|mix| of(mix, policy)))
        })
    };
    let header = ["figure", "2", "4", "6", "8", "lowest mix", "highest mix"];
    let mut sheet = Sheet::new("by_processes", "Means by the number of processes", header);
    for (policy, (key, label, of), paper) in figures {
        let (key, label) = (
            format!("{}_{key}", POLICIES[policy].replace(':', "_")),
            format!("{}: {label}", POLICIES[policy]),
        );
        let values = || mixes.iter().map(|mix| of(mix, policy));
        findings.mean(&key, &label, mixes.iter().map(|mix| mix.0[FCFS].seed).zip(values()), paper);
        sheet.row([label], by_size(policy, of).into_iter().chain([lowest(values()), highest(values())]));
    }
    findings.sheet(sheet);

    let mut sheet = Sheet::new(
        "mixes",
        "The urgent process's turnaround, in cycles",
        [&["mix", "seed"][..], &POLICIES[..FCFS_EQUALS]].concat(),
    );
    for Mix(summaries) in mixes {
        let turnarounds = summaries[..FCFS_EQUALS].iter().map(|summary| summary.apps[0].cycles as f64);
        sheet.row([&summaries[FCFS].scenario], [summaries[FCFS].seed as f64].into_iter().chain(turnarounds));
    }
    findings.sheet(sheet);
    for (title, policies, (_, label, of)) in
        [("Priority", NPQ..=PPQ_DRAIN, TURNAROUND), ("Dynamic Spatial Sharing", DSS_SWITCH..=DSS_DRAIN, ANTT)]
    {
        let plot = Plot::new(&format!("{title} against FCFS"), "processes", label).categories(PROCESSES);
        findings.plot(policies.fold(plot, |plot, policy| plot.bars(POLICIES[policy], by_size(policy, of))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_serves_an_urgent_process_sooner_than_a_drain_and_dss_is_fairer() {
        let lab = crate::study::test_lab();
        let parboil = Parboil::new(lab, 128).unwrap();
        let on_tiny = |names| Scenario { preset: "tiny".to_owned(), ..parboil.scenario(names, 1, 100.0) };
        let scenario = on_tiny(&["spmv", "tpacf"]);
        let mix = Mix::measure(lab, &scenario, FCFS_EQUALS).unwrap();
        let [npq, switch, drain] = [NPQ, PPQ_SWITCH, PPQ_DRAIN].map(|policy| mix.turnaround_gain(policy));
        assert!(switch > drain && drain > npq && npq >= 1.0, "{switch} {drain} {npq}");
        let short_behind_long = Mix::measure(lab, &on_tiny(&["tpacf", "spmv"]), POLICIES.len()).unwrap();
        assert!(short_behind_long.antt_gain(DSS_SWITCH) > 1.0);
        assert!(short_behind_long.fairness_gain(DSS_SWITCH) > 1.0);
        for policy in [FCFS, NPQ] {
            let drained =
                lab.run(&scenario.with_policy(&format!("{}:drain", POLICIES[policy])), &Options::default());
            assert_eq!(drained.unwrap().result_line, mix.0[policy].result_line);
        }
    }
}
