//! Instructions as `hw/pkg/isa_pkg.sv` encodes them.

use smallvec::SmallVec;

/// The size of a cache line, and so of a memory request.
pub const LINE_BYTES: u32 = 128;
/// The lanes of a warp.
pub const WARP_THREADS: u32 = 32;
/// Scoreboard names run from 1 to this; 0 is no register.
pub const REGISTERS: usize = 63;

/// The lines that one instruction touches, each once.
pub type Lines = SmallVec<[u32; 32]>;

/// What an instruction does, in the order of `op_e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Alu,
    Sfu,
    Double,
    Shared,
    Load,
    LoadUncached,
    Atomic,
    Store,
    LocalLoad,
    LocalStore,
    Fence,
    Barrier,
    Yield,
    HostIo,
    End,
}

impl Op {
    const ALL: [Self; 15] = {
        use Op::*;
        [
            Alu,
            Sfu,
            Double,
            Shared,
            Load,
            LoadUncached,
            Atomic,
            Store,
            LocalLoad,
            LocalStore,
            Fence,
            Barrier,
            Yield,
            HostIo,
            End,
        ]
    };

    /// Whether it has addresses.
    pub fn is_memory(self) -> bool {
        matches!(
            self,
            Self::Load | Self::LoadUncached | Self::Atomic | Self::Store | Self::LocalLoad | Self::LocalStore
        )
    }
}

/// An `instr_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction(pub(crate) u64);

impl Instruction {
    const GATHER: u64 = 1 << 40;
    pub(crate) const MAX_STRIDE: u32 = (1 << 23) - 1;

    /// An instruction that touches no memory. Only the first four sources count.
    pub(crate) fn new(op: Op, destination: u8, sources: impl IntoIterator<Item = u8>) -> Self {
        let sources =
            sources.into_iter().zip([10, 16, 22, 28]).map(|(source, shift)| u64::from(source) << shift);
        Self(op as u64 | u64::from(destination) << 4 | sources.sum::<u64>())
    }

    pub(crate) fn strided(self, lanes: u32, stride: u32) -> Self {
        Self(self.0 | u64::from(lanes) << 34 | u64::from(stride) << 41)
    }

    pub(crate) fn gathered(self, lanes: u32) -> Self {
        Self(self.strided(lanes, 0).0 | Self::GATHER)
    }

    /// What it does.
    pub fn op(self) -> Op {
        Op::ALL.get(self.0 as usize & 15).copied().unwrap_or(Op::End)
    }

    /// The register it writes, if any.
    pub fn destination(self) -> Option<u8> {
        self.register(4)
    }

    /// The registers it reads.
    pub fn sources(self) -> impl Iterator<Item = u8> {
        [10, 16, 22, 28].into_iter().filter_map(move |shift| self.register(shift))
    }

    pub(crate) fn lanes(self) -> u32 {
        (self.0 >> 34) as u32 & 63
    }

    pub(crate) fn is_gather(self) -> bool {
        self.0 & Self::GATHER != 0
    }

    /// The lines under its lanes, when the first is at the byte `address`.
    pub(crate) fn coalesce(self, address: u64, lines: &mut Lines) {
        let stride = self.0 >> 41;
        let line = |lane: u32| ((address + u64::from(lane) * stride) / u64::from(LINE_BYTES)) as u32;
        match self.lanes() {
            0 => {}
            lanes if stride < LINE_BYTES.into() => lines.extend(line(0)..=line(lanes - 1)),
            lanes => lines.extend((0..lanes).map(line)),
        }
    }

    fn register(self, shift: u32) -> Option<u8> {
        Some((self.0 >> shift) as u8 & 63).filter(|&name| name != 0)
    }
}
