//! Faults planted in the RTL fail the run, with the RTL's own assertions off.

use warptick_hw::Rtl;
use warptick_studies::{Error, Lab, Options, Settings};

use crate::scenario;

fn fails_with(file: &str, right: &str, wrong: &str, policy: &str) -> Error {
    let mut rtl = Rtl::embedded();
    let text = rtl.get(file).unwrap();
    assert!(text.contains(right), "{file} no longer has `{right}`");
    rtl.set(file, text.replace(right, wrong));
    let lab = Lab::with(rtl, Settings { assertions: false, ..Settings::default() }).unwrap();
    let text = "context_scale = 16\n[parameters]\nnum_sms = 1\n[[app]]\nkernels = [{ kernel = 'stencil', blocks = 4 }]\n\
                [[app]]\nkernels = ['short']\npriority = 1\nstart = 600\nrestart = false";
    let error = lab.run(&scenario(text).unwrap().with_policy(policy), &Options::default()).unwrap_err();
    assert!(!error.is_refusal(), "{}{error}", error.printed());
    error
}

#[test]
fn a_context_that_changes_in_memory_fails_the_signature() {
    let wrong =
        "begin automatic warp_state_t state = taken_i.state; state.signature ^= 1; write_data = state; end";
    let error = fails_with("hw/context/context_unit.sv", "write_data = taken_i.state;", wrong, "ppq:switch");
    assert!(
        error
            .to_string()
            .contains("of kernel `stencil` in application `stencil` does not match the functional model"),
        "{error}"
    );
}

#[test]
fn a_flush_after_a_store_fails_the_run() {
    let error = fails_with("hw/context/context_unit.sv", " && !stored_i[leaving_q]", "", "ppq:flush");
    assert!(error.to_string().contains("was flushed after it had stored"), "{error}");
}

#[test]
fn a_gpu_that_never_restores_is_reported_as_stuck() {
    let error = fails_with(
        "hw/context/context_unit.sv",
        "to_read_state_q[block] <= launch_i.resume;",
        "",
        "ppq:switch",
    );
    assert!(error.to_string().contains("the GPU is stuck"), "{error}");
    assert!(error.printed().contains("SM 0 holds applications 00000001"), "{}", error.printed());
}
