//! The Rust end of the host testbench (`testbenches/host`): its sources, what it says about itself, and its log of a run.

mod log;

use heck::ToSnakeCase;
use warptick_hw::Rtl;

pub(crate) use self::log::Log;

/// The host's top module.
pub(crate) const TOP: &str = "tb";

/// The GPU within it.
pub(crate) const GPU_INSTANCE: &str = "u_gpu";

const HOST_FOLDER: &str = "testbenches/host/";

/// The name and text of each source of the GPU and its host, in an order that any simulator accepts.
pub(crate) fn sources(rtl: &Rtl) -> Vec<(&str, &str)> {
    let mut host: Vec<_> =
        rtl.files().filter(|(name, _)| name.starts_with(HOST_FOLDER) && name.ends_with(".sv")).collect();
    host.sort_by_key(|(name, _)| !name.ends_with("_pkg.sv"));
    [rtl.design_files(), host].concat()
}

/// The names that the RTL offers, so that a user's additions need no change here. Enums are in the order of their codes.
#[derive(Debug, Default)]
pub(crate) struct Description {
    pub policies: Vec<String>,
    pub mechanisms: Vec<String>,
    pub knobs: Vec<String>,
    pub counters: Vec<String>,
}

impl Description {
    /// Reads what the host prints under `+describe`.
    pub fn parse(output: &str, policies: Vec<String>) -> Self {
        let names = |event: &str, prefix: &str| {
            let members = output.lines().filter_map(|line| line.strip_prefix(event));
            members.map(|member| member.strip_prefix(prefix).unwrap_or(member).to_snake_case()).collect()
        };
        Self {
            policies,
            mechanisms: names("@mechanism ", "Use"),
            knobs: names("@knob ", "Knob"),
            counters: names("@counter ", "Count"),
        }
    }
}
