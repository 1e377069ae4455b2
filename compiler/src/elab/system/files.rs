//! The tasks that read and write files. Those that fill or save a memory become loops over its words.

use std::sync::Arc;

use warptick_dsl::Span;
use warptick_dsl::ast::Expr;

use super::super::context::{Elaborator, Result};
use super::super::objects::{LONG, Term, apply, literal, literal_text};
use super::super::types::{Kind, Type};
use super::super::value::{Reference, Root, Target, Value};
use super::Call;
use crate::eval::{self, Format, Item};
use crate::ir::{Binary, ExprId, Level, Method, Stmt, Task, Timing};

/// An array as the memory tasks see it.
struct Memory {
    array: Reference,
    word: Type,
    /// The lowest and highest address, in 64 bits.
    bounds: [ExprId; 2],
    /// How many words lie at each address: more than one in an array of several dimensions.
    row: u64,
}

impl<'a> Elaborator<'a> {
    pub(super) fn file_call(&mut self, call: Call<'a>) -> Result<Value> {
        let span = call.span;
        let task = match call.name {
            "$fopen" => {
                let texts = call.arguments.iter().flatten().map(|e| self.term_as(e, &Type::STRING));
                let texts = texts.collect::<Result<Vec<_>>>()?;
                return Ok(self.int_task(Task::Open, &texts, span));
            }
            "$fscanf" | "$sscanf" => {
                let from_file = call.name == "$fscanf";
                let source = if from_file {
                    self.long_term(call.at(0))?
                } else {
                    self.term_as(call.at(0), &Type::STRING)?
                };
                let terms = [source, self.term_as(call.at(1), &Type::STRING)?];
                return self.scan(
                    |kinds| Task::Scan { from_file, kinds },
                    &terms,
                    &call.arguments[2..],
                    span,
                );
            }
            "$fgets" => {
                let ty = self.type_of(call.at(0))?;
                let most = if ty.is_object() { u32::MAX >> 5 } else { ty.width / 8 };
                let terms = [self.long_term(call.at(1))?, literal(most.into())];
                return self.text_task(Task::GetLine, &terms, call.at(0), span);
            }
            "$ferror" => return self.text_task(Task::LastError, &[], call.at(1), span),
            "$fread" => return self.read_binary(call),
            "$readmemh" | "$readmemb" => return self.load_memory(call).map(|()| self.void()),
            "$writememh" | "$writememb" => return self.save_memory(call).map(|()| self.void()),
            "$fclose" => Task::Close,
            "$fflush" => Task::Flush,
            "$feof" => Task::AtEnd,
            "$fgetc" => Task::GetByte,
            "$ungetc" => Task::UngetByte,
            "$ftell" => Task::Tell,
            _ => Task::Seek,
        };
        let mut terms =
            call.arguments.iter().flatten().map(|e| self.long_term(e)).collect::<Result<Vec<_>>>()?;
        match task {
            Task::Close | Task::Flush => {
                self.act(task, &terms, span);
                return Ok(self.void());
            }
            Task::UngetByte => terms.reverse(),
            Task::Seek => terms.resize(3, literal(0)),
            _ => {}
        }
        Ok(self.int_task(task, &terms, span))
    }

    /// Emits a task that gives a number and, unless that is 0, a string for `target`.
    fn text_task(&mut self, task: Task, terms: &[Term], target: &'a Expr, span: Span) -> Result<Value> {
        let (count, text) = (self.code().temporary(32), self.scratch_variable(&Type::STRING));
        self.task_into(task, terms, vec![count, text], span);
        let (count, text) =
            (self.code().read(count), self.read(&Reference::whole(Type::STRING, Root::Var(text)))?);
        let (target, is_given) = (self.target(target)?, self.exprs().any(count));
        self.assign_if(is_given, &target, text, span)?;
        Ok(Value::new(Type::INT, count))
    }

    fn assign_if(&mut self, condition: ExprId, target: &Target, value: Value, span: Span) -> Result<()> {
        let store = self.block_of(|this| this.assign(target, value, Timing::Blocking, span))?;
        self.emit(Stmt::when(condition, store));
        Ok(())
    }

    /// Emits a task that gives a count, and that many values for `targets`.
    pub(super) fn scan(
        &mut self,
        task: impl FnOnce(Vec<eval::Kind>) -> Task,
        terms: &[Term],
        targets: &'a [Option<Expr>],
        span: Span,
    ) -> Result<Value> {
        let targets = targets.iter().flatten().map(|e| self.target(e)).collect::<Result<Vec<_>>>()?;
        if let Some(odd) = targets.iter().find(|target| !target.ty.is_numeric() && target.ty != Type::STRING)
        {
            return self.error(span, format!("text cannot be converted to `{}`", odd.ty));
        }
        let mut outs = vec![self.code().temporary(32)];
        outs.extend(targets.iter().map(|target| self.scratch_variable(&target.ty)));
        self.task_into(
            task(targets.iter().map(|target| target.ty.printed()).collect()),
            terms,
            outs.clone(),
            span,
        );
        let count = self.code().read(outs[0]);
        for (at, target) in targets.iter().enumerate() {
            let position = self.number(at as u64, 32);
            let is_given = self.exprs().binary(Binary::SignedLt, position, count);
            let value = self.read(&Reference::whole(target.ty.clone(), Root::Var(outs[at + 1])))?;
            self.assign_if(is_given, target, value, span)?;
        }
        Ok(Value::new(Type::INT, count))
    }

    fn memory(&mut self, e: &'a Expr, is_written: bool) -> Result<Memory> {
        let array = self.reference(e)?;
        let word = if array.ty.is_object() { array.ty.element() } else { Some(array.ty.leaf().clone()) };
        let Some(word) = word.filter(|word| word.is_integral() && array.ty.element().is_some()) else {
            return self
                .error(e.span, format!("a memory is an unpacked array of integers, not `{}`", array.ty));
        };
        if let Some(what) = array.read_only.filter(|_| is_written) {
            return self.error(e.span, format!("this cannot be loaded: it is {what}"));
        }
        let (bounds, row) = match &array.ty.kind {
            Kind::Array(it) => {
                ([it.range.low(), it.range.high()].map(|it| self.number(it as u64, 64)), it.element.count())
            }
            Kind::Associative { key, .. } if key.is_integral() && is_written => {
                ([0, eval::low_mask(key.width.min(63))].map(|bound| self.number(bound, 64)), 1)
            }
            Kind::Dynamic(_) | Kind::Queue(..) => {
                let size = self.object_size(&array, e.span)?;
                let size = self.exprs().resize(size, 64, false);
                ([self.number(0, 64), self.exprs().with_number(Binary::Sub, size, 1)], 1)
            }
            _ => return self.unsupported(e.span, format!("using `{}` as a memory here", array.ty)),
        };
        Ok(Memory { array, word, bounds, row })
    }

    /// The word at `place`, which is an address times the row's length, plus a count within the row.
    fn memory_word(&mut self, memory: &Memory, mut place: ExprId, span: Span) -> Result<Reference> {
        let mut part = memory.array.clone();
        let Some(lowest) = part.ty.as_array().map(|array| array.range.low()) else {
            return self.object_element(&part, Value::new(LONG, place), span);
        };
        if memory.row == 1 && part.ty.unpacked_ranges().count() == 1 {
            return self.element(part, &Value::new(LONG, place), span);
        }
        place = self.exprs().with_number(Binary::Sub, place, (lowest as u64).wrapping_mul(memory.row));
        while let Some(array) = part.ty.as_array().cloned() {
            let from_lowest = self.exprs().with_number(Binary::Div, place, array.element.count());
            let index = self.exprs().with_number(Binary::Add, from_lowest, array.range.low() as u64);
            place = self.exprs().with_number(Binary::Rem, place, array.element.count());
            part = self.element(part, &Value::new(LONG, index), span)?;
        }
        Ok(part)
    }

    fn load_memory(&mut self, call: Call<'a>) -> Result<()> {
        let span = call.span;
        let (path, memory) = (self.term_as(call.at(0), &Type::STRING)?, self.memory(call.at(1), true)?);
        let mut terms = vec![path, self.number_term(memory.bounds[0]), self.number_term(memory.bounds[1])];
        if call.arguments.len() > 2 {
            terms.push(call.optional(2).map_or(Ok(terms[1].clone()), |start| self.long_term(start))?);
            terms.extend(call.optional(3).map(|finish| self.long_term(finish)).transpose()?);
        }
        let radix = if call.name.ends_with('h') { 16 } else { 2 };
        self.act(Task::LoadStart { radix, row: memory.row }, &terms, span);
        let width = memory.word.width;
        self.until_exit(span, |this, exit| {
            let [is_given, place, word] = this.task(Task::LoadNext { width }, &[], [1, 64, width], span);
            this.stop_unless(is_given, exit);
            let target = this.memory_word(&memory, place, span)?;
            this.assign(&Target::from(target), Value::new(memory.word.clone(), word), Timing::Blocking, span)
        })?;
        let [has_failed] = self.task(Task::HasFailed, &[], [1], span);
        self.emit(Stmt::when(has_failed, vec![Stmt::Exit]));
        Ok(())
    }

    /// Emits a loop over the words from the address `first` to the address `last`, either way.
    fn each_word(
        &mut self,
        memory: &Memory,
        [first, last]: [ExprId; 2],
        span: Span,
        body: impl FnOnce(&mut Self, Reference, crate::ir::Label) -> Result<()>,
    ) -> Result<()> {
        let [var, remaining] = [(); 2].map(|()| self.code().temporary(64));
        let [place, left] = [var, remaining].map(|var| self.code().read(var));
        let exprs = self.exprs();
        let descends = exprs.binary(Binary::SignedLt, last, first);
        let [down, up] = [u64::MAX, 1].map(|step| exprs.number(step, 64));
        let (step, distance) = (exprs.mux(descends, down, up), exprs.binary(Binary::Sub, last, first));
        let distance = exprs.binary(Binary::Mul, distance, step);
        let rows = exprs.with_number(Binary::Add, distance, 1);
        let [start, count] = [first, rows].map(|value| exprs.with_number(Binary::Mul, value, memory.row));
        let step = self.save(step);
        self.at.out.extend([Stmt::set(var, start), Stmt::set(remaining, count)]);
        self.until_exit(span, |this, exit| {
            let any = this.exprs().any(left);
            this.stop_unless(any, exit);
            let word = this.memory_word(memory, place, span)?;
            body(this, word, exit)?;
            let (next, fewer) = (
                this.exprs().binary(Binary::Add, place, step),
                this.exprs().with_number(Binary::Sub, left, 1),
            );
            this.at.out.extend([Stmt::set(var, next), Stmt::set(remaining, fewer)]);
            Ok(())
        })
    }

    /// An optional address, which must lie in the memory.
    fn address(&mut self, e: Option<&'a Expr>, memory: &Memory, default: ExprId) -> Result<ExprId> {
        let Some(e) = e else { return Ok(default) };
        let address = self.bits_as(e, &LONG)?;
        let below = self.exprs().binary(Binary::SignedLt, address, memory.bounds[0]);
        let above = self.exprs().binary(Binary::SignedLt, memory.bounds[1], address);
        let is_outside = self.exprs().binary(Binary::Or, below, above);
        self.fail_if(is_outside, "this address is outside the memory".into(), e.span)?;
        Ok(address)
    }

    /// Emits `work` for when a memory has any words.
    fn unless_empty(&mut self, memory: &Memory, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let has_words = self.exprs().binary(Binary::SignedLe, memory.bounds[0], memory.bounds[1]);
        let body = self.block_of(work)?;
        self.emit(Stmt::when(has_words, body));
        Ok(())
    }

    fn save_memory(&mut self, call: Call<'a>) -> Result<()> {
        let span = call.span;
        let (path, memory) = (self.term_as(call.at(0), &Type::STRING)?, self.memory(call.at(1), false)?);
        let range = [
            self.address(call.optional(2), &memory, memory.bounds[0])?,
            self.address(call.optional(3), &memory, memory.bounds[1])?,
        ];
        let [file] = self.task(Task::Open, &[path.clone(), literal_text("w")], [32], span);
        let complaint = self.block_of(|this| {
            this.act(
                Task::Report(Level::Fatal),
                &[apply(Method::Join, [literal_text("cannot write "), path])],
                span,
            );
            this.emit(Stmt::Exit);
            Ok(())
        })?;
        let has_failed = self.exprs().with_number(Binary::Eq, file, 0);
        self.emit(Stmt::when(has_failed, complaint));
        let line: &[u8] = if call.name.ends_with('h') { b"%h\n" } else { b"%b\n" };
        let format =
            Arc::new(Format::with_text(line, &[Item::Value(memory.word.printed())], 0).expect("it is valid"));
        self.unless_empty(&memory, |this| {
            this.each_word(&memory, range, span, |this, word, _| {
                let word = this.read_term(&word, span)?;
                this.act(Task::FilePrint, &[Term::Number(file), apply(Method::Format(format), [word])], span);
                Ok(())
            })
        })?;
        self.act(Task::Close, &[Term::Number(file)], span);
        Ok(())
    }

    fn read_binary(&mut self, call: Call<'a>) -> Result<Value> {
        let span = call.span;
        let file = self.long_term(call.at(1))?;
        let read = |this: &mut Self, target: Target| {
            let width = target.ty.width;
            let [count, word] = this.task(Task::Read { width }, &[file], [32, width], span);
            let is_given = this.exprs().any(count);
            this.assign_if(is_given, &target, Value::new(target.ty.clone(), word), span).map(|()| count)
        };
        if self.type_of(call.at(0))?.is_integral() {
            let target = self.target(call.at(0))?;
            return Ok(Value::new(Type::INT, read(self, target)?));
        }
        let memory = self.memory(call.at(0), true)?;
        let first = self.address(call.optional(2), &memory, memory.bounds[0])?;
        let most = call.optional(3).map_or(Ok(None), |count| self.bits_as(count, &LONG).map(Some))?;
        let var = self.scratch_variable(&LONG);
        let (total, bytes) = (self.code().read(var), memory.word.width.div_ceil(8).into());
        let limit =
            most.map(|most| self.exprs().with_number(Binary::Mul, most, bytes)).map(|limit| self.save(limit));
        self.unless_empty(&memory, |this| {
            this.each_word(&memory, [first, memory.bounds[1]], span, |this, word, exit| {
                if let Some(limit) = limit {
                    let has_room = this.exprs().binary(Binary::SignedLt, total, limit);
                    this.stop_unless(has_room, exit);
                }
                let count = read(this, word.into())?;
                let wide_count = this.exprs().resize(count, 64, false);
                let sum = this.exprs().binary(Binary::Add, total, wide_count);
                this.emit(Stmt::set(var, sum));
                let is_whole = this.exprs().with_number(Binary::Eq, count, bytes);
                this.stop_unless(is_whole, exit);
                Ok(())
            })
        })?;
        Ok(Value::new(Type::INT, self.exprs().slice(total, 0, 32)))
    }
}
