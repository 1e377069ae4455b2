//! From a type as written to a [`Type`].

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warptick_dsl::ast::{self, DimensionKind, ExprKind, TypeKind};
use warptick_dsl::{Diagnostic, Span};

use super::context::{Elaborator, Mode, Result};
use super::limits;
use super::scope::{Symbol, address};
use super::types::{Enum, Field, HANDLE_WIDTH, Kind, Range, Record, Type};
use super::value::Constant;
use crate::ir::Binary;
use crate::{Bits, eval};

impl<'a> Elaborator<'a> {
    pub fn data_type(&mut self, syntax: &'a ast::Type) -> Result<Type> {
        self.named_type(syntax, None)
    }

    /// A type and the unpacked dimensions of its declarator. `name` is for messages and waveforms.
    pub fn declared_type(
        &mut self,
        syntax: &'a ast::Type,
        dimensions: &'a [ast::Dimension],
        name: &str,
    ) -> Result<Type> {
        let element = self.type_with(syntax, None, name)?;
        self.unpacked(element, dimensions, name)
    }

    pub fn named_type(&mut self, syntax: &'a ast::Type, typedef: Option<&str>) -> Result<Type> {
        self.type_with(syntax, typedef, typedef.unwrap_or_default())
    }

    fn type_with(&mut self, syntax: &'a ast::Type, typedef: Option<&str>, subject: &str) -> Result<Type> {
        let four_state = |ty| Type { four_state: true, ..ty };
        let mut ty = match &syntax.kind {
            TypeKind::Implicit | TypeKind::Logic => Type::LOGIC,
            TypeKind::Bit => Type::BIT,
            TypeKind::Byte => Type::BYTE,
            TypeKind::ShortInt => Type::vector(16, true),
            TypeKind::Int => Type::INT,
            TypeKind::LongInt => Type::vector(64, true),
            TypeKind::Integer => four_state(Type::INT),
            TypeKind::Time => four_state(Type::TIME),
            TypeKind::Real => Type::REAL,
            TypeKind::String => Type::STRING,
            TypeKind::Event => Type::EVENT,
            TypeKind::Void => Type::VOID,
            TypeKind::Named { package, name } => {
                let symbol = match package {
                    Some(package) => self.package_member(package, name)?,
                    None => self.lookup(&name.name, name.span)?,
                };
                self.expect_type(symbol, name)?
            }
            TypeKind::Enum { .. } => self.enum_type(syntax, typedef)?,
            TypeKind::Struct { union, packed, members } => {
                self.record_type(members, *union, *packed, typedef, syntax.span)?
            }
            TypeKind::Of(expr) => self.type_or_type_of(expr)?,
            TypeKind::Member(path) => match self.as_type(path)? {
                Some(ty) => ty,
                None => return self.error(path.span, format!("`{}` is not a type", self.text(path.span))),
            },
            TypeKind::Interface { .. } => {
                return self.error(syntax.span, "only a module's port can be an interface");
            }
            TypeKind::Unsupported(unsupported) => return Err(self.report(unsupported.refusal())),
        };
        for dimension in syntax.dimensions.iter().rev() {
            let DimensionKind::Range(left, right) = &dimension.kind else {
                return self.error(dimension.span, "a packed dimension must be a range, as in `[7:0]`");
            };
            let range = self.range(left, right)?;
            ty = self.packed_type(range, ty, subject, dimension.span)?;
        }
        if let Some(signed) = syntax.signed {
            ty.signed = signed;
        }
        Ok(ty)
    }

    fn expect_type(&mut self, symbol: Symbol, name: &ast::Ident) -> Result<Type> {
        match symbol {
            Symbol::Type(ty) => Ok(ty),
            _ => self.error(name.span, format!("`{}` is not a type", name.name)),
        }
    }

    fn packed_type(&mut self, range: Range, element: Type, subject: &str, span: Span) -> Result<Type> {
        if !element.is_integral() {
            return self.error(span, format!("`{element}` cannot be an element of a packed array"));
        }
        self.checked_width(u128::from(range.len()) * u128::from(element.width), subject, span)?;
        Ok(Type::packed(range, element))
    }

    /// `subject` is the name of what would be this wide, if it has one.
    pub fn checked_width(&mut self, width: u128, subject: &str, span: Span) -> Result<u32> {
        if width > limits::WIDTH.into() {
            let subject = if subject.is_empty() { "this".into() } else { format!("`{subject}`") };
            return self.error(
                span,
                format!("{subject} would be {width} bits wide, and the limit is {}", limits::WIDTH),
            );
        }
        Ok(width as u32)
    }

    pub fn range(&mut self, left: &'a ast::Expr, right: &'a ast::Expr) -> Result<Range> {
        Ok(Range { left: self.bound(left)?, right: self.bound(right)? })
    }

    pub fn bound(&mut self, expr: &'a ast::Expr) -> Result<i64> {
        let constant = self.constant(expr, None)?;
        // `W-1` with an unsigned `W` of 0 is -1, as in other tools.
        let wrapped = constant.ty.width == 32 && constant.words[0].is_ones();
        let value = if wrapped { -1 } else { self.integer_of(&constant, expr.span)? };
        if value.unsigned_abs() > limits::BOUND {
            return self
                .error(expr.span, format!("the bound {value} is beyond the limit of {}", limits::BOUND));
        }
        Ok(value)
    }

    /// `[left:right]` or `[size]`
    pub fn fixed_range(&mut self, dimension: &'a ast::Dimension) -> Result<Range> {
        match &dimension.kind {
            DimensionKind::Range(left, right) => self.range(left, right),
            DimensionKind::Size(size) => match self.bound(size)? {
                size @ 1.. => Ok(Range { left: 0, right: size - 1 }),
                size => {
                    self.error(dimension.span, format!("the size of an array must be positive, not {size}"))
                }
            },
            _ => self.error(dimension.span, "this dimension must have a fixed size"),
        }
    }

    pub fn unpacked(&mut self, mut ty: Type, dimensions: &'a [ast::Dimension], name: &str) -> Result<Type> {
        for dimension in dimensions.iter().rev() {
            let kind = match &dimension.kind {
                DimensionKind::Dynamic => Kind::Dynamic(Rc::new(ty)),
                DimensionKind::Queue(bound) => {
                    let bound = bound.as_ref().map(|bound| self.bound(bound)).transpose()?;
                    Kind::Queue(Rc::new(ty), bound.map(|bound| bound.max(0) as u64))
                }
                DimensionKind::Wildcard => {
                    Kind::Associative { element: Rc::new(ty), key: Rc::new(Type::ANY_KEY) }
                }
                DimensionKind::Size(key) if let Some(key) = self.as_type(key)? => {
                    Kind::Associative { element: Rc::new(ty), key: Rc::new(key) }
                }
                _ => {
                    ty = Type::array(self.fixed_range(dimension)?, ty);
                    let bits = u128::from(ty.count()) * u128::from(ty.leaf().width.next_multiple_of(8));
                    if bits > limits::ARRAY_BITS {
                        let limit = limits::ARRAY_BITS >> 33;
                        return self.error(
                            dimension.span,
                            format!("`{name}` is larger than the limit of {limit} GiB"),
                        );
                    }
                    continue;
                }
            };
            ty = Type::new(HANDLE_WIDTH, kind);
        }
        Ok(ty)
    }

    /// The type that an expression names, if it names one.
    pub fn as_type(&mut self, expr: &'a ast::Expr) -> Result<Option<Type>> {
        let symbol = match &expr.kind {
            ExprKind::Type(syntax) => return self.data_type(syntax).map(Some),
            ExprKind::Name(name) => self.find_at(name, expr.span)?,
            ExprKind::Scoped(_) | ExprKind::Member(..) => self.symbol(expr)?,
            ExprKind::Slice { base, kind: ast::SliceKind::Range, left, right } => {
                let Some(element) = self.as_type(base)? else { return Ok(None) };
                let range = self.range(left, right)?;
                return self.packed_type(range, element, "", expr.span).map(Some);
            }
            _ => None,
        };
        Ok(match symbol {
            Some(Symbol::Type(ty)) => Some(ty),
            _ => None,
        })
    }

    /// The type of an expression's value. Nothing is evaluated.
    pub fn type_of(&mut self, expr: &'a ast::Expr) -> Result<Type> {
        Ok(self.capture(|this| this.in_mode(Mode::Unevaluated, |this| this.value(expr)))?.1.ty)
    }

    pub fn type_or_type_of(&mut self, expr: &'a ast::Expr) -> Result<Type> {
        self.as_type(expr)?.map_or_else(|| self.type_of(expr), Ok)
    }

    /// Also declares the members, once.
    pub fn enum_type(&mut self, syntax: &'a ast::Type, typedef: Option<&str>) -> Result<Type> {
        let (scope, key) = (self.at.scope, address(syntax));
        if let Some(known) = self.scopes[scope].enums.get(&key) {
            return known.clone();
        }
        let ty = self.new_enum(syntax, typedef.unwrap_or("enum"));
        self.scopes[scope].enums.insert(key, ty.clone());
        ty
    }

    fn new_enum(&mut self, syntax: &'a ast::Type, name: &str) -> Result<Type> {
        let TypeKind::Enum { base, members: written } = &syntax.kind else {
            unreachable!("the caller checked")
        };
        let base = base.as_ref().map_or(Ok(Type::INT), |base| self.data_type(base))?;
        if !base.is_integral() {
            return self.error(syntax.span, format!("an enum cannot be based on `{base}`"));
        }
        let (scope, one) = (self.at.scope, Bits::from_u64(1, base.width));
        let mut members: Vec<(String, Bits)> = Vec::new();
        let mut constants = Vec::new();
        let mut taken: FxHashMap<Bits, usize> = FxHashMap::default();
        let mut next = Some(Bits::zero(base.width));
        for member in written {
            let span = member.name.span;
            let mut given = member.value.as_ref().map(|value| self.member_value(value, &base)).transpose()?;
            for name in self.member_names(member)? {
                let Some(constant) = given.take().or_else(|| Some(Constant::new(base.clone(), next.take()?)))
                else {
                    return self.error(span, format!("the value of `{name}` does not fit in `{base}`"));
                };
                let value = constant.words[0].clone();
                let following = eval::binary(Binary::Add, &value, &one);
                let wraps = if base.signed {
                    following.is_negative() && !value.is_negative()
                } else {
                    following.is_zero()
                };
                next = (!wraps).then_some(following);
                if constant.holes.is_none()
                    && let Some(other) = taken.insert(value.clone(), members.len())
                {
                    return self
                        .error(span, format!("`{name}` has the same value as `{}`", members[other].0));
                }
                self.bind(scope, name.clone(), Symbol::Constant(constant.clone()));
                members.push((name, value));
                constants.push(constant);
            }
        }
        let enumeration = Rc::new(Enum { name: name.into(), span: syntax.span, base: base.clone(), members });
        let ty = Type { kind: Kind::Enum(enumeration.clone()), ..base };
        for ((name, _), constant) in enumeration.members.iter().zip(constants) {
            self.bind(scope, name.clone(), Symbol::Constant(Constant { ty: ty.clone(), ..constant }));
        }
        Ok(ty)
    }

    fn member_value(&mut self, expr: &'a ast::Expr, base: &Type) -> Result<Constant> {
        let value = self.constant(expr, Some(base))?;
        let own = self.constant(expr, None)?;
        let fits = |signed| value.words[0].resize(own.ty.width, signed) == own.words[0];
        if own.ty.is_integral() && own.ty.width > base.width && !fits(false) && !fits(true) {
            return self.error(expr.span, format!("`{}` does not fit in `{base}`", self.text(expr.span)));
        }
        Ok(value)
    }

    fn member_names(&mut self, member: &'a ast::EnumMember) -> Result<Vec<String>> {
        let Some(dimension) = &member.range else { return Ok(vec![member.name.name.clone()]) };
        let range = self.fixed_range(dimension)?;
        self.checked_listing(range.len(), dimension.span)?;
        Ok((0..range.len()).map(|count| format!("{}{}", member.name.name, range.nth(count))).collect())
    }

    /// Refuses to spell out more elements than the limit.
    pub fn checked_listing(&mut self, count: u64, span: Span) -> Result<()> {
        let limit = limits::LISTED_ELEMENTS;
        if count > limit {
            return self.error(span, format!("this lists {count} elements, and the limit is {limit}"));
        }
        Ok(())
    }

    fn record_type(
        &mut self,
        members: &'a [ast::StructMembers],
        union: bool,
        packed: bool,
        typedef: Option<&str>,
        span: Span,
    ) -> Result<Type> {
        if union && !packed {
            return self.unsupported(span, "an unpacked union");
        }
        let mut fields: Vec<Field> = Vec::new();
        let mut seen = FxHashMap::default();
        for member in members {
            for ast::Declarator { name, dimensions, init } in &member.declarators {
                let ty = self.declared_type(&member.ty, dimensions, &name.name)?;
                if let Some(first) = seen.insert(&name.name, name.span) {
                    let error = Diagnostic::error(name.span, format!("`{}` is declared twice", name.name));
                    return Err(self.report(error.label(first, "first declared here")));
                }
                if packed && (!ty.is_integral() || init.is_some()) {
                    let fault =
                        if init.is_some() { "have a default value".into() } else { format!("be a `{ty}`") };
                    return self.error(name.span, format!("a member of a packed type cannot {fault}"));
                }
                if union && fields.first().is_some_and(|first| first.ty.width != ty.width) {
                    return self.error(name.span, "the members of a packed union must have one width");
                }
                let initial = match init {
                    Some(init) => Some(self.constant_bits(init, &ty)?),
                    None => initial_bits(&ty),
                };
                fields.push(Field { name: name.name.clone(), offset: 0, ty, initial });
            }
        }
        let widths = fields.iter().map(|field| u128::from(field.ty.width));
        let width = if union { widths.max().unwrap_or(1) } else { widths.sum() };
        let width = self.checked_width(width, typedef.unwrap_or_default(), span)?;
        if !union {
            let mut offset = width;
            for field in &mut fields {
                offset -= field.ty.width;
                field.offset = offset;
            }
        }
        let four_state = fields.iter().any(|field| field.ty.four_state);
        let is_object = fields.iter().any(|field| field.ty.is_object());
        let name = typedef.unwrap_or(if union { "union" } else { "struct" }).into();
        let kind = Kind::Record(Rc::new(Record { name, span, packed, union, fields }));
        Ok(Type { width: if is_object { HANDLE_WIDTH } else { width }, signed: false, four_state, kind })
    }
}

/// What a variable of this type starts with, if the members of a struct in it have defaults.
pub fn initial_bits(ty: &Type) -> Option<Bits> {
    let record = ty.leaf().as_record().filter(|_| !ty.is_object() && u64::from(ty.width) <= limits::WIDTH)?;
    record.fields.iter().find(|field| field.initial.is_some())?;
    let mut bits = Bits::zero(ty.width);
    for element in (0..ty.width).step_by(ty.leaf().width as usize) {
        for field in &record.fields {
            field.initial.iter().for_each(|initial| bits.insert((element + field.offset).into(), initial));
        }
    }
    Some(bits)
}
