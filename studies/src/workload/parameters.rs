//! A scenario's parameters: its preset's, with its overrides, each in a range that the GPU and its host can hold.

use warptick_hw::{Parameters, Rtl};

use super::MAX_APPS;
use crate::{Error, Result, Scenario};

/// What the GPU's messages and the host have room for.
const PARAMETER_RANGES: [(&str, i64, i64); 6] = [
    ("num_sms", 1, 128),
    ("num_warps", 1, 64),
    ("num_blocks", 1, 32),
    ("num_registers", 1, (1 << 20) - 1),
    ("shared_bytes", 0, (1 << 20) - 1),
    ("core_mhz", 1, 1 << 20),
];

/// Beyond these, an override would give a model that does not fit in memory, or that seems stuck. The RTL checks the rest.
const OVERRIDE_RANGES: [(&[&str], u32, u32); 7] = [
    (&["dram_is_hbm", "greedy_then_oldest"], 0, 1),
    (&["active_kernels"], 1, MAX_APPS as u32),
    (&["num_schedulers"], 1, 64),
    (&["num_channels", "l1_ways", "l2_ways", "l1_merges", "l2_merges"], 1, 256),
    (&["l1_queue", "l2_queue", "dram_queue", "dram_write_buffer"], 1, 4096),
    (&["l1_latency", "l2_latency", "dram_latency"], 1, 10_000),
    (&["l1_sets", "l2_sets"], 1, 1 << 14),
];

/// The preset's own parameters, and those with the scenario's overrides.
pub(super) fn resolve(scenario: &Scenario, rtl: &Rtl) -> Result<(Parameters, Parameters)> {
    let preset = rtl.parameters(&scenario.preset).map_err(|_| {
        scenario.place.key("preset").locate(Error::unknown("preset", &scenario.preset, rtl.presets()))
    })?;
    let place = scenario.place.key("parameters");
    let mut parameters = preset.clone();
    for (name, &value) in &scenario.parameters {
        let range = OVERRIDE_RANGES.iter().find(|(names, ..)| names.contains(&name.as_str()));
        place.check(name, value, range.map_or(0..=i32::MAX as u32, |&(_, least, most)| least..=most))?;
        let missing = || place.key(name).locate(Error::unknown("parameter", name, preset.keys()));
        *parameters.get_mut(name).ok_or_else(missing)? = value.into();
    }
    for (name, least, most) in PARAMETER_RANGES {
        let missing =
            || Error::refused(format!("hw/pkg/preset_pkg.sv has no row of plain numbers for `{name}`"));
        place.check(name, *parameters.get(name).ok_or_else(missing)?, least..=most)?;
    }
    Ok((preset, parameters))
}
