//! Types, and the declarations of variables, ports, parameters and subroutines.

use super::{Builder, Children, Pair, children, keyword};
use crate::Diagnostic;
use crate::ast::{
    Declarator, Dimension, DimensionKind, Direction, EnumMember, Expr, ExprKind, Item, ItemKind, Lifetime,
    Parameter, Port, SliceKind, Storage, StructMembers, Subroutine, Type, TypeKind, Variables,
};
use crate::syntax::Rule;

pub(super) fn lifetime(parts: &mut Children) -> Option<Lifetime> {
    let word = keyword(&parts.take_if(Rule::lifetime)?);
    Some(if word == "static" { Lifetime::Static } else { Lifetime::Automatic })
}

pub(super) fn direction(parts: &mut Children) -> Option<Direction> {
    Some(match keyword(&parts.take_if(Rule::direction)?) {
        "input" => Direction::Input,
        "output" => Direction::Output,
        "inout" => Direction::Inout,
        "ref" => Direction::Ref,
        _ => Direction::ConstRef,
    })
}

fn sign(parts: &mut Children) -> Option<bool> {
    parts.take_if(Rule::sign).map(|sign| keyword(&sign) == "signed")
}

fn is_omitted(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Implicit) && ty.signed.is_none() && ty.dimensions.is_empty()
}

/// Reads `name`, `package::name` and either with ranges after it, as a type.
fn as_type(expr: &Expr) -> Option<Type> {
    let (mut base, mut dimensions) = (expr, Vec::new());
    while let ExprKind::Slice { base: inner, kind: SliceKind::Range, left, right } = &base.kind {
        let kind = DimensionKind::Range((**left).clone(), (**right).clone());
        dimensions.push(Dimension { kind, span: left.span.to(right.span) });
        base = inner;
    }
    dimensions.reverse();
    let (package, name) = match &base.kind {
        ExprKind::Name(name) => (None, crate::ast::Ident { name: name.clone(), span: base.span }),
        ExprKind::Scoped(names) => (Some(names.0.clone()), names.1.clone()),
        _ => return None,
    };
    Some(Type { kind: TypeKind::Named { package, name }, signed: None, dimensions, span: expr.span })
}

impl Builder<'_> {
    pub(super) fn data_type(&self, pair: Pair) -> Type {
        let (rule, span, generic) = (pair.as_rule(), self.span(&pair), keyword(&pair) == "interface");
        if rule == Rule::member_type {
            let kind = TypeKind::Member(self.expr(pair).into());
            return Type { kind, signed: None, dimensions: Vec::new(), span };
        }
        let mut parts = children(pair);
        let mut signed = None;
        let kind = match rule {
            Rule::implicit_type => TypeKind::Implicit,
            Rule::interface_type => {
                let name = (!generic).then(|| self.ident(parts.one())).inspect(|name| self.refer(name.span));
                TypeKind::Interface { name, modport: parts.next().map(|modport| self.ident(modport)) }
            }
            _ => self
                .nested(span, 0, || self.type_base(parts.one(), &mut signed))
                .unwrap_or(TypeKind::Implicit),
        };
        Type { kind, signed: sign(&mut parts).or(signed), dimensions: self.dimensions(&mut parts), span }
    }

    fn type_base(&self, pair: Pair, signed: &mut Option<bool>) -> TypeKind {
        let unsupported = |what| TypeKind::Unsupported(self.unsupported(&pair, what));
        let mut parts = children(pair.clone());
        match keyword(&pair) {
            "logic" | "reg" => TypeKind::Logic,
            "bit" => TypeKind::Bit,
            "byte" => TypeKind::Byte,
            "shortint" => TypeKind::ShortInt,
            "int" => TypeKind::Int,
            "longint" => TypeKind::LongInt,
            "integer" => TypeKind::Integer,
            "time" => TypeKind::Time,
            "real" | "realtime" => TypeKind::Real,
            "string" => TypeKind::String,
            "event" => TypeKind::Event,
            "void" => TypeKind::Void,
            "type" => TypeKind::Of(self.expr(parts.one()).into()),
            "virtual" => unsupported("a virtual interface"),
            "ID" => match pair.as_str() {
                "ID " => TypeKind::Named { package: None, name: self.ident(parts.one()) },
                "ID :: ID " => {
                    let package = self.ident(parts.one());
                    self.refer(package.span);
                    TypeKind::Named { package: Some(package), name: self.ident(parts.one()) }
                }
                _ => unsupported("a class type"),
            },
            "enum" => {
                let base = parts.take_if(Rule::data_type).or_else(|| parts.take_if(Rule::implicit_type));
                let base = base.map(|base| self.data_type(base).into());
                TypeKind::Enum { base, members: parts.map(|member| self.enum_member(member)).collect() }
            }
            word @ ("struct" | "union") => {
                if let Some(kind) = parts.take_if(Rule::union_kind) {
                    return unsupported(&format!("a {} union", keyword(&kind)));
                }
                let packed = parts.take_if(Rule::packed).is_some();
                *signed = sign(&mut parts);
                let members = parts.map(children).map(|mut parts| StructMembers {
                    ty: self.data_type(parts.one()),
                    declarators: self.declarators(parts),
                });
                TypeKind::Struct { union: word == "union", packed, members: members.collect() }
            }
            _ => TypeKind::Unsupported(self.unsupported_keyword(&pair)),
        }
    }

    fn enum_member(&self, pair: Pair) -> EnumMember {
        let Declarator { name, mut dimensions, init } = self.declarator(pair);
        EnumMember { name, range: dimensions.pop(), value: init }
    }

    pub(super) fn dimensions(&self, parts: &mut Children) -> Vec<Dimension> {
        parts.take_all(Rule::dimension).map(|pair| self.dimension(pair)).collect()
    }

    fn dimension(&self, pair: Pair) -> Dimension {
        let span = self.span(&pair);
        let mut parts = children(pair);
        if parts.take_if(Rule::star).is_some() {
            return Dimension { kind: DimensionKind::Wildcard, span };
        }
        let mut bounds = parts.map(|bound| self.expr(bound));
        let kind = match (bounds.next(), bounds.next()) {
            (None, _) => DimensionKind::Dynamic,
            (Some(Expr { kind: ExprKind::Last, .. }), bound) => DimensionKind::Queue(bound),
            (Some(size), None) => DimensionKind::Size(size),
            (Some(left), Some(right)) => DimensionKind::Range(left, right),
        };
        Dimension { kind, span }
    }

    fn declarator(&self, pair: Pair) -> Declarator {
        let mut parts = children(pair);
        Declarator {
            name: self.ident(parts.one()),
            dimensions: self.dimensions(&mut parts),
            init: parts.next().map(|init| self.expr(init)),
        }
    }

    fn declarators(&self, parts: Children) -> Vec<Declarator> {
        parts.map(|pair| self.declarator(pair)).collect()
    }

    /// Reads a type with what may stand before it. A net outside the subset has an unsupported type.
    fn stored_type(&self, parts: &mut Children) -> (Option<Storage>, Option<Lifetime>, Type) {
        let mut refused = None;
        let storage = parts.take_if(Rule::storage).map(|pair| match keyword(&pair) {
            "var" => Storage::Variable,
            "wire" | "uwire" | "tri" => Storage::Wire,
            "supply0" => Storage::Supply0,
            "supply1" => Storage::Supply1,
            other => {
                refused = Some(self.unsupported(&pair, &format!("a resolved or tri-state net (`{other}`)")));
                Storage::Wire
            }
        });
        let lifetime = lifetime(parts);
        let strength = parts.take_if(Rule::strength).map(|pair| self.unsupported(&pair, "a drive strength"));
        let mut ty = self.data_type(parts.one());
        if let Some(refused) = refused.or(strength) {
            ty.kind = TypeKind::Unsupported(refused);
        }
        (storage, lifetime, ty)
    }

    pub(super) fn variables(&self, pair: Pair) -> Variables {
        let mut parts = children(pair);
        let constant = parts.take_if(Rule::constant).is_some();
        let outer_lifetime = lifetime(&mut parts);
        let (storage, lifetime, ty) = self.stored_type(&mut parts);
        Variables {
            storage: storage.unwrap_or(Storage::Variable),
            constant,
            lifetime: outer_lifetime.or(lifetime),
            ty,
            delay: parts.take_if(Rule::delay).map(|delay| self.delay(delay)),
            declarators: self.declarators(parts),
        }
    }

    /// The ports of one declaration, as written.
    pub(super) fn port_declaration(&self, pair: Pair) -> Vec<Port> {
        let mut parts = children(pair);
        let direction = direction(&mut parts);
        let (storage, _, ty) = self.stored_type(&mut parts);
        let port = |declarator| Port { direction, storage, ty: ty.clone(), declarator };
        self.declarators(parts).into_iter().map(port).collect()
    }

    /// A list in a header. Ports inherit from their left, starting with the `first` direction.
    pub(super) fn ports(&self, pair: Option<Pair>, first: Option<Direction>) -> Vec<Port> {
        let mut ports: Vec<Port> = Vec::new();
        for mut port in pair.into_iter().flat_map(children).flat_map(|port| self.port_declaration(port)) {
            if let (None, None, TypeKind::Named { package: None, name }) =
                (first, port.direction, &port.ty.kind)
            {
                self.refer(name.span);
            }
            if port.direction.is_none() && !matches!(port.ty.kind, TypeKind::Interface { .. }) {
                port.direction = ports.last().map_or(first, |last| last.direction);
                if let Some(last) = ports.last().filter(|_| port.storage.is_none() && is_omitted(&port.ty)) {
                    (port.storage, port.ty) = (last.storage, last.ty.clone());
                }
            }
            ports.push(port);
        }
        ports
    }

    pub(super) fn parameters(&self, pair: Pair) -> Vec<Parameter> {
        let mut parameters: Vec<Parameter> = Vec::new();
        for mut parts in children(pair).map(children) {
            let last = parameters.last();
            let local = parts.take_if(Rule::parameter_keyword).map(|word| keyword(&word) != "parameter");
            let mut ty = Some(parts.one())
                .filter(|ty| ty.as_rule() != Rule::type_keyword)
                .map(|ty| self.data_type(ty));
            if let Some(last) = last.filter(|_| local.is_none() && ty.as_ref().is_some_and(is_omitted)) {
                ty.clone_from(&last.ty);
            }
            let mut declarator = self.declarator(parts.one());
            if let (None, Some(default)) = (&ty, &mut declarator.init)
                && let Some(named) = as_type(default)
            {
                default.kind = ExprKind::Type(named.into());
            }
            let local = local.unwrap_or(last.is_some_and(|last| last.local));
            parameters.push(Parameter { local, ty, declarator });
        }
        parameters
    }

    pub(super) fn subroutine(&self, pair: Pair) -> ItemKind {
        let is_function = keyword(&pair) == "function";
        let mut parts = children(pair);
        let lifetime = lifetime(&mut parts);
        let returns = is_function.then(|| self.data_type(parts.one()));
        let name = self.ident(parts.one());
        if let Some(method) = parts.take_if(Rule::class_method) {
            return ItemKind::Unsupported(self.unsupported(&method, "a class method"));
        }
        let mut ports = self.ports(parts.take_if(Rule::ports), Some(Direction::Input));
        let mut body = self.block_items(parts.one(), Some(&mut ports));
        self.check_end_label(Some(&name), &mut parts);
        merge_port_types(&mut ports, &mut body.declarations);
        if let Some(port) = ports.iter().find(|port| port.direction.is_none()) {
            self.fail(Diagnostic::error(port.ty.span, "an interface cannot be an argument"));
        }
        ItemKind::Subroutine(Subroutine { name, lifetime, returns, ports, body }.into())
    }
}

/// In the old style, `input a; integer a;` declares one argument.
fn merge_port_types(ports: &mut [Port], declarations: &mut Vec<Item>) {
    let mut untyped: rustc_hash::FxHashMap<String, &mut Port> = (ports.iter_mut())
        .filter(|port| matches!(port.ty.kind, TypeKind::Implicit))
        .map(|port| (port.declarator.name.name.clone(), port))
        .collect();
    declarations.retain_mut(|item| {
        let ItemKind::Variables(Variables { ty, declarators, .. }) = &mut item.kind else { return true };
        declarators.retain(|declarator| {
            let Some(port) = untyped.remove(&declarator.name.name) else { return true };
            port.ty = Type { signed: ty.signed.or(port.ty.signed), ..ty.clone() };
            false
        });
        !declarators.is_empty()
    });
}
