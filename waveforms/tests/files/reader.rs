//! Reads a waveform with `wellen`, which shares no code with our writers.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

/// Each signal's settled values, in binary, at the times when they differ from the one before.
pub type Waves = BTreeMap<String, Vec<(u64, String)>>;

pub fn read(path: &Path) -> Waves {
    let mut file = wellen::simple::read(path).unwrap();
    let signals: Vec<_> = file.hierarchy().signals().collect();
    file.load_signals(&signals);
    let hierarchy = file.hierarchy();
    let mut waves = Waves::new();
    for var in hierarchy.all_vars().map(|var| &hierarchy[var]) {
        let mut changes: Vec<(u64, String)> = Vec::new();
        for (index, value) in file.get_signal(var.signal_ref()).unwrap().iter_changes() {
            let time = file.time_table()[index as usize];
            changes.pop_if(|(last, _)| *last == time);
            changes.push((time, value.to_string()));
        }
        changes.dedup_by(|later, earlier| later.1 == earlier.1);
        // An FST file always starts at time 0.
        if changes.first().is_some_and(|(_, value)| value.starts_with('x') || value == "NaN") {
            changes.remove(0);
        }
        waves.insert(var.full_name(hierarchy).replace(".[", "["), changes);
    }
    waves
}

/// Reads `path` after GTKWave's own converter has turned it into the other format.
pub fn read_by_way_of_gtkwave(path: &Path) -> Waves {
    let (converter, converted) = if path.extension().unwrap() == "vcd" {
        ("vcd2fst", path.with_extension("converted.fst"))
    } else {
        ("fst2vcd", path.with_extension("converted.vcd"))
    };
    let flags = if converter == "vcd2fst" { ["-v", "-f"] } else { ["-f", "-o"] };
    let output =
        Command::new(converter).arg(flags[0]).arg(path).arg(flags[1]).arg(&converted).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    read(&converted)
}
