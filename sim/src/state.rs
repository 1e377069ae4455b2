//! The state of one run. It starts as zero pages, so a large memory costs only what is touched.

use memmap2::{MmapMut, MmapOptions};
use warptick_compiler::ir::Storage;
use warptick_compiler::netlist::Home;
use warptick_compiler::{Bits, Diagnostic, Netlist, Span};

use crate::layout::{Layout, bytes_of};

pub(crate) struct State {
    pub bytes: MmapMut,
}

fn zero_pages(layout: &Layout) -> std::io::Result<MmapMut> {
    MmapOptions::new().len(layout.size).no_reserve_swap().map_anon()
}

impl State {
    pub fn check_room(layout: &Layout) -> Result<(), Diagnostic> {
        zero_pages(layout).map(drop).map_err(|why| {
            let message = format!(
                "the system refuses {} MiB of address space for the design's variables: {why}",
                layout.size >> 20
            );
            Diagnostic::error(Span::default(), message)
        })
    }

    pub fn new(netlist: &Netlist, layout: &Layout) -> State {
        let mut state =
            State { bytes: zero_pages(layout).expect("there was room when the program was built") };
        for (number, unit) in netlist.units.iter().enumerate() {
            for (var, declared) in &unit.code.vars {
                let Storage::Table(table) = &declared.storage else { continue };
                let homes = (0..unit.roots.len()).map(|instance| Home { unit: number, instance, var });
                for at in homes.filter_map(|home| layout.location(netlist, home)) {
                    table
                        .iter()
                        .enumerate()
                        .for_each(|(index, value)| _ = state.write(at.offset + index * at.stride, value));
                }
            }
        }
        state
    }

    pub fn read(&self, offset: usize, width: u32) -> Bits {
        match width {
            ..=64 => Bits::from_u64(self.read_word(offset, bytes_of(width)), width),
            _ => Bits::from_fn(width, |word| self.read_word(offset + 8 * word, 8)),
        }
    }

    /// A load of exactly `bytes`, since a wider one would stall on the store just before it.
    #[inline]
    pub fn read_word(&self, offset: usize, bytes: usize) -> u64 {
        let place = &self.bytes[offset..];
        let word = match bytes {
            1 => place.first().map(|&byte| byte.into()),
            2 => place.first_chunk().map(|&word| u16::from_le_bytes(word).into()),
            4 => place.first_chunk().map(|&word| u32::from_le_bytes(word).into()),
            _ => place.first_chunk().map(|&word| u64::from_le_bytes(word)),
        };
        word.expect("in the layout")
    }

    /// Gives whether that changed anything.
    #[inline]
    pub fn write_word(&mut self, offset: usize, bytes: usize, value: u64) -> bool {
        let changed = self.read_word(offset, bytes) != value;
        if changed {
            let (place, word) = (&mut self.bytes[offset..], value.to_le_bytes());
            // A length that is not a constant would be a call of `memcpy`.
            match bytes {
                1 => place[0] = word[0],
                2 => place[..2].copy_from_slice(&word[..2]),
                4 => place[..4].copy_from_slice(&word[..4]),
                _ => place[..8].copy_from_slice(&word),
            }
        }
        changed
    }

    /// Sets bits in a word of flags.
    #[inline]
    pub fn raise(&mut self, offset: usize, bits: u32) {
        let word = self.bytes[offset..].first_chunk_mut().expect("in the layout");
        *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
    }

    pub fn write(&mut self, offset: usize, value: &Bits) -> bool {
        let (bytes, words) = (bytes_of(value.width()).min(8), value.words().iter().enumerate());
        words.fold(false, |changed, (at, &word)| self.write_word(offset + 8 * at, bytes, word) | changed)
    }
}
