//! Each module in the table of docs/gpu/cost.md synthesizes without a latch, at the size given there.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;
use warptick_hw::Rtl;

use super::{stdout_of, written};
use crate::harness::{Verdict, expect_all};

/// A small edit to the RTL, or another release of Yosys, should not make the page wrong.
const TOLERANCE: f64 = 0.05;

/// Word-level cells, flip-flop bits and memory bits.
fn synthesize(folder: &Path, top: &str, parameters: &str) -> Verdict<[u64; 3]> {
    let overrides: String = parameters.split_whitespace().map(|setting| format!(" -G {setting}")).collect();
    let script = format!(
        "read_slang --ignore-assertions --unroll-limit 100000 -DPRESET=K20 --top {top}{overrides} -F hw/files.f; \
         prep -nomem -top {top}; opt -fast; check -assert; select -assert-none t:$*latch* t:$sr; \
         tee -o {top}.json stat -width -json"
    );
    stdout_of(Command::new("yosys").args(["-q", "-p", &script]), folder)
        .map_err(|why| format!("{top}: {why}"))?;

    let report: Value =
        serde_json::from_str(&fs::read_to_string(folder.join(format!("{top}.json"))).unwrap()).unwrap();
    let design = &report["design"];
    let kinds = design["num_cells_by_type"].as_object().unwrap();
    // With `-width`, a kind is named as in `$sdffe_32`.
    let flip_flops = kinds.iter().filter(|(kind, _)| kind.contains("dff"));
    let flip_flops = flip_flops.map(|(kind, count)| {
        kind.rsplit('_').next().unwrap().parse::<u64>().unwrap() * count.as_u64().unwrap()
    });
    Ok([design["num_cells"].as_u64().unwrap(), flip_flops.sum(), design["num_memory_bits"].as_u64().unwrap()])
}

/// With `--nocapture`, prints the table afresh.
#[test]
#[ignore = "needs yosys"]
fn every_block_synthesizes_without_a_latch_at_its_documented_cost() {
    let folder = written(&Rtl::embedded());
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/gpu/cost.md")).unwrap();
    let rows: Vec<Vec<_>> = page
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect())
        .collect();
    assert!(rows.len() >= 6, "the page lists at least the six blocks");

    let verdicts = rows.par_iter().with_max_len(1).map(|row| {
        let measured = synthesize(folder.path(), row[0], row[1])?;
        let line = format!(
            "| `{}` | {} | {} |",
            row[0],
            row[1],
            measured.map(|count| count.to_string()).join(" | ")
        );
        println!("{line}");
        let close = |(count, cell): (&u64, &&str)| {
            (cell.parse::<f64>().unwrap() - *count as f64).abs() <= TOLERANCE * *count as f64
        };
        if measured.iter().zip(&row[2..]).all(close) {
            Ok(())
        } else {
            Err(format!("the page should say {line}"))
        }
    });
    expect_all(verdicts.collect::<Vec<_>>());
}
