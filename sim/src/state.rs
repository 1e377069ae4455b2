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

    /// The layout leaves room to read a whole word from any variable.
    #[inline]
    pub fn read_word(&self, offset: usize, bytes: usize) -> u64 {
        let word = self.bytes[offset..].first_chunk().expect("in the layout");
        u64::from_le_bytes(*word) & u64::MAX >> (64 - 8 * bytes)
    }

    /// Gives whether that changed anything.
    #[inline]
    pub fn write_word(&mut self, offset: usize, bytes: usize, value: u64) -> bool {
        let changed = self.read_word(offset, bytes) != value;
        if changed {
            self.bytes[offset..offset + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        }
        changed
    }

    pub fn write(&mut self, offset: usize, value: &Bits) -> bool {
        let (bytes, words) = (bytes_of(value.width()).min(8), value.words().iter().enumerate());
        words.fold(false, |changed, (at, &word)| self.write_word(offset + 8 * at, bytes, word) | changed)
    }
}
