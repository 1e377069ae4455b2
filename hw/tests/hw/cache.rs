//! The L1 and the L2 slice against one model of an LRU cache with merged misses.

use std::collections::{BTreeMap, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use warptick_hw::Rtl;

use crate::harness::{Dut, Property, Verdict, expect_all, pack, planted, unpack};
use crate::memory::{ATOMIC, LOAD, MESSAGE, STORE, UNCACHED, dram_request, spread};

/// An application and a line, as in `memory_pkg::key_t`.
type Key = u64;

#[derive(Clone, Copy, Debug)]
struct Size {
    sets: usize,
    ways: usize,
    mshrs: usize,
    merges: usize,
    queue: usize,
}

const SIZES: [Size; 4] = [
    Size { sets: 1, ways: 1, mshrs: 1, merges: 1, queue: 1 },
    Size { sets: 3, ways: 3, mshrs: 5, merges: 3, queue: 2 },
    Size { sets: 4, ways: 2, mshrs: 16, merges: 4, queue: 4 },
    Size { sets: 1, ways: 16, mshrs: 8, merges: 2, queue: 3 },
];

const HIT_LATENCY: u64 = 3;

#[derive(Clone, Debug)]
struct Cycle {
    /// The kind, application and line of a request.
    request: Option<(u64, u64, u64)>,
    /// Picks one of the fetches that have gone out.
    fill: Option<usize>,
    memory_ready: bool,
    core_ready: bool,
}

/// Enough quiet cycles follow for every request to be answered.
fn cycles(size: Size) -> impl Strategy<Value = Vec<Cycle>> {
    let kind = prop_oneof![5 => Just(LOAD), 1 => Just(UNCACHED), 1 => Just(ATOMIC), 2 => Just(STORE)];
    let request = prop::option::weighted(0.8, (kind, 0..2u64, 0..(size.sets * size.ways) as u64));
    let cycle = (
        request,
        prop::option::weighted(0.4, 0..16usize),
        prop::bool::weighted(0.7),
        prop::bool::weighted(0.8),
    );
    let cycle = cycle.prop_map(|(request, fill, memory_ready, core_ready)| Cycle {
        request,
        fill,
        memory_ready,
        core_ready,
    });
    prop::collection::vec(cycle, 0..250)
}

fn then_quiet(cycles: &[Cycle]) -> impl Iterator<Item = (u64, &Cycle)> {
    const QUIET: Cycle = Cycle { request: None, fill: Some(0), memory_ready: true, core_ready: true };
    (0..).zip(cycles.iter().chain(std::iter::repeat_n(&QUIET, 100)))
}

struct Model {
    /// Each set's lines and whether they are dirty, the most recent first.
    sets: Vec<VecDeque<(Key, bool)>>,
    ways: usize,
    /// The tags that wait for each missing line, and whether one of them will dirty it.
    missing: BTreeMap<Key, (Vec<u64>, bool)>,
    /// The tags that may be answered, and from which cycle.
    due: BTreeMap<u64, u64>,
}

impl Model {
    fn new(size: Size) -> Self {
        let sets = vec![VecDeque::new(); size.sets];
        Model { sets, ways: size.ways, missing: BTreeMap::new(), due: BTreeMap::new() }
    }

    fn set_of(&mut self, key: Key) -> &mut VecDeque<(Key, bool)> {
        let set = spread(key, self.sets.len() as u64);
        &mut self.sets[set as usize]
    }

    fn holds(&mut self, key: Key) -> bool {
        self.set_of(key).iter().any(|&(held, _)| held == key)
    }

    /// Makes the line the most recent, and returns the victim if that is dirty.
    fn touch(&mut self, key: Key, dirty: bool) -> Option<Key> {
        let ways = self.ways;
        let set = self.set_of(key);
        let old = set.iter().position(|&(held, _)| held == key).and_then(|place| set.remove(place));
        set.push_front((key, dirty || old.is_some_and(|(_, dirty)| dirty)));
        set.split_off(set.len().min(ways)).pop_front().and_then(|(victim, dirty)| dirty.then_some(victim))
    }

    /// Returns whether the line must be fetched.
    fn read(&mut self, key: Key, tag: u64, dirty: bool, due: u64) -> bool {
        if self.holds(key) {
            self.touch(key, dirty);
            self.due.insert(tag, due);
            return false;
        }
        let (waiters, dirties) = self.missing.entry(key).or_default();
        waiters.push(tag);
        *dirties |= dirty;
        waiters.len() == 1
    }

    fn fill(&mut self, key: Key, now: u64) -> Option<Key> {
        let (waiters, dirty) = self.missing.remove(&key).unwrap();
        self.due.extend(waiters.into_iter().map(|tag| (tag, now + 1)));
        self.touch(key, dirty)
    }

    fn answer(&mut self, tag: u64, now: u64) -> TestCaseResult {
        prop_assert!(
            self.due.remove(&tag).is_some_and(|due| due <= now),
            "tag {} is not due in cycle {}",
            tag,
            now
        );
        Ok(())
    }

    fn all_answered(&self) -> TestCaseResult {
        prop_assert!(self.due.is_empty() && self.missing.is_empty(), "{:?} {:?}", self.due, self.missing);
        Ok(())
    }
}

/// A request's tag is the cycle in which it is offered.
fn offer(cycle: &Cycle, now: u64) -> (u64, Key, u64) {
    let (kind, app, line) = cycle.request.unwrap_or_default();
    (kind, app << 32 | line, pack([kind, app, 0, now, line], MESSAGE))
}

fn pick<T>(items: &[T], choice: Option<usize>) -> Option<usize> {
    choice?.checked_rem(items.len())
}

fn run_l1(dut: &mut Dut, size: Size, cycles: &[Cycle]) -> TestCaseResult {
    let mut model = Model::new(size);
    let (mut to_send, mut sent) = (VecDeque::new(), Vec::new());
    for (now, cycle) in then_quiet(cycles) {
        let (kind, key, request) = offer(cycle, now);
        let reply = pick(&sent, cycle.fill);
        dut.set("now_i", now);
        dut.set("core_req_valid_i", cycle.request.is_some());
        dut.set("core_req_i", request);
        dut.set("mem_req_ready_i", cycle.memory_ready);
        dut.set("mem_rsp_valid_i", reply.is_some());
        dut.set("mem_rsp_i", reply.map_or(0, |index| sent[index]));

        if let Some(index) = reply.filter(|_| dut.is("mem_rsp_ready_o")) {
            match unpack(sent.remove(index), MESSAGE) {
                [LOAD, app, _, _, line] => drop(model.fill(app << 32 | line, now)),
                [_, _, _, tag, _] => drop(model.due.insert(tag, now)),
            }
        }
        prop_assert_eq!(dut.is("mem_req_valid_o"), !to_send.is_empty());
        if cycle.memory_ready
            && let Some(expected) = to_send.pop_front()
        {
            let message = dut.get("mem_req_o");
            let [kind, app, _, _, line] = unpack(message, MESSAGE);
            prop_assert_eq!((kind, app << 32 | line), expected);
            sent.extend((kind != STORE).then_some(message));
        }
        let taken = cycle.request.is_some() && dut.is("core_req_ready_o");
        if taken && (kind != LOAD || model.read(key, now, false, now + HIT_LATENCY)) {
            to_send.push_back((kind, key));
        }
        if dut.is("core_rsp_valid_o") {
            model.answer(dut.get("core_rsp_tag_o"), now)?;
        }
        dut.step();
    }
    model.all_answered()
}

fn run_l2(dut: &mut Dut, size: Size, cycles: &[Cycle]) -> TestCaseResult {
    let mut model = Model::new(size);
    // A write flag and a line for the DRAM; the entry and the line of each fetch.
    let (mut to_send, mut sent) = (VecDeque::new(), Vec::<(u64, Key)>::new());
    for (now, cycle) in then_quiet(cycles) {
        let (kind, key, request) = offer(cycle, now);
        let fill = pick(&sent, cycle.fill);
        dut.set("req_valid_i", cycle.request.is_some());
        dut.set("req_i", request);
        dut.set("req_key_i", key);
        dut.set("rsp_ready_i", cycle.core_ready);
        dut.set("dram_ready_i", cycle.memory_ready);
        dut.set("fill_valid_i", fill.is_some());
        dut.set("fill_entry_i", fill.map_or(0, |index| sent[index].0));

        prop_assert_eq!(dut.is("dram_valid_o"), !to_send.is_empty());
        if cycle.memory_ready
            && let Some((write, key)) = to_send.pop_front()
        {
            let request = dut.get("dram_o");
            let entry = unpack(request, crate::dram::REQUEST)[2];
            prop_assert_eq!(request, dram_request(write, key, entry));
            sent.extend((!write).then_some((entry, key)));
        }
        let mut victim = None;
        if let Some(index) = fill.filter(|_| dut.is("fill_ready_o")) {
            victim = model.fill(sent.remove(index).1, now);
        }
        if cycle.request.is_some() && dut.is("req_ready_o") {
            if kind == STORE {
                victim = model.touch(key, true);
            } else if model.read(key, now, kind == ATOMIC, now) {
                to_send.push_back((false, key));
            }
        }
        to_send.extend(victim.map(|victim| (true, victim)));
        if cycle.core_ready && dut.is("rsp_valid_o") {
            model.answer(unpack(dut.get("rsp_o"), MESSAGE)[3], now)?;
        }
        dut.step();
    }
    model.all_answered()
}

fn parameters(size: Size) -> Vec<(&'static str, i64)> {
    let Size { sets, ways, mshrs, merges, queue } = size;
    let named = [("Sets", sets), ("Ways", ways), ("Mshrs", mshrs), ("Merges", merges), ("Queue", queue)];
    named.map(|(name, value)| (name, value as i64)).to_vec()
}

fn l1_matches(rtl: &Rtl, size: Size) -> Verdict {
    let parameters = [parameters(size), vec![("Latency", HIT_LATENCY as i64)]].concat();
    let property = Property { rtl, top: "l1_cache", parameters: &parameters, cases: 32 };
    property.check(cycles(size), |dut, cycles| run_l1(dut, size, cycles))
}

fn l2_matches(rtl: &Rtl, size: Size) -> Verdict {
    let property = Property { rtl, top: "l2_slice", parameters: &parameters(size), cases: 32 };
    property.check(cycles(size), |dut, cycles| run_l2(dut, size, cycles))
}

#[test]
fn the_l1_matches_the_model() {
    expect_all(SIZES.map(|size| l1_matches(&Rtl::embedded(), size)));
}

#[test]
fn the_l2_matches_the_model() {
    expect_all(SIZES.map(|size| l2_matches(&Rtl::embedded(), size)));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(
        include_str!("planted/cache.toml"),
        &[("l1_model", |rtl| l1_matches(rtl, SIZES[1])), ("l2_model", |rtl| l2_matches(rtl, SIZES[1]))],
    );
}
