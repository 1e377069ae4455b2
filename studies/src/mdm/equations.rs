//! The three models' equations. GPUMech's are as MDM's authors coded them; MDM's have whole batches and the test for a
//! saturated network.

use super::profile::{Interval, Profile};
use super::{Machine, Stack};

/// GDDR5's t32AW and HBM2's tFAW, in `dram_pkg`, both allow a channel this many activates.
const ACTIVATES_PER_MICROSECOND: f64 = 133.0;
/// The controller walks its table of SMs about this often as a kernel starts.
const WALKS_AT_LAUNCH: f64 = 3.0;

// The rest are fitted, and none on a kernel that a study judges.

/// The part of its peak that the DRAM or the network reaches.
const EFFICIENCY: f64 = 0.95;
/// A line's time on the DRAM's bus is lost to turnarounds for each so many pairs of a read and a write.
const LINES_PER_TURNAROUND: f64 = 10.0;
/// Row conflicts and bursts lengthen the DRAM's unloaded latency by this part.
const DRAM_DELAY: f64 = 0.5;
/// Limits are joined as a norm of this order: near their maximum, and above it where two are close.
const SHARPNESS: i32 = 4;
/// The first wave starts in step, so this part of its limits adds up instead of overlapping.
const LOCKSTEP: f64 = 0.14;
/// The last wave's blocks do not end together, which leaves the GPU idle for this part of a warp's time.
const TAIL: f64 = 0.4;

pub(super) fn gpumech(profile: &Profile, machine: Machine) -> Stack {
    let (mshrs, t_dram) = (machine.get("l1_mshrs"), machine.line_time("dram_gbps"));
    over_intervals(profile, machine, |interval| {
        let queued = profile.sms
            * ((interval.dram_reads * profile.warps).min(mshrs) + interval.writes * profile.warps);
        let rate = queued / (interval.instructions + interval.stall);
        let load = rate * t_dram;
        let saturated = queued * t_dram / 2.0;
        let dram = if load < 1.0 {
            (rate * t_dram * t_dram / (2.0 * (1.0 - load))).min(saturated)
        } else {
            saturated
        };
        let latency = machine.miss_latency(l2_miss_ratio(profile));
        Stack {
            mshr: latency * (mean_batch(interval.reads * profile.warps, mshrs) - 1.0),
            dram,
            ..Stack::default()
        }
    })
}

pub(super) fn published(profile: &Profile, machine: Machine) -> Stack {
    let (sms, warps, miss_ratio) = (profile.sms, profile.warps, l2_miss_ratio(profile));
    over_intervals(profile, machine, |interval| contention(interval, sms, warps, miss_ratio, machine))
}

/// MDM adds the network's queue to the DRAM's, and takes both at their peak rates. Here each resource is a limit on
/// throughput, the limits overlap, and the DRAM's depends on how often a row has to be opened.
pub(super) fn extended(profile: &Profile, machine: Machine) -> Stack {
    let Profile { totals, sms, warps, longest_warp, blocks, wave, .. } = *profile;
    let schedulers = sms * machine.get("num_schedulers").min(warps);
    let port_time = f64::from(crate::instruction::LINE_BYTES) / machine.get("sm_port_bytes") / sms;
    let activate_time = machine.get("core_mhz") / ACTIVATES_PER_MICROSECOND / machine.get("num_channels");
    let dram_delay = DRAM_DELAY * machine.get("dram_latency");
    let delayed = 1.0 + totals.dram_waits * dram_delay / totals.warp_cycles.max(1.0);
    let turnarounds = totals.dram_reads.min(totals.dram_writes) / LINES_PER_TURNAROUND;
    let bus = (totals.dram_reads + totals.dram_writes + turnarounds) * machine.line_time("dram_gbps");
    let limits = [
        totals.instructions / schedulers,
        (delayed * (totals.warp_cycles / (sms * warps)).max(longest_warp)).max(blocks),
        (totals.unit_cycles / schedulers).max(totals.l1_lines / sms),
        (totals.reads * machine.miss_latency(0.0)
            + totals.dram_reads * (machine.get("dram_latency") + dram_delay))
            / (sms * machine.get("l1_mshrs")),
        totals.reads.max(totals.writes) * machine.line_time("noc_gbps").max(port_time) / EFFICIENCY,
        joined(bus, totals.activates * activate_time) / EFFICIENCY,
    ];
    // Each part of the stack is what its limit adds to those before it.
    let mut all = 0.0;
    let [base, dependences, units, mshr, noc, dram] = limits.map(|limit| {
        let before = all;
        all = joined(all, limit);
        all - before
    });
    // Blocks start one a cycle, so on average a first wave's worth of them is half that late.
    let start = WALKS_AT_LAUNCH * machine.get("num_sms") + wave / 2.0;
    let lockstep = LOCKSTEP * (limits.iter().sum::<f64>() - all) * wave / blocks;
    let tail = TAIL * delayed * longest_warp * (1.0 - wave / blocks);
    Stack { base, dependences, units, mshr, noc, dram, ramp: start + lockstep + tail }
}

fn joined(a: f64, b: f64) -> f64 {
    (a.powi(SHARPNESS) + b.powi(SHARPNESS)).powf(1.0 / f64::from(SHARPNESS))
}

/// MDM's delays in one interval.
fn contention(interval: &Interval, sms: f64, warps: f64, miss_ratio: f64, machine: Machine) -> Stack {
    let (mshrs, reads) = (machine.get("l1_mshrs"), interval.reads * warps);
    let in_flight = sms * (reads.min(mshrs) + interval.writes * warps);
    let (noc, dram) =
        (in_flight * machine.line_time("noc_gbps"), in_flight * miss_ratio * machine.line_time("dram_gbps"));
    // In a saturated network a warp waits for the whole queue; otherwise for half of it.
    let part = if reads > mshrs && noc > machine.miss_latency(1.0) { 1.0 } else { 0.5 };
    let batch = machine.miss_latency(miss_ratio) + part * (noc + dram);
    let mshr = ((reads / mshrs).ceil() - 1.0).max(0.0) * batch;
    Stack { mshr, noc: part * noc, dram: part * dram, ..Stack::default() }
}

/// Of the whole kernel, as in the authors' code. The representative warp's own may be that of a cold cache.
fn l2_miss_ratio(profile: &Profile) -> f64 {
    profile.totals.dram_reads / profile.totals.reads.max(1.0)
}

/// The mean of ceil(j / mshrs) over the requests j = 1, 2, ...
fn mean_batch(requests: f64, mshrs: f64) -> f64 {
    let full = (requests / mshrs).floor();
    if requests <= mshrs { 1.0 } else { (full + 1.0) * (requests - mshrs * full / 2.0) / requests }
}

/// The representative warp's time among the other warps of its scheduler, with `delays` in each interval, scaled to the grid.
fn over_intervals(profile: &Profile, machine: Machine, delays: impl Fn(&Interval) -> Stack) -> Stack {
    let sum = |of: &dyn Fn(&Interval) -> f64| profile.intervals.iter().map(of).sum::<f64>();
    let (instructions, stalls) =
        (sum(&|interval| interval.instructions).max(1.0), sum(&|interval| interval.stall));
    let neighbours = (profile.warps / machine.get("num_schedulers")).max(1.0) - 1.0;
    let (chance, mean) =
        (instructions / (instructions + stalls), instructions / profile.intervals.len() as f64);
    let not_overlapped = if machine.get("greedy_then_oldest") != 0.0 {
        sum(&|interval| ((chance * interval.stall).min(1.0) * neighbours * mean - interval.stall).max(0.0))
    } else {
        let waits = |interval: &Interval| {
            neighbours * (interval.instructions - 1.0) + (neighbours - interval.stall).max(0.0)
        };
        (chance * (neighbours + 1.0)).min(1.0) * sum(&waits)
    };
    let base = instructions * (neighbours + 1.0);
    let rounds = profile.totals.instructions / (instructions * profile.warps * profile.sms);
    Stack {
        base: rounds * base,
        dependences: rounds * (instructions + stalls + not_overlapped - base).max(0.0),
        units: 0.0,
        ramp: 0.0,
        mshr: rounds * sum(&|interval| delays(interval).mshr),
        noc: rounds * sum(&|interval| delays(interval).noc),
        dram: rounds * sum(&|interval| delays(interval).dram),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Worked out by hand, for 28 SMs of 44 warps that each miss 32 lines, half of them in the L2 too.
    #[test]
    fn a_divergent_interval_has_the_delays_of_the_equations() {
        let rows = [
            ("core_mhz", 1400),
            ("l1_mshrs", 128),
            ("noc_gbps", 1050),
            ("dram_gbps", 480),
            ("l2_latency", 120),
            ("dram_latency", 100),
        ];
        let parameters = rows.map(|(name, value)| (name.to_owned(), value)).into();
        let interval = Interval { reads: 32.0, ..Interval::default() };
        let delays = contention(&interval, 28.0, 44.0, 0.5, Machine(&parameters));
        assert!((delays.noc + delays.dram - 1280.7).abs() < 0.1, "{delays:?}");
        assert!((delays.mshr - 14_506.8).abs() < 0.1, "{delays:?}");
        assert_eq!(170.0 * (mean_batch(32.0 * 44.0, 128.0) - 1.0), 850.0);
        assert_eq!(mean_batch(3.0, 2.0), 4.0 / 3.0);
    }
}
