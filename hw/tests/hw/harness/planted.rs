//! Tests of the tests: each bug of a list is planted in a copy of the RTL, and must be caught.
//!
//! A list is a TOML file in `planted/`, with at least five entries of this form:
//!
//! ```toml
//! [[bug]]
//! name = "a lost wake-up"
//! file = "hw/mshr/mshr_file.sv"
//! find = "text that occurs once in the file"
//! replace = "the faulty text"
//! caught_by = "mshr_tb"    # a testbench, or a check that the caller names
//! plusargs = ["seed=2"]    # optional, for a testbench
//! ```

use serde::Deserialize;
use warptick_hw::Rtl;

use super::{Verdict, expect_all, run_testbench};

/// A test written in Rust, under the name by which `caught_by` knows it.
pub type Check<'a> = (&'a str, fn(&Rtl) -> Verdict);

#[derive(Deserialize)]
struct List {
    bug: Vec<Bug>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bug {
    name: String,
    file: String,
    find: String,
    replace: String,
    caught_by: String,
    #[serde(default)]
    plusargs: Vec<String>,
}

impl Bug {
    fn planted(&self) -> Rtl {
        let mut rtl = Rtl::embedded();
        let text = rtl.get(&self.file).unwrap_or_else(|| panic!("`{}`: no file {}", self.name, self.file));
        assert_eq!(text.matches(&self.find).count(), 1, "`{}`: `find` must match once", self.name);
        let faulty = text.replace(&self.find, &self.replace);
        rtl.set(&self.file, faulty);
        rtl
    }

    fn test(&self, rtl: &Rtl, checks: &[Check]) -> Verdict {
        let plusargs: Vec<_> = self.plusargs.iter().map(String::as_str).collect();
        match checks.iter().find(|(name, _)| *name == self.caught_by) {
            Some((_, check)) => check(rtl),
            None => run_testbench(rtl, &self.caught_by, &[], &plusargs).map(drop),
        }
    }
}

/// With `--nocapture`, prints how each bug was caught.
pub fn check(list: &str, checks: &[Check]) {
    let bugs = toml::from_str::<List>(list).unwrap().bug;
    assert!(bugs.len() >= 5, "a block needs five planted bugs");
    // A check that fails on the sound RTL would seem to catch everything.
    expect_all(checks.iter().map(|(_, check)| check(&Rtl::embedded())));
    expect_all(bugs.iter().map(|bug| {
        // Without plusargs, `testbenches.rs` shows that the sound RTL passes.
        if !bug.plusargs.is_empty() {
            bug.test(&Rtl::embedded(), checks)?;
        }
        let why = bug.test(&bug.planted(), checks).err();
        let why = why.ok_or_else(|| format!("`{}` survives {}", bug.name, bug.caught_by))?;
        println!("{}: {}", bug.name, why.lines().next().unwrap_or_default());
        Ok(())
    }));
}
