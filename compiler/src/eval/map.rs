//! An associative array. Lookups hash; the order of the keys is kept only once something has asked for it.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Value;

#[derive(Clone, Debug)]
pub struct Map {
    entries: FxHashMap<Value, Value>,
    order: OnceLock<BTreeSet<Value>>,
    /// What a missing key reads as.
    default: Value,
}

impl Map {
    pub(super) const fn new(default: Value) -> Map {
        Map { entries: FxHashMap::with_hasher(FxBuildHasher), order: OnceLock::new(), default }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn contains(&self, key: &Value) -> bool {
        self.entries.contains_key(key)
    }

    #[inline]
    pub(super) fn get(&self, key: &Value) -> &Value {
        self.entries.get(key).unwrap_or(&self.default)
    }

    /// The value of a key, which is added if it is missing, and whether it was.
    #[inline]
    pub(super) fn entry(&mut self, key: Value) -> (&mut Value, bool) {
        match self.entries.entry(key) {
            Entry::Occupied(entry) => (entry.into_mut(), false),
            Entry::Vacant(entry) => {
                if let Some(order) = self.order.get_mut() {
                    order.insert(entry.key().clone());
                }
                (entry.insert(self.default.clone()), true)
            }
        }
    }

    /// Whether the key was there.
    pub(super) fn remove(&mut self, key: &Value) -> bool {
        if let Some(order) = self.order.get_mut() {
            order.remove(key);
        }
        self.entries.remove(key).is_some()
    }

    pub(super) fn clear(&mut self) {
        *self = Map::new(std::mem::take(&mut self.default));
    }

    #[expect(clippy::mutable_key_type, reason = "a map is never a key")]
    pub(super) fn keys(&self) -> &BTreeSet<Value> {
        self.order.get_or_init(|| self.entries.keys().cloned().collect())
    }

    /// The language's `==`.
    pub(super) fn equals(&self, other: &Map) -> bool {
        let is_shared = |(key, value): (&Value, &Value)| other.contains(key) && other.get(key).equals(value);
        self.len() == other.len() && self.entries.iter().all(is_shared)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.default == other.default && self.entries == other.entries
    }
}

impl Eq for Map {}

impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
    }
}
