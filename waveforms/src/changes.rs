//! Finds the channels whose bits differ from the last sample.
//!
//! Only the 64-byte chunks of the state that hold a traced bit are compared with their copy, so an untraced
//! memory costs nothing and an idle chunk a few vector instructions. In a chunk that differs, each changed byte
//! leads straight to its channels.

use std::collections::BTreeMap;
use std::ops::Range;

use wide::u8x16;

use crate::scope::{Channel, Field};

const CHUNK_BYTES: usize = 64;
type Chunk = [u8; CHUNK_BYTES];

pub(crate) struct ChangeFinder {
    /// Runs of adjacent traced chunks, by their number in the state.
    runs: Vec<Range<usize>>,
    /// These two have an entry for each traced chunk.
    copies: Vec<Aligned>,
    maps: Vec<ChunkMap>,
    decoder: Decoder,
}

#[derive(Clone)]
#[repr(align(64))]
struct Aligned(Chunk);

struct ChunkMap {
    /// A bit for each byte that some channel uses.
    traced: u64,
    first_cell: u32,
    /// For each traced byte, its cell, counted from `first_cell`.
    cell_of: [u8; CHUNK_BYTES],
}

/// Adjacent bytes of one aligned word that no channel shares with the word's other bytes.
struct Cell {
    /// A bit for each byte of the chunk.
    bytes: u64,
    first: Part,
    /// The other parts, in `Decoder::parts`: the members of a packed struct share bytes.
    others: Range<u32>,
}

/// The bits that one channel has in one word.
#[derive(Clone, Copy)]
struct Part {
    mask: u64,
    channel: u32,
    /// The channel has no bits in another word.
    whole: bool,
}

struct Decoder {
    cells: Vec<Cell>,
    parts: Vec<Part>,
    fields: Vec<Field>,
    /// The sample in which each channel of several words was last written, so that it is written once.
    written_in: Vec<u64>,
    sample: u64,
}

impl ChangeFinder {
    pub fn new(channels: &[Channel]) -> Self {
        let fields: Vec<_> = channels.iter().map(|channel| channel.field).collect();
        let mut parts_by_chunk: BTreeMap<usize, Vec<(u32, Part)>> = BTreeMap::new();
        for (channel, field) in (0..).zip(&fields) {
            let (low, high) = (field.lowest_bit, field.lowest_bit + u64::from(field.width) - 1);
            for word in low / 64..=high / 64 {
                let from_low = u64::MAX << low.saturating_sub(word * 64);
                let to_high = u64::MAX >> (word * 64 + 63).saturating_sub(high);
                let part = Part { mask: from_low & to_high, channel, whole: low / 64 == high / 64 };
                parts_by_chunk.entry(word as usize / 8).or_default().push((word as u32 % 8, part));
            }
        }
        let written_in = vec![0; fields.len()];
        let mut decoder = Decoder { cells: Vec::new(), parts: Vec::new(), fields, written_in, sample: 0 };
        let (mut runs, mut maps) = (Vec::<Range<usize>>::new(), Vec::new());
        for (chunk, parts) in parts_by_chunk {
            match runs.last_mut() {
                Some(run) if run.end == chunk => run.end += 1,
                _ => runs.push(chunk..chunk + 1),
            }
            maps.push(decoder.add_chunk(parts));
        }
        Self { runs, copies: vec![Aligned([0; CHUNK_BYTES]); maps.len()], maps, decoder }
    }

    /// Appends each channel and its value to `out`, and remembers `state`.
    pub fn everything(&mut self, state: &[u8], out: &mut Vec<u64>) {
        for (chunk, copy) in self.runs.iter().cloned().flatten().zip(&mut self.copies) {
            copy.0 = padded(&state[chunk * CHUNK_BYTES..]);
        }
        for (channel, &field) in (0..).zip(&self.decoder.fields) {
            push_change(channel, field, state, out);
        }
    }

    /// Appends each changed channel and its value to `out`, and remembers `state`.
    pub fn changes(&mut self, state: &[u8], out: &mut Vec<u64>) {
        self.decoder.sample += 1;
        let (chunks, tail) = state.as_chunks::<CHUNK_BYTES>();
        let mut traced = self.copies.iter_mut().zip(&self.maps);
        for run in &self.runs {
            for (now, (copy, map)) in chunks[run.start..run.end.min(chunks.len())].iter().zip(&mut traced) {
                self.decoder.decode(now, &mut copy.0, map, state, out);
            }
        }
        if let Some((copy, map)) = traced.next() {
            self.decoder.decode(&padded(tail), &mut copy.0, map, state, out);
        }
    }
}

impl Decoder {
    fn add_chunk(&mut self, mut parts: Vec<(u32, Part)>) -> ChunkMap {
        let mut map = ChunkMap { traced: 0, first_cell: self.cells.len() as u32, cell_of: [0; CHUNK_BYTES] };
        parts.sort_by_key(|(word, part)| (*word, part.mask.trailing_zeros()));
        for (word, part) in parts {
            let bytes = (0..8)
                .fold(0, |bytes, at| bytes | u64::from(part.mask >> (8 * at) & 0xff != 0) << at)
                << (word * 8);
            match self.cells.last_mut().filter(|_| map.traced & bytes != 0) {
                Some(cell) => {
                    cell.bytes |= bytes;
                    cell.others.end += 1;
                    self.parts.push(part);
                }
                None => {
                    let next = self.parts.len() as u32;
                    self.cells.push(Cell { bytes, first: part, others: next..next });
                }
            }
            let cell = self.cells.len() as u32 - 1 - map.first_cell;
            map.cell_of[bytes.trailing_zeros() as usize..=bytes.ilog2() as usize].fill(cell as u8);
            map.traced |= bytes;
        }
        map
    }

    #[inline(always)]
    fn decode(&mut self, now: &Chunk, copy: &mut Chunk, map: &ChunkMap, state: &[u8], out: &mut Vec<u64>) {
        let mut changed = differing_bytes(now, copy) & map.traced;
        if changed == 0 {
            return;
        }
        let old = std::mem::replace(copy, *now);
        while changed != 0 {
            let byte = changed.trailing_zeros() as usize % CHUNK_BYTES;
            let cell = &self.cells[map.first_cell as usize + map.cell_of[byte] as usize];
            changed &= !cell.bytes;
            let [new, old] = [now, &old].map(|chunk| u64::from_le_bytes(chunk.as_chunks().0[byte / 8]));
            let mut report = |part: &Part| {
                if (new ^ old) & part.mask == 0 {
                } else if part.whole {
                    let value = (new & part.mask) >> (part.mask.trailing_zeros() % 64);
                    out.extend_from_slice(&[part.channel.into(), value]);
                } else if std::mem::replace(&mut self.written_in[part.channel as usize], self.sample)
                    != self.sample
                {
                    push_change(part.channel, self.fields[part.channel as usize], state, out);
                }
            };
            report(&cell.first);
            if !cell.others.is_empty() {
                self.parts[cell.others.start as usize..cell.others.end as usize].iter().for_each(report);
            }
        }
    }
}

#[inline(never)]
fn push_change(channel: u32, field: Field, state: &[u8], out: &mut Vec<u64>) {
    out.push(channel.into());
    out.extend(limbs(field, state));
}

/// The value of `field`, from its lowest limb.
pub(crate) fn limbs(field: Field, state: &[u8]) -> impl Iterator<Item = u64> {
    (0..u64::from(field.width)).step_by(64).map(move |done| {
        let bit = field.lowest_bit + done;
        let window = u128::from_le_bytes(padded(&state[(bit / 8) as usize..]));
        (window >> (bit % 8)) as u64 & u64::MAX >> (done + 64).saturating_sub(field.width.into())
    })
}

#[inline]
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).map_or(0, |&b| b)))
}

/// A bit for each byte.
#[inline(always)]
fn differing_bytes(a: &Chunk, b: &Chunk) -> u64 {
    let vectors = a.as_chunks().0.iter().zip(b.as_chunks().0).rev();
    !vectors.fold(0, |same, (&a, &b)| {
        same << 16 | u64::from(u8x16::from_array(a).simd_eq(u8x16::from_array(b)).to_bitmask())
    })
}
