//! Recorded files, read back with an outside reader.

use std::path::Path;

use proptest::prelude::*;
use warptick_waveforms::{Meaning, Recorder};

use crate::reader::{Waves, read, read_by_way_of_gtkwave};
use crate::{instance, signal};

const STATE_BYTES: usize = 300;

/// Records `fields` while `steps` flip bits of the state, and returns what a reader should then see.
fn record(path: &Path, fields: &[(u64, u32)], steps: impl IntoIterator<Item = (u64, Vec<usize>)>) -> Waves {
    let items =
        (0..).zip(fields).map(|(n, &(low, width))| signal(&format!("s{n}"), low, width, Meaning::Unsigned));
    let mut recorder = Recorder::create(path, -9, &[instance("top", "top", items.collect())]).unwrap();
    let (mut state, mut time, mut expected) = ([0_u8; STATE_BYTES], 0, Waves::new());
    for (delay, flips) in steps {
        time += delay;
        flips.iter().for_each(|bit| state[bit / 8] ^= 1 << (bit % 8));
        recorder.sample(time, &state).unwrap();
        for (n, &(low, width)) in fields.iter().enumerate() {
            let digit = |bit: u64| char::from(b'0' + (state[bit as usize / 8] >> (bit % 8) & 1));
            let value: String = (low..low + u64::from(width)).rev().map(digit).collect();
            let changes = expected.entry(format!("top.s{n}")).or_default();
            changes.pop_if(|(last, _)| *last == time);
            if changes.last().is_none_or(|(_, last)| *last != value) {
                changes.push((time, value));
            }
        }
    }
    recorder.finish(time).unwrap();
    expected
}

/// Enough for several batches and FST blocks.
fn long_run(path: &Path) -> Waves {
    let steps = (0..40_000).map(|step| (5, vec![0, 8 + step * 7 % 32, 64 + step * 13 % 900]));
    record(path, &[(0, 1), (8, 32), (11, 5), (64, 900), (100, 200)], steps)
}

fn field() -> impl Strategy<Value = (u64, u32)> {
    prop_oneof![1..3_u32, 1..66_u32, 60..600_u32]
        .prop_flat_map(|width| (0..=STATE_BYTES as u64 * 8 - u64::from(width), Just(width)))
}

proptest! {
    #[test]
    fn any_fields_read_back_from_both_formats(
        fields in prop::collection::vec(field(), 1..40),
        steps in prop::collection::vec((0..3_u64, prop::collection::vec(0..STATE_BYTES * 8, 0..40)), 1..20),
    ) {
        let folder = tempfile::tempdir().unwrap();
        for name in ["wave.vcd", "wave.fst"] {
            let path = folder.path().join(name);
            let expected = record(&path, &fields, steps.clone());
            prop_assert_eq!(read(&path), expected, "{}", name);
        }
    }
}

#[test]
fn a_long_run_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["wave.vcd", "wave.fst"] {
        let path = folder.path().join(name);
        let expected = long_run(&path);
        assert!(read(&path) == expected, "{name}");
    }
}

#[test]
fn a_pause_is_unknown_and_a_dropped_recorder_leaves_a_whole_file() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["wave.vcd", "wave.fst"] {
        let path = folder.path().join(name);
        let items = vec![signal("bits", 64, 2, Meaning::Unsigned), signal("ratio", 0, 64, Meaning::Real)];
        let mut recorder = Recorder::create(&path, -12, &[instance("top", "top", items)]).unwrap();
        let state = |ratio: f64, bits: u8| [&ratio.to_le_bytes()[..], &[bits]].concat();
        recorder.sample(0, &state(0.25, 2)).unwrap();
        recorder.pause(10);
        recorder.sample(20, &state(-1.5, 2)).unwrap();
        drop(recorder);
        let waves = read(&path);
        let changes =
            |values: [&str; 3]| [0, 10, 20].into_iter().zip(values.map(String::from)).collect::<Vec<_>>();
        assert_eq!(waves["top.bits"], changes(["10", "xx", "10"]), "{name}");
        assert_eq!(waves["top.ratio"], changes(["0.25", "NaN", "-1.5"]), "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["wave.vcd", "wave.fst"] {
        let path = folder.path().join(name);
        std::os::unix::fs::symlink("/dev/full", &path).unwrap();
        let top = instance("top", "top", vec![signal("clk", 0, 1, Meaning::Unsigned)]);
        let error = Recorder::create(&path, -9, &[top]).and_then(|recorder| recorder.finish(0)).unwrap_err();
        assert!(error.to_string().contains(&format!("{name}: No space left")), "{error}");
    }
}

mod outside {
    use super::*;

    #[test]
    #[ignore = "needs GTKWave"]
    fn gtkwave_converts_both_formats() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["wave.vcd", "wave.fst"] {
            let path = folder.path().join(name);
            let expected = long_run(&path);
            assert!(read_by_way_of_gtkwave(&path) == expected, "{name}");
            for start in [0, 700] {
                let expected = record(&path, &[(0, 1), (3, 70)], [(start, vec![0, 71])]);
                assert_eq!(read_by_way_of_gtkwave(&path), expected, "{name} with one sample at {start}");
            }
        }
    }
}
