//! The rows of a view.

use serde::Deserialize;

use crate::{Item, Meaning, Signal};

pub(super) enum Row {
    Trace(Trace),
    Group { title: String, open: bool, rows: Vec<Row> },
}

impl Row {
    pub fn group(title: impl Into<String>, open: bool, rows: Vec<Row>) -> Self {
        Self::Group { title: title.into(), open, rows }
    }
}

pub(super) struct Trace {
    /// With the signal's name, without its range.
    pub path: String,
    pub signal: Signal,
    pub label: Option<String>,
    pub radix: Radix,
    pub colour: Option<Colour>,
    pub names: Option<Names>,
}

/// What to show in place of some values.
pub(super) struct Names {
    pub title: String,
    pub entries: Vec<Name>,
}

pub(super) struct Name {
    pub value: Vec<u64>,
    pub text: String,
    /// An X11 colour name.
    pub fill: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Radix {
    Binary,
    Decimal,
    Signed,
    Hex,
    Text,
    Real,
    /// A stepped line, three rows high.
    Plot,
}

/// GTKWave's colours for a trace, in the order of its numbers for them.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Colour {
    Red = 1,
    Orange,
    Yellow,
    Green,
    Blue,
    Indigo,
    Violet,
}

/// A name with one of these words holds a quantity, not a pattern of bits.
const QUANTITIES: [&str; 14] = [
    "cnt", "count", "counter", "cycle", "cycles", "depth", "id", "idx", "index", "len", "length", "level",
    "now", "total",
];

impl Trace {
    /// Shows `signal`, an item of the scope at `parent`, in the way that suits it.
    pub fn new(parent: &str, signal: &Signal) -> Self {
        let radix = match signal.meaning {
            Meaning::Real => Radix::Real,
            _ if signal.field.width == 1 => Radix::Binary,
            Meaning::Signed => Radix::Signed,
            _ if words(&signal.name).any(|word| QUANTITIES.contains(&word.as_str())) => Radix::Decimal,
            _ => Radix::Hex,
        };
        let names = match &signal.meaning {
            Meaning::Enum(enumeration) => {
                let name = |(text, value): &(String, Vec<u64>)| Name {
                    value: value.clone(),
                    text: text.clone(),
                    fill: None,
                };
                Some(Names {
                    title: enumeration.name.clone(),
                    entries: enumeration.members.iter().map(name).collect(),
                })
            }
            _ => None,
        };
        let path = format!("{parent}.{}", signal.name);
        Self { path, signal: signal.clone(), label: None, radix, colour: None, names }
    }

    /// A trace for each signal in `item`, an item of the scope at `parent`.
    pub fn all_in(parent: &str, item: &Item) -> Vec<Self> {
        match item {
            Item::Signal(signal) => vec![Self::new(parent, signal)],
            Item::Scope(scope) => {
                let path = format!("{parent}.{}", scope.name);
                scope.items.iter().flat_map(|item| Self::all_in(&path, item)).collect()
            }
        }
    }

    /// Labels the trace with its path below `scope`.
    pub fn relative_to(mut self, scope: &str) -> Self {
        self.label = Some(self.path[scope.len() + 1..].into());
        self
    }
}

/// The words of a name, in lower case and without digits.
pub(super) fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|letter: char| !letter.is_ascii_alphabetic()).map(str::to_ascii_lowercase)
}

/// Whether `item` is called `name`, or is an element of the array called so.
pub(super) fn is_or_is_element_of(item: &Item, name: &str) -> bool {
    item.name().strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
}
