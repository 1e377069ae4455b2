//! Unpacked arrays and structs as whole values, and streams of their bits.

use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Result};
use super::objects::Fit;
use super::operators::{Node, Operand};
use super::types::{Kind, Type};
use super::value::{Data, Reference, Root, Value};
use crate::ir::{Binary, Expr, ExprId, Place, Stmt, Storage, Timing, Unary};

/// An array with more elements than this is gathered into a vector by a loop.
const MOST_GATHERED: u64 = 1024;

impl<'a> Elaborator<'a> {
    /// A value as one vector, laid out as [`super::types`] says.
    pub fn bits(&mut self, value: &Value, span: Span) -> Result<ExprId> {
        let width = match &value.data {
            Data::Bits(bits) => return Ok(*bits),
            Data::Object(_) => return self.error(span, format!("a `{}` has no fixed bits", value.ty)),
            _ => self.checked_width(value.ty.width.into(), "", span)?,
        };
        match &value.data {
            Data::Fill(element) => {
                let element = self.bits(element, span)?;
                Ok(self.exprs().add(Expr::Unary(Unary::Repeat, element), width))
            }
            Data::Stored(array) if value.ty.count() > MOST_GATHERED && !self.is_table(array) => {
                let var = self.code().temporary(width);
                self.emit(Stmt::Declare(var));
                self.for_count(value.ty.count(), |this, count| {
                    let leaf = this.nth_leaf(array, count);
                    let (value, offset) = (this.read_bits(&leaf)?, this.scale(count, leaf.ty.width.into()));
                    this.emit(Stmt::set(Place { var, index: None, offset: Some(offset) }, value));
                    Ok(())
                })?;
                Ok(self.code().read(var))
            }
            _ => {
                let mut leaves = Vec::new();
                self.leaves(value.clone(), &mut leaves, span)?;
                leaves.reverse();
                Ok(self.exprs().concat(&leaves))
            }
        }
    }

    fn is_table(&mut self, array: &Reference) -> bool {
        matches!(array.root, Root::Var(var) if matches!(self.code().vars[var].storage, Storage::Table(_)))
    }

    /// The elements of a fixed array, from left to right.
    pub fn items(&mut self, value: Value, span: Span) -> Result<Vec<Value>> {
        let count = value.ty.as_array().map_or(0, |array| array.range.len());
        self.checked_listing(count, span)?;
        match value.data {
            Data::Items(items) => Ok(items),
            Data::Fill(element) => Ok(vec![*element; count as usize]),
            _ => {
                let array = self.refer(value, span)?;
                let item = |count| {
                    let count = self.number(count, 32);
                    let element = self.nth_element(array.clone(), count);
                    self.read(&element)
                };
                (0..count).map(item).collect()
            }
        }
    }

    /// Adds the leaves of a value, in the order of an array variable.
    pub fn leaves(&mut self, value: Value, leaves: &mut Vec<ExprId>, span: Span) -> Result<()> {
        let Some(ascends) = value.ty.as_array().map(|array| array.range.ascends()) else {
            leaves.push(self.bits(&value, span)?);
            return Ok(());
        };
        self.checked_listing(value.ty.count(), span)?;
        let mut items = self.items(value, span)?;
        if !ascends {
            items.reverse();
        }
        items.into_iter().try_for_each(|item| self.leaves(item, leaves, span))
    }

    /// Gives a value an equivalent type. Arrays correspond from left to right, whichever way their ranges go.
    pub fn relabel(&mut self, value: Value, ty: &Type, span: Span) -> Result<Value> {
        let Some(array) = ty.as_array().filter(|_| !ty.is_object()) else {
            return Ok(Value { ty: ty.clone(), ..value });
        };
        let alike =
            value.ty.unpacked_ranges().zip(ty.unpacked_ranges()).all(|(a, b)| a.ascends() == b.ascends());
        let data = match value.data {
            Data::Bits(bits) if alike => Data::Bits(bits),
            Data::Stored(reference) if alike => {
                Data::Stored(Box::new(Reference { ty: ty.clone(), ..*reference }))
            }
            Data::Fill(element) => Data::Fill(Box::new(self.relabel(*element, &array.element, span)?)),
            _ => {
                let items = self.items(value, span)?.into_iter();
                Data::Items(
                    items.map(|item| self.relabel(item, &array.element, span)).collect::<Result<_>>()?,
                )
            }
        };
        Ok(Value { ty: ty.clone(), data })
    }

    /// `condition ? a : b`, for two values of one type.
    pub fn choose(&mut self, condition: ExprId, a: Value, b: Value, span: Span) -> Result<Value> {
        if let Some(taken) = self.as_u64(condition) {
            return Ok(if taken == 1 { a } else { b });
        }
        let ty = a.ty.clone();
        if ty.count() > MOST_GATHERED {
            let array = self.temporary_array(&ty);
            let mut arm =
                |value| self.block_of(|this| this.store(&array, value, Timing::Blocking, Span::default()));
            let (then, otherwise) = (arm(a)?, arm(b)?);
            self.emit(Stmt::If { condition, then, otherwise });
            self.read(&array)
        } else if ty.as_array().is_some() {
            let pairs = self.items(a, span)?.into_iter().zip(self.items(b, span)?);
            let items = pairs.map(|(a, b)| self.choose(condition, a, b, span)).collect::<Result<_>>()?;
            Ok(Value { ty, data: Data::Items(items) })
        } else {
            let (a, b) = (self.bits(&a, span)?, self.bits(&b, span)?);
            Ok(Value::new(ty, self.exprs().mux(condition, a, b)))
        }
    }

    pub fn temporary_array(&mut self, ty: &Type) -> Reference {
        let var = self.code().temporary(ty.leaf().width);
        self.code().vars[var].len = Some(ty.count());
        self.emit(Stmt::Declare(var));
        self.variable_reference(var, ty.clone())
    }

    pub fn equal_aggregates(&mut self, a: Value, b: Value, span: Span) -> Result<ExprId> {
        let b = self.relabel(b, &a.ty, span)?;
        if let (Data::Stored(a), Data::Stored(b)) = (&a.data, &b.data)
            && a.ty.count() > MOST_GATHERED
        {
            let (same, yes) = (self.code().temporary(1), self.number(1, 1));
            self.emit(Stmt::set(same, yes));
            self.for_count(a.ty.count(), |this, count| {
                let (a, b) = (this.nth_leaf(a, count), this.nth_leaf(b, count));
                let (a, b, no) = (this.read_bits(&a)?, this.read_bits(&b)?, this.number(0, 1));
                let differ = this.binary(Binary::Ne, a, b);
                this.emit(Stmt::when(differ, vec![Stmt::set(same, no)]));
                Ok(())
            })?;
            return Ok(self.code().read(same));
        }
        let (a, b) = (self.bits(&a, span)?, self.bits(&b, span)?);
        Ok(self.binary(Binary::Eq, a, b))
    }

    /// `{a, b}` assigned to a fixed array: each part is an element, or an array of them.
    pub fn array_concat(&mut self, parts: &'a [ast::Expr], ty: &Type, span: Span) -> Result<Value> {
        let array = ty.as_array().expect("the caller checked");
        let mut items = Vec::new();
        for part in parts {
            let operand = self.operand(part, Some(&array.element))?;
            if operand.ty.unpacked_ranges().count() == ty.unpacked_ranges().count() {
                let value = self.finish(operand);
                for item in self.items(value, part.span)? {
                    items.push(self.convert(item, &array.element, part.span)?);
                }
            } else {
                items.push(self.finish_as(operand, &array.element, part.span)?);
            }
        }
        self.expect_items(items.len() as u64, array.range.len(), ty, span)?;
        Ok(Value { ty: ty.clone(), data: Data::Items(items) })
    }

    /// A string literal assigned to an unpacked array of bytes fills it from the left.
    pub fn text_as_bytes(&mut self, text: &Value, ty: &Type, span: Span) -> Result<Value> {
        let width = self.checked_width(ty.width.into(), "", span)?;
        let (text, padding) = (self.bits(text, span)?, self.number(0, width));
        let padded = self.exprs().concat(&[text, padding]);
        let stream = self.slice(padded, self.width(text), width);
        self.unstream(stream, ty, span)
    }

    pub fn expect_items(&mut self, given: u64, needed: u64, ty: &Type, span: Span) -> Result<()> {
        if given != needed {
            return self.error(span, format!("a `{ty}` needs {needed} values, but {given} are given"));
        }
        Ok(())
    }

    /// The bits of a value as a stream, in which the leftmost element of any array comes first.
    pub fn stream_bits(&mut self, value: Value, span: Span) -> Result<ExprId> {
        let bits = self.bits(&value, span)?;
        self.reorder(bits, &value.ty, span)
    }

    /// The value of this type whose stream is `bits`.
    pub fn unstream(&mut self, bits: ExprId, ty: &Type, span: Span) -> Result<Value> {
        Ok(Value::new(ty.clone(), self.reorder(bits, ty, span)?))
    }

    /// Changes between the layout of a type and its stream, either way.
    fn reorder(&mut self, bits: ExprId, ty: &Type, span: Span) -> Result<ExprId> {
        let parts: Vec<(u32, &Type)> = match &ty.kind {
            _ if ty.is_integral() => return Ok(bits),
            Kind::Record(record) => record.fields.iter().map(|field| (field.offset, &field.ty)).collect(),
            Kind::Array(array) => {
                self.checked_listing(ty.count(), span)?;
                let place = |count| (array.range.nth(count) - array.range.low()) as u32 * array.element.width;
                (0..array.range.len()).map(|count| (place(count), &array.element)).collect()
            }
            _ => return self.error(span, format!("a `{ty}` is not a stream of bits")),
        };
        let part = |(offset, ty): (u32, &Type)| {
            let part = self.slice(bits, offset, ty.width);
            self.reorder(part, ty, span)
        };
        let parts: Vec<_> = parts.into_iter().map(part).collect::<Result<_>>()?;
        Ok(self.exprs().concat(&parts))
    }

    /// The width of the slices that `<<` reverses; `None` for `>>`.
    pub fn slice_size(&mut self, reverse: bool, slice: Option<&'a ast::Expr>) -> Result<Option<u32>> {
        let size = match slice {
            None => 1,
            Some(slice) if let Some(ty) = self.as_type(slice)? => ty.width,
            Some(slice) => match self.integer(slice)? {
                size @ 1.. => u32::try_from(size).unwrap_or(u32::MAX),
                size => {
                    return self
                        .error(slice.span, format!("the size of a slice must be positive, not {size}"));
                }
            },
        };
        Ok(reverse.then_some(size))
    }

    pub fn stream(
        &mut self,
        reverse: bool,
        slice: Option<&'a ast::Expr>,
        parts: &'a [ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Result<Operand> {
        let size = self.slice_size(reverse, slice)?;
        let values = self.values(&parts.iter().collect::<Vec<_>>())?;
        if values.iter().map(|value| &value.ty).chain(hint).any(Type::is_object) {
            let ty = hint.cloned().unwrap_or_else(Type::bit_queue);
            return Ok(self.restream(values, size, &ty, Fit::AtMost, span)?.into());
        }
        let width =
            self.checked_width(values.iter().map(|value| u128::from(value.ty.width)).sum(), "", span)?;
        let parts: Vec<_> =
            values.into_iter().map(|value| self.stream_bits(value, span)).collect::<Result<_>>()?;
        let bits = self.exprs().concat(&parts);
        let bits = size.map_or(bits, |size| self.reverse_slices(bits, size, false));
        Ok(Operand { ty: Type::vector(width, false), node: Node::Stream(bits) })
    }

    /// Cuts slices from the right, so that a short one is leftmost, and reverses them; or undoes that.
    pub fn reverse_slices(&mut self, bits: ExprId, size: u32, undo: bool) -> ExprId {
        let width = self.width(bits);
        if size == 1 {
            return self.exprs().add(Expr::Unary(Unary::Reverse, bits), width);
        }
        let mut sizes: Vec<_> = (0..width).step_by(size as usize).map(|low| size.min(width - low)).collect();
        if undo {
            sizes.reverse();
        }
        let mut high = 0;
        let mut cut = |size| {
            high += size;
            self.slice(bits, high - size, size)
        };
        let slices: Vec<_> = sizes.into_iter().map(&mut cut).collect();
        self.exprs().concat(&slices)
    }
}
