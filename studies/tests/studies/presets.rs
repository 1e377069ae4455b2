//! Microbenchmarks recover each preset's documented figures within 10%. Each runs at two lengths, so that the cost of
//! starting and ending drops out. `--nocapture` shows what was measured.

use warptick_studies::record::AppRun;
use warptick_studies::{Options, Scenario};

use crate::LAB;

/// Cycles from a load's issue to the L1, and from the L1's reply to the issue of its user.
const FRONT_END_CYCLES: f64 = 3.0;
const LINE_BYTES: f64 = 128.0;

struct Bench<'a> {
    preset: &'a str,
}

impl Bench<'_> {
    fn parameter(&self, name: &str) -> f64 {
        LAB.rtl().parameters(self.preset).unwrap()[name] as f64
    }

    fn run(&self, blocks: f64, threads: u32, body: &str, max_cycles: Option<u64>) -> AppRun {
        let text = format!(
            "version = 1\npreset = '{}'\n[[app]]\nkernels = ['k']\nrestart = false\n\
             [kernel.k]\nblocks = {blocks}\nthreads = {threads}\nregisters = 16\nbody = '''\n{body}\n'''\n",
            self.preset
        );
        let scenario = Scenario { max_cycles, ..Scenario::parse("microbenchmark", &text).unwrap() };
        LAB.run(&scenario, &Options::default()).unwrap().apps.remove(0)
    }

    /// The cycles that one more round of `body` takes, once there have been `warm_up` rounds.
    fn cycles_a_round(&self, blocks: f64, threads: u32, body: &str, warm_up: u32, rounds: u32) -> f64 {
        let finish = |count: u32| {
            self.run(blocks, threads, &format!("loop {count}\n{body}\nend"), None).requests[0].finish as f64
        };
        (finish(warm_up + rounds) - finish(warm_up)) / f64::from(rounds)
    }

    fn latency(&self, pattern: &str, warm_up: u32) -> f64 {
        self.cycles_a_round(1.0, 32, &format!("x = load array {pattern} x"), warm_up, 64)
    }
}

fn recovers_its_figures(preset: &str) {
    let bench = Bench { preset };
    let get = |name| bench.parameter(name);
    let sms = get("num_sms");

    let ipc = sms * 32.0 * 2.0 / bench.cycles_a_round(sms, 1024, "a = alu a\nb = alu b", 4, 16);
    // A table of twice the L1 never hits there, and fits in the L2.
    let beyond_l1 = 2 * (get("l1_sets") * get("l1_ways")) as u32;
    let l2 = bench.latency(&format!("table size={}", beyond_l1 * 128), beyond_l1);
    // The grid reads one array in order. Only a whole number of refresh periods is a fair window.
    let refresh_ns = if get("dram_is_hbm") == 0.0 { 2533.0 } else { 3900.0 };
    let period = (refresh_ns * get("core_mhz") / 1000.0) as u64;
    let read_by =
        |cycle| bench.run(1e5, 512, "x = load array stream width=16", Some(cycle)).total("dram_reads");
    let lines_a_cycle = (read_by(period / 2 + 2 * period) - read_by(period / 2)) as f64 / (2 * period) as f64;

    let figures = [
        ("peak IPC", ipc, sms * get("num_schedulers")),
        ("L1 latency", bench.latency("table size=128", 1), get("l1_latency") + FRONT_END_CYCLES),
        ("L2 latency", l2, get("l2_latency") + FRONT_END_CYCLES),
        (
            "DRAM latency",
            bench.latency("gather lines=1", 1),
            get("l2_latency") + get("dram_latency") + FRONT_END_CYCLES,
        ),
        ("GB/s", lines_a_cycle * LINE_BYTES * get("core_mhz") / 1000.0, get("dram_gbps")),
    ];
    let table: String = figures
        .iter()
        .map(|(name, measured, documented)| format!("{preset} {name}: {measured:.1} of {documented}\n"))
        .collect();
    print!("{table}");
    assert!(
        figures.iter().all(|(_, measured, documented)| (measured / documented - 1.0).abs() <= 0.1),
        "{table}"
    );
}

#[test]
fn tiny() {
    recovers_its_figures("tiny");
}

#[test]
fn k20() {
    recovers_its_figures("k20");
}

#[test]
fn pascal() {
    recovers_its_figures("pascal");
}

#[test]
fn volta() {
    recovers_its_figures("volta");
}
