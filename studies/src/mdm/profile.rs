//! Turns a kernel's first waves into what the equations need: totals, and the intervals of one representative warp.

use std::ops::Range;

use super::Machine;
use super::caches::{Hierarchy, Misses};
use crate::Result;
use crate::instruction::{Instruction, Op, REGISTERS};
use crate::workload::Grid;

/// The sample is at most this many waves and instructions. Its figures are scaled up to the grid.
const SAMPLE_WAVES: u32 = 4;
const SAMPLE_INSTRUCTIONS: usize = 4 << 20;
/// A stall this long ends an interval.
const LONG_STALL: f64 = 10.0;
/// A coalesced load of 8-byte words touches two lines, so divergence starts above that.
const COALESCED_LINES: usize = 2;

/// Instructions that a lone warp issues with no long stall between them, and all their stalls.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    pub instructions: f64,
    pub stall: f64,
    pub reads: f64,
    pub dram_reads: f64,
    pub writes: f64,
}

/// For the whole grid.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub instructions: f64,
    pub divergent_loads: f64,
    /// The sum of the warps' times, each alone.
    pub warp_cycles: f64,
    /// The waits for the DRAM in those times.
    pub dram_waits: f64,
    /// On the busiest kind of execution unit.
    pub unit_cycles: f64,
    pub l1_lines: f64,
    pub reads: f64,
    pub writes: f64,
    pub dram_reads: f64,
    pub dram_writes: f64,
    pub activates: f64,
}

pub(super) struct Profile {
    pub totals: Totals,
    pub intervals: Vec<Interval>,
    /// SMs with a block.
    pub sms: f64,
    /// Warps that each of those holds at once.
    pub warps: f64,
    pub longest_warp: f64,
    pub blocks: f64,
    /// Blocks that the GPU holds at once.
    pub wave: f64,
}

struct Step {
    instruction: Instruction,
    lines: Range<usize>,
    misses: Misses,
}

struct Warp {
    sm: usize,
    steps: Vec<Step>,
    lines: Vec<u32>,
    /// Including the instructions beyond `steps`.
    length: usize,
}

impl Profile {
    pub fn of(grid: &Grid, machine: Machine) -> Result<Self> {
        let sms = grid.blocks.min(machine.get("num_sms") as u32);
        let wave = grid.blocks.min(sms * grid.blocks_per_sm(machine.0));
        let (mut caches, mut warps, mut blocks) = (Hierarchy::new(machine), Vec::new(), 0);
        let kept = |warps: &[Warp]| warps.iter().map(|warp| warp.steps.len()).sum::<usize>();
        while blocks < grid.blocks.min(SAMPLE_WAVES * wave) && kept(&warps) < SAMPLE_INSTRUCTIONS / 2 {
            let first = warps.len();
            let most_steps = SAMPLE_INSTRUCTIONS / (wave * grid.warps) as usize;
            for block in blocks..grid.blocks.min(blocks + wave) {
                for warp in 0..grid.warps {
                    warps.push(Warp::read(grid, (block, warp), (block % sms) as usize, most_steps)?);
                }
            }
            blocks = grid.blocks.min(blocks + wave);
            interleave(&mut warps[first..], &mut caches);
        }

        let intervals: Vec<_> =
            warps.iter().map(|warp| warp.intervals(machine, grid.longest_wait().into())).collect();
        let time = |intervals: &Vec<Interval>| {
            intervals.iter().map(|interval| interval.instructions + interval.stall).sum::<f64>()
        };
        let times: Vec<f64> = intervals.iter().map(time).collect();
        let uncut = warps.iter().map(|warp| warp.length).sum::<usize>() as f64 / kept(&warps).max(1) as f64;
        let scale = uncut * f64::from(grid.blocks) / f64::from(blocks);
        let sum = |of: &dyn Fn(&Step) -> usize| {
            scale * warps.iter().flat_map(|warp| &warp.steps).map(of).sum::<usize>() as f64
        };
        let units =
            [(Op::Sfu, "sfu_interval"), (Op::Double, "double_interval"), (Op::Shared, "shared_interval")];
        let unit_cycles = units.map(|(op, interval)| {
            sum(&|step| usize::from(step.instruction.op() == op)) * machine.get(interval)
        });
        // Whatever the sample left dirty is written back too, if more of the grid follows.
        let dram_writes = scale * caches.dram_writes as f64 + (scale - 1.0) * caches.dirty_lines() as f64;
        let dram_reads = scale * caches.dram_reads as f64;
        let totals = Totals {
            instructions: sum(&|_| 1),
            divergent_loads: sum(&|step| usize::from(step.is_load() && step.lines.len() > COALESCED_LINES)),
            warp_cycles: scale * times.iter().sum::<f64>(),
            dram_waits: scale
                * intervals.iter().flatten().filter(|interval| interval.dram_reads > 0.0).count() as f64,
            unit_cycles: unit_cycles.into_iter().fold(0.0, f64::max),
            l1_lines: sum(&|step| step.lines.len()),
            reads: sum(&|step| step.misses.reads.into()),
            writes: sum(&|step| step.misses.writes.into()),
            dram_reads,
            dram_writes,
            activates: (dram_reads + dram_writes) * caches.activates as f64
                / (caches.dram_reads + caches.dram_writes).max(1) as f64,
        };
        let feature =
            |(warp, time): (&Warp, &f64)| [warp.steps.len() as f64 / time.max(1.0), warp.steps.len() as f64];
        let features: Vec<_> = warps.iter().zip(&times).map(feature).collect();
        Ok(Self {
            totals,
            intervals: intervals[representative(&features)].clone(),
            sms: sms.into(),
            warps: f64::from(wave * grid.warps) / f64::from(sms),
            blocks: grid.blocks.into(),
            wave: wave.into(),
            longest_warp: uncut * times.into_iter().fold(0.0, f64::max),
        })
    }
}

impl Step {
    fn is_load(&self) -> bool {
        matches!(self.instruction.op(), Op::Load | Op::LoadUncached | Op::LocalLoad | Op::Atomic)
    }

    fn latency(&self, machine: Machine) -> f64 {
        let last_line = self.lines.len().saturating_sub(1) as f64;
        match self.instruction.op() {
            Op::Sfu => machine.get("sfu_latency"),
            Op::Double => machine.get("double_latency"),
            Op::Shared => machine.get("shared_latency"),
            _ if self.misses.dram_reads > 0 => machine.miss_latency(1.0) + last_line,
            _ if self.misses.reads > 0 => machine.miss_latency(0.0) + last_line,
            _ if !self.lines.is_empty() => machine.get("l1_latency") + last_line,
            _ => machine.get("alu_latency"),
        }
    }
}

impl Warp {
    fn read(grid: &Grid, (block, warp): (u32, u32), sm: usize, most_steps: usize) -> Result<Self> {
        let mut read = Self { sm, steps: Vec::new(), lines: Vec::new(), length: 0 };
        grid.walk(block, warp, |instruction, lines| {
            read.length += 1;
            if read.steps.len() < most_steps {
                let first = read.lines.len();
                read.lines.extend(lines);
                read.steps.push(Step {
                    instruction,
                    lines: first..read.lines.len(),
                    misses: Misses::default(),
                });
            }
            !grid.is_endless() || read.length < most_steps
        })?;
        Ok(read)
    }

    /// Times the warp alone: an instruction issues a cycle after the last, or when its registers are free.
    /// Each wait for host I/O takes `sleep`.
    fn intervals(&self, machine: Machine, sleep: f64) -> Vec<Interval> {
        let (mut free_at, mut now) = ([0.0f64; REGISTERS + 1], 0.0);
        let (mut intervals, mut open) = (Vec::new(), Interval::default());
        for step in &self.steps {
            let registers = step.instruction.sources().chain(step.instruction.destination());
            let ready = match step.instruction.op() {
                Op::Fence => free_at.into_iter().fold(now, f64::max),
                Op::HostIo => now + sleep,
                _ => registers.map(|name| free_at[usize::from(name)]).fold(now, f64::max),
            };
            open.stall += ready - now;
            if ready - now >= LONG_STALL {
                intervals.push(std::mem::take(&mut open));
            }
            open.instructions += 1.0;
            open.reads += f64::from(step.misses.reads);
            open.dram_reads += f64::from(step.misses.dram_reads);
            open.writes += f64::from(step.misses.writes);
            if let Some(name) = step.instruction.destination() {
                free_at[usize::from(name)] = ready + step.latency(machine);
            }
            now = ready + 1.0;
        }
        open.stall += free_at.into_iter().fold(now, f64::max) - now;
        intervals.push(open);
        intervals
    }
}

/// Sends the accesses of one wave through the caches, one from each warp in turn.
fn interleave(warps: &mut [Warp], caches: &mut Hierarchy) {
    let mut turns: Vec<_> = (warps.iter_mut())
        .map(|Warp { sm, steps, lines, .. }| {
            (*sm, &*lines, steps.iter_mut().filter(|step| !step.lines.is_empty()))
        })
        .collect();
    while !turns.is_empty() {
        turns.retain_mut(|(sm, lines, accesses)| {
            let Some(step) = accesses.next() else { return false };
            step.misses = caches.access(*sm, step.instruction.op(), &lines[step.lines.clone()]);
            true
        });
    }
}

/// Splits the points in two by k-means, each coordinate over its mean, and gives the one nearest the larger group's centre.
fn representative(points: &[[f64; 2]]) -> usize {
    const ROUNDS: usize = 10;
    let centre = |group: &[[f64; 2]]| {
        [0, 1].map(|axis| group.iter().map(|point| point[axis]).sum::<f64>() / group.len().max(1) as f64)
    };
    let mean = centre(points).map(|mean| mean.max(f64::MIN_POSITIVE));
    let distance = |a: [f64; 2], b: [f64; 2]| ((a[0] - b[0]) / mean[0]).hypot((a[1] - b[1]) / mean[1]);
    let by_distance_to =
        |to| move |&a: &usize, &b: &usize| distance(points[a], to).total_cmp(&distance(points[b], to));
    let farthest = (0..points.len()).max_by(by_distance_to(mean)).unwrap_or(0);
    let (mut larger, mut smaller) = (mean, points[farthest]);
    for _ in 0..ROUNDS {
        let (near, far): (Vec<_>, Vec<_>) =
            points.iter().partition(|&&point| distance(point, larger) <= distance(point, smaller));
        (larger, smaller) = if near.len() >= far.len() {
            (centre(&near), centre(&far))
        } else {
            (centre(&far), centre(&near))
        };
    }
    (0..points.len()).min_by(by_distance_to(larger)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_representative_is_in_the_middle_of_the_larger_group() {
        assert_eq!(representative(&[[9.0, 90.0], [1.0, 9.0], [1.0, 10.0], [9.0, 91.0], [1.0, 11.0]]), 2);
        assert_eq!(representative(&[[0.0, 0.0]]), 0);
    }
}
