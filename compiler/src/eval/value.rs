//! What an object holds. Values carry no types: 0 is also the empty string, list, record and map.

use std::cmp::Ordering;
use std::collections::VecDeque;

use smallvec::SmallVec;

use super::map::Map;
use crate::Bits;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Every number that fits in a word, whatever its width.
    Word(u64),
    Boxed(Box<Boxed>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Boxed {
    /// Its last word is not 0.
    Wide(SmallVec<[u64; 4]>),
    /// Not empty.
    Text(Vec<u8>),
    /// A queue or a dynamic array.
    List(VecDeque<Value>),
    /// A struct or a fixed array. Members that were never written may be missing from the end.
    Record(VecDeque<Value>),
    Map(Box<Map>),
}

pub(super) static EMPTY: Value = Value::Word(0);
static NO_ITEMS: VecDeque<Value> = VecDeque::new();
static NO_ENTRIES: Map = Map::new(Value::Word(0));

impl Default for Value {
    fn default() -> Value {
        Value::Word(0)
    }
}

impl From<Boxed> for Value {
    fn from(boxed: Boxed) -> Value {
        Value::Boxed(Box::new(boxed))
    }
}

impl Value {
    #[inline]
    pub fn from_words(words: &[u64]) -> Value {
        match words.iter().rposition(|&word| word != 0) {
            None => Value::Word(0),
            Some(0) => Value::Word(words[0]),
            Some(last) => Boxed::Wide(SmallVec::from_slice(&words[..=last])).into(),
        }
    }

    pub fn from_text(text: impl Into<Vec<u8>>) -> Value {
        let text = text.into();
        if text.is_empty() { Value::Word(0) } else { Boxed::Text(text).into() }
    }

    #[inline]
    pub(super) fn boxed(&self) -> Option<&Boxed> {
        match self {
            Value::Word(_) => None,
            Value::Boxed(boxed) => Some(boxed),
        }
    }

    /// The words of a number, without leading zeros beyond the first.
    #[inline]
    pub fn words(&self) -> &[u64] {
        match (self, self.boxed()) {
            (Value::Word(word), _) => std::slice::from_ref(word),
            (_, Some(Boxed::Wide(words))) => words,
            _ => &[0],
        }
    }

    #[inline]
    pub fn word(&self) -> u64 {
        self.words()[0]
    }

    pub fn bits(&self, width: u32) -> Bits {
        Bits::from_words(self.words(), width)
    }

    /// Fills `out` with the number, truncated or zero-extended.
    #[inline]
    pub fn store(&self, out: &mut [u64]) {
        let words = self.words();
        out.iter_mut().enumerate().for_each(|(at, word)| *word = words.get(at).copied().unwrap_or(0));
    }

    #[inline]
    pub fn text(&self) -> &[u8] {
        if let Some(Boxed::Text(text)) = self.boxed() { text } else { &[] }
    }

    /// The values of a list or a record.
    #[inline]
    pub fn items(&self) -> &VecDeque<Value> {
        if let Some(Boxed::List(items) | Boxed::Record(items)) = self.boxed() { items } else { &NO_ITEMS }
    }

    #[inline]
    pub fn item(&self, position: u64) -> &Value {
        self.items().get(position as usize).unwrap_or(&EMPTY)
    }

    #[inline]
    pub(super) fn map(&self) -> &Map {
        if let Some(Boxed::Map(map)) = self.boxed() { map } else { &NO_ENTRIES }
    }

    #[inline]
    pub fn size(&self) -> usize {
        match self.boxed() {
            None | Some(Boxed::Wide(_)) => 0,
            Some(Boxed::Text(text)) => text.len(),
            Some(Boxed::List(items) | Boxed::Record(items)) => items.len(),
            Some(Boxed::Map(map)) => map.len(),
        }
    }

    /// The items of a list or a record. An empty value first becomes what `wrap` makes.
    #[inline]
    pub(super) fn items_mut(&mut self, wrap: fn(VecDeque<Value>) -> Boxed) -> &mut VecDeque<Value> {
        if !matches!(self.boxed(), Some(Boxed::List(_) | Boxed::Record(_))) {
            *self = wrap(VecDeque::new()).into();
        }
        match self.boxed_mut() {
            Some(Boxed::List(items) | Boxed::Record(items)) => items,
            _ => unreachable!("it was just made one"),
        }
    }

    #[inline]
    pub(super) fn map_mut(&mut self) -> &mut Map {
        if !matches!(self.boxed(), Some(Boxed::Map(_))) {
            *self = Boxed::Map(Map::new(Value::Word(0)).into()).into();
        }
        match self.boxed_mut() {
            Some(Boxed::Map(map)) => map,
            _ => unreachable!("it was just made one"),
        }
    }

    #[inline]
    pub(super) fn boxed_mut(&mut self) -> Option<&mut Boxed> {
        match self {
            Value::Word(_) => None,
            Value::Boxed(boxed) => Some(boxed),
        }
    }

    /// The language's `==`, for which the ways to store an empty value do not differ.
    pub fn equals(&self, other: &Value) -> bool {
        let items_agree =
            || (0..self.size().max(other.size()) as u64).all(|at| self.item(at).equals(other.item(at)));
        match self.boxed().or(other.boxed()) {
            None | Some(Boxed::Wide(_) | Boxed::Text(_)) => self == other,
            Some(Boxed::Record(_)) => items_agree(),
            Some(Boxed::List(_)) if matches!(other.boxed(), Some(Boxed::Record(_))) => items_agree(),
            Some(Boxed::List(_)) => self.size() == other.size() && items_agree(),
            Some(Boxed::Map(_)) => self.map().equals(other.map()),
        }
    }
}

/// The order of keys: numbers as unsigned, and strings by their bytes.
impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        if let (Value::Word(a), Value::Word(b)) = (self, other) {
            return a.cmp(b);
        }
        let (a, b) = (self.words(), other.words());
        let as_numbers = || a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev()));
        self.text().cmp(other.text()).then_with(as_numbers).then_with(|| self.items().cmp(other.items()))
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
