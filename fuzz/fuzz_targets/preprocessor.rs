//! Each byte picks a fragment of the preprocessor's language, so most inputs define and use macros.
#![no_main]

const FRAGMENTS: [&str; 48] = [
    "`define ",
    "`define A ",
    "`define B(x) ",
    "`define C(x, y = ",
    "`undef ",
    "`ifdef ",
    "`ifndef ",
    "`elsif ",
    "`else ",
    "`endif ",
    "`include ",
    "\"h.svh\"",
    "`timescale ",
    "1ns",
    "`default_nettype ",
    "`__LINE__",
    "`__FILE__",
    "`A",
    "`B(",
    "`C(",
    "A",
    "B",
    "x",
    "y",
    "`",
    "``",
    "`\"",
    "`\\`\"",
    "\"",
    "\\",
    "\n",
    "\\\n",
    " ",
    "(",
    ")",
    "{",
    "}",
    ",",
    "/",
    "*",
    "//",
    "&&",
    "!",
    "é",
    "1",
    ";",
    "int v = ",
    "\r",
];

fn spell(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| FRAGMENTS[usize::from(byte) % FRAGMENTS.len()]).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == u8::MAX).map(spell);
    warptick_fuzz::exercise(parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
});
