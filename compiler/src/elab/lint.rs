//! Checks on the finished IR: two drivers, inferred latches, and signals that nothing drives.

mod drivers;

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::Diagnostic;

use super::context::Elaborator;
use super::flow::Flow;
use super::reads::visit_reads;
use super::units::Stage;
use crate::ir::{self, Block, Direction, Kind, ModuleId, Shape, Stmt, Storage, Timing, VarId};

/// A variable as its own module knows it.
type Owned = (ModuleId, VarId);

/// What the whole design does with each variable.
#[derive(Default)]
struct Uses {
    /// The one process that reads it, or `None` if there are more, or a function does.
    readers: FxHashMap<Owned, Option<(ModuleId, usize)>>,
    written: FxHashSet<Owned>,
}

impl Elaborator<'_> {
    pub fn lint(&mut self) {
        let built: Vec<_> =
            self.units.keys().filter(|&unit| self.units[unit].stage == Stage::Built).collect();
        self.check_drivers(&built);
        let uses = self.uses(&built);
        for unit in built {
            let warnings = [self.latches(unit, &uses), self.undriven(unit, &uses)].concat();
            self.report_in(unit, warnings);
        }
    }

    fn report_in(&mut self, unit: ModuleId, diagnostics: Vec<Diagnostic>) {
        for diagnostic in diagnostics {
            self.visit_scope(self.units[unit].scope, |this| this.report(diagnostic));
        }
    }

    fn uses(&self, units: &[ModuleId]) -> Uses {
        let mut uses = Uses::default();
        for &unit in units {
            let module = &self.modules[unit];
            let processes = module.processes.iter().enumerate().map(|(index, process)| {
                let triggers = if let Kind::Clocked(triggers) = &process.kind { &triggers[..] } else { &[] };
                (Some((unit, index)), triggers, &process.body)
            });
            let functions = module.functions.values().map(|function| (None, &[][..], &function.body));
            for (reader, triggers, body) in processes.chain(functions) {
                let mut seen = FxHashSet::default();
                let mut read = |expr| {
                    visit_reads(&module.code.exprs, expr, &mut seen, &mut |var, _| {
                        let known = uses.readers.entry(self.origin(unit, var)).or_insert(reader);
                        *known = known.filter(|_| *known == reader);
                    });
                };
                triggers.iter().for_each(|trigger| read(trigger.value));
                ir::walk(body, &mut |stmt| {
                    stmt.exprs().into_iter().for_each(|&expr| read(expr));
                    uses.written.extend(stmt.targets().into_iter().map(|&var| self.origin(unit, var)));
                });
            }
            uses.written.extend(
                module.functions.values().flat_map(|function| &function.inputs).map(|&var| (unit, var)),
            );
        }
        uses
    }

    fn undriven(&self, unit: ModuleId, uses: &Uses) -> Vec<Diagnostic> {
        let warning = |(var, info): (VarId, &ir::Var)| {
            let signal = info.signal.as_ref().filter(|_| info.storage == Storage::Static)?;
            let from_outside = matches!(signal.direction, Some(Direction::Input | Direction::Inout));
            let is_driven = uses.written.contains(&(unit, var)) || self.units[unit].written.contains(&var);
            let is_read = uses.readers.contains_key(&(unit, var))
                || signal.direction.is_some() && Some(unit) == self.top;
            (is_read && !is_driven && !from_outside && *signal.shape != Shape::Object).then(|| {
                Diagnostic::warning(
                    signal.span,
                    format!("`{}` is undriven: it is read, but nothing sets it", signal.name),
                )
            })
        };
        self.modules[unit].code.vars.iter().filter_map(warning).collect()
    }

    fn latches(&self, unit: ModuleId, uses: &Uses) -> Vec<Diagnostic> {
        let module = &self.modules[unit];
        let mut warnings = Vec::new();
        for (index, process) in module.processes.iter().enumerate() {
            if process.kind != Kind::Combinational || self.units[unit].latches.contains(&index) {
                continue;
            }
            let mut settled: FxHashSet<VarId> =
                process.body.iter().flat_map(Stmt::targets).copied().collect();
            let mut doubtful = Vec::new();
            ir::walk(&process.body, &mut |stmt| match *stmt {
                Stmt::Assign { place, span, .. } if !span.is_none() && settled.insert(place.var) => {
                    doubtful.push((place.var, span))
                }
                _ => {}
            });
            if doubtful.is_empty() {
                continue;
            }
            let flow = Flow::of(&module.code, &as_logic(&module.code, &process.body), &[]);
            for (var, span) in doubtful.into_iter().filter(|&(var, _)| !flow.always_writes(var)) {
                let owned = self.origin(unit, var);
                let info = &self.modules[owned.0].code.vars[owned.1];
                let Some(signal) = info.signal.as_ref().filter(|_| info.storage == Storage::Static) else {
                    continue;
                };
                let read_elsewhere =
                    uses.readers.get(&owned).is_some_and(|&reader| reader != Some((unit, index)));
                let is_scratch =
                    uses.readers.contains_key(&owned) && !read_elsewhere && !flow.read_first.contains(&var);
                if !is_scratch || signal.direction.is_some() {
                    let message =
                        format!("`{}` is not assigned on every path, so it is a latch", signal.name);
                    let help = "give it a value at the top of the block, or write `always_latch` if a latch is meant";
                    warnings.push(Diagnostic::warning(span, message).help(help));
                }
            }
        }
        warnings
    }
}

/// The block as synthesis sees it: `<=` is `=`, and the way past a `unique` or `priority` is never taken.
fn as_logic(code: &ir::Code, block: &Block) -> Block {
    let mut block = block.clone();
    ir::walk_mut(&mut block, &mut |stmt| match stmt {
        Stmt::Assign { timing, .. } => *timing = Timing::Blocking,
        Stmt::Check { holds, .. } if code.exprs.as_u64(*holds) == Some(0) => *stmt = Stmt::Exit,
        _ => {}
    });
    block
}
