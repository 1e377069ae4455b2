//! Turns each thread that suspends into a resumable state machine, with a detector for each place that waits.
//!
//! A local that outlives a suspension becomes static. Where a fork can leave several copies of a branch alive,
//! each life of such a local gets a slot in an array instead, and children inherit their parent's slots.

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::Span;

use super::events::happened;
use super::states::{Cutter, States};
use crate::analysis::Footprint;
use crate::ir::*;
use crate::netlist::{Cell, Clock, Role, Unit};

pub(super) fn lower(unit: &mut Unit) {
    let mut detectors = Vec::new();
    for cell in &mut unit.cells {
        let Role::Thread { clock, .. } = &mut cell.role else { continue };
        let mut body = std::mem::take(&mut cell.body);
        cover_oscillator_once(&unit.code, &mut body);
        let mut lives = Lives::default();
        lives.survey(&mut unit.code, &mut body, false, None);
        let oscillator = oscillator(&unit.code, &body);
        let states = States::new(&mut unit.code);
        let mut thread = Thread { states, lives, detectors: &mut detectors, span: cell.span, last_delay: 0 };
        let end = thread.split(body, 0);
        *clock = oscillator.map(|(var, half_period)| Clock { var, half_period, state: thread.last_delay });
        cell.body = thread.finish(end);
    }
    unit.cells.append(&mut detectors);
}

/// Moves the cover points of a clock's loop before it, so that it is still a clock.
fn cover_oscillator_once(code: &Code, body: &mut Block) {
    let Some(last) = body.last().map(std::slice::from_ref).filter(|last| contains(last, &Stmt::is_cover))
    else {
        return;
    };
    let (mut bare, mut covers) = (last.to_vec(), Vec::new());
    rewrite(&mut bare, &mut |stmt, out| if stmt.is_cover() { covers.push(stmt) } else { out.push(stmt) });
    if oscillator(code, &bare).is_some() {
        body.pop();
        body.extend(covers.into_iter().chain(bare));
    }
}

/// The variable and half period, if the thread ends in `forever #n var = ~var`.
fn oscillator(code: &Code, body: &[Stmt]) -> Option<(VarId, u64)> {
    match body.last()? {
        Stmt::Labelled { body, .. } => oscillator(code, body),
        Stmt::Loop { body, .. } => {
            let mut body = &body[..];
            while let [Stmt::Labelled { body: inner, .. }] = body {
                body = inner;
            }
            let [Stmt::Delay(delay), Stmt::Assign { place, value, timing: Timing::Blocking, .. }] = body
            else {
                return None;
            };
            let inverted = match code.exprs[*value] {
                Expr::Unary(Unary::Not, operand) => operand,
                Expr::Binary(Binary::Eq, operand, zero) if code.exprs.as_u64(zero) == Some(0) => operand,
                _ => return None,
            };
            let var = &code.vars[place.var];
            let toggles = code.exprs[inverted] == Expr::Var(place.var)
                && var.width == 1
                && var.storage == Storage::Static;
            let half_period = code.exprs.as_u64(*delay).filter(|&ticks| ticks > 0)?;
            (toggles && place.offset.is_none()).then_some((place.var, half_period))
        }
        _ => None,
    }
}

/// Which locals can have several lives at once, and where each life begins.
#[derive(Default)]
struct Lives {
    /// The variable whose `Declare` begins a life of this one.
    begins_with: FxHashMap<VarId, Option<VarId>>,
    /// The locals that a branch with several copies uses.
    multiple: FxHashSet<VarId>,
}

impl Lives {
    /// `branch` is a variable declared at the start of the innermost branch that can have several copies.
    fn survey(&mut self, code: &mut Code, block: &mut Block, in_loop: bool, branch: Option<VarId>) {
        for stmt in block {
            if let Stmt::Declare(var) = *stmt {
                self.begins_with.insert(var, Some(var));
            }
            let reads = stmt.exprs().into_iter().flat_map(|&id| code.vars_in(id));
            for var in reads.chain(stmt.targets().into_iter().copied()).filter(|&var| code.is_local(var)) {
                self.begins_with.entry(var).or_insert(branch);
                self.multiple.extend(branch.map(|_| var));
            }
            let copies =
                matches!(stmt, Stmt::Fork { join, .. } if branch.is_some() || in_loop && *join != Join::All);
            let in_loop = in_loop || stmt.is_loop();
            for inner in stmt.blocks_mut() {
                let marker = copies.then(|| code.temporary(1));
                inner.splice(..0, marker.map(Stmt::Declare));
                self.survey(code, inner, in_loop, marker.or(branch));
            }
        }
    }

    fn frame(&self, var: VarId) -> Option<VarId> {
        *self.begins_with.get(&var).filter(|_| self.multiple.contains(&var))?
    }
}

struct Thread<'a> {
    states: States<'a>,
    lives: Lives,
    detectors: &'a mut Vec<Cell>,
    span: Span,
    /// The state after the last delay in the text.
    last_delay: u32,
}

impl<'a> Cutter<'a> for Thread<'a> {
    fn states(&mut self) -> &mut States<'a> {
        &mut self.states
    }

    fn is_cut(&self, stmt: &Stmt) -> bool {
        stmt.suspends()
    }

    fn cut(&mut self, stmt: Stmt, at: u32) -> u32 {
        let next = self.states.add();
        match stmt {
            Stmt::Delay(ticks) => {
                self.last_delay = next;
                self.suspend(at, ScheduleOp::Delay { next }, vec![ticks]);
            }
            Stmt::Wait(triggers) => self.wait_for_edges(&triggers, at, next),
            Stmt::WaitUntil { setup, condition } => self.wait_until(setup, condition, at, next),
            Stmt::Fork { branches, join } => {
                let entries = branches.into_iter().map(|branch| {
                    let entry = self.states.add();
                    let end = self.split(branch, entry);
                    self.states.push(end, [Stmt::Break(self.states.done)]);
                    entry
                });
                let entries = entries.collect();
                self.suspend(at, ScheduleOp::Fork { entries, join, next }, vec![]);
            }
            Stmt::WaitFork => self.suspend(at, ScheduleOp::WaitFork { next }, vec![]),
            Stmt::Disable(name) => {
                self.suspend(at, ScheduleOp::Disable { name: name.as_u32(), next }, vec![])
            }
            Stmt::DisableFork => {
                self.states.push(at, [Stmt::schedule(ScheduleOp::DisableFork, vec![], vec![])]);
                self.states.jump(at, next);
            }
            Stmt::Named { name, mut body } => {
                let mut inside = FxHashSet::default();
                walk(&body, &mut |stmt| {
                    inside.extend(if let Stmt::Labelled { label, .. } = stmt { Some(*label) } else { None })
                });
                let leave = Stmt::schedule(ScheduleOp::Leave, vec![], vec![]);
                rewrite(&mut body, &mut |stmt, out| {
                    out.extend(
                        matches!(stmt, Stmt::Break(label) if !inside.contains(&label)).then(|| leave.clone()),
                    );
                    out.push(stmt);
                });
                let enter = ScheduleOp::Enter { name: name.as_u32(), exit: next };
                self.states.push(at, [Stmt::schedule(enter, vec![], vec![])]);
                let end = self.split(body, at);
                self.states.push(end, [leave]);
                self.states.jump(end, next);
            }
            _ => unreachable!("only what suspends is cut"),
        }
        next
    }
}

impl Thread<'_> {
    fn suspension(&self, op: ScheduleOp, args: Vec<ExprId>) -> Block {
        vec![Stmt::system(SystemOp::Schedule(op), args, vec![], self.span), Stmt::Break(self.states.done)]
    }

    fn suspend(&mut self, at: u32, op: ScheduleOp, args: Vec<ExprId>) {
        self.states.push(at, self.suspension(op, args));
    }

    /// A detector can watch what all the threads at one place have in common. Otherwise each must poll.
    fn needs_polling(&self, block: &[Stmt]) -> bool {
        self.states.code.vars_read(block).into_iter().any(|var| self.lives.frame(var).is_some())
    }

    /// Goes on at `next` once `condition` holds after `setup`, trying again after anything has happened.
    fn poll(&mut self, setup: Block, condition: ExprId, at: u32, next: u32) {
        let again = self.states.add();
        for (state, retry) in [(at, false), (again, true)] {
            let leave = Stmt::when(condition, self.states.goto(next));
            self.states.push(state, setup.iter().cloned().chain([leave]));
            self.suspend(state, ScheduleOp::Poll { retry, next: again }, vec![]);
        }
    }

    /// Adds a detector that wakes the threads at one place. Gives its body, and the code that waits for it.
    fn detect(&mut self, mut setup: Block, condition: ExprId, next: u32) -> (Block, Block) {
        let code = &mut *self.states.code;
        let (site, waiting) = (self.detectors.len() as u32, code.hidden(1, Storage::Static));
        let wake =
            vec![code.set_number(waiting, 0), Stmt::schedule(ScheduleOp::Wake { site }, vec![], vec![])];
        setup.push(Stmt::when(condition, wake));
        let body = vec![Stmt::when(code.read(waiting), setup)];
        let mut wait = vec![code.set_number(waiting, 1)];
        let shared = Footprint::of_storage(code, &body, &Storage::Local).reads;
        shared.vars().for_each(|var| code.vars[var].storage = Storage::Static);
        self.detectors.push(Cell::new(Role::Detector, body.clone(), self.span));
        wait.extend(self.suspension(ScheduleOp::Wait { site, next }, vec![]));
        (body, wait)
    }

    fn wait_until(&mut self, setup: Block, condition: ExprId, at: u32, next: u32) {
        let test = Stmt::when(condition, self.states.goto(next));
        let check: Block = setup.iter().cloned().chain([test]).collect();
        if self.needs_polling(&check) {
            return self.poll(setup, condition, at, next);
        }
        let again = self.states.add();
        let (_, wait) = self.detect(setup, condition, again);
        self.states.jump(at, again);
        self.states.push(again, check.into_iter().chain(wait));
    }

    fn wait_for_edges(&mut self, triggers: &[Trigger], at: u32, next: u32) {
        let polls = self.needs_polling(&[Stmt::Wait(triggers.into())]);
        let code = &mut *self.states.code;
        let (mut remember, mut any, mut memories) = (Vec::new(), code.exprs.number(0, 1), Vec::new());
        for trigger in triggers {
            let before = code.hidden(
                code.exprs.width(trigger.value),
                if polls { Storage::Local } else { Storage::Static },
            );
            let old = code.read(before);
            let edge = happened(code, trigger.edge, old, trigger.value);
            any = code.exprs.binary(Binary::Or, any, edge);
            remember.push(Stmt::set(before, trigger.value));
            memories.push(before);
        }
        let seen = code.temporary(1);
        let setup: Block = std::iter::once(Stmt::set(seen, any)).chain(remember.iter().cloned()).collect();
        let seen = code.read(seen);
        if polls {
            self.lives.begins_with.extend(memories.iter().map(|&var| (var, Some(var))));
            self.lives.multiple.extend(&memories);
            self.states.push(at, memories.into_iter().map(Stmt::Declare).chain(remember));
            return self.poll(setup, seen, at, next);
        }
        // Another copy of this branch may be waiting here for an edge that has just come.
        let (catch_up, wait) = self.detect(setup, seen, next);
        let catch_up = if self.lives.multiple.is_empty() { Vec::new() } else { catch_up };
        self.states.push(at, catch_up.into_iter().chain(remember).chain(wait));
    }

    fn finish(self, end: u32) -> Block {
        let Thread { mut states, lives, span, .. } = self;
        let done = states.done;
        states.push(end, [Stmt::Break(done)]);
        for body in &mut states.bodies {
            rewrite(body, &mut |stmt, out| {
                out.push(if matches!(stmt, Stmt::Exit) { Stmt::Break(done) } else { stmt })
            });
        }
        if states.bodies.len() == 1 {
            return vec![Stmt::Labelled { label: done, body: states.bodies.remove(0) }];
        }
        let (mut frames, mut slots) = (Vec::new(), Vec::new());
        let mut outs = vec![states.current];
        for var in states.carried() {
            let Some(frame) = lives.frame(var) else {
                states.code.vars[var].storage = Storage::Static;
                continue;
            };
            if !frames.contains(&frame) {
                frames.push(frame);
                outs.push(states.code.temporary(64));
            }
            slots.extend(frames.iter().position(|&known| known == frame).map(|kind| (var, outs[1 + kind])));
        }
        for body in &mut states.bodies {
            rewrite(body, &mut |stmt, out| {
                if let Some(kind) =
                    frames.iter().position(|&frame| matches!(stmt, Stmt::Declare(var) if var == frame))
                {
                    out.push(Stmt::schedule(ScheduleOp::NewFrame(kind as u32), vec![], vec![outs[1 + kind]]));
                }
                out.push(stmt);
            });
        }
        states.spread(&slots, MAX_THREADS + 1, &Storage::Static);
        vec![Stmt::schedule(ScheduleOp::Resume, vec![], outs), states.finish(span)]
    }
}
