//! The clocked process that moves every attempt of an assertion one cycle on, and runs its actions.

use warptick_dsl::Span;
use warptick_dsl::ast::{Assertion, AssertionKind};

use super::super::context::{Elaborator, Result};
use super::Reading;
use super::automaton::Decision;
use crate::ir::{self, Binary, Block, CoverKind, Edge, ExprId, Place, Stmt, Timing, Trigger, VarId};

/// States are tested in groups of this many, so that a long window costs little while it is empty.
const GROUP: usize = 16;
const COUNT_WIDTH: u32 = 32;

/// The variables that one cycle's decisions write.
struct Tally<'t> {
    atoms: &'t [ExprId],
    /// How many attempts are in each state after the first, in `lane` bits each. One bit says only "some".
    next: VarId,
    lane: u32,
    /// How many attempts failed, and how many passed, if anything follows from that.
    ended: [Option<VarId>; 2],
}

/// Whether attempts of different ages can come to one state.
fn merges(decisions: &[Decision]) -> bool {
    let mut source = vec![None; decisions.len()];
    let mut stack: Vec<_> = decisions.iter().enumerate().collect();
    while let Some((from, decision)) = stack.pop() {
        match decision {
            Decision::Goes(to) if *source[*to].get_or_insert(from) != from => return true,
            Decision::Asks(_, then, otherwise) => stack.extend([(from, &**then), (from, &**otherwise)]),
            _ => {}
        }
    }
    false
}

fn later(var: VarId, value: ExprId, span: Span) -> Stmt {
    Stmt::Assign { place: var.into(), value, timing: Timing::NonBlocking, span }
}

impl<'a> Elaborator<'a> {
    pub(super) fn checker(
        &mut self,
        assertion: &'a Assertion,
        reading: &Reading<'a>,
        decisions: &[Decision],
        clock: Vec<Trigger>,
        procedural: bool,
    ) -> Result<()> {
        let span = assertion.span;
        let is_counted = assertion.pass.is_some() || assertion.fail.is_some();
        let lane = if is_counted && merges(decisions) { COUNT_WIDTH } else { 1 };
        let width = (decisions.len() as u32 - 1) * lane;
        let state = (width > 0).then(|| self.hidden_state(width));
        let clear: Block = state.map(|state| later(state, self.number(0, width), span)).into_iter().collect();
        // In a procedure, an attempt starts only at an edge at which the procedure came by.
        let armed = procedural.then(|| self.hidden_state(1));
        let [no, yes] = [0, 1].map(|bit| self.number(bit, 1));
        self.at.out.extend(armed.map(|armed| Stmt::set(armed, yes)));
        let edges = if procedural { self.at.frame.clock.clone().unwrap_or_default() } else { clock.clone() };

        self.process(ir::Kind::Clocked(clock.clone()), span, |this| {
            let starts = armed.map_or(yes, |armed| this.code().read(armed));
            let starts = this.save(starts);
            this.at.out.extend(armed.map(|armed| Stmt::set(armed, no)));
            let enabled = this.block_of(|this| {
                let is_cover = assertion.kind == AssertionKind::Cover;
                let ended = [!is_cover, is_cover || assertion.pass.is_some()];
                let ended = ended.map(|matters| matters.then(|| this.code().temporary(COUNT_WIDTH)));
                let tally =
                    Tally { atoms: &reading.atoms, next: this.code().temporary(width.max(1)), lane, ended };
                this.at.out.extend(ended.into_iter().flatten().chain([tally.next]).map(Stmt::Declare));
                this.advance_attempts(&tally, decisions, state, starts, span);
                this.actions(assertion, reading, &tally)
            })?;
            match reading.disable {
                Some(condition) => this.emit(Stmt::If { condition, then: clear.clone(), otherwise: enabled }),
                None => this.at.out.extend(enabled),
            }
            Ok(())
        })?;
        if procedural {
            let (unit, process) = (self.at.unit, self.module().processes.pop());
            self.sampling.later.extend(process.map(|process| (unit, process)));
            // A run of the procedure for one of its resets starts nothing.
            if let (Some(armed), resets @ [_, ..]) = (armed, &edges[clock.len()..]) {
                let process = ir::Process {
                    kind: ir::Kind::Clocked(resets.to_vec()),
                    body: vec![Stmt::set(armed, no)],
                    span,
                };
                self.sampling.later.push((unit, process));
            }
        }
        // A pulse between two edges ends the attempts too.
        if let Some(value) = reading.disable.filter(|&value| width > 0 && self.as_const(value).is_none()) {
            let kind = ir::Kind::Clocked(vec![Trigger { edge: Edge::Rising, value }]);
            self.module().processes.push(ir::Process { kind, body: clear, span });
        }
        Ok(())
    }

    fn advance_attempts(
        &mut self,
        tally: &Tally,
        decisions: &[Decision],
        state: Option<VarId>,
        starts: ExprId,
        span: Span,
    ) {
        let first = self.follow(tally, &decisions[0], starts);
        match self.as_const(starts) {
            Some(_) => self.at.out.extend(first),
            None => self.emit(Stmt::when(starts, first)),
        }
        let Some(state) = state else { return };
        let all = self.code().read(state);
        for (from, group) in (0..).step_by(GROUP).zip(decisions[1..].chunks(GROUP)) {
            let mut body = Block::new();
            for (at, decision) in (from..).zip(group) {
                let attempts = self.exprs().slice(all, at * tally.lane, tally.lane);
                body.push(Stmt::when(self.exprs().any(attempts), self.follow(tally, decision, attempts)));
            }
            let lanes = self.exprs().slice(all, from * tally.lane, group.len() as u32 * tally.lane);
            let any = self.exprs().any(lanes);
            self.emit(Stmt::when(any, body));
        }
        let next = self.code().read(tally.next);
        self.emit(later(state, next, span));
    }

    /// The statements that send `attempts`, which is not 0, where the decision says.
    fn follow(&mut self, tally: &Tally, decision: &Decision, attempts: ExprId) -> Block {
        let (var, low, width) = match decision {
            Decision::Asks(atom, then, otherwise) => {
                let (then, otherwise) =
                    (self.follow(tally, then, attempts), self.follow(tally, otherwise, attempts));
                return vec![Stmt::If { condition: tally.atoms[*atom], then, otherwise }];
            }
            Decision::Goes(state) => (tally.next, (*state as u32 - 1) * tally.lane, tally.lane),
            Decision::Ends(passed) => match tally.ended[usize::from(*passed)] {
                Some(count) => (count, 0, COUNT_WIDTH),
                None => return Block::new(),
            },
        };
        let whole = self.code().read(var);
        let exprs = self.exprs();
        let (before, added) = (exprs.slice(whole, low, width), exprs.resize(attempts, width, false));
        let sum = if width == 1 { exprs.number(1, 1) } else { exprs.binary(Binary::Add, before, added) };
        let offset = (exprs.width(whole) > width).then(|| exprs.number(low.into(), 32));
        vec![Stmt::set(Place { var, index: None, offset }, sum)]
    }

    fn actions(&mut self, assertion: &'a Assertion, reading: &Reading<'a>, tally: &Tally) -> Result<()> {
        let span = assertion.span;
        for (count, action) in tally.ended.into_iter().zip([&assertion.fail, &assertion.pass]) {
            let Some(var) = count else { continue };
            let count = self.code().read(var);
            let (any, fewer) = (self.exprs().any(count), self.exprs().with_number(Binary::Sub, count, 1));
            let body = self.block_of(|this| {
                this.until_exit(span, |this, exit| {
                    this.emit(Stmt::set(var, fewer));
                    if reading.is_cover {
                        this.cover(span, CoverKind::Statement);
                    }
                    match action {
                        Some(action) => this.statement(action),
                        None if reading.is_cover => {}
                        None => this.assertion_failure(assertion, &reading.booleans)?,
                    }
                    this.stop_unless(any, exit);
                    Ok(())
                })
            })?;
            if ir::contains(&body, &|stmt| {
                matches!(stmt, Stmt::Delay(_) | Stmt::Wait(_) | Stmt::WaitUntil { .. })
            }) {
                return self.unsupported(span, "waiting in the action of a concurrent assertion");
            }
            self.emit(Stmt::when(any, body));
        }
        Ok(())
    }
}
