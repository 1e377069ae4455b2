//! Turns SASS instructions into the GPU's: a unit for each opcode, scoreboard names for registers, and lines for addresses.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::text::{Header, Record};
use crate::instruction::{Instruction, LINE_BYTES, Lines, Op, REGISTERS};

/// The size of the shared and local windows in the generic address space.
const WINDOW_BYTES: u64 = 16 << 20;
/// Local memory is interleaved: a line holds one word of each of a warp's threads. Warps this far apart share lines.
const LOCAL_WARPS: u64 = 8191;
const LOCAL_WORDS: u64 = 4096;
const PAGE_LINES: u64 = 1 << 14;
const LOCAL_PAGES: usize = (LOCAL_WARPS * LOCAL_WORDS).div_ceil(PAGE_LINES) as usize;
const PAGES: usize = 1 << 17;

/// Folds 64-bit addresses into the lower half of an application's lines, keeping distinct lines distinct.
pub(super) struct AddressSpace {
    /// The 2 MiB page that lies in each frame. A page keeps its low bits unless that frame is taken.
    frames: Vec<Option<u64>>,
}

impl AddressSpace {
    pub fn new() -> Self {
        let mut frames = vec![None; PAGES];
        frames[..LOCAL_PAGES].fill(Some(u64::MAX));
        Self { frames }
    }

    fn translate(&mut self, line: u64) -> Option<u32> {
        let page = line / PAGE_LINES;
        let mut frames = (0..PAGES).map(|probe| (page as usize + probe * (PAGES / 2 + 4099)) % PAGES);
        let frame = frames.find(|&frame| *self.frames[frame].get_or_insert(page) == page)?;
        Some((frame as u64 * PAGE_LINES + line % PAGE_LINES) as u32)
    }
}

/// Decodes the instructions of one warp, in order.
pub(super) struct WarpDecoder<'a> {
    header: &'a Header,
    space: &'a mut AddressSpace,
    /// The warp's number in the grid.
    warp: u64,
    /// Each register's scoreboard name, or 0 if nothing in flight can write it.
    names: [u8; 256],
    /// The register that each name was made for.
    owners: [Option<u8>; REGISTERS + 1],
    last_name: u8,
    /// The names of the asynchronous copies that nothing has waited for, with their groups.
    copies: VecDeque<(u64, u8)>,
    closed_groups: u64,
}

impl<'a> WarpDecoder<'a> {
    pub fn new(header: &'a Header, space: &'a mut AddressSpace, warp: u64) -> Self {
        let (names, owners) = ([0; 256], [None; REGISTERS + 1]);
        Self { header, space, warp, names, owners, last_name: 0, copies: VecDeque::new(), closed_groups: 0 }
    }

    /// The instruction, without its access, and the lines that it touches.
    pub fn decode(&mut self, record: &Record) -> Result<(Instruction, Lines), &'static str> {
        let base = record.opcode.split(|&byte| byte == b'.').next().unwrap_or_default();
        let op = self.classify(base, record);
        let mut sources: SmallVec<[u8; 8]> = record
            .sources
            .iter()
            .map(|&register| self.names[usize::from(register)])
            .filter(|&name| name != 0)
            .collect();
        let mut destination = 0;
        match (base, record.destination) {
            (b"LDGSTS", _) => {
                destination = self.fresh_name(None);
                self.copies.push_back((self.closed_groups, destination));
            }
            (b"LDGDEPBAR", _) => self.closed_groups += 1,
            (b"DEPBAR", _) => {
                let awaited = self.closed_groups.saturating_sub(record.immediate.unsigned_abs());
                let count = self.copies.partition_point(|&(group, _)| group < awaited);
                sources.extend(self.copies.drain(..count).rev().map(|(_, name)| name));
            }
            (_, Some(register)) if !matches!(op, Op::Store | Op::LocalStore | Op::Barrier | Op::Fence) => {
                destination = self.write(register, record.width / 4);
            }
            _ => {}
        }
        Ok((Instruction::new(op, destination, sources), self.lines(op, record)?))
    }

    fn classify(&self, base: &[u8], record: &Record) -> Op {
        let has =
            |wanted: &[u8]| record.opcode.split(|&byte| byte == b'.').any(|modifier| modifier == wanted);
        let load =
            || if has(b"STRONG") && (has(b"GPU") || has(b"SYS")) { Op::LoadUncached } else { Op::Load };
        match base {
            b"LDG" | b"LDGSTS" => load(),
            b"STG" => Op::Store,
            b"ATOMG" | b"REDG" => Op::Atomic,
            b"LDL" => Op::LocalLoad,
            b"STL" => Op::LocalStore,
            b"LD" => self.generic(record, load(), Op::LocalLoad),
            b"ST" => self.generic(record, Op::Store, Op::LocalStore),
            b"ATOM" | b"RED" => self.generic(record, Op::Atomic, Op::Atomic),
            b"LDS" | b"STS" | b"LDSM" | b"STSM" | b"ATOMS" => Op::Shared,
            b"BAR" if record.mask != 0 => Op::Barrier,
            b"MEMBAR" => Op::Fence,
            b"MUFU" | b"TEX" | b"TLD" | b"TLD4" | b"TXD" | b"TXQ" | b"TMML" => Op::Sfu,
            b"DADD" | b"DMUL" | b"DFMA" | b"DSETP" | b"DMNMX" | b"DSET" => Op::Double,
            b"HMMA" | b"IMMA" | b"BMMA" | b"DMMA" | b"HGMMA" | b"IGMMA" => Op::Double,
            _ => Op::Alu,
        }
    }

    /// A generic access goes where its first address points: to the nearest window that holds it, or else to global memory.
    fn generic(&self, record: &Record, global: Op, local: Op) -> Op {
        let windows = [(self.header.shared_base, Op::Shared), (self.header.local_base, local)];
        let offset = |(base, op): (u64, Op)| {
            Some((record.addresses.first()?.checked_sub(base).filter(|_| base != 0)?, op))
        };
        let nearest = windows.into_iter().filter_map(offset).min_by_key(|&(offset, _)| offset);
        nearest.filter(|&(offset, _)| offset < WINDOW_BYTES).map_or(global, |(_, op)| op)
    }

    /// Names a result. A trace lists only the first register of a wide load, but the next `words - 1` wait for it too.
    fn write(&mut self, register: u8, words: u32) -> u8 {
        let mut name = self.names[usize::from(register)];
        if self.owners[usize::from(name)] != Some(register) {
            name = self.fresh_name(Some(register));
        }
        self.names[register.into()..].iter_mut().take(words.max(1) as usize).for_each(|entry| *entry = name);
        name
    }

    /// Reusing a name is safe: its new writer waits for the old one, so the old value's readers need not.
    fn fresh_name(&mut self, owner: Option<u8>) -> u8 {
        let name = self.last_name % REGISTERS as u8 + 1;
        self.last_name = name;
        if std::mem::replace(&mut self.owners[usize::from(name)], owner).is_some() {
            self.names.iter_mut().filter(|entry| **entry == name).for_each(|entry| *entry = 0);
        }
        name
    }

    fn lines(&mut self, op: Op, record: &Record) -> Result<Lines, &'static str> {
        let mut lines = Lines::new();
        if !op.is_memory() {
            return Ok(lines);
        }
        let local = matches!(op, Op::LocalLoad | Op::LocalStore);
        let unit = if local { 4 } else { u64::from(LINE_BYTES) };
        let mut touched = SmallVec::<[u64; 32]>::new();
        for &address in &record.addresses {
            for index in address / unit..=address.saturating_add(u64::from(record.width) - 1) / unit {
                if touched.last() != Some(&index) {
                    touched.push(index);
                }
            }
        }
        touched.sort_unstable();
        touched.dedup();
        if local {
            lines.extend(
                touched
                    .iter()
                    .map(|word| (word % LOCAL_WORDS * LOCAL_WARPS + self.warp % LOCAL_WARPS) as u32),
            );
            lines.sort_unstable();
            lines.dedup();
            lines.truncate(32);
        } else if touched.len() > 32 {
            return Err("this access is misaligned and touches more than 32 lines");
        } else {
            for line in touched {
                lines.push(
                    self.space
                        .translate(line)
                        .ok_or("the trace touches more than the limit of 250 GiB of address space")?,
                );
            }
        }
        Ok(lines)
    }
}
