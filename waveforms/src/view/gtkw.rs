//! The text of GTKWave's save files and translate files.

use std::path::{Path, PathBuf};

use super::row::{Names, Radix, Row, Trace};
use super::{View, save_file};
use crate::Recording;

// The flags of a row.
const HEX: u32 = 1 << 1;
const DECIMAL: u32 = 1 << 2;
const BINARY: u32 = 1 << 3;
const RIGHT_JUSTIFIED: u32 = 1 << 5;
const BLANK: u32 = 1 << 9;
const SIGNED: u32 = 1 << 10;
const ASCII: u32 = 1 << 11;
const HIDDEN: u32 = 1 << 12;
const TRANSLATED: u32 = 1 << 13;
const STEPPED: u32 = 1 << 15;
const STRETCH: u32 = 1 << 17;
const REAL: u32 = 1 << 18;
const FULL_SCALE: u32 = 1 << 19;
const CLOSED: u32 = 1 << 22;
const GROUP_BEGIN: u32 = 1 << 23;
const GROUP_END: u32 = 1 << 24;

const WINDOW: &str = "[size] 1500 950\n[sst_width] 200\n[signals_width] 300\n[sst_expanded] 1";
/// The waves of that window are this many of GTKWave's 200-pixel frames wide.
const FRAMES_SHOWN: f64 = 4.8;

pub(super) struct Text {
    pub save_file: String,
    pub tables: Vec<(PathBuf, String)>,
    folder: PathBuf,
}

/// `wave` is absolute. GTKWave finds the translate files from where the save file says it was, so the folder
/// can be moved.
pub(super) fn render(view: &View, recording: &Recording, wave: &Path) -> Text {
    let mut text =
        Text { save_file: String::new(), tables: Vec::new(), folder: wave.with_extension("names") };
    let length = (recording.end - recording.start).max(1);
    let cycle = 2.0 * length as f64 / recording.steps.saturating_sub(1).max(1) as f64;
    let shown = ((cycle * view.cycles as f64) as u64).clamp(1, length);
    let (marker, left_of_marker) = match view.failure_time {
        Some(time) => (Some(time), shown - shown / 3),
        None => (recording.watched_at, shown / 10),
    };
    // GTKWave goes back to the beginning if the window would reach past the end.
    let last_start = recording.end.saturating_sub(shown).max(recording.start);
    let start =
        marker.map_or(0, |time| time.saturating_sub(left_of_marker)).clamp(recording.start, last_start);
    let zoom = -(shown as f64 / FRAMES_SHOWN).max(1.0).log2();
    text.line(format!("[dumpfile] \"{}\"\n[savefile] \"{}\"", wave.display(), save_file(wave).display()));
    text.line(format!("[timestart] {start}\n{WINDOW}"));
    view.root.iter().for_each(|root| text.line(format!("[treeopen] {root}.")));
    let position = |time: Option<u64>| time.map_or("-1".into(), |time| time.to_string());
    text.line(format!("*{zoom:.6} {} {}", position(marker), position(view.failure_time)));
    if view.failure_time.is_some() {
        text.line("[markername] Afailure");
    }
    text.rows(&view.rows, 0);
    text
}

impl Text {
    fn line(&mut self, line: impl AsRef<str>) {
        self.save_file.push_str(line.as_ref());
        self.save_file.push('\n');
    }

    fn rows(&mut self, rows: &[Row], hidden: u32) {
        for row in rows {
            match row {
                Row::Trace(trace) => self.trace(trace, hidden),
                Row::Group { rows, .. } if rows.is_empty() => {}
                Row::Group { title, open, rows } => {
                    let (closed, inside) = if *open { (0, hidden) } else { (CLOSED, HIDDEN) };
                    let title = printable(title);
                    self.line(format!("@{:x}\n-{title}", BLANK | GROUP_BEGIN | closed | hidden));
                    self.rows(rows, inside);
                    self.line(format!("@{:x}\n-{title}", BLANK | GROUP_END | closed | inside));
                }
            }
        }
    }

    fn trace(&mut self, trace: &Trace, hidden: u32) {
        let width = trace.signal.field.width;
        let radix = match trace.radix {
            // GTKWave looks a value up by the text that it would show, which is decimal for at most 64 bits.
            _ if trace.names.is_some() => TRANSLATED | if width > 64 { HEX } else { DECIMAL },
            Radix::Binary => BINARY,
            Radix::Decimal => DECIMAL,
            Radix::Signed => SIGNED,
            Radix::Hex => HEX,
            Radix::Text => ASCII,
            Radix::Real => REAL,
            Radix::Plot => DECIMAL | STEPPED | FULL_SCALE,
        };
        self.line(format!("@{:x}", RIGHT_JUSTIFIED | radix | hidden));
        if let Some(colour) = trace.colour {
            self.line(format!("[color] {}", colour as u8));
        }
        if let Some(names) = &trace.names {
            let index = self.table(names, width);
            self.line(format!("^{} {}", index + 1, self.tables[index].0.display()));
        }
        let label =
            trace.label.as_ref().map_or_else(String::new, |label| format!("+{{{}}} ", printable(label)));
        self.line(format!("{label}{}{}", trace.path, trace.signal.range_text()));
        if trace.radix == Radix::Plot {
            self.line(format!("@{:x}\n-\n-", STRETCH | hidden));
        }
    }

    /// The place in `tables` of the translate file for `names`.
    fn table(&mut self, names: &Names, width: u32) -> usize {
        let mut table = String::new();
        for name in &names.entries {
            let fill = name.fill.as_ref().map_or_else(String::new, |fill| format!("?{fill}?"));
            table += &format!("{} {}\n", key(&name.value, width), printable(&(fill + &name.text)));
        }
        self.tables.iter().position(|(_, old)| *old == table).unwrap_or_else(|| {
            let title = names.title.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let paths = (1..)
                .map(|copy| if copy == 1 { format!("{title}.txt") } else { format!("{title}-{copy}.txt") });
            let path = paths
                .map(|name| self.folder.join(name))
                .find(|path| self.tables.iter().all(|(old, _)| old != path));
            self.tables.push((path.expect("the names never run out"), table));
            self.tables.len() - 1
        })
    }
}

fn key(value: &[u64], width: u32) -> String {
    let limb = |index: u32| value.get(index as usize).copied().unwrap_or(0);
    if width <= 64 {
        return limb(0).to_string();
    }
    (0..width.div_ceil(4))
        .rev()
        .map(|digit| format!("{:X}", limb(digit / 16) >> (digit % 16 * 4) & 15))
        .collect()
}

/// Text that cannot start a new line of the file, which GTKWave might take for a program to run.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || "{}".contains(letter), " ")
}
