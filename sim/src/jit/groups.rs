//! Machine code for activity: testing the flags of a group's cells, and raising flags for what they change.

use std::collections::BTreeMap;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;
use warptick_compiler::ir::{ExprId, Polled, VarId};
use warptick_compiler::netlist::Role;

use super::Job;
use super::builder::{Address, Builder, PLAIN};

/// How many flags are tested together before each is tested alone.
const RUN: usize = 8;
/// An event is the usual one if some cell on it ran at this share of all events.
const USUAL_SHARE: f32 = 0.9;
/// How many different parts of one word are told apart for their readers.
const MAX_FIELDS: usize = 6;
/// Changes wait to be merged with the next ones until they wake this many sets of cells.
const MAX_WAITING: usize = 5;
/// From this many words of flags on, raising them is skipped by a branch when nothing has changed.
const BRANCH_FROM: usize = 4;

/// The group whose cells are being built.
#[derive(Clone, Copy)]
pub(super) struct Running {
    group: usize,
    /// The flags of the cells that are still to run in this pass.
    pub due: Variable,
    /// For clocked cells, those whose events have fired.
    enabled: Option<Value>,
}

/// A word that a store may change.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub var: VarId,
    /// Its lowest bit among the variable's, if that is known.
    pub first_bit: Option<u64>,
    /// The bits of it that are written.
    pub reach: u64,
}

/// Changes whose flags have not been raised yet. Each value is not 0 if something did change.
#[derive(Default)]
pub(super) struct Changes {
    /// By word of flags, word of armed cells and mask.
    flags: BTreeMap<(usize, Option<usize>, u32), Value>,
    /// By output of the unit.
    outputs: BTreeMap<VarId, Value>,
}

impl Builder<'_> {
    pub fn routine(&mut self, cell: usize) -> Option<Value> {
        self.cell = Some(cell);
        self.block(&self.unit.cells[cell].body);
        None
    }

    pub fn flags_at(&mut self, base: Value, offset: usize) -> Value {
        let address = self.address(base, offset);
        self.b.ins().load(I32, PLAIN, address.0, address.1)
    }

    fn set_flags(&mut self, offset: usize, cells: Value) {
        let address = self.address(self.base, offset);
        self.b.ins().store(PLAIN, cells, address.0, address.1);
    }

    /// Runs the cells of a group whose flags are up, and the busy ones.
    pub fn group(&mut self, group: usize, enabled: Option<Value>) {
        let (cells, busy) = (self.unit.groups[group].clone(), self.plan.busy_cells(self.number, group));
        let flags = self.plan.compiled.layout.units[self.number].flags(group);
        let (enabled, after) =
            (enabled.map(|enabled| self.b.ins().ireduce(I32, enabled)), self.b.create_block());
        let certain = self.certain_cells(group, enabled, after);
        let mut due = self.flags_at(self.base, flags);
        let mut left = self.b.ins().iconst(I32, 0);
        if let Some(enabled) = enabled {
            left = self.b.ins().band_not(due, enabled);
            due = self.b.ins().bor_imm_u(due, i64::from(busy));
            due = self.b.ins().band(due, enabled);
        }
        self.set_flags(flags, left);
        let due = self.variable(due);
        self.running = Some(Running { group, due, enabled });
        let runs = self.unit.cells[cells.clone()].iter().map(|cell| self.runs_of(&cell.body)).sum::<u64>();
        let events = self.events();
        let around = std::mem::replace(&mut self.runs, if busy == 0 { runs.min(events) } else { events });
        let when_any = |builder: &mut Self, mask: u32, body: &mut dyn FnMut(&mut Self)| {
            if mask & certain != 0 {
                return body(builder);
            }
            let flags = builder.b.use_var(due);
            let any = builder.b.ins().band_imm_u(flags, i64::from(mask));
            let among = cells.clone().filter(|cell| mask >> (cell - cells.start) & 1 == 1);
            let runs = among.map(|cell| builder.runs_of(&builder.unit.cells[cell].body)).sum();
            let around = builder.runs;
            builder.when_seldom(mask & busy == 0 && builder.is_rare(runs), any, |builder| {
                builder.runs = runs.min(around);
                body(builder);
            });
            builder.runs = around;
        };
        let bits: Vec<_> =
            (0..cells.len()).filter(|bit| !self.unit.cells[cells.start + bit].body.is_empty()).collect();
        for run in bits.chunk_by(|a, b| (busy >> a | busy >> b) & 1 == 0).flat_map(|run| run.chunks(RUN)) {
            let mut each = |builder: &mut Self| {
                run.iter().for_each(|&bit| {
                    when_any(builder, 1 << bit, &mut |builder| builder.cell_in_group(cells.start + bit))
                });
            };
            match run.len() > 2 && run.len() < cells.len() {
                true => when_any(self, run.iter().map(|bit| 1 << bit).sum(), &mut each),
                false => each(self),
            }
        }
        (self.running, self.runs) = (None, around);
        self.jump(after);
        self.enter(after);
    }

    /// The busy cells that need no test. A clocked group is called only if one of its events has fired; if that
    /// was not the usual one, the first code runs the group, and this code goes on `after` it.
    fn certain_cells(&mut self, group: usize, enabled: Option<Value>, after: Block) -> u32 {
        let (cells, busy) =
            (&self.unit.cells[self.unit.groups[group].clone()], self.plan.busy_cells(self.number, group));
        let Some(enabled) =
            enabled.filter(|_| busy != 0 && cells.iter().any(|cell| cell.role != cells[0].role))
        else {
            return busy;
        };
        let usual =
            cells.iter().filter(|cell| self.runs_of(&cell.body) as f32 >= USUAL_SHARE * self.events() as f32);
        let usual: Vec<_> = usual.map(|cell| &cell.role).collect();
        let certain =
            busy & cells.iter().rfold(0, |mask, cell| mask << 1 | u32::from(usual.contains(&&cell.role)));
        let wanted = self.b.ins().iconst(I32, i64::from(certain));
        let missing = self.b.ins().band_not(wanted, enabled);
        self.when_seldom(true, missing, |builder| {
            let busy = builder.b.ins().iconst(I32, i64::from(busy));
            builder.raise(builder.plan.compiled.layout.units[builder.number].flags(group), busy);
            let enabled = builder.b.ins().uextend(I64, enabled);
            let in_one_instance = builder.b.ins().bor_imm_u(enabled, 1 << 32);
            builder.call_untuned(Job::Group { unit: builder.number, group }, in_one_instance);
            builder.leave_for(after);
        });
        certain
    }

    /// The clock events in the profile, for all instances together.
    fn events(&self) -> u64 {
        self.plan.profile.map_or(0, |profile| profile.events * self.unit.roots.len() as u64)
    }

    /// Whether the current cell runs at every one of its events, and so needs to keep no flag of its own.
    fn runs_anyway(&self) -> bool {
        self.running.is_some_and(|running| running.enabled.is_some())
            && self.own_flag().is_some_and(|(group, own)| self.plan.busy_cells(self.number, group) & own != 0)
    }

    /// The current cell's group and flag.
    fn own_flag(&self) -> Option<(usize, u32)> {
        let group = self.running?.group;
        Some((group, 1 << (self.cell? - self.unit.groups[group].start)))
    }

    fn cell_in_group(&mut self, cell: usize) {
        (self.cell, self.again_in) = (Some(cell), None);
        for class in [Polled::Restless, Polled::Payload] {
            if self.unit.cells[cell].polled.iter().any(|polled| polled.1 == class) {
                self.update_armed(class, |builder, armed, own| builder.b.ins().band_not(armed, own));
            }
        }
        self.counted(&self.unit.cells[cell].body);
        self.cell = None;
    }

    fn update_armed(&mut self, class: Polled, update: impl FnOnce(&mut Self, Value, Value) -> Value) {
        if self.runs_anyway() {
            return;
        }
        let (group, own) = self.own_flag().expect("only the cells of groups poll");
        let offset = self.plan.compiled.layout.units[self.number].armed(group, class);
        let (armed, own) = (self.flags_at(self.base, offset), self.b.ins().iconst(I32, i64::from(own)));
        let armed = update(self, armed, own);
        self.set_flags(offset, armed);
    }

    pub fn arm(&mut self, class: Polled, condition: ExprId) {
        let condition = self.condition(condition);
        self.update_armed(class, |builder, armed, own| {
            let own = builder.or_zero(condition, own);
            builder.b.ins().bor(armed, own)
        });
    }

    /// After an effect, a cell of an event or a time step must run at the next one too.
    pub fn run_again(&mut self) {
        if self.again_in == self.b.current_block() {
            return;
        }
        self.again_in = self.b.current_block();
        if let Some(((group, own), cell)) = self.own_flag().zip(self.cell).filter(|_| !self.runs_anyway())
            && matches!(self.unit.cells[cell].role, Role::Clocked(_) | Role::Postponed | Role::Sample)
        {
            let own = self.b.ins().iconst(I32, i64::from(own));
            self.raise(self.plan.compiled.layout.units[self.number].flags(group), own);
        }
    }

    /// Notes whom a store wakes. `difference` gives the bits that it changes, and is called only if needed.
    pub fn note_change(&mut self, written: Written, difference: impl FnOnce(&mut Self) -> Value) {
        let Written { var, first_bit, reach } = written;
        if self.code.is_local(var) || self.unit.memos.contains(var) {
            return;
        }
        let bits = match first_bit {
            Some(first) => {
                first + u64::from(reach.trailing_zeros())..first + 64 - u64::from(reach.leading_zeros())
            }
            None => self
                .cell
                .and_then(|cell| self.unit.cells[cell].footprint.writes.get(var))
                .map_or(0..0, |ranges| ranges.hull()),
        };
        let (compiled, wakeups) = (self.plan.compiled, self.plan.wakeups);
        // The toggle of a clock is no clock event yet, so it must wake busy cells too.
        let profile = self.plan.profile.filter(|_| self.running.is_some());
        // For each cell, the bits of this word that it cares about.
        let mut cares = BTreeMap::<_, u64>::new();
        for mark in wakeups.marks(compiled, profile, self.number, self.cell, var, bits) {
            if mark.cell.is_some_and(|cell| self.unflagged.contains(&cell)) {
                continue;
            }
            let below = |bit: u64, first: u64| {
                1u64.unbounded_shl(bit.saturating_sub(first).min(64) as u32).wrapping_sub(1)
            };
            let field = first_bit
                .map_or(reach, |first| below(mark.bits.end, first) & !below(mark.bits.start, first) & reach);
            *cares.entry((mark.flags, mark.armed, mark.cells)).or_default() |= field;
        }
        let is_output = wakeups.wakes_top(compiled, profile, self.number, var);
        if cares.is_empty() && !is_output {
            return;
        }
        let difference = difference(self);
        let mut fields: Vec<_> = cares.values().copied().collect();
        fields.sort_unstable();
        fields.dedup();
        let mut wakes = BTreeMap::<_, u32>::new();
        for ((flags, armed, cell), field) in cares {
            *wakes
                .entry((if fields.len() > MAX_FIELDS { reach } else { field }, flags, armed))
                .or_default() |= cell;
        }
        for ((field, flags, armed), cells) in wakes {
            let changed =
                if field == reach { difference } else { self.b.ins().band_imm_u(difference, field as i64) };
            let before = self.changes.flags.get(&(flags, armed, cells)).copied();
            let any = before.map_or(changed, |before| self.b.ins().bor(before, changed));
            if field == 1 && before.is_none_or(|before| self.single_bits.contains(&before)) {
                self.single_bits.insert(any);
            }
            self.changes.flags.insert((flags, armed, cells), any);
        }
        if is_output {
            self.changes
                .outputs
                .entry(var)
                .and_modify(|any| *any = self.b.ins().bor(*any, difference))
                .or_insert(difference);
        }
    }

    /// Between statements: values that wait take registers.
    pub fn limit_waiting_changes(&mut self) {
        if self.changes.flags.len() + self.changes.outputs.len() >= MAX_WAITING {
            self.raise_flags();
        }
    }

    pub fn raise_flags(&mut self) {
        let Changes { flags, outputs } = std::mem::take(&mut self.changes);
        let mut words = BTreeMap::<_, Vec<_>>::new();
        flags.iter().for_each(|(&(word, armed, cells), &changed)| {
            words.entry(word).or_default().push((armed, cells, changed))
        });
        let mut causes: Vec<_> = flags.values().copied().collect();
        causes.sort();
        causes.dedup();
        let branches = words.len() >= BRANCH_FROM && causes.len() <= 2;
        let certain = branches && causes.len() == 1;
        let raise_all = |builder: &mut Self| {
            words.into_iter().for_each(|(word, wakes)| builder.raise_word(word, wakes, certain))
        };
        if branches {
            let any = self.or_all(causes);
            self.when(any, raise_all);
        } else {
            raise_all(self);
        }
        for (var, changed) in outputs {
            self.when(changed, |builder| {
                for entry in builder.plan.wakeups.links(builder.plan.compiled, builder.number, var) {
                    let distance = builder.load(Address(builder.base, entry as i32), 8);
                    let (word, cells) = (
                        builder.b.ins().iadd(builder.base, distance),
                        builder.flags_at(builder.base, entry + 8),
                    );
                    let up = builder.flags_at(word, 0);
                    let up = builder.b.ins().bor(up, cells);
                    builder.b.ins().store(PLAIN, up, word, 0);
                }
            });
        }
    }

    /// Of a word of flags, those whose cells follow the current one in the running group.
    pub fn still_to_come(&self, word: usize) -> u32 {
        let layout = &self.plan.compiled.layout.units[self.number];
        self.own_flag()
            .filter(|&(group, _)| layout.flags(group) == word)
            .map_or(0, |(_, flag)| !(flag | (flag - 1)))
    }

    /// Cells later in the running group are reached in this pass. For the others the flag goes to the state.
    fn raise_word(&mut self, word: usize, wakes: Vec<(Option<usize>, u32, Value)>, certain: bool) {
        let later = self.still_to_come(word);
        let enabled = self.running.filter(|_| later != 0).and_then(|running| running.enabled);
        let woken = |builder: &mut Self, among: u32| {
            let each = wakes.iter().filter(|wake| wake.1 & among != 0).map(|&(armed, cells, changed)| {
                if armed.is_none() && !certain && builder.single_bits.contains(&changed) {
                    let product = builder.times(changed, (cells & among).into());
                    return builder.b.ins().ireduce(I32, product);
                }
                let mut cells = builder.b.ins().iconst(I32, i64::from(cells & among));
                if let Some(armed) = armed {
                    let armed = builder.flags_at(builder.base, armed);
                    cells = builder.b.ins().band(cells, armed);
                }
                if certain { cells } else { builder.or_zero(changed, cells) }
            });
            let each: Vec<_> = each.collect();
            (!each.is_empty()).then(|| builder.or_all(each))
        };
        if let Some((cells, Running { due, .. })) = woken(self, later).zip(self.running) {
            let cells = enabled.map_or(cells, |enabled| self.b.ins().band(cells, enabled));
            self.add_bits(due, cells);
        }
        if let Some(cells) = woken(self, if enabled.is_some() { u32::MAX } else { !later }) {
            self.raise(word, cells);
        }
    }

    fn raise(&mut self, word: usize, cells: Value) {
        let before = self.flags_at(self.base, word);
        let after = self.b.ins().bor(before, cells);
        self.set_flags(word, after);
    }
}
