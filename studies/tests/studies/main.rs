//! The crate's tests, in one binary so that they share one compiled GPU.

mod diagnostics;
mod faults;
mod judging;
mod kernels;
mod presets;
mod traces;
mod whole_gpu;

use std::sync::LazyLock;

use warptick_studies::{Lab, Measurement, Options, Scenario};

static LAB: LazyLock<Lab> = LazyLock::new(|| Lab::new().unwrap());

/// A scenario on `tiny`. `text` starts at line 3.
fn scenario(text: &str) -> warptick_studies::Result<Scenario> {
    Scenario::parse("test.toml", &format!("version = 1\npreset = \"tiny\"\n{text}"))
}

fn measure(scenario: &Scenario) -> Measurement {
    let options = Options { timeline: true, ..Options::default() };
    LAB.measure(scenario, &options).unwrap_or_else(|error| panic!("{}{error}", error.printed()))
}
