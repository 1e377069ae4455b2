//! Statements, blocks and the jumps between them.

use warptick_dsl::Span;
use warptick_dsl::ast::{self, ExprKind, StmtKind};

use super::context::{Elaborator, Mode, Result};
use super::scope::{ScopeRef, Symbol, address};
use super::value::Target;
use crate::ir::{self, Block, CoverKind, ExprId, Label, Path, Stmt, Timing, VarId};

impl<'a> Elaborator<'a> {
    /// Emits a statement, or reports why it cannot.
    pub fn statement(&mut self, stmt: &'a ast::Stmt) {
        if !matches!(stmt.kind, StmtKind::Empty | StmtKind::Block(_) | StmtKind::Timed(..)) {
            self.cover(stmt.span, CoverKind::Line);
        }
        if self.halted || self.lower_statement(stmt).is_err() {
            self.failures += 1;
        }
    }

    /// A statement as a block of its own.
    pub fn body(&mut self, stmt: &'a ast::Stmt, dead: bool) -> Block {
        let outer = std::mem::take(&mut self.at.out);
        self.unless_dead(dead, |this| this.statement(stmt));
        std::mem::replace(&mut self.at.out, outer)
    }

    fn lower_statement(&mut self, stmt: &'a ast::Stmt) -> Result<()> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Empty => Ok(()),
            StmtKind::Block(block) => self.in_block(block, |this| this.block_contents(block)),
            StmtKind::Fork(block, join) => self.in_block(block, |this| this.fork(block, *join, span)),
            StmtKind::Expr(expr) => self.effect(expr),
            StmtKind::NonBlocking { target, timing, value } => {
                self.non_blocking(target, timing.as_deref(), value, span)
            }
            StmtKind::DelayedAssign { target, timing, value } => {
                self.delayed_assign(target, timing, value, span)
            }
            StmtKind::If { check, arms, otherwise } => {
                self.if_statement(*check, arms, otherwise.as_deref(), span)
            }
            StmtKind::Case { check, kind, subject, arms } => {
                self.case_statement(*check, *kind, subject, arms, span)
            }
            StmtKind::For { declarations, init, condition, step, body } => self.for_statement(
                declarations,
                init,
                super::loops::Header { condition: condition.as_ref(), step, body, span },
            ),
            StmtKind::Foreach { array, variables, body } => self.foreach(array, variables, body, span),
            StmtKind::While(condition, body) => self.plain_loop(Some(condition), body, None, span),
            StmtKind::DoWhile(body, condition) => self.plain_loop(None, body, Some(condition), span),
            StmtKind::Forever(body) => self.plain_loop(None, body, None, span),
            StmtKind::Repeat(count, body) => {
                self.repeat(count, span, |this, exit| this.loop_body(body, exit))
            }
            StmtKind::Break => {
                self.jump(self.at.frame.jumps.in_loop.map(|it| it.0), "`break`", "a loop", span)
            }
            StmtKind::Continue => {
                self.jump(self.at.frame.jumps.in_loop.map(|it| it.1), "`continue`", "a loop", span)
            }
            StmtKind::Return(value) => self.return_statement(value.as_ref(), span),
            StmtKind::Timed(timing, body) => self.timed(timing, body, span),
            StmtKind::Wait(condition, body) => {
                self.may_wait(span)?;
                let (setup, condition) = self.capture(|this| this.condition(condition))?;
                self.emit(Stmt::WaitUntil { setup, condition });
                self.statement(body);
                Ok(())
            }
            StmtKind::WaitFork => self.may_wait(span).map(|()| self.emit(Stmt::WaitFork)),
            StmtKind::DisableFork => {
                self.at.frame.effects.forks = true;
                self.emit(Stmt::DisableFork);
                Ok(())
            }
            StmtKind::Disable(name) => self.disable(name),
            StmtKind::Trigger { event, non_blocking } => self.trigger_event(
                event,
                if *non_blocking { Timing::NonBlocking } else { Timing::Blocking },
                span,
            ),
            StmtKind::Assertion(assertion) => self.assertion(assertion, true),
            StmtKind::Unsupported(unsupported) => Err(self.report(unsupported.refusal())),
        }
    }

    /// Evaluates an expression for its side effects.
    pub fn effect(&mut self, expr: &'a ast::Expr) -> Result<()> {
        match expr.kind {
            ExprKind::Assign { .. } | ExprKind::Step { .. } => {
                self.assignment_expression(expr, false).map(drop)
            }
            _ => self.value(expr).map(drop),
        }
    }

    /// Emits an `If`, or only the block that a constant condition chooses.
    pub fn branch(&mut self, condition: ExprId, then: Block, otherwise: Block) {
        match self.as_u64(condition) {
            Some(taken) => self.at.out.extend(if taken == 1 { then } else { otherwise }),
            None if then.is_empty() && otherwise.is_empty() => {}
            None => self.emit(Stmt::If { condition, then, otherwise }),
        }
    }

    /// The scope inside a piece of procedural syntax, which `fill` lists the names of.
    pub fn procedural_scope(
        &mut self,
        key: usize,
        name: Option<&ast::Ident>,
        fill: impl FnOnce(&mut super::scope::Table<'a>),
    ) -> ScopeRef {
        let parent = self.at.scope;
        if let Some(&scope) = self.scopes[parent].children.get(&key) {
            return scope;
        }
        let table = self.table(key, fill);
        let scope = self.nested_scope(parent, table, name.map(|name| name.name.clone()));
        self.scopes[scope].procedural = true;
        self.scopes[parent].children.insert(key, scope);
        scope
    }

    pub fn block_scope(&mut self, block: &'a ast::Block) -> ScopeRef {
        self.procedural_scope(address(block), block.name.as_ref(), |table| table.add_block(block))
    }

    fn in_block(&mut self, block: &'a ast::Block, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if block.name.is_none() && block.declarations.is_empty() {
            return build(self);
        }
        let scope = self.block_scope(block);
        self.in_scope(
            scope,
            |this| if block.name.is_some() { this.named_block(scope, build) } else { build(this) },
        )
    }

    pub fn block_contents(&mut self, block: &'a ast::Block) -> Result<()> {
        self.enter_declarations(&block.declarations);
        block.statements.iter().for_each(|stmt| self.statement(stmt));
        Ok(())
    }

    /// Emits what `build` does, in a block with this label if anything jumps to it.
    pub fn labelled(&mut self, label: Label, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (mark, jumps) = (self.at.out.len(), self.at.frame.taken.len());
        build(self)?;
        let mut uses = self.at.frame.taken.extract_if(jumps.., |taken| *taken == label).count();
        if self.at.out.len() > mark && matches!(self.at.out.last(), Some(Stmt::Break(last)) if *last == label)
        {
            self.at.out.pop();
            uses -= 1;
        }
        if uses > 0 {
            let body = self.at.out.split_off(mark);
            self.emit(Stmt::Labelled { label, body });
        }
        Ok(())
    }

    pub fn go_to(&mut self, label: Label) -> Stmt {
        self.at.frame.taken.push(label);
        Stmt::Break(label)
    }

    fn jump(&mut self, label: Option<Label>, keyword: &str, place: &str, span: Span) -> Result<()> {
        let Some(label) = label else {
            return self.error(span, format!("{keyword} must be inside {place}, with no `fork` in between"));
        };
        let jump = self.go_to(label);
        self.emit(jump);
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&'a ast::Expr>, span: Span) -> Result<()> {
        if let Some(routine) = self.at.frame.routine {
            match (self.routines[routine].result.clone(), value) {
                (Some(result), Some(value)) => {
                    let value = self.value_as(value, &result.ty)?;
                    let target = Target::from(self.variable_reference(result.var, result.ty));
                    self.assign(&target, value, Timing::Blocking, span)?;
                }
                (None, Some(value)) => {
                    return self.error(value.span, "a task or a `void` function returns no value");
                }
                (Some(_), None) => return self.error(span, "this function must return a value"),
                (None, None) => {}
            }
        }
        self.jump(self.at.frame.jumps.leave, "`return`", "a function or a task", span)
    }

    /// Emits a block that `disable` may name.
    pub fn named_block(
        &mut self,
        scope: ScopeRef,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (label, mark) = (self.code().label(), self.at.out.len());
        self.at.frame.jumps.blocks.push((scope, label));
        let outcome = self.labelled(label, build);
        self.at.frame.jumps.blocks.pop();
        // Another process can find it running only if it waits.
        if self.at.frame.effects.suspends || self.at.frame.effects.forks {
            let (name, body) = (self.identity(scope), self.at.out.split_off(mark));
            self.unit().has_named_blocks = true;
            self.emit(Stmt::Named { name, body });
        }
        outcome
    }

    fn identity(&mut self, scope: ScopeRef) -> VarId {
        let code = &mut self.modules[self.scopes[scope].unit].code;
        *self.scopes[scope].identity.get_or_insert_with(|| code.hidden(1, ir::Storage::Static))
    }

    fn disable(&mut self, name: &'a ast::Expr) -> Result<()> {
        let symbol = match &name.kind {
            ExprKind::Name(word)
                if let Some(symbol) = self.find_where(word, |it| !matches!(it, Symbol::Variable(..)))? =>
            {
                Some(symbol)
            }
            _ => self.symbol(name)?,
        };
        let (scope, path) = match symbol {
            Some(Symbol::Scope(scope, path)) if self.scopes[scope].procedural => (scope, path),
            Some(Symbol::Routine(routine, path)) => (self.routines[routine].scope, path),
            _ => {
                return self
                    .error(name.span, format!("`{}` is not a named block or a task", self.text(name.span)));
            }
        };
        let (owner, frame) = (self.scopes[scope].unit, &self.at.frame);
        let here = owner == self.at.unit && (path == Path::default() || self.units[owner].is_package());
        // A jump will do, unless it must also end what the block has forked.
        if let Some(&(_, label)) =
            frame.jumps.blocks.iter().find(|it| here && it.0 == scope && !frame.effects.forks)
        {
            return self.jump(Some(label), "", "", name.span);
        }
        let identity = self.identity(scope);
        self.units[owner].disabled.insert(identity);
        self.at.frame.effects.forks = true;
        let identity = if here { identity } else { self.remote(owner, identity, path) };
        self.emit(Stmt::Disable(identity));
        Ok(())
    }

    fn fork(&mut self, block: &'a ast::Block, join: ast::Join, span: Span) -> Result<()> {
        let join = match join {
            ast::Join::All => self.may_wait(span).map(|()| ir::Join::All)?,
            ast::Join::Any => self.may_wait(span).map(|()| ir::Join::Any)?,
            ast::Join::None => ir::Join::None,
        };
        self.enter_declarations(&block.declarations);
        let branches =
            self.forked(|this| block.statements.iter().map(|stmt| this.body(stmt, false)).collect());
        self.emit(Stmt::Fork { branches, join });
        Ok(())
    }

    /// Builds branches that run as processes of their own.
    pub fn forked<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let frame = &mut self.at.frame;
        frame.effects.forks |= self.at.mode == Mode::Run;
        let outer = (std::mem::take(&mut frame.jumps), frame.timeless.take(), frame.effects.suspends);
        let result = build(self);
        let frame = &mut self.at.frame;
        (frame.jumps, frame.timeless, frame.effects.suspends) = outer;
        result
    }
}
