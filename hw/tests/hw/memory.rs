//! The memory system as a whole, and the layouts that the tests of its parts share.

use std::collections::HashMap;

use proptest::prelude::*;
use rayon::prelude::*;
use warptick_hw::Rtl;

use crate::harness::{Property, Verdict, expect_all, pack, planted, run_testbench};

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

fn answers_random_traffic(rtl: &Rtl, [sms, channels, cramped]: [i64; 3]) -> Verdict {
    let parameters = [("NumSms", sms), ("NumChannels", channels), ("Cramped", cramped)];
    run_testbench(rtl, "memory_random_tb", &parameters, &["requests=4000"]).map(drop)
}

#[test]
fn random_traffic_is_answered_at_every_size() {
    let rtl = Rtl::embedded();
    expect_all([[1, 1, 1], [5, 2, 1], [2, 5, 3], [70, 2, 0]].map(|size| answers_random_traffic(&rtl, size)));
}

/// Each access is a line, and the data to write there or `None` to read it.
fn keeps_state_lines(rtl: &Rtl, words: u64) -> Verdict {
    let parameters = [("Words", words as i64), ("Slots", 1)];
    let accesses = prop::collection::vec((0..4 * words, prop::option::of(any::<u64>())), 0..60);
    Property { rtl, top: "context_memory", parameters: &parameters, cases: 32 }.check(
        accesses,
        |dut, accesses| {
            let mut model = HashMap::new();
            dut.set("dram_ready_i", true);
            dut.set("rsp_ready_i", true);
            dut.set("done_slot_i", 0u64);
            for &(line, data) in accesses {
                let kind = if data.is_some() { CONTEXT_WRITE } else { CONTEXT_READ };
                dut.set("req_i", pack([kind, 0, 0, 0, line], MESSAGE));
                dut.set("req_key_i", line);
                dut.set("req_data_i", data.unwrap_or(0));
                dut.set("req_valid_i", true);
                dut.set("done_valid_i", false);
                prop_assert!(dut.is("req_ready_o"));
                dut.step();
                dut.set("req_valid_i", false);
                dut.set("done_valid_i", true);
                match (data, model.get(&line)) {
                    (Some(data), _) if line < words => _ = model.insert(line, data),
                    (None, Some(&saved)) => prop_assert_eq!(dut.get("rsp_data_o"), saved),
                    _ => {}
                }
                dut.step();
            }
            Ok(())
        },
    )
}

#[test]
fn saved_state_reads_back_whatever_is_written_to_register_lines() {
    expect_all([1, 3, 4].map(|words| keeps_state_lines(&Rtl::embedded(), words)));
}

#[test]
fn planted_bugs_are_caught() {
    planted::check(
        include_str!("planted/memory.toml"),
        &[
            ("contexts", |rtl| keeps_state_lines(rtl, 4)),
            ("cramped", |rtl| answers_random_traffic(rtl, [5, 2, 1])),
        ],
    );
}
