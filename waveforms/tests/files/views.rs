//! The views that are saved beside a waveform.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use warptick_waveforms::view::{Curated, Failure, View, save_file};
use warptick_waveforms::{Enumeration, Item, Meaning, Recorder, Scope};

use crate::{instance, signal};

const LANES: &str = r#"
version = 1
module = "top"
focus = "lane[1].state"
palette.state.Busy = { text = "at work", fill = "orange" }

[[group]]
title = "Lane {}"
each = "lane[*]"
signals = [{ path = "state", palette = "state" }]
"#;

fn design() -> [Scope; 1] {
    let members = vec![("Idle".into(), vec![0]), ("Busy".into(), vec![2])];
    let state = Meaning::Enum(Arc::new(Enumeration { name: "state_e".into(), members }));
    let lane = |n: u64| {
        Item::Scope(instance(
            &format!("lane[{n}]"),
            "lane",
            vec![signal("state", 16 + n * 8, 2, state.clone())],
        ))
    };
    let items = vec![
        signal("offset", 8, 8, Meaning::Signed),
        signal("rst_n", 1, 1, Meaning::Unsigned),
        signal("clk", 0, 1, Meaning::Unsigned),
        lane(0),
        lane(1),
    ];
    [instance("top", "top", items)]
}

/// Records a run in which lane 1 becomes busy at time 500, and returns its save file.
fn save(wave: &Path, curated: Option<&Curated>, failure: Option<&Failure>) -> String {
    let mut view = View::new(&design(), curated).unwrap();
    failure.into_iter().for_each(|failure| view.mark(&design(), failure));
    let mut recorder = Recorder::create(wave, -9, &design()).unwrap();
    view.focus().into_iter().for_each(|field| recorder.watch(field));
    for step in 0..200 {
        recorder.sample(step * 5, &[step as u8 & 1, 0, 0, if step < 100 { 0 } else { 2 }]).unwrap();
    }
    view.save(&recorder.finish(1000).unwrap()).unwrap();
    fs::read_to_string(save_file(wave)).unwrap()
}

fn traces(save_file: &str) -> Vec<&str> {
    let rows = save_file.lines().filter(|line| line.starts_with(['+', 't']));
    rows.filter_map(|line| line.rsplit(' ').next()).collect()
}

#[test]
fn the_clock_the_reset_and_a_failure_come_first() {
    let folder = tempfile::tempdir().unwrap();
    let failure = Failure { time: 900, signals: vec!["top.lane[1].state".into()] };
    let text = save(&folder.path().join("wave.vcd"), None, Some(&failure));
    assert_eq!(traces(&text)[..4], ["top.clk", "top.rst_n", "top.lane[1].state[1:0]", "top.offset[7:0]"]);
    assert!(text.contains(" 900 900\n"), "{text}");
    let names = fs::read_to_string(folder.path().join("wave.names/state_e.txt")).unwrap();
    assert!(names.ends_with("\n0 Idle\n2 Busy\n"), "{names}");
}

#[test]
fn the_window_stays_inside_the_file_when_a_failure_ends_it() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        save(&folder.path().join("wave.vcd"), None, Some(&Failure { time: 1000, signals: Vec::new() }));
    // Forty cycles of a little over ten ticks.
    assert!(text.contains("[timestart] 598\n"), "{text}");
}

#[test]
fn a_curated_view_repeats_its_groups_and_opens_at_its_focus() {
    let folder = tempfile::tempdir().unwrap();
    let text = save(&folder.path().join("wave.fst"), Some(&Curated::parse("lanes", LANES).unwrap()), None);
    assert!(text.contains("-Lane 0\n") && text.contains("-Lane 1\n") && text.contains(" 500 -1\n"), "{text}");
    let names = fs::read_to_string(folder.path().join("wave.names/state.txt")).unwrap();
    assert!(names.ends_with("\n0 Idle\n2 ?orange?at work\n"), "{names}");
}

#[test]
fn a_curated_view_that_does_not_fit_says_why() {
    for (old, new, expected) in [
        ("path = \"state\"", "path = \"stat\"", "names `stat`, which is not traced in top.lane[0]"),
        ("state.Busy", "state.Bussy", "colours `Bussy`, which top.lane[0].state cannot be"),
        ("\"top\"", "\"other\"", "is for the module `other`"),
        ("version = 1", "version = 2", "has version 2"),
    ] {
        let view = Curated::parse("lanes", &LANES.replace(old, new));
        let error = view.and_then(|view| View::new(&design(), Some(&view))).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn only_an_unedited_view_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let wave = folder.path().join("wave.vcd");
    let failure = Failure { time: 900, signals: Vec::new() };
    let first = save(&wave, None, Some(&failure));
    assert_ne!(save(&wave, None, None), first);
    for edited in [first.replace("top.rst_n\n", ""), "[*] GTKWave Analyzer\ntop.clk\n".into(), String::new()]
    {
        fs::write(save_file(&wave), &edited).unwrap();
        assert_eq!(save(&wave, None, None), edited);
    }
}
