//! Finds the channels whose bits differ from the last sample.
//!
//! Only the 64-byte chunks of the state that hold a traced bit are compared with their copy, so an untraced
//! memory costs nothing and an idle chunk a few vector instructions. In a chunk that differs, the changed bytes
//! lead straight to their channels.

use std::collections::BTreeMap;
use std::ops::Range;

use wide::u8x16;

use crate::batch::{NARROW_BITS, narrow_change};
use crate::scope::{Channel, Field};

const CHUNK_BYTES: usize = 64;
type Chunk = [u8; CHUNK_BYTES];

pub(crate) struct ChangeFinder {
    /// Runs of adjacent traced chunks, by their number in the state.
    runs: Vec<Range<usize>>,
    chunks: Vec<Traced>,
    decoder: Decoder,
}

struct Decoder {
    cells: Vec<Cell>,
    parts: Vec<Part>,
    fields: Vec<Field>,
    /// The sample in which each channel of several words was last written, so that it is written once.
    written_in: Vec<u64>,
    sample: u64,
}

#[repr(C, align(16))]
struct Traced {
    copy: Chunk,
    /// A bit for the last byte of each cell, and for its other bytes.
    ends: u64,
    inner: u64,
    first_cell: u32,
    /// For each such last byte, its cell, counted from `first_cell`.
    cell_of: [u8; CHUNK_BYTES],
}

/// Adjacent bytes of one aligned word that no channel shares with the word's other bytes.
struct Cell {
    first: Part,
    /// The other parts, in `Decoder::parts`: the members of a packed struct share bytes.
    others: Range<u32>,
}

/// The bits that one channel has in one word.
#[derive(Clone, Copy)]
struct Part {
    mask: u64,
    shift: u8,
    channel: u32,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Narrow,
    Word,
    /// The channel has bits in other words too.
    Words,
}

impl ChangeFinder {
    pub fn new(channels: &[Channel]) -> Self {
        let fields: Vec<_> = channels.iter().map(|channel| channel.field).collect();
        let mut parts_by_chunk: BTreeMap<usize, Vec<(u32, Part)>> = BTreeMap::new();
        for (channel, field) in (0..).zip(&fields) {
            let (low, high) = (field.lowest_bit, field.lowest_bit + u64::from(field.width) - 1);
            let extent = match field.width {
                _ if low / 64 != high / 64 => Extent::Words,
                ..=NARROW_BITS => Extent::Narrow,
                _ => Extent::Word,
            };
            for word in low / 64..=high / 64 {
                let shift = low.saturating_sub(word * 64) as u8;
                let mask = u64::MAX << shift & u64::MAX >> (word * 64 + 63).saturating_sub(high);
                let part = Part { mask, shift, channel, extent };
                parts_by_chunk.entry(word as usize / 8).or_default().push((word as u32 % 8, part));
            }
        }
        let written_in = vec![0; fields.len()];
        let decoder = Decoder { cells: Vec::new(), parts: Vec::new(), fields, written_in, sample: 0 };
        let mut finder = Self { runs: Vec::new(), chunks: Vec::new(), decoder };
        parts_by_chunk.into_iter().for_each(|(chunk, parts)| finder.add_chunk(chunk, parts));
        finder
    }

    fn add_chunk(&mut self, chunk: usize, mut parts: Vec<(u32, Part)>) {
        match self.runs.last_mut() {
            Some(run) if run.end == chunk => run.end += 1,
            _ => self.runs.push(chunk..chunk + 1),
        }
        let (first_cell, mut cell_of) = (self.decoder.cells.len() as u32, [0; CHUNK_BYTES]);
        let (mut traced, mut ends) = (0u64, 0);
        parts.sort_by_key(|(word, part)| (*word, part.shift));
        for (word, part) in parts {
            let bytes = (0..8)
                .fold(0, |bytes, at| bytes | u64::from(part.mask >> (8 * at) & 0xff != 0) << at)
                << (word * 8);
            match self.decoder.cells.last_mut().filter(|_| traced & bytes != 0) {
                Some(cell) => {
                    ends &= !(1 << traced.ilog2());
                    cell.others.end += 1;
                    self.decoder.parts.push(part);
                }
                None => {
                    let next = self.decoder.parts.len() as u32;
                    self.decoder.cells.push(Cell { first: part, others: next..next });
                }
            }
            traced |= bytes;
            ends |= 1 << traced.ilog2();
            cell_of[traced.ilog2() as usize] = (self.decoder.cells.len() as u32 - 1 - first_cell) as u8;
        }
        self.chunks.push(Traced { copy: [0; CHUNK_BYTES], ends, inner: traced & !ends, first_cell, cell_of });
    }

    /// Appends each channel and its value to `out`, and remembers `state`.
    pub fn everything(&mut self, state: &[u8], out: &mut Vec<u64>) {
        let start = out.len();
        self.changes(state, 0..state.len(), out);
        out.truncate(start);
        for (channel, &field) in (0..).zip(&self.decoder.fields) {
            push_change(channel, field, state, out);
        }
    }

    /// Appends each changed channel and its value to `out`, and remembers `state`. Only these `bytes` can differ.
    pub fn changes(&mut self, state: &[u8], bytes: Range<usize>, out: &mut Vec<u64>) {
        let (chunks, tail) = state.as_chunks::<CHUNK_BYTES>();
        let wanted = bytes.start / CHUNK_BYTES..bytes.end.div_ceil(CHUNK_BYTES);
        let mut before = 0;
        self.decoder.sample += 1;
        for run in self.runs.iter().take_while(|run| run.start < wanted.end) {
            let (first, end) = (wanted.start.clamp(run.start, run.end), run.end.min(wanted.end));
            let mut traced = self.chunks[before + first - run.start..].iter_mut();
            for (now, chunk) in
                chunks.get(first..end.min(chunks.len())).unwrap_or_default().iter().zip(&mut traced)
            {
                self.decoder.decode(now, chunk, state, out);
            }
            if let Some(chunk) = traced.next().filter(|_| (first..end).contains(&chunks.len())) {
                self.decoder.decode(&padded(tail), chunk, state, out);
            }
            before += run.len();
        }
    }
}

impl Decoder {
    #[inline(always)]
    fn decode(&mut self, now: &Chunk, chunk: &mut Traced, state: &[u8], out: &mut Vec<u64>) {
        let changed = differing_bytes(now, &chunk.copy);
        if changed == 0 {
            return;
        }
        // The sum carries any change in a cell up to its last byte.
        let mut ends = (((changed & chunk.inner) + chunk.inner) | changed) & chunk.ends;
        let cells = &self.cells[chunk.first_cell as usize..];
        while ends != 0 {
            let byte = ends.trailing_zeros() as usize % CHUNK_BYTES;
            ends &= ends - 1;
            let cell = &cells[chunk.cell_of[byte] as usize];
            let [new, old] =
                [now, &chunk.copy].map(|chunk| u64::from_le_bytes(chunk.as_chunks().0[byte / 8]));
            if cell.others.is_empty()
                && cell.first.extent == Extent::Narrow
                && (new ^ old) & cell.first.mask != 0
            {
                out.push(narrow_change(cell.first.channel, (new & cell.first.mask) >> cell.first.shift));
                continue;
            }
            let others = &self.parts[cell.others.start as usize..cell.others.end as usize];
            for &Part { mask, shift, channel, extent } in std::iter::once(&cell.first).chain(others) {
                match extent {
                    _ if (new ^ old) & mask == 0 => {}
                    Extent::Narrow => out.push(narrow_change(channel, (new & mask) >> shift)),
                    Extent::Word => out.extend_from_slice(&[channel.into(), (new & mask) >> shift]),
                    Extent::Words => {
                        if std::mem::replace(&mut self.written_in[channel as usize], self.sample)
                            != self.sample
                        {
                            push_change(channel, self.fields[channel as usize], state, out);
                        }
                    }
                }
            }
        }
        chunk.copy = *now;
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
    let [a, b] = [a, b].map(|chunk| chunk.as_chunks().0);
    let same: [_; 4] = std::array::from_fn(|at| u8x16::from_array(a[at]).simd_eq(u8x16::from_array(b[at])));
    if (same[0] & same[1] & same[2] & same[3]).to_bitmask() == 0xffff {
        return 0;
    }
    !same.iter().rfold(0, |higher, same| higher << 16 | u64::from(same.to_bitmask()))
}
