//! `initial`, `final` and the `always` family, each given the cheapest kind of process that means the same.

use warptick_dsl::ast::{self, ProcessKind, StmtKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Failed, Result};
use super::flow::Flow;
use super::routines::calls_library;
use crate::ir::{self, Block, Edge, Kind, Stmt, Storage, Timing, Trigger, VarId};

impl<'a> Elaborator<'a> {
    pub fn build_process(&mut self, kind: ProcessKind, body: &'a ast::Stmt, span: Span) -> Result<()> {
        let built = self.visit_scope(self.at.scope, |this| {
            this.at.frame.procedural = true;
            this.at.frame.timeless = match kind {
                ProcessKind::AlwaysComb => Some("`always_comb`"),
                ProcessKind::AlwaysLatch => Some("`always_latch`"),
                ProcessKind::Final => Some("`final`"),
                _ => None,
            };
            Ok(match kind {
                ProcessKind::Initial => (Kind::Thread { always: false }, this.body(body, false)),
                ProcessKind::Final => (Kind::Final, this.body(body, false)),
                ProcessKind::AlwaysComb | ProcessKind::AlwaysLatch => {
                    let body = this.body(body, false);
                    if this.at.frame.effects.forks {
                        return this.unsupported(
                            span,
                            "a `fork`, or a `disable` of another process, in combinational logic",
                        );
                    }
                    (Kind::Combinational, body)
                }
                ProcessKind::Always | ProcessKind::AlwaysFf => this.always(body, span)?,
            })
        });
        let ((lowered, body), index) = (built?, self.module().processes.len());
        if matches!(kind, ProcessKind::AlwaysComb | ProcessKind::AlwaysFf | ProcessKind::AlwaysLatch) {
            self.unit().exclusive.insert(index);
        }
        if kind == ProcessKind::AlwaysLatch {
            self.unit().latches.insert(index);
        }
        self.module().processes.push(ir::Process { kind: lowered, body, span });
        self.add_procedural_checkers();
        Ok(())
    }

    fn always(&mut self, mut stmt: &'a ast::Stmt, span: Span) -> Result<(Kind, Block)> {
        let forever = |body| (Kind::Thread { always: true }, vec![Stmt::Loop { body, span }]);
        while let StmtKind::Block(ast::Block { name: None, declarations, statements }) = &stmt.kind
            && let ([], [only]) = (&declarations[..], &statements[..])
        {
            stmt = only;
        }
        let (events, inner) = match &stmt.kind {
            StmtKind::Timed(ast::Timing::Events(events), inner) => (Some(events), inner),
            StmtKind::Timed(ast::Timing::Implicit, inner) => (None, inner),
            _ => {
                let (failures, body) = (self.failures, self.body(stmt, false));
                if self.failures != failures {
                    return Err(Failed);
                } else if !self.at.frame.effects.suspends
                    && !ir::contains(&body, &|stmt| matches!(stmt, Stmt::Exit))
                {
                    let error = Diagnostic::error(
                        span,
                        "this `always` never waits, so it would loop for ever at time 0",
                    );
                    return Err(
                        self.report(error.help("use `always_comb`, or add a delay or an event control"))
                    );
                }
                return Ok(forever(body));
            }
        };
        let (triggers, gate) = match events.map(Vec::as_slice) {
            Some([event @ ast::Event { iff: Some(gate), .. }]) => (Some(self.edges(event)?), Some(gate)),
            events => (events.map(|events| self.triggers(events)).transpose()?, None),
        };
        self.at.frame.clock = triggers.clone();
        self.at.frame.effects = Default::default();
        let mut body = self.block_of(|this| {
            let open = gate.map_or(Ok(this.number(1, 1)), |gate| this.condition(gate))?;
            let body = this.body(inner, false);
            this.branch(open, body, Block::new());
            Ok(())
        })?;
        let effects = self.at.frame.effects;
        if effects.suspends || effects.forks {
            let triggers = triggers.unwrap_or_else(|| self.implicit_triggers(&body));
            body.insert(0, Stmt::Wait(triggers));
            return Ok(forever(body));
        }
        let Some(triggers) = triggers else { return Ok((Kind::Combinational, body)) };
        let plain_callees = self.at.frame.callees.iter().all(|&callee| self.routines[callee].is_pure());
        let levels = events.into_iter().flatten().all(|event| event.edge.is_none() && event.iff.is_none());
        if levels && plain_callees && !calls_library(&body) {
            return self.level_sensitive(triggers, body, span);
        }
        Ok((Kind::Clocked(triggers), body))
    }

    /// `always @(a or b)` is combinational if it lists all that it reads.
    fn level_sensitive(
        &mut self,
        mut triggers: Vec<Trigger>,
        body: Block,
        span: Span,
    ) -> Result<(Kind, Block)> {
        let code = &self.modules[self.at.unit].code;
        let listed: Vec<_> = triggers.iter().map(|trigger| trigger.value).collect();
        let flow = Flow::of(code, &body, &listed);
        let is_unlisted =
            |var: &&VarId| flow.read_first.contains(var) && code.vars[**var].storage != Storage::Local;
        if flow.met.is_empty() || ir::contains(&body, &|stmt| stmt.targets().iter().any(is_unlisted)) {
            return Ok((Kind::Clocked(triggers), body));
        }
        let is_complete = flow
            .read_first
            .iter()
            .all(|&var| matches!(code.vars[var].storage, Storage::Local | Storage::Table(_)));
        if is_complete
            && !ir::contains(&body, &|stmt| matches!(stmt, Stmt::Assign { timing: Timing::After(_), .. }))
        {
            return Ok((Kind::Combinational, body));
        }
        // It keeps no state. With four states, its inputs would leave `x` at time 0, and it would run then.
        let started = self.hidden_state(1);
        self.process(Kind::Thread { always: false }, span, |this| {
            let (no_time, yes) = (this.number(0, 64), this.number(1, 1));
            this.at.out.extend([Stmt::Delay(no_time), Stmt::set(started, yes)]);
            Ok(())
        })?;
        triggers.push(Trigger { edge: Edge::Change, value: self.code().read(started) });
        Ok((Kind::Clocked(triggers), body))
    }
}
