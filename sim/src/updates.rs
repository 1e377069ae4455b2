//! The queue of non-blocking assignments that could not be made in place.

use std::collections::BTreeMap;

use crate::threads::Routine;

#[derive(Default)]
pub(crate) struct Batch {
    /// Each applier, with where its words start.
    pub entries: Vec<(Routine, usize)>,
    pub words: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Updates {
    /// For this time step: from threads, and from clocked cells.
    now: [Batch; 2],
    later: BTreeMap<u64, Batch>,
    /// The batch that is landing, and where the running applier's words start.
    pub landing: Batch,
    pub cursor: usize,
}

impl Updates {
    #[inline]
    pub fn push(&mut self, applier: Routine, words: &[u64], clocked: bool, time: Option<u64>) {
        let batch =
            time.map_or(&mut self.now[usize::from(clocked)], |time| self.later.entry(time).or_default());
        batch.entries.push((applier, batch.words.len()));
        batch.words.extend_from_slice(words);
    }

    #[inline]
    pub fn next_time(&self) -> Option<u64> {
        self.later.first_key_value().map(|(&time, _)| time)
    }

    /// At the start of a time step.
    #[inline]
    pub fn release(&mut self, now: u64) {
        if self.next_time() == Some(now) {
            self.now[0] = self.later.remove(&now).unwrap_or_default();
        }
    }

    /// Makes one of this time step's batches the landing one, and gives its length.
    #[inline]
    pub fn begin_landing(&mut self, clocked: bool) -> usize {
        let batch = &mut self.now[usize::from(clocked)];
        if batch.entries.is_empty() {
            return 0;
        }
        std::mem::swap(batch, &mut self.landing);
        batch.entries.clear();
        batch.words.clear();
        self.landing.entries.len()
    }

    pub fn fetch(&self, outs: &mut [u64]) {
        outs.copy_from_slice(&self.landing.words[self.cursor..][..outs.len()]);
    }
}
