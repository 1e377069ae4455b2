//! Assignment patterns (IEEE 1800 10.9). Each item is converted as if assigned to its element or member.

use warptick_dsl::ast::{self, ExprKind, Pattern};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Result};
use super::operators::Operand;
use super::types::{Kind, Record, Type};
use super::value::{Data, Value};

/// What a keyed pattern gives to the parts that it does not name.
#[derive(Default)]
struct Fallback<'a> {
    by_type: Vec<(Type, &'a ast::Expr)>,
    default: Option<&'a ast::Expr>,
}

/// The members or elements of a type, from left to right.
enum Parts<'t> {
    Members(&'t Record),
    Elements(u64, Type),
}

impl<'t> Parts<'t> {
    fn of(ty: &'t Type) -> Option<Self> {
        match ty.as_record() {
            Some(record) => (!record.union).then_some(Parts::Members(record)),
            None => ty.dimension().map(|(range, element)| Parts::Elements(range.len(), element)),
        }
    }

    fn len(&self) -> u64 {
        match self {
            Parts::Members(record) => record.fields.len() as u64,
            Parts::Elements(count, _) => *count,
        }
    }

    fn ty(&self, position: usize) -> &Type {
        match self {
            Parts::Members(record) => &record.fields[position].ty,
            Parts::Elements(_, element) => element,
        }
    }
}

impl<'a> Elaborator<'a> {
    pub fn pattern(&mut self, pattern: &'a Pattern, ty: &Type, span: Span) -> Result<Value> {
        let Some(parts) = Parts::of(ty) else {
            return match pattern {
                Pattern::Keyed(items) if let [(None, value)] = &items[..] => self.value_as(value, ty),
                _ => self.error(span, format!("a pattern cannot be assigned to a `{ty}`")),
            };
        };
        let (times, items) = match pattern {
            Pattern::Keyed(items) => return self.keyed_pattern(items, ty, &parts, span),
            Pattern::Positional(items) => (1, items),
            Pattern::Replicated(count, items) => (self.integer(count)?.max(0) as u64, items),
        };
        self.expect_items(times.saturating_mul(items.len() as u64), parts.len(), ty, span)?;
        if let (Parts::Elements(_, element), [only]) = (&parts, &items[..]) {
            let value = self.value_as(only, element)?;
            return self.filled(value, ty, span);
        }
        self.checked_listing(parts.len(), span)?;
        let items = items.iter().cycle().take(parts.len() as usize).enumerate();
        let values =
            self.in_order(items, |this, (at, item)| Ok(Operand::from(this.value_as(item, parts.ty(at))?)))?;
        let values = values.into_iter().map(|value| self.finish(value)).collect();
        self.assembled(values, ty, span)
    }

    fn keyed_pattern(
        &mut self,
        items: &'a [(Option<ast::Expr>, ast::Expr)],
        ty: &Type,
        parts: &Parts,
        span: Span,
    ) -> Result<Value> {
        let (mut fallback, mut named) = (Fallback::default(), rustc_hash::FxHashMap::default());
        for (key, value) in items {
            let Some(key) = key else {
                if fallback.default.replace(value).is_some() {
                    return self.error(value.span, "this pattern has two defaults");
                }
                continue;
            };
            let position = match (parts, &key.kind) {
                (Parts::Members(record), ExprKind::Name(name))
                    if let Some(position) = record.fields.iter().position(|field| field.name == *name) =>
                {
                    position
                }
                _ if let Some(ty) = self.as_type(key)? => {
                    fallback.by_type.push((ty, value));
                    continue;
                }
                (Parts::Members(record), _) => {
                    return Err(self.no_member(record, &self.text(key.span), key.span));
                }
                (Parts::Elements(..), _) => {
                    let (index, (range, _)) = (self.integer(key)?, ty.dimension().expect("it has elements"));
                    if !(range.low()..=range.high()).contains(&index) {
                        return self.error(key.span, format!("index {index} is outside {range}"));
                    }
                    index.abs_diff(range.left) as usize
                }
            };
            let value = self.value_as(value, parts.ty(position))?;
            if named.insert(position, value).is_some() {
                return self.error(key.span, format!("`{}` is given twice", self.text(key.span)));
            }
        }
        if named.is_empty() {
            return self.spread(&fallback, ty, parts, span);
        }
        self.checked_listing(parts.len(), span)?;
        let values = (0..parts.len() as usize).map(|at| match named.remove(&at) {
            Some(value) => Ok(value),
            None => self.fall_back(&fallback, parts, at, span),
        });
        let values = values.collect::<Result<_>>()?;
        self.assembled(values, ty, span)
    }

    pub fn no_member(&mut self, record: &Record, name: &str, span: Span) -> super::context::Failed {
        let error = Diagnostic::error(span, format!("`{}` has no member `{name}`", record.name));
        self.report(error.suggest(name, record.fields.iter().map(|field| field.name.as_str())))
    }

    /// A value all of whose parts come from the fallback.
    fn spread(&mut self, fallback: &Fallback<'a>, ty: &Type, parts: &Parts, span: Span) -> Result<Value> {
        if let Parts::Elements(..) = parts {
            let element = self.fall_back(fallback, parts, 0, span)?;
            return self.filled(element, ty, span);
        }
        let values = (0..parts.len() as usize)
            .map(|at| self.fall_back(fallback, parts, at, span))
            .collect::<Result<_>>()?;
        self.assembled(values, ty, span)
    }

    fn fall_back(
        &mut self,
        fallback: &Fallback<'a>,
        parts: &Parts,
        position: usize,
        span: Span,
    ) -> Result<Value> {
        let ty = parts.ty(position);
        let matches =
            |key: &Type| key.is_equivalent(ty) && (key.signed, key.four_state) == (ty.signed, ty.four_state);
        if let Some((_, value)) = fallback.by_type.iter().rfind(|(key, _)| matches(key)) {
            return self.value_as(value, ty);
        }
        let is_compound = match &ty.kind {
            Kind::Packed(array) => array.element.kind != Kind::Scalar,
            kind => matches!(kind, Kind::Array(_) | Kind::Record(_)),
        };
        let inner = Parts::of(ty).filter(|_| is_compound);
        match (fallback.default, inner) {
            (Some(value), None) => self.value_as(value, ty),
            (Some(value), _)
                if matches!(value.kind, ExprKind::Pattern(_)) || self.type_of(value)?.is_equivalent(ty) =>
            {
                self.value_as(value, ty)
            }
            (default, Some(inner)) if default.is_some() || !fallback.by_type.is_empty() => {
                self.spread(fallback, ty, &inner, span)
            }
            _ => match parts {
                Parts::Members(record) => self.error(
                    span,
                    format!("this pattern gives no value to `{}`", record.fields[position].name),
                ),
                Parts::Elements(..) => {
                    self.error(span, "this pattern leaves out some elements, and has no `default`")
                }
            },
        }
    }

    fn filled(&mut self, element: Value, ty: &Type, span: Span) -> Result<Value> {
        let value = Value { ty: ty.clone(), data: Data::Fill(Box::new(element)) };
        if ty.as_array().is_some() { Ok(value) } else { Ok(Value::new(ty.clone(), self.bits(&value, span)?)) }
    }

    fn assembled(&mut self, values: Vec<Value>, ty: &Type, span: Span) -> Result<Value> {
        if ty.as_array().is_some() {
            return Ok(Value { ty: ty.clone(), data: Data::Items(values) });
        }
        let parts: Vec<_> = values.iter().map(|value| self.bits(value, span)).collect::<Result<_>>()?;
        Ok(Value::new(ty.clone(), self.exprs().concat(&parts)))
    }
}
