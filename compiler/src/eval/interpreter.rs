//! The one interpreter of statements. A `Machine` holds the variables and answers calls.
//!
//! A statement evaluates each subexpression at most once, and an expression of any depth needs little stack.

use smallvec::{SmallVec, smallvec};
use warptick_dsl::Span;

use super::{apply, narrow};
use crate::Bits;
use crate::bits::{low_mask, word_at, word_count};
use crate::ir::{
    Binary, Code, Expr, ExprId, FunctionId, Label, Path, Place, Stmt, SystemCall, Timing, VarId,
};

/// What statements act on. An `index` is always in range, and 0 for a variable that is no array.
pub trait Machine {
    type Error;

    fn read(&mut self, var: VarId, index: u64) -> Bits;

    /// Replaces all of a variable or element.
    fn write(&mut self, var: VarId, index: u64, value: &Bits);

    /// `read`, for at most 64 bits.
    fn read_word(&mut self, var: VarId, index: u64) -> u64 {
        self.read(var, index).low_u64()
    }

    /// Sets a variable, or every element of an array, to 0.
    fn declare(&mut self, var: VarId);

    /// `args` and `outs` hold the words of each value, one value after another. `outs` starts at 0.
    fn system(&mut self, call: &SystemCall, args: &[u64], outs: &mut [u64]) -> Result<(), Self::Error>;

    /// Runs a function, with `interpreter` if it likes, and gives its outputs.
    fn call(
        &mut self,
        _interpreter: &mut Interpreter,
        _path: &Path,
        _function: FunctionId,
        _args: Vec<Bits>,
        _span: Span,
    ) -> Result<Vec<Bits>, Self::Error> {
        unreachable!("calls were inlined")
    }

    /// Comes before each pass through a loop, and may end it. Only a `Loop` has a span.
    fn step(&mut self, _span: Span) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Comes before a product, quotient or power of values of this many words.
    fn multiply(&mut self, _words: usize) {}

    /// Gets the statements that need a scheduler: waits, forks and non-blocking assignments.
    fn schedule(&mut self, stmt: &Stmt) -> Result<(), Self::Error> {
        unreachable!("{stmt:?} was lowered")
    }
}

/// How a block ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Break(Label),
    Exit,
}

/// Scratch space. One serves any number of machines and `Code`s.
#[derive(Default)]
pub struct Interpreter {
    /// By expression: the statement that last computed it, and its value or its index in `wide`.
    known: Vec<(u64, u64)>,
    wide: Vec<Bits>,
    statement: u64,
    depth: u32,
}

/// Below this depth of recursion, operands are evaluated with an explicit stack.
const MAX_DEPTH: u32 = 100;

impl Interpreter {
    pub fn evaluate<M: Machine>(&mut self, machine: &mut M, code: &Code, expr: ExprId) -> Bits {
        self.begin(machine, code).bits(expr)
    }

    pub fn run<M: Machine>(
        &mut self,
        machine: &mut M,
        code: &Code,
        block: &[Stmt],
    ) -> Result<Flow, M::Error> {
        for stmt in block {
            match self.execute(machine, code, stmt)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn begin<'a, M>(&'a mut self, machine: &'a mut M, code: &'a Code) -> Evaluation<'a, M> {
        self.statement += 1;
        self.wide.clear();
        Evaluation { scratch: self, machine, code }
    }

    fn execute<M: Machine>(&mut self, machine: &mut M, code: &Code, stmt: &Stmt) -> Result<Flow, M::Error> {
        let mut now = self.begin(machine, code);
        match stmt {
            Stmt::Assign { place, value, timing: Timing::Blocking, .. } => now.assign(place, *value),
            Stmt::If { condition, then, otherwise }
            | Stmt::Check { holds: condition, pass: then, fail: otherwise, .. } => {
                let block = if now.word(*condition) != 0 { then } else { otherwise };
                return self.run(machine, code, block);
            }
            Stmt::Switch { value, arms, default } => {
                let value = now.word(*value);
                let arm = arms.iter().find(|(numbers, _)| numbers.contains(&value));
                return self.run(machine, code, arm.map_or(default, |(_, body)| body));
            }
            Stmt::For { var, first, step, count, body } => {
                let values = (0..*count).map(|pass| first.wrapping_add(step.wrapping_mul(pass as i64)));
                return self.repeat(machine, code, *var, values, body);
            }
            Stmt::Scan { var, mask, descending, body } => {
                let mask = now.bits(*mask);
                let width = mask.width();
                let indices = (0..width).map(|at| if *descending { width - 1 - at } else { at });
                return self.repeat(
                    machine,
                    code,
                    *var,
                    indices.filter(|&at| mask.bit(at)).map(i64::from),
                    body,
                );
            }
            Stmt::Loop { body, span } => loop {
                machine.step(*span)?;
                match self.run(machine, code, body)? {
                    Flow::Next => {}
                    flow => return Ok(flow),
                }
            },
            Stmt::Labelled { label, body } => {
                let flow = self.run(machine, code, body)?;
                return Ok(if flow == Flow::Break(*label) { Flow::Next } else { flow });
            }
            Stmt::Named { body, .. } => return self.run(machine, code, body),
            Stmt::Break(label) => return Ok(Flow::Break(*label)),
            Stmt::Exit => return Ok(Flow::Exit),
            Stmt::Declare(var) => machine.declare(*var),
            Stmt::System(call) => now.system(call)?,
            Stmt::Call { path, function, args, outs, span } => {
                let args = args.iter().map(|&arg| now.bits(arg)).collect();
                let results = machine.call(self, path, *function, args, *span)?;
                outs.iter().zip(&results).for_each(|(&var, value)| machine.write(var, 0, value));
            }
            _ => machine.schedule(stmt)?,
        }
        Ok(Flow::Next)
    }

    fn repeat<M: Machine>(
        &mut self,
        machine: &mut M,
        code: &Code,
        var: VarId,
        values: impl Iterator<Item = i64>,
        body: &[Stmt],
    ) -> Result<Flow, M::Error> {
        for value in values {
            machine.step(Span::default())?;
            machine.write(var, 0, &Bits::from_i64(value, code.vars[var].width));
            match self.run(machine, code, body)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }
}

/// The evaluation of one statement's expressions, during which no variable changes.
struct Evaluation<'a, M> {
    scratch: &'a mut Interpreter,
    machine: &'a mut M,
    code: &'a Code,
}

impl<M: Machine> Evaluation<'_, M> {
    fn assign(&mut self, place: &Place, value: ExprId) {
        let Some(index) = place.index.map_or(Some(0), |index| self.index(place.var, index)) else { return };
        let mut value = self.bits(value);
        if let Some(offset) = place.offset {
            let offset = self.word(offset) as i64;
            let part = std::mem::replace(&mut value, self.machine.read(place.var, index));
            value.insert(offset, &part);
        }
        self.machine.write(place.var, index, &value);
    }

    fn system(&mut self, call: &SystemCall) -> Result<(), M::Error> {
        let mut args: SmallVec<[u64; 16]> = SmallVec::new();
        for &arg in &call.args {
            args.extend_from_slice(self.bits(arg).words());
        }
        let widths = call.outs.iter().map(|&var| self.code.vars[var].width);
        let mut outs: SmallVec<[u64; 8]> = smallvec![0; widths.clone().map(word_count).sum()];
        self.machine.system(call, &args, &mut outs)?;
        let mut rest = &outs[..];
        for (&var, width) in call.outs.iter().zip(widths) {
            self.machine.write(var, 0, &Bits::from_words(rest, width));
            rest = &rest[word_count(width)..];
        }
        Ok(())
    }

    /// The value of an index, if it is in range.
    fn index(&mut self, var: VarId, index: ExprId) -> Option<u64> {
        Some(self.word(index)).filter(|&index| Some(index) < self.code.vars[var].len)
    }

    fn bits(&mut self, id: ExprId) -> Bits {
        let word = self.word(id);
        match self.code.exprs.width(id) {
            width @ ..=64 => Bits::from_u64(word, width),
            _ => self.scratch.wide[word as usize].clone(),
        }
    }

    fn known(&self, id: ExprId) -> Option<u64> {
        let &(statement, word) = self.scratch.known.get(id.as_u32() as usize)?;
        (statement == self.scratch.statement).then_some(word)
    }

    /// The value of a narrow expression, or where that of a wide one is kept.
    #[inline]
    fn word(&mut self, id: ExprId) -> u64 {
        self.known(id).unwrap_or_else(|| {
            if self.scratch.depth >= MAX_DEPTH {
                self.compute_operands(id);
            }
            self.compute(id)
        })
    }

    #[cold]
    fn compute_operands(&mut self, root: ExprId) {
        let mut stack = vec![root];
        while let Some(&id) = stack.last() {
            let before = stack.len();
            self.code.exprs[id].for_each_operand(|operand| {
                stack.extend(self.known(operand).is_none().then_some(operand));
            });
            if stack.len() == before {
                stack.pop();
                self.compute(id);
            }
        }
    }

    fn compute(&mut self, id: ExprId) -> u64 {
        let (expr, width) = (&self.code.exprs[id], self.code.exprs.width(id));
        self.scratch.depth += 1;
        let word = if width <= 64 {
            self.narrow(expr, width)
        } else {
            let bits = self.general(expr, width);
            self.scratch.wide.push(bits);
            self.scratch.wide.len() as u64 - 1
        };
        self.scratch.depth -= 1;
        let at = id.as_u32() as usize;
        if at >= self.scratch.known.len() {
            self.scratch.known.resize(at + 1, (0, 0));
        }
        self.scratch.known[at] = (self.scratch.statement, word);
        word
    }

    fn general(&mut self, expr: &Expr, width: u32) -> Bits {
        match *expr {
            Expr::Var(var) => self.machine.read(var, 0),
            Expr::Element(var, index) => self
                .index(var, index)
                .map_or_else(|| Bits::zero(width), |index| self.machine.read(var, index)),
            _ => {
                use Binary::*;
                if matches!(expr, Expr::Binary(Mul | Div | Rem | SignedDiv | SignedRem | Pow { .. }, ..)) {
                    self.machine.multiply(word_count(width));
                }
                apply(expr, width, |operand| self.bits(operand))
            }
        }
    }

    #[inline]
    fn narrow(&mut self, expr: &Expr, width: u32) -> u64 {
        let exprs = &self.code.exprs;
        match *expr {
            Expr::Const(ref bits) => bits.low_u64(),
            Expr::Var(var) => self.machine.read_word(var, 0),
            Expr::Element(var, index) => {
                self.index(var, index).map_or(0, |at| self.machine.read_word(var, at))
            }
            Expr::Slice(a, low) => self.word_from(a, low.into()) & low_mask(width),
            Expr::Select(a, offset) => {
                let offset = self.word(offset) as i64;
                self.word_from(a, offset) & low_mask(width)
            }
            Expr::Concat(ref parts) => {
                parts.iter().fold(0, |high, &part| high.unbounded_shl(exprs.width(part)) | self.word(part))
            }
            Expr::Unary(op, a) if exprs.width(a) <= 64 => {
                narrow::unary(op, self.word(a), exprs.width(a), width)
            }
            Expr::Binary(op, a, b) if exprs.width(a).max(exprs.width(b)) <= 64 => {
                narrow::binary(op, self.word(a), self.word(b), exprs.width(a), exprs.width(b))
            }
            Expr::Mux(condition, a, b) => {
                let chosen = if self.word(condition) != 0 { a } else { b };
                self.word(chosen)
            }
            Expr::Unary(..) | Expr::Binary(..) => self.general(expr, width).low_u64(),
        }
    }

    fn word_from(&mut self, id: ExprId, offset: i64) -> u64 {
        let word = self.word(id);
        match self.code.exprs.width(id) {
            ..=64 => word_at(&[word], offset),
            _ => word_at(self.scratch.wide[word as usize].words(), offset),
        }
    }
}
