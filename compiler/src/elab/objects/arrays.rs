//! Loops over the elements of any unpacked array: `foreach`, and the methods that search, order and reduce.

use std::rc::Rc;

use warptick_dsl::Span;
use warptick_dsl::ast::{Expr, ExprKind, Ident};

use super::super::context::{Elaborator, Result};
use super::super::scope::Symbol;
use super::super::types::{HANDLE_WIDTH, Kind, Type};
use super::super::value::{Reference, Target, Value};
use super::convert::queue_of;
use super::{Term, apply, literal};
use crate::Bits;
use crate::ir::{Binary, Edit, Method, Stmt, Task, Timing};

#[rustfmt::skip]
pub(super) const ARRAY_METHODS: &[&str] = &[
    "sum", "product", "and", "or", "xor", "min", "max", "unique", "unique_index", "find", "find_index", "find_first",
    "find_first_index", "find_last", "find_last_index", "sort", "rsort", "reverse", "shuffle",
];

/// Gets the index and the element.
type Body<'b, 'a> = &'b mut dyn FnMut(&mut Elaborator<'a>, Reference, Reference) -> Result<()>;

/// A method's `with` expression, and the name that the element has in it.
#[derive(Clone, Copy)]
struct Criterion<'a> {
    name: &'a str,
    with: Option<&'a Expr>,
}

impl<'a> Elaborator<'a> {
    pub fn read_term(&mut self, reference: &Reference, span: Span) -> Result<Term> {
        let value = self.read(reference)?;
        self.term(&value, span)
    }

    pub fn object_foreach(&mut self, base: Reference, span: Span, body: Body<'_, 'a>) -> Result<()> {
        match &base.ty.kind {
            Kind::Associative { key, .. } => return self.each_key(&base, key, span, body),
            Kind::Array(_) => return self.each_element(base, span, body),
            _ => {}
        }
        let counter = self.scratch_object(Type::INT);
        let position = self.read(&counter)?;
        let bits = self.bits(&position, span)?;
        self.until_exit(span, |this, exit| {
            let size = this.object_size(&base, span)?;
            let is_inside = this.exprs().binary(Binary::Lt, bits, size);
            this.stop_unless(is_inside, exit);
            let element = this.element_at(&base, Term::Number(bits));
            body(this, Reference { read_only: Some("a loop variable"), ..counter.clone() }, element)?;
            let next = this.exprs().with_number(Binary::Add, bits, 1);
            this.write(&counter, next, Timing::Blocking, span)
        })
    }

    fn each_key(&mut self, base: &Reference, key_type: &Type, span: Span, body: Body<'_, 'a>) -> Result<()> {
        let (key, found) = (self.scratch_object(key_type.clone()), self.code().temporary(1));
        let advance = |this: &mut Self, operands: Vec<Term>| {
            let has_next = this.evaluate_term(
                Term::Apply(Method::HasNeighbour { forward: true }, operands.clone()),
                1,
                span,
            );
            this.emit(Stmt::set(found, has_next));
            let next = this.term_value(
                key_type.clone(),
                Term::Apply(Method::Neighbour { forward: true }, operands),
                span,
            )?;
            let next = this.ordered(next, span)?;
            this.assign(&Target::from(key.clone()), next, Timing::Blocking, span)
        };
        let map = self.slot(base).term;
        advance(self, vec![map.clone()])?;
        self.until_exit(span, |this, exit| {
            let found = this.code().read(found);
            this.stop_unless(found, exit);
            let stored = this.read(&key).and_then(|key| this.ordered(key, span))?;
            let stored = this.term(&stored, span)?;
            let element = this.element_at(base, stored.clone());
            body(this, Reference { read_only: Some("a loop variable"), ..key.clone() }, element)?;
            advance(this, vec![map, stored])
        })
    }

    /// As `object_foreach`, also for a fixed array.
    pub(super) fn each_element(&mut self, base: Reference, span: Span, body: Body<'_, 'a>) -> Result<()> {
        let Some(range) = base.ty.as_array().map(|array| array.range) else {
            return self.object_foreach(base, span, body);
        };
        self.for_count(range.len(), |this, count| {
            let left = this.number(range.left as u64, 32);
            let index =
                this.exprs().binary(if range.ascends() { Binary::Add } else { Binary::Sub }, left, count);
            let index = this.refer(Value::new(Type::INT, index), span)?;
            let element = if base.ty.is_object() {
                this.element_at(&base, Term::Number(count))
            } else {
                this.nth_element(base, count)
            };
            body(this, index, element)
        })
    }

    /// What a method looks at in an element: its `with` expression, or else the element itself.
    fn judge(&mut self, criterion: Criterion<'a>, index: &Reference, element: &Reference) -> Result<Value> {
        let Some(with) = criterion.with else { return self.read(element) };
        let scope = self.open_scope(self.at.scope);
        self.bind(scope, criterion.name, Symbol::Place(Rc::new(element.clone())));
        self.objects.iterators.push((criterion.name.to_owned(), index.clone()));
        let value = self.in_scope(scope, |this| this.value(with));
        self.objects.iterators.pop();
        value
    }

    /// What `base.member` means, if it is the index of the element in a `with` expression.
    pub fn iterator_index(&self, base: &Expr, member: &Ident) -> Option<Reference> {
        let is_base =
            |name: &String| member.name == "index" && matches!(&base.kind, ExprKind::Name(it) if it == name);
        self.objects.iterators.iter().rfind(|(name, _)| is_base(name)).map(|(_, index)| index.clone())
    }

    pub(super) fn array_method(
        &mut self,
        base: Reference,
        method: &str,
        given: &[&'a Expr],
        with: Option<&'a Expr>,
        span: Span,
    ) -> Result<Value> {
        let name = match given {
            [] => "item",
            [Expr { kind: ExprKind::Name(name), .. }] if with.is_some() => name,
            _ => {
                return self
                    .error(span, format!("`{method}` takes only a name for the element of its `with`"));
            }
        };
        let criterion = Criterion { name, with };
        let is_map = matches!(base.ty.kind, Kind::Associative { .. });
        match method {
            "sum" => self.reduce(base, criterion, Binary::Add, 0, span),
            "product" => self.reduce(base, criterion, Binary::Mul, 1, span),
            "and" => self.reduce(base, criterion, Binary::And, -1, span),
            "or" => self.reduce(base, criterion, Binary::Or, 0, span),
            "xor" => self.reduce(base, criterion, Binary::Xor, 0, span),
            "min" | "max" => {
                let ty = queue_of(base.ty.element().expect("an array has elements"));
                let sorted = self.sorted(base, criterion, method, span)?;
                self.term_value(ty, apply(Method::Slice, [sorted, literal(0), literal(0)]), span)
            }
            "sort" | "rsort" | "reverse" | "shuffle" if is_map => {
                self.error(span, "an associative array is always in the order of its keys")
            }
            "sort" | "rsort" | "reverse" | "shuffle" => {
                if let Some(what) = base.read_only {
                    return self.error(span, format!("this cannot be changed: it is {what}"));
                }
                let sorted = self.sorted(base.clone(), criterion, method, span)?;
                let sorted = self.term_value(
                    queue_of(base.ty.element().expect("an array has elements")),
                    sorted,
                    span,
                )?;
                self.assign(&Target::from(base), sorted, Timing::Blocking, span).map(|()| self.void())
            }
            _ if method.starts_with("find") && with.is_none() => {
                self.error(span, format!("`{method}` needs a `with`"))
            }
            _ => self.locate(base, criterion, method, span),
        }
    }

    fn reduce(
        &mut self,
        base: Reference,
        criterion: Criterion<'a>,
        op: Binary,
        start: i64,
        span: Span,
    ) -> Result<Value> {
        let mut total = None;
        let pass = self.block_of(|this| {
            this.each_element(base, span, &mut |this, index, element| {
                let value = this.judge(criterion, &index, &element)?;
                if !value.ty.is_integral() {
                    return this.error(span, format!("only integers can be reduced, not `{}`", value.ty));
                }
                let var = this.code().temporary(value.ty.width);
                let (so_far, bits) = (this.code().read(var), this.bits(&value, span)?);
                let next = this.exprs().binary(op, so_far, bits);
                this.emit(Stmt::set(var, next));
                total = Some((var, Type::vector(value.ty.width, value.ty.signed)));
                Ok(())
            })
        })?;
        let (var, ty) = total.expect("the body was built once");
        let start = self.exprs().constant(Bits::from_i64(start, ty.width));
        self.emit(Stmt::set(var, start));
        self.at.out.extend(pass);
        Ok(Value::new(ty, self.code().read(var)))
    }

    /// The elements as a list, in the order that the method gives them.
    fn sorted(
        &mut self,
        base: Reference,
        criterion: Criterion<'a>,
        method: &str,
        span: Span,
    ) -> Result<Term> {
        let [items, keys] = [(); 2].map(|()| self.scratch_object(queue_of(Type::INT)));
        self.each_element(base, span, &mut |this, index, element| {
            let key = match method {
                "reverse" => literal(0),
                "shuffle" => Term::Number(
                    this.task(Task::Uniform, &[literal(0), literal(u32::MAX.into())], [32], span)[0],
                ),
                _ => {
                    let value = this.judge(criterion, &index, &element)?;
                    this.sort_key(value, span)?
                }
            };
            let item = this.read_term(&element, span)?;
            this.change(&keys, Edit::Push { back: true }, [key], span)?;
            this.change(&items, Edit::Push { back: method != "reverse" }, [item], span)
        })?;
        let operands = [self.read_term(&items, span)?, self.read_term(&keys, span)?];
        Ok(apply(Method::Sorted { descending: matches!(method, "rsort" | "max") }, operands))
    }

    fn sort_key(&mut self, value: Value, span: Span) -> Result<Term> {
        if value.ty.is_real() {
            let bits = self.bits(&value, span)?;
            let sign = self.exprs().with_number(Binary::SignedShr, bits, 63);
            let flipped = self.exprs().with_number(Binary::Or, sign, 1 << 63);
            return Ok(Term::Number(self.exprs().binary(Binary::Xor, bits, flipped)));
        }
        if !value.ty.is_integral() && value.ty != Type::STRING {
            return self.error(span, format!("values of type `{}` have no order; add a `with`", value.ty));
        }
        let value = self.ordered(value, span)?;
        self.term(&value, span)
    }

    /// The `find` and `unique` methods.
    fn locate(
        &mut self,
        base: Reference,
        criterion: Criterion<'a>,
        method: &str,
        span: Span,
    ) -> Result<Value> {
        let wants_index = method.ends_with("index");
        let ty = queue_of(match &base.ty.kind {
            Kind::Associative { key, .. } if wants_index => Type::clone(key),
            _ if wants_index => Type::INT,
            _ => base.ty.element().expect("an array has elements"),
        });
        let found = self.scratch_object(ty);
        let seen = Kind::Associative { element: Type::BIT.into(), key: Type::INT.into() };
        let seen = method.starts_with("unique").then(|| self.scratch_object(Type::new(HANDLE_WIDTH, seen)));
        let label = self.code().label();
        let mut visit = |this: &mut Self, index: Reference, element: Reference| {
            let value = this.judge(criterion, &index, &element)?;
            let is_wanted = match &seen {
                None => this.truth(&value, span)?,
                Some(seen) => {
                    let key = this.term(&value, span)?;
                    let mark = this.element_at(seen, key);
                    let was_seen = this.read(&mark).and_then(|mark| this.bits(&mark, span))?;
                    this.change(&mark, Edit::Set, [literal(1)], span)?;
                    this.exprs().not(was_seen)
                }
            };
            let add = this.block_of(|this| {
                let item = this.read_term(if wants_index { &index } else { &element }, span)?;
                if method.starts_with("find_last") {
                    this.change(&found, Edit::Clear, [], span)?;
                }
                this.change(&found, Edit::Push { back: true }, [item], span)?;
                this.at.out.extend(method.starts_with("find_first").then_some(Stmt::Break(label)));
                Ok(())
            })?;
            this.emit(Stmt::when(is_wanted, add));
            Ok(())
        };
        let body = self.block_of(|this| this.each_element(base, span, &mut visit))?;
        self.emit(Stmt::Labelled { label, body });
        self.read(&found)
    }
}
