//! Bad scenarios are refused at their line, with the cause.

use warptick_studies::Scenario;

use crate::{LAB, scenario};

const APP: &str = "[[app]]\nkernels = [\"short\"]\n";

#[track_caller]
fn refused(text: &str, expected: &str) {
    let error = scenario(text).and_then(|scenario| LAB.check(&scenario)).expect_err("it was accepted");
    assert!(error.is_refusal());
    assert!(error.with_help().starts_with(&format!("test.toml:{expected}")), "{}", error.with_help());
}

/// `fields` is line 5, and the body starts at line 7.
fn kernel(fields: &str, body: &str) -> String {
    format!("[kernel.k]\nblocks = 1\n{fields}\nbody = \"\"\"\n{body}\n\"\"\"\n[[app]]\nkernels = [\"k\"]\n")
}

#[test]
fn a_misspelt_name_gets_its_line_and_a_suggestion() {
    refused("polcy = \"dss\"", "3:1: unknown key `polcy`; did you mean `policy`?");
    refused(&format!("{APP}prioirty = 1"), "5:1: unknown key `prioirty`; did you mean `priority`?");
    refused(
        "[[app]]\nkernels = [{ kernel = \"short\", gpa = 1 }]",
        "4:32: unknown key `gpa`; did you mean `gap`?",
    );
    refused(
        "[[app]]\nkernels = [\"short\",\n  \"straem\"]",
        "5:3: unknown kernel `straem`; did you mean `stream`?",
    );
    refused(&format!("policy = \"dsss\"\n{APP}"), "3:10: unknown policy `dsss`; did you mean `dss`?");
    refused(
        &format!("mechanism = \"kill\"\n{APP}"),
        "3:13: unknown mechanism `kill`; the choices are drain, switch, flush",
    );
    refused(
        &format!("[parameters]\nnum_sm = 2\n{APP}"),
        "4:10: unknown parameter `num_sm`; did you mean `num_sms`?",
    );
    refused(&format!("[settings]\nepoc = 2\n{APP}"), "4:8: unknown setting `epoc`; did you mean `epoch`?");
}

#[test]
fn an_impossible_kernel_is_refused_at_the_key_that_makes_it_so() {
    refused(&kernel("threads = 2048", "alu"), "5:11: `threads` is 2048, but must be from 1 to 1024");
    refused(
        &kernel("threads = 1024\nregisters = 128", "alu"),
        "6:13: kernel `k` cannot run: a block needs 131072 registers",
    );
    refused(
        &kernel("threads = 32\nshared = 99999", "alu"),
        "6:10: kernel `k` cannot run: a block needs 99999 shared bytes",
    );
    refused(
        "[parameters]\nnum_warps = 4\n[[app]]\nkernels = [\"stream\"]",
        "6:12: kernel `stream` cannot run",
    );
    refused(&kernel("threads = 32\nspread = 0.5", "alu"), "6:10: `spread` varies the counts of loops");
}

#[test]
fn a_fault_in_a_body_is_refused_at_its_own_line() {
    for (body, expected) in [
        ("alu\nalu\nlaod a stream", "9:1: unknown instruction `laod`; did you mean `load`?"),
        ("x = alu\n  y = alu xx", "8:3: no line sets the value `xx`"),
        ("loop 2\nalu\nend\nloop 2\nalu", "10:1: this loop has no `end`"),
        ("loop 2\nalu\nend\nend", "10:1: this `end` closes no loop"),
        ("loop 0\nalu\nend", "7:1: the count is `0`"),
        ("load a gather lines=33", "7:1: `lines` is `33`, but must be a number from 1 to 32"),
        ("load a tile", "7:1: this line needs `size=`"),
        ("load a stream stride=8", "7:1: `stride` is not an option here"),
        ("x = store a stream", "7:1: `store` gives no value"),
        ("loop 2\nloop forever\nalu\nend\nend", "8:1: `loop forever` cannot be inside another loop"),
    ] {
        refused(&kernel("threads = 32", body), expected);
    }
}

#[test]
fn a_scenario_that_cannot_run_or_end_is_refused() {
    refused("", "1:1: the scenario has no application");
    refused(&APP.repeat(9), "19:1: the GPU runs at most 8 applications");
    refused("[[app]]\nkernels = [\"eater\"]", "1:1: nothing ends this run");
    refused(&format!("{APP}period = 5\npoisson = 5"), "3:1: give only one of");
    refused(&format!("{APP}weight = 0"), "5:10: `weight` is 0");
    refused(&format!("[parameters]\nnum_sms = 0\n{APP}"), "4:11: `num_sms` is 0");
    refused(&format!("[parameters]\nactive_kernels = 0\n{APP}"), "4:18: `active_kernels` is 0");
    refused(&format!("[parameters]\nl1_sets = 100000000\n{APP}"), "4:11: `l1_sets` is 100000000");
    refused(
        &format!("[parameters]\nalu_latency = 2\nl1_mshrs = 0\n{APP}"),
        "5:12: the RTL does not compile; it was given alu_latency = 2, l1_mshrs = 0",
    );
    refused("[[app]]\ntrace = \"absent.traceg\"", "4:9: cannot read absent.traceg");
}

#[test]
fn a_file_must_carry_a_version_that_is_known() {
    let message = |text| Scenario::parse("a.toml", text).unwrap_err().to_string();
    assert_eq!(message("preset = \"k20\""), "a.toml:1:1: the file has no format version");
    assert!(message("version = 2\nnew_key = 1").starts_with("a.toml:1:11: this file has format version 2"));
}

#[test]
fn a_policy_from_the_command_line_is_not_blamed_on_the_file() {
    let scenario = scenario(&format!("policy = \"dss\"\n{APP}")).unwrap().with_policy("nonsense");
    assert_eq!(LAB.check(&scenario).unwrap_err().to_string(), "unknown policy `nonsense`");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let clean = format!(
        "version = 1\npreset = \"tiny\"\n{}",
        kernel("threads = 32", "loop 2 # twice\n\tx = load a stream\nend")
    );
    let windows = [b"\xef\xbb\xbf# caf\xe9\r\n", clean.replace('\n', "\r\n").as_bytes()].concat();
    let keys = [clean.into_bytes(), windows].map(|bytes| {
        let path = folder.path().join("my scenario.toml");
        std::fs::write(&path, bytes).unwrap();
        LAB.key(&Scenario::load(&path).unwrap()).unwrap()
    });
    assert_eq!(keys[0], keys[1]);
}
