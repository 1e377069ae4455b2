//! What happened in one simulation. Every figure here was counted by the hardware.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

/// One simulation.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Its length.
    pub cycles: u64,
    /// Whether the cycle limit ended it.
    pub hit_limit: bool,
    /// One for each application.
    pub apps: Vec<AppRun>,
    /// What each SM did, if [`Options::timeline`](crate::Options) asked for it.
    pub timeline: Vec<Stay>,
    /// The host's closing `RESULT` line.
    pub result_line: String,
}

/// One application's part in a simulation.
#[derive(Clone, Debug, Default)]
pub struct AppRun {
    /// Its completed requests.
    pub requests: Vec<Request>,
    /// When each request that had not completed at the end arrived.
    pub outstanding: Vec<u64>,
    /// The work of all its completed blocks.
    pub work: Counts,
    /// For each flushed block: the cycle, and the instructions lost up to then.
    pub wasted: Vec<(u64, u64)>,
    /// Each time that it was ordered off an SM.
    pub preemptions: Vec<Preemption>,
    /// Blocks whose context was saved.
    pub saved_blocks: u64,
    /// Restored blocks that had last run on another SM.
    pub migrated_blocks: u64,
    /// Resident warps, summed over cycles and SMs.
    pub warp_cycles: u64,
    /// Each counter of `event_pkg`, as (cycle, total) from time to time. The last reading is from the end of the run.
    pub counters: BTreeMap<String, Vec<(u64, u64)>>,
    /// What the slowdown counters gave at the end of each epoch.
    pub epochs: Vec<Epoch>,
}

/// Sums over completed blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub blocks: u64,
    pub warp_instructions: u64,
    pub load_lines: u64,
    pub store_lines: u64,
}

/// One pass through an application's kernels.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub arrival: u64,
    pub finish: u64,
    /// The application's work from the start of the run to this request's end.
    pub work_so_far: Counts,
}

/// An order to give up blocks on one SM.
#[derive(Clone, Copy, Debug)]
pub struct Preemption {
    pub sm: u32,
    pub ordered: u64,
    /// Cycles until the last of those blocks had left.
    pub latency: u64,
}

/// The slowdown counters' view of one application over one epoch.
#[derive(Clone, Debug, Default)]
pub struct Epoch {
    pub cycles: Range<u64>,
    /// Each counter over the epoch, and the sums and flags that `host_monitor.sv` prints beside them.
    pub counts: BTreeMap<String, u64>,
    /// Normalized progress, by the name of the estimator.
    pub estimates: BTreeMap<String, f64>,
}

/// A stretch of one block's time on an SM.
#[derive(Clone, Debug)]
pub struct Stay {
    pub sm: u32,
    pub app: usize,
    pub phase: Phase,
    pub cycles: Range<u64>,
}

/// What a block is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Restoring,
    Running,
    /// Ordered off, and running on to its end, a yield point or a flush.
    Draining,
    Saving,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.warp_instructions += other.warp_instructions;
        self.load_lines += other.load_lines;
        self.store_lines += other.store_lines;
    }
}

impl Request {
    /// Cycles from its arrival to its completion.
    pub fn turnaround(&self) -> u64 {
        self.finish - self.arrival
    }
}

impl AppRun {
    /// A counter's total at the end; 0 if there is no such counter.
    pub fn total(&self, counter: &str) -> u64 {
        self.readings(counter).last().map_or(0, |&(_, total)| total)
    }

    /// A counter's readings.
    pub fn readings(&self, counter: &str) -> &[(u64, u64)] {
        self.counters.get(counter).map_or(&[], Vec::as_slice)
    }

    /// The instructions lost to flushes up to `cycle`.
    pub fn wasted_by(&self, cycle: u64) -> u64 {
        self.wasted[..self.wasted.partition_point(|&(at, _)| at <= cycle)].last().map_or(0, |&(_, lost)| lost)
    }

    /// The instructions issued in the whole run, less those flushed.
    pub fn useful_instructions(&self) -> u64 {
        self.total("issued").saturating_sub(self.wasted_by(u64::MAX))
    }
}
