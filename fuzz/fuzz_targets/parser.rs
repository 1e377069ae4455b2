//! Any bytes, as a source file. The test cases make a good first corpus.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    warptick_fuzz::exercise(String::from_utf8_lossy(bytes).into(), String::new());
});
