//! The MSHR file against a model, in every cycle.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, Verdict, expect_all, planted, run_testbench};

#[derive(Clone, Debug)]
struct Cycle {
    miss: Option<u64>,
    /// Picks one of the lines that are being fetched.
    fill: Option<usize>,
    fetch_ready: bool,
    wake_ready: bool,
}

fn cycles(lines: u64) -> impl Strategy<Value = Vec<Cycle>> {
    (0.05..0.6).prop_flat_map(move |fills| {
        let (miss, fill) = (prop::option::weighted(0.8, 0..lines), prop::option::weighted(fills, 0..64usize));
        let cycle = (miss, fill, prop::bool::weighted(0.8), prop::bool::weighted(0.7));
        let cycle = cycle.prop_map(|(miss, fill, fetch_ready, wake_ready)| Cycle {
            miss,
            fill,
            fetch_ready,
            wake_ready,
        });
        prop::collection::vec(cycle, 0..200)
    })
}

#[derive(Default)]
struct Model {
    entries: usize,
    merges: usize,
    /// The entry and the waiters of each line that is being fetched.
    fetching: BTreeMap<u64, (u64, Vec<u64>)>,
    waking: VecDeque<u64>,
}

impl Model {
    fn miss(&mut self, dut: &mut Dut, line: u64, waiter: u64, fetch_ready: bool) -> TestCaseResult {
        let in_use = self.fetching.len() + usize::from(!self.waking.is_empty());
        let merged = self.fetching.get(&line).map(|(_, waiters)| waiters.len());
        let full = merged.map_or(in_use == self.entries, |waiters| waiters == self.merges);
        prop_assert_eq!(dut.is("miss_full_o"), full);
        prop_assert_eq!(dut.is("fetch_valid_o"), !full && merged.is_none());
        prop_assert_eq!(dut.is("miss_ready_o"), !full && (merged.is_some() || fetch_ready));
        if dut.is("miss_ready_o") {
            let entry = dut.get("miss_entry_o");
            let owner = self.fetching.iter().find(|(_, (taken, _))| *taken == entry).map(|(&line, _)| line);
            prop_assert_eq!(owner, merged.map(|_| line), "the owner of entry {}", entry);
            self.fetching.entry(line).or_insert((entry, Vec::new())).1.push(waiter);
        }
        Ok(())
    }

    fn cycle(&mut self, dut: &mut Dut, cycle: &Cycle, waiter: u64) -> TestCaseResult {
        let fill = cycle.fill.and_then(|pick| self.fetching.iter().cycle().nth(pick));
        let fill = fill.map(|(&line, &(entry, _))| (line, entry));
        dut.set("miss_valid_i", cycle.miss.is_some());
        dut.set("miss_line_i", cycle.miss.unwrap_or(0));
        dut.set("miss_waiter_i", waiter);
        dut.set("fetch_ready_i", cycle.fetch_ready);
        dut.set("fill_valid_i", fill.is_some());
        dut.set("fill_entry_i", fill.map_or(0, |(_, entry)| entry));
        dut.set("wake_ready_i", cycle.wake_ready);

        if let Some(line) = cycle.miss {
            self.miss(dut, line, waiter, cycle.fetch_ready)?;
        }
        let woken = dut.is("wake_valid_o").then(|| dut.get("wake_waiter_o"));
        prop_assert_eq!(woken, self.waking.front().copied());
        if cycle.wake_ready {
            self.waking.pop_front();
        }
        prop_assert_eq!(dut.is("fill_ready_o"), self.waking.is_empty());
        if let Some((line, _)) = fill.filter(|_| self.waking.is_empty()) {
            prop_assert_eq!(dut.get("fill_line_o"), line);
            self.waking = self.fetching.remove(&line).unwrap().1.into();
        }
        dut.step();
        Ok(())
    }
}

fn matches_the_model(rtl: &Rtl, entries: usize, merges: usize) -> Verdict {
    let parameters = [("Entries", entries as i64), ("Merges", merges as i64)];
    let property = Property { rtl, top: "mshr_file", parameters: &parameters, cases: 48 };
    property.check(cycles(2 * entries as u64 + 1), |dut, cycles| {
        let mut model = Model { entries, merges, ..Model::default() };
        (0..).zip(cycles).try_for_each(|(waiter, cycle)| model.cycle(dut, cycle, waiter))
    })
}

#[test]
fn it_matches_the_model() {
    let rtl = Rtl::embedded();
    let sizes = [(1, 1), (1, 3), (2, 2), (5, 3), (20, 4), (70, 2)];
    expect_all(sizes.map(|(entries, merges)| matches_the_model(&rtl, entries, merges)));
}

#[test]
fn the_testbench_passes_at_the_extreme_sizes() {
    let rtl = Rtl::embedded();
    expect_all([(1, 1), (256, 8)].map(|(entries, merges)| {
        run_testbench(&rtl, "mshr_tb", &[("Entries", entries), ("Merges", merges)], &[])
    }));
}

#[test]
fn a_failing_property_shrinks_and_leaves_a_waveform() {
    let (rtl, parameters) = (Rtl::embedded(), [("Entries", 2)]);
    let property = Property { rtl: &rtl, top: "mshr_file", parameters: &parameters, cases: 16 };
    let never_full = property.check(prop::collection::vec(0..100u64, 0..50), |dut, lines| {
        dut.set("fetch_ready_i", true);
        dut.set("miss_valid_i", true);
        for &line in lines {
            dut.set("miss_line_i", line);
            prop_assert!(!dut.is("miss_full_o"));
            dut.step();
        }
        Ok(())
    });

    let report = never_full.unwrap_err();
    let after = |label| report.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    assert_eq!(after("smallest case: ").split(',').count(), 3, "three lines fill two entries: {report}");
    assert!(std::fs::read_to_string(after("waveform: ")).unwrap().contains("miss_full_o"));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/mshr.toml"), &[("model", |rtl| matches_the_model(rtl, 20, 4))]);
}
