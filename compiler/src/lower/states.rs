//! Cuts structured code into the states of a machine, for threads and for recursion.
//!
//! Only the statements around a cut are taken apart. All others keep their structure.

use rustc_hash::FxHashMap;
use warptick_dsl::Span;

use crate::analysis::Footprint;
use crate::ir::*;

pub(super) struct States<'a> {
    pub code: &'a mut Code,
    /// The state to run next.
    pub current: VarId,
    pub bodies: Vec<Block>,
    /// The state after each labelled block that was taken apart.
    exits: FxHashMap<Label, u32>,
    dispatch: Label,
    pub done: Label,
}

pub(super) trait Cutter<'a> {
    fn states(&mut self) -> &mut States<'a>;

    fn is_cut(&self, stmt: &Stmt) -> bool;

    /// Adds a statement for which `is_cut` holds to the state `at`, and gives the state that follows it.
    fn cut(&mut self, stmt: Stmt, at: u32) -> u32;

    fn split(&mut self, block: Block, at: u32) -> u32 {
        block.into_iter().fold(at, |at, stmt| self.split_stmt(stmt, at))
    }

    fn split_stmt(&mut self, mut stmt: Stmt, at: u32) -> u32 {
        if self.is_cut(&stmt) {
            return self.cut(stmt, at);
        }
        if !contains(std::slice::from_ref(&stmt), &|stmt| self.is_cut(stmt)) {
            self.states().keep(stmt, at);
            return at;
        }
        let after = self.states().add();
        match stmt {
            Stmt::Labelled { label, body } => {
                self.states().exits.insert(label, after);
                let end = self.split(body, at);
                self.states().jump(end, after);
            }
            Stmt::Loop { body, .. } => {
                let head = self.states().add();
                self.states().jump(at, head);
                let end = self.split(body, head);
                self.states().jump(end, head);
            }
            Stmt::For { var, first, step, count, body } => {
                let states = self.states();
                let (head, leave) = (states.add(), states.goto(after));
                let code = &mut *states.code;
                let left = code.temporary(64);
                let (value, remaining) = (code.read(var), code.read(left));
                let start = code.exprs.constant(crate::Bits::from_i64(first, code.vars[var].width));
                let enter = [Stmt::set(var, start), code.set_number(left, count)];
                let test = Stmt::when(code.exprs.with_number(Binary::Eq, remaining, 0), leave);
                let advance = [
                    Stmt::set(var, code.exprs.with_number(Binary::Add, value, step as u64)),
                    Stmt::set(left, code.exprs.with_number(Binary::Sub, remaining, 1)),
                ];
                states.push(at, enter);
                states.jump(at, head);
                states.push(head, [test]);
                let end = self.split(body, head);
                self.states().push(end, advance);
                self.states().jump(end, head);
            }
            _ => {
                for way in stmt.blocks_mut() {
                    let start = self.states().add();
                    let body = std::mem::replace(way, self.states().goto(start));
                    let end = self.split(body, start);
                    self.states().jump(end, after);
                }
                self.states().push(at, [stmt]);
            }
        }
        after
    }
}

impl<'a> States<'a> {
    /// A machine with one empty state, 0.
    pub fn new(code: &'a mut Code) -> States<'a> {
        let (current, dispatch, done) = (code.temporary(32), code.label(), code.label());
        States { code, current, bodies: vec![Vec::new()], exits: FxHashMap::default(), dispatch, done }
    }

    pub fn add(&mut self) -> u32 {
        self.bodies.push(Vec::new());
        self.bodies.len() as u32 - 1
    }

    pub fn push(&mut self, at: u32, stmts: impl IntoIterator<Item = Stmt>) {
        self.bodies[at as usize].extend(stmts);
    }

    pub fn goto_computed(&self, state: ExprId) -> Block {
        vec![Stmt::set(self.current, state), Stmt::Break(self.dispatch)]
    }

    pub fn goto(&mut self, state: u32) -> Block {
        let state = self.code.exprs.number(state.into(), 32);
        self.goto_computed(state)
    }

    pub fn jump(&mut self, from: u32, to: u32) {
        let jump = self.goto(to);
        self.push(from, jump);
    }

    fn keep(&mut self, stmt: Stmt, at: u32) {
        let mut block = vec![stmt];
        rewrite(&mut block, &mut |stmt, out| match stmt {
            Stmt::Break(label) if let Some(&exit) = self.exits.get(&label) => out.extend(self.goto(exit)),
            stmt => out.push(stmt),
        });
        self.push(at, block);
    }

    /// The locals that carry a value from one state to another.
    pub fn carried(&self) -> Vec<VarId> {
        let footprints =
            self.bodies.iter().map(|body| Footprint::of_storage(self.code, body, &Storage::Local));
        let mut vars: Vec<_> =
            footprints.flat_map(|footprint| footprint.reads.vars().collect::<Vec<_>>()).collect();
        vars.sort();
        vars.dedup();
        vars
    }

    /// Moves each variable into one slot of a new array. `slots` gives the variable that holds the slot.
    pub fn spread(&mut self, slots: &[(VarId, VarId)], count: u64, storage: &Storage) {
        let code = &mut *self.code;
        let mut homes = FxHashMap::default();
        for &(var, slot) in slots {
            let len = code.vars[var].len.unwrap_or(1);
            let array = code.twin(var, storage.clone());
            code.vars[array].len = Some(len * count);
            homes.insert(var, (array, slot, len));
        }
        let locate = |code: &mut Code, var, index: Option<ExprId>| {
            let &(array, slot, len) = homes.get(&var)?;
            let slot = code.read(slot);
            let first = code.exprs.with_number(Binary::Mul, slot, len);
            let Some(index) = index else { return Some((array, first)) };
            let index = code.exprs.resize(index, 64, false);
            let (inside, nowhere) =
                (code.exprs.with_number(Binary::Lt, index, len), code.exprs.number(u64::MAX, 64));
            let element = code.exprs.binary(Binary::Add, first, index);
            Some((array, code.exprs.mux(inside, element, nowhere)))
        };
        for body in &mut self.bodies {
            rewrite(body, &mut |mut stmt, out| {
                let mut after = Vec::new();
                if let Stmt::Declare(var) = stmt {
                    return out.extend(code.clear(var));
                } else if !matches!(stmt, Stmt::Assign { .. }) {
                    let head = matches!(stmt, Stmt::For { .. });
                    for var in stmt.targets_mut().into_iter().filter(|var| homes.contains_key(var)) {
                        let direct = code.twin(*var, Storage::Local);
                        after.push(Stmt::set(std::mem::replace(var, direct), code.read(direct)));
                    }
                    if head {
                        stmt.blocks_mut()[0].splice(..0, after.drain(..));
                    }
                }
                out.push(stmt);
                out.extend(after);
            });
            code.rebuild_block(body, &mut |code, expr, width| {
                let index = if let Expr::Element(_, index) = expr { Some(index) } else { None };
                match expr.var().and_then(|var| locate(code, var, index)) {
                    Some((array, index)) => code.element(array, index),
                    None => code.exprs.add(expr, width),
                }
            });
            walk_mut(body, &mut |stmt| {
                if let Stmt::Assign { place, .. } = stmt
                    && let Some((array, index)) = locate(code, place.var, place.index)
                {
                    (place.var, place.index) = (array, Some(index));
                }
            });
        }
    }

    /// Runs from the state in `current` until a `Break` to `done`.
    pub fn finish(self, span: Span) -> Stmt {
        let arms =
            self.bodies.into_iter().enumerate().map(|(state, body)| (vec![state as u64], body)).collect();
        let switch =
            Stmt::Switch { value: self.code.read(self.current), arms, default: vec![Stmt::Break(self.done)] };
        let body = vec![Stmt::Labelled { label: self.dispatch, body: vec![switch] }];
        Stmt::Labelled { label: self.done, body: vec![Stmt::Loop { body, span }] }
    }
}
