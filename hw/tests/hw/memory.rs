//! The memory system as a whole, and the layouts that the tests of its parts share.

use rayon::prelude::*;
use warptick_hw::Rtl;

use crate::harness::{expect_all, pack, planted, run_testbench};

/// `gpu_pkg::mem_msg_t`: kind, app, sm, tag, line.
pub const MESSAGE: [u32; 5] = [3, 3, 7, 12, 32];

pub const LOAD: u64 = 0;
pub const UNCACHED: u64 = 1;
pub const ATOMIC: u64 = 2;
pub const STORE: u64 = 3;
pub const CONTEXT_WRITE: u64 = 4;
pub const CONTEXT_READ: u64 = 5;

/// `memory_pkg::spread`.
pub fn spread(value: u64, ways: u64) -> u64 {
    let round = value / ways;
    (value + ((round ^ round >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48)) % ways
}

/// The DRAM request for a line of a channel, given with its application above it.
pub fn dram_request(write: bool, key: u64, tag: u64) -> u64 {
    pack([write.into(), key >> 32, tag, spread(key >> 4, 16), key >> 8, key % 16], crate::dram::REQUEST)
}

/// With `--nocapture`, prints the figures of docs/gpu/memory-system.md.
#[test]
fn microbenchmarks_recover_each_preset_at_the_memory_ports() {
    let rtl = Rtl::embedded();
    let measure = |preset: &String| {
        let rtl = rtl.configure(preset, &Default::default()).unwrap();
        let output =
            run_testbench(&rtl, "memory_preset_tb", &[], &[]).map_err(|why| format!("{preset}: {why}"));
        output.map(|output| println!("{preset}: {}", output.replace('\n', "; ")))
    };
    expect_all(rtl.presets().par_iter().map(measure).collect::<Vec<_>>());
}

#[test]
fn random_traffic_is_answered_at_every_size() {
    let rtl = Rtl::embedded();
    expect_all([(1, 1, 1), (5, 2, 1), (2, 5, 3), (70, 2, 0)].map(|(sms, channels, cramped)| {
        let parameters = [("NumSms", sms), ("NumChannels", channels), ("Cramped", cramped)];
        run_testbench(&rtl, "memory_random_tb", &parameters, &["requests=4000"])
    }));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(include_str!("planted/memory.toml"), &[]);
}
