//! The names in a waveform, and where the value of each lies.

use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Scope {
    pub name: String,
    pub kind: ScopeKind,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// An instance of the module, interface or package of this name.
    Instance(String),
    /// A generate block, named block or function.
    Block,
    /// A struct or union, whose members are the items.
    Record,
}

#[derive(Clone, Debug)]
pub enum Item {
    Signal(Signal),
    Scope(Scope),
}

#[derive(Clone, Debug)]
pub struct Signal {
    /// With the indices of an array element, as in `tag[3]`.
    pub name: String,
    pub field: Field,
    /// The declared `[left:right]`; absent for a single bit or a real.
    pub range: Option<(i64, i64)>,
    pub meaning: Meaning,
    pub direction: Option<Direction>,
    pub is_net: bool,
}

/// Some bits of the state, which is little-endian. Signals with equal fields are recorded once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub lowest_bit: u64,
    pub width: u32,
}

#[derive(Clone, Debug)]
pub enum Meaning {
    Unsigned,
    Signed,
    /// The 64 bits of a double.
    Real,
    Enum(Arc<Enumeration>),
}

#[derive(Debug)]
pub struct Enumeration {
    pub name: String,
    /// Each member's name and value, as 64-bit limbs from the lowest.
    pub members: Vec<(String, Vec<u64>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
    Inout,
}

impl Item {
    pub fn name(&self) -> &str {
        match self {
            Self::Signal(signal) => &signal.name,
            Self::Scope(scope) => &scope.name,
        }
    }
}

impl Signal {
    /// What follows the name in a declaration, such as `[7:0]`.
    pub(crate) fn range_text(&self) -> String {
        self.range.map_or_else(String::new, |(left, right)| format!("[{left}:{right}]"))
    }

    pub(crate) fn declaration(&self) -> String {
        format!("{} {}", self.name, self.range_text()).trim_end().into()
    }

    fn channel(&self) -> Channel {
        Channel { field: self.field, is_real: matches!(self.meaning, Meaning::Real) }
    }
}

/// One stream of values in the file, shared by the signals that are the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Channel {
    pub field: Field,
    pub is_real: bool,
}

impl Channel {
    pub fn limbs(self) -> usize {
        self.field.width.div_ceil(64) as usize
    }
}

/// The channels of a tree, numbered in the order of their first signals.
#[derive(Default)]
pub(crate) struct Channels {
    pub list: Vec<Channel>,
    numbers: FxHashMap<Channel, usize>,
}

impl Channels {
    pub fn of(roots: &[Scope]) -> Self {
        let mut channels = Self::default();
        for step in walk(roots) {
            if let Step::Signal(signal) = step {
                channels.numbers.entry(signal.channel()).or_insert_with(|| {
                    channels.list.push(signal.channel());
                    channels.list.len() - 1
                });
            }
        }
        channels
    }

    pub fn number(&self, signal: &Signal) -> usize {
        self.numbers[&signal.channel()]
    }
}

pub(crate) enum Step<'a> {
    Enter(&'a Scope),
    Signal(&'a Signal),
    Leave,
}

/// The tree in the order in which a file declares it.
pub(crate) fn walk(roots: &[Scope]) -> impl Iterator<Item = Step<'_>> {
    let mut roots = roots.iter();
    let mut open: Vec<std::slice::Iter<Item>> = Vec::new();
    std::iter::from_fn(move || {
        let scope = match open.last_mut().map(Iterator::next) {
            None => roots.next()?,
            Some(Some(Item::Scope(scope))) => scope,
            Some(Some(Item::Signal(signal))) => return Some(Step::Signal(signal)),
            Some(None) => return open.pop().map(|_| Step::Leave),
        };
        open.push(scope.items.iter());
        Some(Step::Enter(scope))
    })
}
