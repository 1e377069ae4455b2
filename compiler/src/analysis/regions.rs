//! Sets of bits of variables. An array's bits are numbered element after element.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::VarId;

/// Sorted ranges, none empty and no two touching.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ranges(SmallVec<[Range<u64>; 1]>);

impl Ranges {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<u64>> + '_ {
        self.0.iter().cloned()
    }

    /// From the first bit to the last.
    pub fn hull(&self) -> Range<u64> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    pub fn add(&mut self, new: Range<u64>) {
        if new.is_empty() {
            return;
        }
        let first = self.0.partition_point(|range| range.end < new.start);
        let last = self.0.partition_point(|range| range.start <= new.end);
        let merged = self.0.drain(first..last).fold(new, |a, b| a.start.min(b.start)..a.end.max(b.end));
        self.0.insert(first, merged);
    }

    /// The parts of `bits` that are in the set.
    pub fn within(&self, bits: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.0.partition_point(|range| range.end <= bits.start);
        let clipped =
            self.0[first..].iter().map(|range| range.start.max(bits.start)..range.end.min(bits.end));
        clipped.take_while(|range| !range.is_empty())
    }

    /// The parts of `bits` that are not.
    pub fn outside(&self, bits: &Range<u64>) -> SmallVec<[Range<u64>; 1]> {
        let mut start = bits.start;
        let gaps = self.within(bits).chain(std::iter::once(bits.end..bits.end));
        gaps.map(|next| std::mem::replace(&mut start, next.end)..next.start)
            .filter(|gap| !gap.is_empty())
            .collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Regions(BTreeMap<VarId, Ranges>);

impl Regions {
    pub fn add(&mut self, var: VarId, bits: Range<u64>) {
        if !bits.is_empty() {
            self.0.entry(var).or_default().add(bits);
        }
    }

    pub fn add_all(&mut self, other: &Regions) {
        other.iter().for_each(|(var, bits)| self.add(var, bits));
    }

    pub fn get(&self, var: VarId) -> Option<&Ranges> {
        self.0.get(&var)
    }

    pub fn set(&mut self, var: VarId, ranges: Option<Ranges>) {
        match ranges {
            Some(ranges) => self.0.insert(var, ranges),
            None => self.0.remove(&var),
        };
    }

    pub fn retain(&mut self, mut keep: impl FnMut(VarId) -> bool) {
        self.0.retain(|&var, _| keep(var));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, var: VarId) -> bool {
        self.0.contains_key(&var)
    }

    pub fn vars(&self) -> impl ExactSizeIterator<Item = VarId> + '_ {
        self.0.keys().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (VarId, Range<u64>)> + '_ {
        self.0.iter().flat_map(|(&var, ranges)| ranges.iter().map(move |bits| (var, bits)))
    }

    pub fn touches(&self, var: VarId, bits: &Range<u64>) -> bool {
        self.get(var).is_some_and(|ranges| ranges.within(bits).next().is_some())
    }

    pub fn covers(&self, var: VarId, bits: &Range<u64>) -> bool {
        self.get(var).map_or(bits.is_empty(), |ranges| ranges.outside(bits).is_empty())
    }

    pub fn overlaps(&self, other: &Regions) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.iter().any(|(var, bits)| many.touches(var, &bits))
    }
}

/// Finds who touches some bits, without visiting those who touch only others of the same variable.
pub struct RegionIndex<T>(FxHashMap<VarId, Vec<Entry<T>>>);

struct Entry<T> {
    bits: Range<u64>,
    owner: T,
    /// Entries are sorted by this, the logarithm of their length, and then by their start.
    class: u32,
}

impl<T: Copy + Ord> RegionIndex<T> {
    pub fn new<'a>(owners: impl IntoIterator<Item = (T, &'a Regions)>) -> Self {
        let mut entries = FxHashMap::<_, Vec<_>>::default();
        for (owner, regions) in owners {
            for (var, bits) in regions.iter() {
                let class = (bits.end - bits.start).ilog2();
                entries.entry(var).or_default().push(Entry { bits, owner, class });
            }
        }
        entries.values_mut().for_each(|list| list.sort_by_key(|entry| (entry.class, entry.bits.start)));
        RegionIndex(entries)
    }

    /// Each owner with each of its ranges that overlaps `bits`.
    pub fn touching(&self, var: VarId, bits: Range<u64>) -> impl Iterator<Item = (T, Range<u64>)> + '_ {
        let mut rest = self.0.get(&var).map_or(&[][..], Vec::as_slice);
        let classes = std::iter::from_fn(move || {
            let class = rest.first()?.class;
            rest.split_off(..rest.partition_point(|entry| entry.class == class))
        });
        let Range { start, end } = bits;
        classes.flat_map(move |entries| {
            let earliest = start.saturating_sub(2 << entries[0].class);
            let near = entries[entries.partition_point(|entry| entry.bits.start < earliest)..].iter();
            let near = near.take_while(move |entry| entry.bits.start < end && start < end);
            near.filter(move |entry| entry.bits.end > start).map(|entry| (entry.owner, entry.bits.clone()))
        })
    }

    /// Sorted, each once.
    pub fn owners(&self, regions: &Regions) -> Vec<T> {
        let mut owners: Vec<_> =
            regions.iter().flat_map(|(var, bits)| self.touching(var, bits)).map(|(owner, _)| owner).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    pub fn has(&self, var: VarId) -> bool {
        self.0.contains_key(&var)
    }
}
