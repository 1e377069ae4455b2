//! The memory controller: against DRAMsim3's measurements, and against a memory that holds data.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, Verdict, expect_all, pack, planted, run_testbench, unpack};

/// `dram_pkg::request_t`: write, app, tag, bank, row, column.
pub const REQUEST: [u32; 6] = [1, 3, 16, 4, 28, 7];

const STANDARDS: [&str; 2] = ["gddr5", "hbm2"];

/// With `--nocapture`, prints the rows of the table in docs/gpu/memory-controller.md.
fn matches_dramsim3(rtl: &Rtl, standard: usize) -> Verdict {
    let parameters = [("Standard", standard as i64)];
    let output = run_testbench(rtl, "dram_streams_tb", &parameters, &["warmup=10000", "cycles=200000"])?;
    let measured = |prefix: String| {
        let rest = output.lines().find_map(|line| line.strip_prefix(&prefix)).expect(&prefix);
        rest.split(' ').next().unwrap().parse::<f64>().unwrap()
    };

    let rows = include_str!("dramsim3.csv").lines().map(|line| line.split(',').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| row[0] == STANDARDS[standard]).collect();
    assert_eq!(rows.len(), 13);
    let mut misses = Vec::new();
    for row in rows {
        let (kind, name, theirs) = (row[1], row[2], row[3].parse::<f64>().unwrap());
        let (ours, tolerance) = match kind {
            "latency" => (measured(format!("latency {name} ")), 2.0),
            "reads" => (measured(format!("stream {name} utilisation ")), 0.05 * theirs),
            _ => (measured(format!("stream {name} utilisation ")), 0.10 * theirs),
        };
        let line =
            format!("{} {name}: {ours} against {theirs} ({:+.1}%)", row[0], 100.0 * (ours / theirs - 1.0));
        println!("{line}");
        if (ours - theirs).abs() > tolerance {
            misses.push(line);
        }
    }
    if misses.is_empty() { Ok(()) } else { Err(misses.join("\n")) }
}

#[test]
fn gddr5_matches_dramsim3() {
    expect_all([matches_dramsim3(&Rtl::embedded(), 0)]);
}

#[test]
fn hbm2_matches_dramsim3() {
    expect_all([matches_dramsim3(&Rtl::embedded(), 1)]);
}

#[derive(Clone, Debug)]
struct Access {
    write: bool,
    /// Bank, row and column.
    address: [u64; 3],
    /// Cycles before it is offered.
    pause: u32,
}

/// The accesses, and the repeating patterns of `tick_i` and `rsp_ready_i`.
type Traffic = (Vec<Access>, u8, u8);

fn traffic() -> impl Strategy<Value = Traffic> {
    let accesses = (1..=16u64, 1..=3u64, 0.0..1.0).prop_flat_map(|(banks, rows, writes)| {
        let pause = prop_oneof![9 => Just(0), 1 => 0..60u32];
        let access = (prop::bool::weighted(writes), [0..banks, 0..rows, 0..2], pause);
        prop::collection::vec(
            access.prop_map(|(write, address, pause)| Access { write, address, pause }),
            0..60,
        )
    });
    (accesses, 0..128u8, 0..128u8).prop_map(|(accesses, ticks, ready)| (accesses, !ticks | 0x55, !ready))
}

/// Applies the accesses to a memory in the order given, and returns the write that each one finds.
fn writes_seen(accesses: &[Access], order: impl IntoIterator<Item = usize>) -> HashMap<usize, Option<usize>> {
    let mut memory = HashMap::new();
    let apply = |tag: usize| match &accesses[tag] {
        Access { write: true, address, .. } => (tag, memory.insert(*address, tag)),
        Access { address, .. } => (tag, memory.get(address).copied()),
    };
    order.into_iter().map(apply).collect()
}

fn serve(dut: &mut Dut, (accesses, ticks, ready): &Traffic) -> TestCaseResult {
    let (mut sent, mut paused) = (0, 0);
    let (mut served, mut answered) = (Vec::new(), Vec::new());
    // A row conflict for each access, at half the clock rate, behind its pause.
    let patience = 500 + 250 * accesses.len();
    for cycle in 0..patience {
        let offer = accesses.get(sent).filter(|access| paused >= access.pause);
        dut.set("req_valid_i", offer.is_some());
        if let Some(&Access { write, address: [bank, row, column], .. }) = offer {
            dut.set("req_i", pack([write.into(), 0, sent as u64, bank, row, column], REQUEST));
        }
        dut.set("tick_i", ticks >> (cycle % 8) & 1);
        dut.set("rsp_ready_i", ready >> (cycle % 8) & 1);

        paused += 1;
        if offer.is_some() && dut.is("req_ready_o") {
            (sent, paused) = (sent + 1, 0);
        }
        if dut.is("rsp_valid_o") && dut.is("rsp_ready_i") {
            answered.push(unpack(dut.get("rsp_o"), [1, 16])[1] as usize);
            prop_assert!(served.starts_with(&answered), "replies follow the order of service");
        }
        if let [1, _, request] = unpack(dut.get("column_command_o"), [1, 1, 59]) {
            served.push(unpack(request, REQUEST)[2] as usize);
        }
        dut.step();
        if answered.len() == accesses.len() {
            break;
        }
    }
    prop_assert_eq!((served.len(), answered.len()), (accesses.len(), accesses.len()));
    prop_assert_eq!(writes_seen(accesses, served), writes_seen(accesses, 0..accesses.len()));
    Ok(())
}

fn acts_as_a_memory(rtl: &Rtl, [standard, mhz, burst, entries, writes, cap]: [i64; 6]) -> Verdict {
    let parameters = [
        ("Standard", standard),
        ("Mhz", mhz),
        ("Burst", burst),
        ("Entries", entries),
        ("Writes", writes),
        ("HitCap", cap),
        ("TurnCap", cap),
    ];
    Property { rtl, top: "dram_rig", parameters: &parameters, cases: 32 }.check(traffic(), serve)
}

#[test]
fn it_acts_as_a_memory_and_breaks_no_timing() {
    let rtl = Rtl::embedded();
    let sizes = [[0, 1500, 2, 1, 1, 1], [1, 1000, 2, 5, 3, 2], [0, 325, 1, 8, 2, 1], [1, 878, 4, 70, 32, 16]];
    expect_all(sizes.map(|size| acts_as_a_memory(&rtl, size)));
}

#[test]
fn the_random_testbench_passes_at_other_sizes() {
    let rtl = Rtl::embedded();
    expect_all([(0, 1, 1), (0, 64, 32), (1, 64, 32)].map(|(standard, entries, writes)| {
        let parameters = [("Standard", standard), ("Entries", entries), ("Writes", writes)];
        run_testbench(&rtl, "dram_random_tb", &parameters, &["requests=5000"])
    }));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(
        include_str!("planted/dram.toml"),
        &[("memory", |rtl| acts_as_a_memory(rtl, [1, 1000, 2, 5, 3, 2]))],
    );
}
