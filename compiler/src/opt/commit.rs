//! Turns the non-blocking assignments of clocked cells into plain stores.
//!
//! Cells are ordered so that readers come before writers. Where a read must still follow a write, it gets a
//! copy of the old value if the variable is small. Otherwise the write waits: in locals until the end of its
//! cell, in state until the last cell, or, from inside a loop, in the scheduler's queue.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::Span;

use super::constants::written_by_blocking;
use super::motion;
use crate::analysis::{RegionIndex, bits_of_place, for_each_read};
use crate::eval::word_count;
use crate::ir::*;
use crate::lower::Appliers;
use crate::netlist::{Cell, Role, Unit};

/// A variable of up to this many words is copied rather than written late.
const SMALL: u64 = 4;
/// The same, where the other way is the scheduler's queue.
const SMALL_FOR_LOOPS: u64 = 128;

/// How late a write lands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Landing {
    #[default]
    AtOnce,
    EndOfCell,
    LastCell,
    Queue,
}

fn words(code: &Code, var: VarId) -> u64 {
    word_count(code.vars[var].width) as u64 * code.vars[var].len.unwrap_or(1)
}

/// Pairs of clocked cells whose source order shows: by effects, by blocking writes, or by writing the same bits.
fn fixed_order(unit: &Unit) -> Vec<(usize, usize)> {
    let clocked = || unit.cells.iter().enumerate().filter(|(_, cell)| cell.is_clocked());
    let effects: Vec<_> =
        clocked().filter(|(_, cell)| contains(&cell.body, &Stmt::has_effect)).map(|cell| cell.0).collect();
    let mut pairs: Vec<_> = effects.windows(2).map(|pair| (pair[0], pair[1])).collect();
    let writers = RegionIndex::new(clocked().map(|(number, cell)| (number, &cell.footprint.writes)));
    let racy = written_by_blocking(unit);
    for (number, cell) in clocked() {
        let shared = cell
            .footprint
            .reads
            .iter()
            .filter(|(var, _)| racy.contains(*var))
            .chain(cell.footprint.writes.iter());
        let others = shared.flat_map(|(var, bits)| writers.touching(var, bits)).map(|(other, _)| other);
        pairs.extend(
            others.filter(|&other| other != number).map(|other| (other.min(number), other.max(number))),
        );
    }
    pairs
}

/// For each cell, whether it must keep its place among some others.
pub(super) fn keeps_order(unit: &Unit) -> Vec<bool> {
    let mut ordered = vec![false; unit.cells.len()];
    fixed_order(unit)
        .into_iter()
        .for_each(|(first, second)| (ordered[first], ordered[second]) = (true, true));
    ordered
}

/// Always takes next the cell whose writes the fewest remaining cells read.
pub(super) fn sort(unit: &mut Unit) {
    let cells = &unit.cells;
    let clocked = || cells.iter().enumerate().filter(|(_, cell)| cell.is_clocked());
    let writers = RegionIndex::new(clocked().map(|(number, cell)| (number, &cell.footprint.writes)));
    let mut holds_back = vec![Vec::new(); cells.len()];
    for (reader, cell) in clocked() {
        for (var, bits) in cell.footprint.reads.iter() {
            let weight = if words(&unit.code, var) > SMALL { 1 << 12 } else { 1 };
            holds_back[reader].extend(
                writers
                    .touching(var, bits)
                    .filter(|writer| writer.0 != reader)
                    .map(|writer| (writer.0, weight)),
            );
        }
    }
    fixed_order(unit).into_iter().for_each(|(first, second)| holds_back[first].push((second, 1 << 40)));
    let mut penalty = vec![Some(0u64); cells.len()];
    holds_back
        .iter()
        .flatten()
        .for_each(|&(cell, weight)| penalty[cell] = penalty[cell].map(|sum| sum + weight));
    let mut queue: BinaryHeap<_> = clocked().map(|(number, _)| Reverse((penalty[number], number))).collect();
    let mut order: Vec<_> = (0..cells.len()).filter(|&cell| !cells[cell].is_clocked()).collect();
    while let Some(Reverse((_, number))) = queue.pop() {
        if penalty[number].take().is_some() {
            order.push(number);
            for &(cell, weight) in &holds_back[number] {
                penalty[cell] = penalty[cell].map(|sum| sum - weight);
                queue.extend(penalty[cell].map(|sum| Reverse((Some(sum), cell))));
            }
        }
    }
    let mut cells: Vec<_> = unit.cells.drain(..).map(Some).collect();
    unit.cells.extend(order.into_iter().filter_map(|cell| cells[cell].take()));
}

pub(super) fn in_place(unit: &mut Unit) {
    sort(unit);
    let racy = written_by_blocking(unit);
    let mut appliers = Appliers::after(&unit.cells);
    let Unit { code, cells, events, .. } = unit;
    let clocked = cells.iter().enumerate().filter(|(_, cell)| cell.is_clocked());
    let readers = RegionIndex::new(clocked.map(|(number, cell)| (number, &cell.footprint.reads)));
    // Old values that logic keeps for the cells which run after the writer.
    let (mut copies, mut extra, mut last) = (FxHashMap::default(), Vec::new(), Vec::new());
    let mut landings = FxHashMap::<VarId, Landing>::default();
    for (number, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| cell.is_clocked()) {
        if cell.footprint.reads.vars().any(|var| copies.contains_key(&var)) {
            code.rename_reads(&mut cell.body, &copies);
        }
        let delayed = Hazards::find(code, &cell.body).delayed;
        let mut keep = Vec::new();
        for (var, bits) in cell.footprint.writes.iter().filter(|(var, _)| delayed.contains(var)) {
            let read_later = readers.touching(var, bits).any(|(reader, _)| reader > number);
            if racy.contains(var) || read_later && words(code, var) > SMALL {
                landings
                    .entry(var)
                    .and_modify(|known| *known = Landing::LastCell.max(*known))
                    .or_insert(Landing::LastCell);
            } else if read_later && !copies.contains_key(&var) {
                let copy = code.twin(var, Storage::Static);
                copies.insert(var, copy);
                keep.extend(code.copy(copy, var));
            }
        }
        extra
            .extend((!keep.is_empty()).then(|| Cell::new(Role::Logic { continuous: true }, keep, cell.span)));
        for block in separate_ways(&mut cell.body) {
            let Hazards { looped, mut first_late, .. } = Hazards::find(code, block);
            let (mut before, mut old) = (Vec::new(), FxHashMap::default());
            first_late.retain(|&var, &mut site| {
                let limit =
                    if looped.get(&var).is_some_and(|&last| last >= site) { SMALL_FOR_LOOPS } else { SMALL };
                if racy.contains(var) || words(code, var) > limit {
                    return true;
                }
                let copy = copies.get(&var).copied().unwrap_or_else(|| code.twin(var, Storage::Local));
                before.extend(if code.is_local(copy) { code.copy(copy, var) } else { Vec::new() });
                old.insert(var, copy);
                false
            });
            code.rename_reads(block, &old);

            let mut lander = Lander {
                code,
                appliers: &mut appliers,
                landings: &mut landings,
                first_late,
                site: 0,
                before,
                after: Vec::new(),
                last: &mut last,
            };
            lander.block(block, false);
            let Lander { before, after, .. } = lander;
            block.splice(..0, before);
            block.extend(after);
            landings.retain(|_, landing| *landing > Landing::EndOfCell);
        }
        motion::sink_statements(code, &mut cell.body);
    }
    cells.extend(extra.into_iter().chain(appliers.cells));
    if !last.is_empty() {
        cells.push(Cell::new(Role::Clocked((0..events.len() as u32).collect()), last, Span::default()));
    }
    unit.analyse();
}

/// Blocks that hold all the non-blocking assignments, and of which only one runs, to the end of the cell.
fn separate_ways(block: &mut Block) -> Vec<&mut Block> {
    let is_delayed = |stmt: &Stmt| matches!(stmt, Stmt::Assign { timing, .. } if *timing != Timing::Blocking);
    if !matches!(&block[..], [before @ .., Stmt::If { .. }] if !contains(before, &is_delayed)) {
        return vec![block];
    }
    block.last_mut().into_iter().flat_map(Stmt::blocks_mut).flat_map(separate_ways).collect()
}

/// Finds the reads in one cell that can follow a non-blocking write of the same bits.
///
/// Writes are numbered as sites, in the order of the text, with one number for all in an outermost loop.
#[derive(Default)]
struct Hazards {
    /// The writes that may have happened so far.
    written: FxHashMap<VarId, Vec<Write>>,
    log: Vec<VarId>,
    site: u32,
    loops: u32,
    /// For each variable, the first site that is read after it, and the last site in a loop.
    first_late: BTreeMap<VarId, u32>,
    looped: FxHashMap<VarId, u32>,
    delayed: FxHashSet<VarId>,
}

struct Write {
    bits: Range<u64>,
    site: u32,
    /// For a write by an earlier pass at the loop's counter: the place that is therefore untouched in this pass.
    spares: Option<Place>,
}

impl Hazards {
    fn find(code: &Code, body: &Block) -> Hazards {
        let mut hazards = Hazards::default();
        hazards.block(code, body);
        hazards
    }

    fn note(&mut self, code: &Code, stmt: &Stmt, counter: Option<VarId>) {
        let Stmt::Assign { place, value, timing: Timing::NonBlocking, .. } = *stmt else { return };
        let width = code.exprs.width(value);
        let counts = |id: Option<ExprId>| {
            counter.is_some()
                && id.and_then(|id| match code.exprs[id] {
                    Expr::Var(var) => Some(var),
                    _ => None,
                }) == counter
        };
        let spares = match () {
            () if counts(place.index) => Some(Place { offset: None, ..place }),
            () if counts(place.offset) && width == 1 && place.index.is_none() => Some(place),
            () => None,
        };
        self.written.entry(place.var).or_default().push(Write {
            bits: bits_of_place(code, &place, width).0,
            site: self.site,
            spares,
        });
        self.log.push(place.var);
        self.delayed.insert(place.var);
        self.looped.extend((self.loops > 0).then_some((place.var, self.site)));
    }

    fn block(&mut self, code: &Code, block: &Block) {
        for stmt in block {
            for &id in stmt.exprs() {
                for_each_read(code, id, &mut FxHashSet::default(), &mut |place, width, bits| {
                    let spared = |own: Place| {
                        own.index == place.index
                            && (own.offset.is_none() || own.offset == place.offset && width == 1)
                    };
                    let writes = self.written.get(&place.var).into_iter().flatten();
                    let late = writes.filter(|write| {
                        write.bits.start < bits.end
                            && bits.start < write.bits.end
                            && !write.spares.is_some_and(spared)
                    });
                    if let Some(site) = late.map(|write| write.site).min() {
                        self.first_late
                            .entry(place.var)
                            .and_modify(|first| *first = site.min(*first))
                            .or_insert(site);
                    }
                });
            }
            self.site += u32::from(self.loops == 0);
            self.note(code, stmt, None);
            self.loops += u32::from(stmt.is_loop());
            if stmt.is_loop() {
                let counter = match *stmt {
                    Stmt::Scan { var, .. } => Some(var),
                    Stmt::For { var, step, count, .. } => Some(var).filter(|_| {
                        step != 0
                            && step
                                .unsigned_abs()
                                .saturating_mul(count.saturating_sub(1))
                                .unbounded_shr(code.vars[var].width)
                                == 0
                    }),
                    _ => None,
                };
                walk(stmt.blocks()[0], &mut |inner| self.note(code, inner, counter));
            }
            // One way of a branch does not see the writes of another.
            let (mark, mut hidden) = (self.log.len(), Vec::new());
            for way in stmt.blocks() {
                self.block(code, way);
                hidden.extend(
                    self.log
                        .drain(mark..)
                        .rev()
                        .filter_map(|var| Some((var, self.written.get_mut(&var)?.pop()?))),
                );
            }
            hidden.sort_by_key(|(var, write)| (*var, write.bits.start, write.bits.end, write.site));
            hidden.dedup_by_key(|(var, write)| (*var, write.bits.clone()));
            for (var, write) in hidden {
                self.written.entry(var).or_default().push(Write { spares: None, ..write });
                self.log.push(var);
            }
            self.loops -= u32::from(stmt.is_loop());
        }
    }
}

/// Rewrites the non-blocking assignments of one cell. A write never lands before an earlier one to its variable.
struct Lander<'a> {
    code: &'a mut Code,
    appliers: &'a mut Appliers,
    landings: &'a mut FxHashMap<VarId, Landing>,
    first_late: BTreeMap<VarId, u32>,
    site: u32,
    before: Block,
    after: Block,
    last: &'a mut Block,
}

impl Lander<'_> {
    fn block(&mut self, block: &mut Block, in_loop: bool) {
        for mut stmt in std::mem::take(block) {
            self.site += u32::from(!in_loop);
            let inner_loop = in_loop || stmt.is_loop();
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, inner_loop));
            let Stmt::Assign { place, value, timing: Timing::NonBlocking, span } = stmt else {
                block.push(self.appliers.defer(self.code, stmt, true));
                continue;
            };
            let landing = self.landings.entry(place.var).or_default();
            if self.first_late.get(&place.var).is_some_and(|&first| first <= self.site) {
                *landing = Landing::EndOfCell.max(*landing);
            }
            if in_loop && *landing != Landing::AtOnce {
                *landing = Landing::Queue;
            }
            let storage = match *landing {
                Landing::EndOfCell => Storage::Local,
                Landing::LastCell => Storage::Static,
                Landing::AtOnce => {
                    block.push(Stmt::Assign { place, value, timing: Timing::Blocking, span });
                    continue;
                }
                Landing::Queue => {
                    block.push(self.appliers.defer(self.code, stmt, true));
                    continue;
                }
            };
            let code = &mut *self.code;
            let mut hold = |id| {
                if code.exprs.as_const(id).is_some() {
                    return id;
                }
                let var = code.hidden(code.exprs.width(id), storage.clone());
                block.push(Stmt::set(var, id));
                code.read(var)
            };
            let place = Place {
                var: place.var,
                index: place.index.map(&mut hold),
                offset: place.offset.map(&mut hold),
            };
            let store = Stmt::Assign { place, value: hold(value), timing: Timing::Blocking, span };
            let waiting = code.hidden(1, storage.clone());
            block.push(code.set_number(waiting, 1));
            let (test, clear) = (code.read(waiting), code.set_number(waiting, 0));
            if storage == Storage::Local {
                self.before.push(clear);
                self.after.push(Stmt::when(test, vec![store]));
            } else {
                self.last.push(Stmt::when(test, vec![store, clear]));
            }
        }
    }
}
