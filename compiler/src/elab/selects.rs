//! Indices, part-selects and members, and the reading of what they select.
//!
//! An index out of range reads 0 and writes nothing, and never reaches a neighbouring row or member.

use warptick_dsl::Span;
use warptick_dsl::ast::{self, SliceKind};

use super::bounds::Index;
use super::context::{Elaborator, Mode, Result};
use super::types::{Field, Kind, Range, Type};
use super::value::{Data, Reference, Root, Value};
use crate::ir::{Expr, ExprId, Storage};

impl<'a> Elaborator<'a> {
    pub fn read(&mut self, reference: &Reference) -> Result<Value> {
        let ty = reference.ty.clone();
        if ty.is_object() {
            self.object_read(reference)
        } else if in_array_variable(reference) {
            Ok(Value { ty, data: Data::Stored(Box::new(reference.clone())) })
        } else {
            Ok(Value::new(ty, self.read_bits(reference)?))
        }
    }

    /// All of the variable, element or value that a reference selects from.
    pub fn read_root(&mut self, reference: &Reference) -> Result<ExprId> {
        Ok(match (&reference.root, reference.index) {
            (Root::Bits(bits), _) => *bits,
            (Root::Slot(slot), _) => self.read_slot(slot)?,
            (&Root::Var(var), None) => self.code().read(var),
            (&Root::Var(var), Some(index)) => {
                let entry = match (&self.modules[self.at.unit].code.vars[var].storage, self.as_u64(index)) {
                    (Storage::Table(words), Some(index)) => words.get(index as usize).cloned(),
                    _ => None,
                };
                match entry {
                    Some(entry) => self.exprs().constant(entry),
                    None => self.code().element(var, index),
                }
            }
        })
    }

    pub fn read_bits(&mut self, reference: &Reference) -> Result<ExprId> {
        let width = reference.ty.width;
        let mut bits = self.read_root(reference)?;
        if let Some(offset) = reference.offset {
            bits = self.select(bits, offset, reference.overhang.map_or(width, |(_, outer)| outer));
        }
        if let Some((offset, _)) = reference.overhang {
            bits = self.select(bits, offset, width);
        }
        Ok(match reference.guard {
            Some(guard) => {
                let zero = self.number(0, width);
                self.exprs().mux(guard, bits, zero)
            }
            None => bits,
        })
    }

    fn select(&mut self, bits: ExprId, offset: ExprId, width: u32) -> ExprId {
        match self.as_u64(offset) {
            Some(low) if low.saturating_add(width.into()) <= self.width(bits).into() => {
                self.slice(bits, low as u32, width)
            }
            _ => self.exprs().add(Expr::Select(bits, offset), width),
        }
    }

    /// Makes a reference fit for further selects.
    pub fn settled(&mut self, base: Reference, span: Span) -> Result<Reference> {
        if base.overhang.is_none() && !base.ty.is_string_constant() {
            return Ok(base);
        }
        let value = self.read(&base)?;
        let value = if base.overhang.is_none() { self.convert(value, &Type::STRING, span)? } else { value };
        self.refer(value, span)
    }

    pub fn select_member(&mut self, base: Reference, name: &'a ast::Ident, span: Span) -> Result<Reference> {
        let Some(record) = base.ty.as_record().cloned() else {
            let value = self.method(base, name, &[], None, span)?;
            return self.refer(value, span);
        };
        match record.fields.iter().position(|field| field.name == name.name) {
            Some(position) if base.ty.is_object() => {
                self.object_member(base, &record.fields[position], position)
            }
            Some(position) => Ok(self.field(base, &record.fields[position])),
            None => Err(self.no_member(&record, &name.name, name.span)),
        }
    }

    pub fn field(&mut self, base: Reference, field: &Field) -> Reference {
        let offset = self.number(field.offset.into(), 32);
        self.narrowed(base, offset, field.ty.clone())
    }

    /// The part of a vector from this offset on.
    pub fn narrowed(&mut self, base: Reference, offset: ExprId, ty: Type) -> Reference {
        let offset = match base.offset {
            Some(outer) => Some(self.sum(outer, offset)),
            None if ty.width == base.ty.width && self.as_u64(offset) == Some(0) => None,
            None => Some(offset),
        };
        Reference { ty, offset, in_element: true, ..base }
    }

    fn dimension_of(&mut self, ty: &Type, span: Span) -> Result<(Range, Type)> {
        match ty.dimension() {
            Some(dimension) => Ok(dimension),
            None if ty.is_integral() => Ok((Range { left: 0, right: 0 }, Type::LOGIC)),
            None => self.error(span, format!("a `{ty}` has no elements to select")),
        }
    }

    pub fn select_index(&mut self, base: Reference, index: &'a ast::Expr, span: Span) -> Result<Reference> {
        let base = self.settled(base, span)?;
        if base.ty.is_object() {
            return self.object_index(base, index);
        }
        let value = self.value(index)?;
        self.element(base, &value, index.span)
    }

    /// The element of a fixed array, or of a vector, that has this index.
    pub fn element(&mut self, base: Reference, index: &Value, span: Span) -> Result<Reference> {
        let (range, element) = self.dimension_of(&base.ty, span)?;
        self.expect_integral(&index.ty, span)?;
        let bits = self.bits(index, span)?;
        let index = self.index(bits, index.ty.signed);
        let position = position_in(&base.ty, range, index);
        if index.is_constant() && self.as_const(bits).is_some() && !position.fits(1, range.len()) {
            self.warn(span, format!("index {} is outside {range}", index.low));
        }
        Ok(self.elements(base, position, 1, range.len(), element))
    }

    /// The element that is `count` places from the left. The caller keeps `count` in range.
    pub fn nth_element(&mut self, base: Reference, count: ExprId) -> Reference {
        let (range, element) = base.ty.dimension().expect("it has elements");
        let count = self.index(count, false);
        let position = position_in(
            &base.ty,
            range,
            if range.ascends() { count.plus(range.left) } else { count.taken_from(range.left) },
        );
        self.elements(base, position, 1, range.len(), element)
    }

    /// The leaf of an array that has this place in memory, which is in range.
    pub fn nth_leaf(&mut self, array: &Reference, place: ExprId) -> Reference {
        let ty = array.ty.leaf().clone();
        match array.index.filter(|_| in_array_variable(array)) {
            Some(first) => Reference { ty, index: Some(self.sum(first, place)), ..array.clone() },
            None => {
                let offset = self.scale(place, ty.width.into());
                self.narrowed(array.clone(), offset, ty)
            }
        }
    }

    /// `count` of the `len` elements of `base`, from a position in memory on. All of them are in range, or none.
    fn elements(
        &mut self,
        mut base: Reference,
        position: Index,
        count: u64,
        len: u64,
        ty: Type,
    ) -> Reference {
        let stored = in_array_variable(&base);
        let stride = if stored { base.ty.count() } else { base.ty.width.into() } / len;
        // Past the end of the variable itself, the IR does the right thing.
        let outermost = count == 1
            && match base.root {
                Root::Var(var) if stored => self.code().vars[var].len == Some(base.ty.count()),
                _ => base.offset.is_none(),
            };
        let mut place = self.unsigned_index(position, len);
        if !position.fits(count, len)
            && (!outermost || position.is_constant() || !self.can_scale(place, stride))
        {
            let inside = self.below(place, (len + 1).saturating_sub(count));
            base.guard = Some(base.guard.map_or(inside, |outer| self.both(outer, inside)));
            let width = (len.ilog2() + 1).min(self.width(place));
            place = if self.as_u64(inside) == Some(0) {
                self.number(0, 32)
            } else {
                self.exprs().slice(place, 0, width)
            };
        }
        let place = self.scale(place, stride);
        match base.index.filter(|_| stored) {
            Some(first) => Reference { ty, index: Some(self.sum(first, place)), ..base },
            None => self.narrowed(base, place, ty),
        }
    }

    pub fn select_slice(
        &mut self,
        base: Reference,
        kind: SliceKind,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: Span,
    ) -> Result<Reference> {
        if base.ty.is_object() {
            let value = self.object_slice(base, kind, left, right)?;
            return self.refer(value, span);
        }
        let base = if base.overhang.is_some() { self.settled(base, span)? } else { base };
        let (range, element) = self.dimension_of(&base.ty, span)?;
        let (lowest, count) = self.slice_indices(range, kind, left, right, span)?;
        let unpacked = base.ty.as_array().is_some();
        let first = if range.ascends() && !unpacked { lowest.plus(count as i64 - 1) } else { lowest };
        let position = position_in(&base.ty, range, first);
        let fits = position.fits(count, range.len());
        if !fits && position.is_constant() {
            self.warn(span, format!("this select is not all inside {range}"));
        }
        let last = count as i64 - 1;
        if unpacked {
            let low = if position.is_constant() { lowest.low as i64 } else { 0 };
            let (left, right) = if range.ascends() { (low, low + last) } else { (low + last, low) };
            return Ok(self.elements(
                base,
                position,
                count,
                range.len(),
                Type::array(Range { left, right }, element),
            ));
        }
        self.checked_width(u128::from(count) * u128::from(element.width), "", span)?;
        let (stride, ty) = (element.width, Type::packed(Range { left: last, right: 0 }, element));
        if fits || count == 1 {
            return Ok(self.elements(base, position, count, range.len(), ty));
        }
        let overhang = Some((self.signed_offset(position, stride), base.ty.width));
        Ok(Reference { ty, overhang, ..base })
    }

    /// The lowest index of a part-select, and how many it has.
    fn slice_indices(
        &mut self,
        range: Range,
        kind: SliceKind,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        span: Span,
    ) -> Result<(Index, u64)> {
        let lenient = self.at.mode == Mode::Unevaluated;
        if kind == SliceKind::Range {
            let written = self.range(left, right)?;
            if written.len() > 1 && range.len() > 1 && written.ascends() != range.ascends() && !lenient {
                return self.error(
                    span,
                    format!("the select {written} runs the other way from the declared {range}"),
                );
            }
            let zero = self.number(0, 32);
            return Ok((self.index(zero, false).plus(written.low()), written.len()));
        }
        let count = match self.bound(right)? {
            count @ 1.. => count,
            _ if lenient => 1,
            count => {
                return self
                    .error(right.span, format!("the width of a part-select must be positive, not {count}"));
            }
        };
        let (bits, ty) = self.integral(left)?;
        let start = self.index(bits, ty.signed);
        Ok((if kind == SliceKind::Up { start } else { start.plus(1 - count) }, count as u64))
    }
}

/// Whether a reference is to several elements of an array variable, and not to bits of one.
pub fn in_array_variable(reference: &Reference) -> bool {
    reference.index.is_some() && reference.ty.as_array().is_some() && !reference.in_element
}

/// How far from the lowest address the element with this index is.
fn position_in(ty: &Type, range: Range, index: Index) -> Index {
    if range.ascends() && !matches!(ty.kind, Kind::Array(_)) {
        index.taken_from(range.right)
    } else {
        index.plus(-range.low())
    }
}
