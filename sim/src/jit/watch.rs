//! Finds the narrow variables that have had one value, in every instance, after all the time steps watched.

use warptick_compiler::ir::VarId;

use crate::program::Compiled;
use crate::state::State;

/// How much is compared before the run goes on unwatched, and what one look counts for at least.
const BYTES_AT_A_STRETCH: usize = 256 << 20;
const LEAST_BYTES: usize = 1 << 10;

/// For each unit, the first part of an instance: as it was at first, and the bits that have differed since.
#[derive(Clone)]
pub(super) struct Watch(Vec<[Vec<u8>; 2]>);

impl Watch {
    pub fn new(compiled: &Compiled, state: &State) -> Watch {
        let units = compiled.layout.units.iter();
        Watch(
            units
                .map(|unit| [state.bytes[unit.start..][..unit.small].to_vec(), vec![0; unit.small]])
                .collect(),
        )
    }

    pub fn affordable_looks(compiled: &Compiled) -> usize {
        let units = compiled.netlist.units.iter().zip(&compiled.layout.units);
        BYTES_AT_A_STRETCH
            / units.map(|(unit, layout)| unit.roots.len() * layout.small).sum::<usize>().max(LEAST_BYTES)
    }

    pub fn look(&mut self, compiled: &Compiled, state: &State) {
        for (number, [first, moved]) in self.0.iter_mut().enumerate() {
            for instance in 0..compiled.netlist.units[number].roots.len() {
                let now = &state.bytes[compiled.layout.units[number].base(instance)..];
                moved
                    .iter_mut()
                    .zip(&*first)
                    .zip(now)
                    .for_each(|((moved, first), now)| *moved |= first ^ now);
            }
        }
    }

    pub fn steady(&self, compiled: &Compiled, unit: usize, var: VarId) -> Option<u64> {
        let bytes = compiled.layout.units[unit].bytes(&compiled.netlist.units[unit], var)?;
        let [first, moved] = self.0[unit].each_ref().map(|part| &part[bytes.clone()]);
        moved
            .iter()
            .all(|&bits| bits == 0)
            .then(|| first.iter().rfold(0, |high, &low| high << 8 | u64::from(low)))
    }
}
