//! Caches with no notion of time, to tell the models which accesses miss.

use std::collections::HashMap;

use super::Machine;
use crate::instruction::Op;
use crate::kernel::mix;

/// Aligned runs of this many lines share a DRAM row, as `memory_pkg::PageLines` says.
const ROW_LINES: u32 = 16;

/// Set-associative, with true LRU replacement. A set holds (line, dirty), the most recent last.
struct Cache {
    sets: Vec<Vec<(u32, bool)>>,
    ways: usize,
}

impl Cache {
    fn new(sets: f64, ways: f64) -> Self {
        Self { sets: vec![Vec::new(); sets.max(1.0) as usize], ways: ways as usize }
    }

    /// Whether the line was there, and the dirty line that made room for it.
    fn touch(&mut self, line: u32, write: bool) -> (bool, Option<u32>) {
        let index = mix(0, line) as usize % self.sets.len();
        let set = &mut self.sets[index];
        let found = set.iter().position(|&(held, _)| held == line).map(|way| set.remove(way));
        set.push((line, write || found.is_some_and(|(_, dirty)| dirty)));
        let victim = (set.len() > self.ways).then(|| set.remove(0));
        (found.is_some(), victim.filter(|&(_, dirty)| dirty).map(|(line, _)| line))
    }
}

/// The lines of one instruction that get past each level.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misses {
    pub reads: u8,
    pub dram_reads: u8,
    pub writes: u8,
}

pub(super) struct Hierarchy {
    l1s: Vec<Cache>,
    l2: Cache,
    /// For each row: the count of DRAM accesses at its last one.
    row_used_at: HashMap<u32, u64>,
    /// An access finds its row open if the row's last one could still be in a controller's queue.
    row_window: u64,
    pub dram_reads: u64,
    pub dram_writes: u64,
    pub activates: u64,
}

impl Hierarchy {
    pub fn new(machine: Machine) -> Self {
        let channels = machine.get("num_channels");
        let l1 = |_| Cache::new(machine.get("l1_sets"), machine.get("l1_ways"));
        Self {
            l1s: (0..machine.get("num_sms") as usize).map(l1).collect(),
            l2: Cache::new(channels * machine.get("l2_sets"), machine.get("l2_ways")),
            row_used_at: HashMap::new(),
            row_window: (channels * machine.get("dram_queue")) as u64,
            dram_reads: 0,
            dram_writes: 0,
            activates: 0,
        }
    }

    pub fn access(&mut self, sm: usize, op: Op, lines: &[u32]) -> Misses {
        let mut misses = Misses::default();
        let store = matches!(op, Op::Store | Op::LocalStore);
        for &line in lines {
            if matches!(op, Op::Load | Op::LocalLoad) && self.l1s[sm].touch(line, false).0 {
                continue;
            }
            let (hit, written_back) = self.l2.touch(line, store || op == Op::Atomic);
            misses.writes += u8::from(store);
            misses.reads += u8::from(!store);
            if !store && !hit {
                misses.dram_reads += 1;
                self.dram_reads += 1;
                self.open_row(line);
            }
            if let Some(victim) = written_back {
                self.dram_writes += 1;
                self.open_row(victim);
            }
        }
        misses
    }

    /// Lines that the L2 has yet to write back.
    pub fn dirty_lines(&self) -> usize {
        self.l2.sets.iter().flatten().filter(|(_, dirty)| *dirty).count()
    }

    fn open_row(&mut self, line: u32) {
        let now = self.dram_reads + self.dram_writes;
        let last = self.row_used_at.insert(line / ROW_LINES, now);
        self.activates += u64::from(last.is_none_or(|last| now - last > self.row_window));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recent_line_leaves_and_is_written_back_only_if_dirty() {
        let mut cache = Cache::new(1.0, 2.0);
        let outcomes = [(1, true), (2, false), (1, false), (3, false), (4, false)]
            .map(|(line, write)| cache.touch(line, write));
        assert_eq!(outcomes, [(false, None), (false, None), (true, None), (false, None), (false, Some(1))]);
    }
}
