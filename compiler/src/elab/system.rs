//! The system tasks and functions that act on the run: which there are, and those with no family of their own.

mod files;
mod print;

use warptick_dsl::ast::{Expr, Ident};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Mode, Result};
use super::objects::{Term, literal, literal_text};
use super::types::Type;
use super::value::Value;
use crate::ir::{Binary, ExprId, Level, RealBinary, Stmt, SystemOp, Task, Timing, Unary, VarId};

const ANY: usize = usize::MAX;

/// Each name, with the fewest arguments, which may not be empty, and the most. The families that print are apart.
#[rustfmt::skip]
const TASKS: &[(&str, usize, usize)] = &[
    ("$time", 0, 0), ("$stime", 0, 0), ("$realtime", 0, 0), ("$timeformat", 0, 4), ("$finish", 0, 1), ("$stop", 0, 1),
    ("$info", 0, ANY), ("$warning", 0, ANY), ("$error", 0, ANY), ("$fatal", 0, ANY),
    ("$sformatf", 1, ANY), ("$psprintf", 1, ANY), ("$sformat", 2, ANY), ("$monitoron", 0, 0), ("$monitoroff", 0, 0),
    ("$random", 0, 1), ("$urandom", 0, 1), ("$urandom_range", 1, 2), ("$test$plusargs", 1, 1), ("$value$plusargs", 2, 2),
    ("$dumpfile", 0, 1), ("$dumpvars", 0, ANY), ("$dumpon", 0, 0), ("$dumpoff", 0, 0), ("$dumpall", 0, 0),
    ("$dumpflush", 0, 0), ("$dumplimit", 1, 1),
    ("$past", 1, 4), ("$rose", 1, 2), ("$fell", 1, 2), ("$stable", 1, 2), ("$changed", 1, 2), ("$sampled", 1, 1),
    ("$fopen", 1, 2), ("$fclose", 1, 1), ("$fflush", 0, 1), ("$feof", 1, 1), ("$fgetc", 1, 1), ("$ungetc", 2, 2),
    ("$fgets", 2, 2), ("$fread", 2, 4), ("$fseek", 3, 3), ("$rewind", 1, 1), ("$ftell", 1, 1), ("$ferror", 2, 2),
    ("$fscanf", 2, ANY), ("$sscanf", 2, ANY),
    ("$readmemh", 2, 4), ("$readmemb", 2, 4), ("$writememh", 2, 4), ("$writememb", 2, 4),
];

/// A call whose number of arguments was checked.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Option<Expr>],
    pub span: Span,
}

impl<'a> Call<'a> {
    pub fn optional(&self, at: usize) -> Option<&'a Expr> {
        self.arguments.get(at)?.as_ref()
    }

    /// One of the arguments that it must have.
    pub fn at(&self, at: usize) -> &'a Expr {
        self.optional(at).expect("the arguments were counted")
    }
}

impl<'a> Elaborator<'a> {
    pub fn system_call(
        &mut self,
        name: &'a Ident,
        arguments: &'a [Option<Expr>],
        span: Span,
    ) -> Result<Value> {
        let call =
            Call { name: &name.name, arguments: if let [None] = arguments { &[] } else { arguments }, span };
        let family = print::Family::of(call.name);
        let known = TASKS.iter().find(|known| known.0 == call.name).map(|&(_, fewest, most)| (fewest, most));
        let Some((fewest, most)) = known.or(family.map(|family| (family.leading(), ANY))) else {
            let names = TASKS.iter().map(|known| known.0).chain([
                "$display",
                "$write",
                "$monitor",
                "$fdisplay",
                "$fwrite",
            ]);
            let error = Diagnostic::error(
                name.span,
                format!("the system task or function `{}` is not supported", call.name),
            );
            return Err(self.report(error.suggest(call.name, names)));
        };
        self.check_argument_count(call.name, call.arguments.len(), fewest, most, span)?;
        if call.arguments[..fewest].iter().any(Option::is_none) {
            return self.error(span, format!("`{}` needs an argument that is left empty here", call.name));
        }
        if self.at.mode == Mode::Constant && !matches!(call.name, "$sformatf" | "$psprintf") {
            return self.error(span, format!("`{}` is not a constant", call.name));
        }
        match (call.name, family) {
            (_, Some(family)) => self.print(family, call)?,
            ("$time" | "$stime" | "$realtime", _) => return Ok(self.time(call)),
            ("$sformatf" | "$psprintf", _) => return self.formatted(call.arguments, span),
            ("$random" | "$urandom" | "$urandom_range", _) => return self.random(call),
            ("$past" | "$rose" | "$fell" | "$stable" | "$changed" | "$sampled", _) => {
                return self.sampled_function(call);
            }
            ("$test$plusargs", _) => {
                let prefix = self.term_as(call.at(0), &Type::STRING)?;
                return Ok(self.int_task(Task::TestPlusarg, &[prefix], span));
            }
            ("$value$plusargs", _) => {
                let format = self.term_as(call.at(0), &Type::STRING)?;
                return self.scan(
                    |mut kinds| Task::ValuePlusarg(kinds.remove(0)),
                    &[format],
                    &call.arguments[1..],
                    span,
                );
            }
            ("$sformat", _) => {
                let (text, target) = (self.formatted(&call.arguments[1..], span)?, self.target(call.at(0))?);
                self.assign(&target, text, Timing::Blocking, span)?;
            }
            ("$info", _) => self.severity(Level::Info, call)?,
            ("$warning", _) => self.severity(Level::Warning, call)?,
            ("$error", _) => self.severity(Level::Error, call)?,
            ("$fatal", _) => self.severity(Level::Fatal, call)?,
            ("$finish" | "$stop", _) => {
                match call.name {
                    "$finish" => self.act(Task::Finish, &[], span),
                    _ => self.act(Task::Report(Level::Fatal), &[literal_text("`$stop` was called")], span),
                }
                self.emit(Stmt::Exit);
            }
            ("$monitoron" | "$monitoroff", _) => {
                self.act(Task::MonitorSwitch { on: call.name == "$monitoron" }, &[], span)
            }
            ("$timeformat", _) => self.time_format(call)?,
            _ if call.name.starts_with("$dump") => self.dump(call)?,
            _ => return self.file_call(call),
        }
        Ok(self.void())
    }

    fn task_into(&mut self, task: Task, terms: &[Term], outs: Vec<VarId>, span: Span) {
        let mut args = Vec::new();
        let terms = self.place_args(terms, &mut args);
        self.system(SystemOp::Task(task, terms), args, outs, span);
    }

    /// Emits a task with outs of these widths, and gives their values.
    pub fn task<const N: usize>(
        &mut self,
        task: Task,
        terms: &[Term],
        widths: [u32; N],
        span: Span,
    ) -> [ExprId; N] {
        let outs = widths.map(|width| self.code().temporary(width));
        self.task_into(task, terms, outs.into(), span);
        outs.map(|out| self.code().read(out))
    }

    fn act(&mut self, task: Task, terms: &[Term], span: Span) {
        self.task_into(task, terms, Vec::new(), span);
    }

    fn int_task(&mut self, task: Task, terms: &[Term], span: Span) -> Value {
        Value::new(Type::INT, self.task(task, terms, [32], span)[0])
    }

    fn time(&mut self, call: Call) -> Value {
        let out = self.code().temporary(64);
        self.system(SystemOp::Time, Vec::new(), vec![out], call.span);
        let (mut time, scale) =
            (self.code().read(out), 10u64.pow(self.timescale().unit.abs_diff(self.precision).into()));
        let exprs = self.exprs();
        if call.name == "$realtime" {
            let ticks = exprs.add(crate::ir::Expr::Unary(Unary::UnsignedToReal, time), 64);
            let units = exprs.with_number(Binary::Real(RealBinary::Div), ticks, (scale as f64).to_bits());
            return Value::new(Type::REAL, units);
        }
        if scale > 1 {
            let rounded = exprs.with_number(Binary::Add, time, scale / 2);
            time = exprs.with_number(Binary::Div, rounded, scale);
        }
        let width = if call.name == "$stime" { 32 } else { 64 };
        Value::new(Type::vector(width, false), exprs.slice(time, 0, width))
    }

    fn time_format(&mut self, call: Call<'a>) -> Result<()> {
        let terms = match call.arguments {
            [] => Vec::new(),
            [Some(unit), Some(digits), Some(suffix), Some(width)] => {
                vec![
                    self.long_term(unit)?,
                    self.long_term(digits)?,
                    self.term_as(suffix, &Type::STRING)?,
                    self.long_term(width)?,
                ]
            }
            _ => {
                return self
                    .error(call.span, "`$timeformat` takes a unit, a precision, a suffix and a width");
            }
        };
        self.act(Task::TimeFormat, &terms, call.span);
        Ok(())
    }

    fn random(&mut self, call: Call<'a>) -> Result<Value> {
        let span = call.span;
        let [bits] = match (call.name, call.optional(0)) {
            ("$urandom_range", _) => {
                let bounds = [
                    self.long_term(call.at(0))?,
                    call.optional(1).map_or(Ok(literal(0)), |e| self.long_term(e))?,
                ];
                self.task(Task::Uniform, &bounds, [32], span)
            }
            ("$urandom", None) => {
                self.task(Task::Uniform, &[literal(0), literal(u32::MAX.into())], [32], span)
            }
            (_, None) => self.task(Task::Random, &[], [32], span),
            (_, Some(seed)) => {
                let before = self.long_term(seed)?;
                let is_variable = !matches!(before, Term::Const(_));
                if call.name == "$urandom" {
                    self.act(Task::Reseed, std::slice::from_ref(&before), span);
                }
                let [number, after] = self.task(Task::Random, &[before], [32, 32], span);
                if is_variable && self.reference(seed)?.read_only.is_none() {
                    let target = self.target(seed)?;
                    self.assign(&target, Value::new(Type::INT, after), Timing::Blocking, span)?;
                }
                [number]
            }
        };
        Ok(Value::new(Type::vector(32, call.name == "$random"), bits))
    }

    fn dump(&mut self, call: Call<'a>) -> Result<()> {
        let first = call.optional(0);
        let (task, operand) = match call.name {
            "$dumpfile" => (
                Task::DumpFile,
                first.map_or(Ok(literal_text("dump.vcd")), |path| self.term_as(path, &Type::STRING))?,
            ),
            "$dumpvars" => {
                let mut scopes = Vec::new();
                for scope in call.arguments.iter().skip(1).flatten() {
                    if self.symbol(scope)?.is_none() {
                        self.type_of(scope)?;
                    }
                    scopes.push(self.sources.text(scope.span).split_whitespace().collect());
                }
                (Task::DumpVars { scopes }, first.map_or(Ok(literal(0)), |depth| self.long_term(depth))?)
            }
            "$dumplimit" => (Task::DumpLimit, self.long_term(call.at(0))?),
            "$dumpall" => (Task::DumpAll, literal(0)),
            "$dumpflush" => (Task::DumpFlush, literal(0)),
            name => (Task::DumpSwitch { on: name == "$dumpon" }, literal(0)),
        };
        self.act(task, &[operand], call.span);
        Ok(())
    }
}
