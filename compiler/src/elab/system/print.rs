//! The tasks that format their arguments: the `$display` families, `$sformatf`, and the messages of failures.

use std::sync::Arc;

use warptick_dsl::Span;
use warptick_dsl::ast::{Expr, ExprKind};

use super::super::context::{Elaborator, Mode, Result};
use super::super::literals::text_of;
use super::super::objects::{Term, apply, literal, literal_text};
use super::super::types::{Kind, Type};
use super::super::value::{Data, Reference, Root, Target, Value};
use super::Call;
use crate::eval::{self, Format, Item};
use crate::ir::{self, Binary, ExprId, Level, Method, Stmt, Task, Timing};

/// One of the tasks whose names are made of a prefix, a stem and a radix, such as `$fdisplayh`.
#[derive(Clone, Copy)]
pub(super) struct Family<'a> {
    stem: &'a str,
    to_file: bool,
    conversion: u8,
}

impl<'a> Family<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let plain = name.strip_prefix("$f").unwrap_or(name.get(1..)?);
        let stem = plain.strip_suffix(['b', 'o', 'h']).unwrap_or(plain);
        let to_file = plain.len() + 2 == name.len();
        let is_known =
            matches!(stem, "display" | "write" | "strobe" | "monitor") || (stem == "swrite" && !to_file);
        is_known.then(|| Family {
            stem,
            to_file,
            conversion: *plain.as_bytes().get(stem.len()).unwrap_or(&b'd'),
        })
    }

    /// How many arguments come before those that it prints.
    pub fn leading(self) -> usize {
        (self.to_file || self.stem == "swrite").into()
    }
}

impl Type {
    /// What the run-time library needs to know to print or scan one.
    pub fn printed(&self) -> eval::Kind {
        let (width, signed) = (self.width, self.signed);
        // The parts of an array in the order of their offsets.
        let elements = |count: u64, element: &Type| {
            let kind = element.printed();
            let width = element.width;
            (0..count as u32).map(move |at| (String::new(), at * width, kind.clone()))
        };
        match &self.kind {
            Kind::Real => eval::Kind::Real,
            Kind::String => eval::Kind::Text,
            Kind::Enum(it) => {
                let members = it
                    .members
                    .iter()
                    .map(|(name, bits)| (name.clone(), eval::Value::from_words(bits.words())));
                eval::Kind::Enum { width, signed, members: members.collect() }
            }
            Kind::Record(it) if self.is_object() => eval::Kind::Record(
                it.fields.iter().map(|field| (field.name.clone(), field.ty.printed())).collect(),
            ),
            Kind::Record(it) => {
                let parts =
                    it.fields.iter().map(|field| (field.name.clone(), field.offset, field.ty.printed()));
                eval::Kind::Packed { width, signed, parts: parts.collect(), is_unpacked: !it.packed }
            }
            Kind::Array(it) if self.is_object() => eval::Kind::Record(
                elements(it.range.len(), &it.element).map(|(name, _, kind)| (name, kind)).collect(),
            ),
            Kind::Array(it) => {
                let mut parts: Vec<_> = elements(it.range.len(), &it.element).collect();
                if !it.range.ascends() {
                    parts.reverse();
                }
                eval::Kind::Packed { width, signed, parts, is_unpacked: true }
            }
            Kind::Dynamic(element) | Kind::Queue(element, _) => eval::Kind::List(element.printed().into()),
            Kind::Associative { element, key } => {
                eval::Kind::Map(key.printed().into(), element.printed().into())
            }
            _ => eval::Kind::Integer { width, signed },
        }
    }
}

fn literal_item(text: &[u8]) -> (Item, Term) {
    (Item::Literal(text.to_vec()), Term::Const(Item::literal_operand(text).1))
}

/// The arguments of a printing task: an item, a term and a value for each.
#[derive(Default)]
struct Printed {
    items: Vec<Item>,
    terms: Vec<Term>,
    /// Those whose change makes a `$monitor` print.
    watched: Vec<Value>,
}

impl<'a> Elaborator<'a> {
    fn printed_arguments(
        &mut self,
        arguments: impl Iterator<Item = Option<&'a Expr>> + Clone,
    ) -> Result<Printed> {
        let computed = arguments.clone().flatten().filter(|e| !matches!(e.kind, ExprKind::String(_)));
        let mut values = self.values(&computed.collect::<Vec<_>>())?.into_iter();
        let mut printed = Printed::default();
        for argument in arguments {
            let (item, term) = match argument {
                None => (Item::Empty, literal(0)),
                Some(Expr { kind: ExprKind::String(text), .. }) => literal_item(text),
                Some(e) => {
                    let mut value = values.next().expect("there is one for each");
                    let is_text = value.ty.kind == Kind::Text
                        && matches!(e.kind, ExprKind::Name(_) | ExprKind::Scoped(_));
                    let is_string = value.ty.is_string_constant();
                    match value.ty.kind {
                        Kind::Void => return self.error(e.span, "this has no value to print"),
                        Kind::Text if is_string || !self.may_be_padded(&value) => {
                            value = self.convert(value, &Type::STRING, e.span)?
                        }
                        _ => {}
                    }
                    let term = self.term(&value, e.span)?;
                    let item = match &term {
                        // A parameter can be a format too.
                        Term::Const(text)
                            if is_text && value.ty == Type::STRING && !(is_string && text.size() == 0) =>
                        {
                            Item::Literal(text.text().to_vec())
                        }
                        _ => Item::Value(value.ty.printed()),
                    };
                    let is_time =
                        matches!(&e.kind, ExprKind::SystemCall { name, .. } if name.name.ends_with("time"));
                    printed.watched.extend((!is_time).then_some(value));
                    (item, term)
                }
            };
            printed.items.push(item);
            printed.terms.push(term);
        }
        Ok(printed)
    }

    /// Whether text made of literals may hold zero bytes, as the shorter arm of a `?:` does. They print as spaces.
    fn may_be_padded(&self, text: &Value) -> bool {
        let known = if let Data::Bits(bits) = text.data { self.as_const(bits) } else { None };
        known.is_none_or(|bits| !bits.is_zero() && text_of(bits).len() * 8 < bits.width() as usize)
    }

    /// The text that `$write` would print, and then `ending`.
    fn format_term(&mut self, printed: &Printed, conversion: u8, ending: &str, span: Span) -> Result<Term> {
        let mut format = Format::new(&printed.items, conversion, self.timescale().unit)
            .or_else(|why| self.error(span, why))?;
        format.push(ending);
        let terms = printed
            .terms
            .iter()
            .enumerate()
            .map(|(at, term)| if format.uses(at) { term.clone() } else { literal(0) });
        let terms = terms.collect();
        Ok(Term::Apply(Method::Format(Arc::new(format)), terms))
    }

    fn message(&mut self, arguments: &'a [Option<Expr>], span: Span) -> Result<Term> {
        let printed = self.printed_arguments(arguments.iter().map(Option::as_ref))?;
        self.format_term(&printed, b'd', "", span)
    }

    /// `$sformatf`, whose first argument alone is a format.
    pub(super) fn formatted(&mut self, arguments: &'a [Option<Expr>], span: Span) -> Result<Value> {
        let format =
            self.term_as(arguments[0].as_ref().expect("the arguments were counted"), &Type::STRING)?;
        let Printed { items, mut terms, .. } =
            self.printed_arguments(arguments[1..].iter().map(Option::as_ref))?;
        let kinds = items.into_iter().map(|item| match item {
            Item::Value(kind) => kind,
            Item::Literal(text) => Item::literal_operand(&text).0,
            Item::Empty => eval::Kind::Text,
        });
        let unit = self.timescale().unit;
        let method = match self.fold_term(&format) {
            Some(text) => {
                let items: Vec<_> = kinds.map(Item::Value).collect();
                Method::Format(Arc::new(
                    Format::with_text(text.text(), &items, unit).or_else(|why| self.error(span, why))?,
                ))
            }
            None => {
                terms.insert(0, format);
                Method::FormatWith { kinds: kinds.collect(), unit }
            }
        };
        self.term_value(Type::STRING, Term::Apply(method, terms), span)
    }

    pub(super) fn print(&mut self, family: Family, call: Call<'a>) -> Result<()> {
        let span = call.span;
        match family.stem {
            "swrite" => {
                let printed = self.printed_arguments(call.arguments[1..].iter().map(Option::as_ref))?;
                let text = self.format_term(&printed, family.conversion, "", span)?;
                let (text, target) = (self.term_value(Type::STRING, text, span)?, self.target(call.at(0))?);
                self.assign(&target, text, Timing::Blocking, span)
            }
            "strobe" => {
                let var = self.hidden_state(32);
                let owed = self.code().read(var);
                let [more, fewer] =
                    [Binary::Add, Binary::Sub].map(|op| self.exprs().with_number(op, owed, 1));
                self.emit(Stmt::set(var, more));
                self.process(ir::Kind::Postponed, span, |this| {
                    this.until_exit(span, |this, exit| {
                        let any = this.exprs().any(owed);
                        this.stop_unless(any, exit);
                        this.emit(Stmt::set(var, fewer));
                        this.print_now(family, call, |_, _| Ok(None))
                    })
                })
            }
            "monitor" => self.monitor(family, call),
            _ => self.print_now(family, call, |_, _| Ok(None)),
        }
    }

    /// Emits the printing. `guard` gets the watched values, and may give a condition for it.
    fn print_now(
        &mut self,
        family: Family,
        call: Call<'a>,
        guard: impl FnOnce(&mut Self, Vec<Value>) -> Result<Option<ExprId>>,
    ) -> Result<()> {
        let mut terms = Vec::new();
        if family.to_file {
            terms.push(self.long_term(call.at(0))?);
        }
        let printed =
            self.printed_arguments(call.arguments[family.leading()..].iter().map(Option::as_ref))?;
        let ending = if family.stem == "write" { "" } else { "\n" };
        terms.push(self.format_term(&printed, family.conversion, ending, call.span)?);
        let condition = guard(self, printed.watched)?;
        self.act(if family.to_file { Task::FilePrint } else { Task::Print }, &terms, call.span);
        if let Some(condition) = condition {
            let print = self.at.out.pop().into_iter().collect();
            self.emit(Stmt::when(condition, print));
        }
        Ok(())
    }

    fn monitor(&mut self, family: Family, call: Call<'a>) -> Result<()> {
        let span = call.span;
        // Each start has a number of its own, and only a change of it makes an `$fmonitor` print unprompted.
        let started = self.hidden_state(64);
        let number = self.code().read(started);
        let next = match family.to_file {
            true => self.exprs().with_number(Binary::Add, number, 1),
            false => self.task(Task::MonitorStart, &[], [64], span)[0],
        };
        self.emit(Stmt::set(started, next));
        let is_due = |this: &mut Self, watched: Vec<Value>| {
            let mut changed = this.number(0, 1);
            for value in watched.into_iter().chain([Value::new(Type::TIME, number)]) {
                let differs = this.remember(value, span)?;
                changed = this.exprs().binary(Binary::Or, changed, differs);
            }
            let terms = [Term::Number(number), Term::Number(changed)];
            Ok(Some(if family.to_file { changed } else { this.task(Task::MonitorDue, &terms, [1], span)[0] }))
        };
        self.process(ir::Kind::Postponed, span, |this| {
            let (body, is_on) =
                (this.block_of(|this| this.print_now(family, call, is_due))?, this.exprs().any(number));
            this.emit(Stmt::when(is_on, body));
            Ok(())
        })
    }

    /// Keeps a value until the next time, and gives whether it differs from the one before.
    fn remember(&mut self, value: Value, span: Span) -> Result<ExprId> {
        let var = self.hidden_state(value.ty.width);
        let before = self.code().read(var);
        let same = if value.ty.is_object() {
            let operands = [Term::Object(before), self.term(&value, span)?];
            self.evaluate_term(apply(Method::Equal, operands), 1, span)
        } else {
            let now = self.bits(&value, span)?;
            self.binary(Binary::Eq, before, now)
        };
        let differs = self.exprs().not(same);
        let differs = self.save(differs);
        self.assign(
            &Target::from(Reference::whole(value.ty.clone(), Root::Var(var))),
            value,
            Timing::Blocking,
            span,
        )?;
        Ok(differs)
    }

    pub(super) fn severity(&mut self, level: Level, call: Call<'a>) -> Result<()> {
        let mut arguments = call.arguments;
        // The first argument of `$fatal` only says how much `$finish` should report.
        if level == Level::Fatal && call.optional(0).is_some_and(|e| matches!(e.kind, ExprKind::Number(_))) {
            arguments = &arguments[1..];
        }
        let message = match arguments {
            [] => literal_text(format!("`{}` was called", call.name)),
            _ => self.message(arguments, call.span)?,
        };
        self.act(Task::Report(level), &[message], call.span);
        self.at.out.extend((level == Level::Fatal).then_some(Stmt::Exit));
        Ok(())
    }

    /// Emits a failure that shows the values of `operands`, which have no effects.
    pub fn report_failure(&mut self, message: &str, operands: &[&'a Expr], span: Span) -> Result<()> {
        let mut printed = Printed::default();
        let mut format = message.replace('%', "%%");
        for &operand in operands {
            let ty = self.type_of(operand)?;
            if ty.kind == Kind::Text || ty.kind == Kind::Void || ty.as_array().is_some() || ty.width > 4096 {
                continue;
            }
            let is_plain = matches!(ty.kind, Kind::Vector | Kind::Packed(_));
            let shown = if is_plain && ty.width > 8 && !ty.signed {
                format!("{}'h%0h", ty.width)
            } else {
                "%p".into()
            };
            let lead = if printed.items.is_empty() { ", with" } else { "," };
            format += &format!("{lead} {} = {shown}", self.text(operand.span).replace('%', "%%"));
            let value = self.value(operand)?;
            printed.terms.push(self.term(&value, span)?);
            printed.items.push(Item::Value(ty.printed()));
        }
        let format =
            Format::with_text(format.as_bytes(), &printed.items, 0).expect("each operand has its field");
        self.act(
            Task::Report(Level::Error),
            &[Term::Apply(Method::Format(format.into()), printed.terms)],
            span,
        );
        Ok(())
    }

    /// The text of an `$error` or one of its kin that stands among a module's items.
    pub fn elaboration_message(&mut self, arguments: &'a [Option<Expr>]) -> Result<String> {
        let span = arguments.iter().flatten().fold(Span::default(), |span, e| span.to(e.span));
        self.in_mode(Mode::Constant, |this| {
            let term = this.message(arguments, span)?;
            match this.fold_term(&term) {
                Some(text) => Ok(String::from_utf8_lossy(text.text()).into_owned()),
                None => this.error(span, "this message is not a constant"),
            }
        })
    }
}
