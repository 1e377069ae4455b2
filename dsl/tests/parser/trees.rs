//! The shape of the tree that each construct gives.

use warptick_dsl::ast::*;

use crate::{accepted, modules, parse};

#[track_caller]
fn items(body: &str) -> Vec<ItemKind> {
    let parsed = accepted(parse(&format!("module m; {body} endmodule")));
    modules(&parsed)[0].items.iter().map(|item| item.kind.clone()).collect()
}

#[track_caller]
fn expr(text: &str) -> ExprKind {
    let ItemKind::Assign { value, .. } = items(&format!("assign y = {text};")).remove(0) else { panic!() };
    value.kind
}

fn bracketed(kind: &ExprKind) -> String {
    let of = |expr: &Expr| bracketed(&expr.kind);
    match kind {
        ExprKind::Name(name) => name.clone(),
        ExprKind::Unary(op, a) => format!("({op:?} {})", of(a)),
        ExprKind::Binary(op, a, b) => format!("({} {op:?} {})", of(a), of(b)),
        ExprKind::Conditional(a, b, c) => format!("({} ? {} : {})", of(a), of(b), of(c)),
        ExprKind::Inside(a, _) => format!("({} inside)", of(a)),
        ExprKind::Index(a, b) => format!("{}[{}]", of(a), of(b)),
        other => panic!("{other:?}"),
    }
}

#[test]
fn precedence_and_associativity() {
    for (text, expected) in [
        ("a - b - c * d", "((a Sub b) Sub (c Mul d))"),
        ("-a ** b ** c", "(((Negate a) Pow b) Pow c)"),
        ("a || b && c | d ^ e & f", "(a LogicalOr (b LogicalAnd (c Or (d Xor (e And f)))))"),
        ("a == b < c << d + e", "(a Eq (b Lt (c Shl (d Add e))))"),
        ("a ? b : c ? d : e", "(a ? b : (c ? d : e))"),
        ("a -> b ? c : d -> e", "(a Implies ((b ? c : d) Implies e))"),
        ("a && b + c inside {d} == e", "(a LogicalAnd (((b Add c) inside) Eq e))"),
        ("a & &b[c] ~^ ~|d", "((a And (And b[c])) Xnor (Nor d))"),
    ] {
        assert_eq!(bracketed(&expr(text)), expected);
    }
}

#[test]
fn literals() {
    let number = |width, signed, based, radix, digits: &str| {
        ExprKind::Number(Number { width, signed, based, radix, digits: digits.into() })
    };
    assert_eq!(expr("1_000"), number(None, true, false, 10, "1000"));
    assert_eq!(expr("8 'Sh F_x"), number(Some(8), true, true, 16, "fx"));
    assert_eq!(expr("'b1?Z"), number(None, false, true, 2, "1?z"));
    assert_eq!(expr("'X"), ExprKind::Fill('x'));
    assert_eq!(expr("2.5e-1"), ExprKind::Real(0.25));
    assert_eq!(expr("1E3"), ExprKind::Real(1000.0));
    assert_eq!(expr("1.5us"), ExprKind::Time { value: 1.5, exponent: -6 });
    assert_eq!(expr(r#""a\n\101\x42\\\"""#), ExprKind::String(b"a\nAB\\\"".into()));
    assert!(matches!(expr("c==4'd1?a:b"), ExprKind::Conditional(..)));
}

#[test]
fn a_delay_is_not_the_size_of_the_number_after_it() {
    let ItemKind::Process { body, .. } = items("initial a <= #1 'b0;").remove(0) else { panic!() };
    assert!(matches!(body.kind, StmtKind::NonBlocking { timing: Some(_), .. }));
}

#[test]
fn else_belongs_to_the_nearest_if_and_chains_are_flat() {
    let ItemKind::Process { body, .. } = items("initial if (a) if (b) f; else if (c) g; else h;").remove(0)
    else {
        panic!()
    };
    let StmtKind::If { arms, otherwise: None, .. } = body.kind else { panic!() };
    assert!(matches!(&arms[0].1.kind, StmtKind::If { arms, otherwise: Some(_), .. } if arms.len() == 2));
}

#[test]
fn ports_and_parameters_inherit_from_the_left() {
    let parsed = accepted(parse(
        "module m #(int A = 1, B = 2, localparam type T = t, U = p::u) (input [3:0] a, b, output c, bus.master d, e); endmodule",
    ));
    let module = modules(&parsed)[0];
    let parameters = module.parameters.as_ref().unwrap();
    let kinds: Vec<_> =
        parameters.iter().map(|p| (p.local, p.ty.as_ref().map(|ty| ty.kind.clone()))).collect();
    assert_eq!(
        kinds,
        [(false, Some(TypeKind::Int)), (false, Some(TypeKind::Int)), (true, None), (true, None)]
    );
    assert!(matches!(parameters[3].declarator.init, Some(Expr { kind: ExprKind::Type(_), .. })));
    let Ports::Ansi(ports) = &module.ports else { panic!() };
    let shapes: Vec<_> = ports.iter().map(|port| (port.direction, port.ty.dimensions.len())).collect();
    let (input, output) = (Some(Direction::Input), Some(Direction::Output));
    assert_eq!(shapes, [(input, 1), (input, 1), (output, 0), (None, 0), (None, 0)]);
    assert_eq!(parsed.files[0].references, ["bus", "p"]);
}

#[test]
fn gates_become_assignments() {
    let values = items("nand #1 g (y, a, b, c); not (p, q, r);").into_iter().map(|item| match item {
        ItemKind::Assign { target, value, .. } => {
            format!("{} = {}", bracketed(&target.kind), bracketed(&value.kind))
        }
        other => panic!("{other:?}"),
    });
    assert_eq!(values.collect::<Vec<_>>(), ["y = (Not ((a And b) And c))", "p = (Not r)", "q = (Not r)"]);
}

#[test]
fn properties() {
    fn shape(property: &Property) -> String {
        match &property.kind {
            PropertyKind::Expr(expr) => bracketed(&expr.kind),
            PropertyKind::Clocked(_, inner) => format!("@{}", shape(inner)),
            PropertyKind::DisableIff(_, inner) => format!("disable {}", shape(inner)),
            PropertyKind::Repeat(inner, _) => format!("{}*", shape(inner)),
            PropertyKind::Delay { first, second, .. } => {
                format!("({} ## {})", first.as_deref().map(shape).unwrap_or_default(), shape(second))
            }
            PropertyKind::Implication { antecedent, consequent, .. } => {
                format!("({} => {})", shape(antecedent), shape(consequent))
            }
            PropertyKind::If { then, otherwise: Some(otherwise), .. } => {
                format!("(if {} else {})", shape(then), shape(otherwise))
            }
            other => panic!("{other:?}"),
        }
    }
    for (text, expected) in [
        (
            "@(posedge k) disable iff (r) (a) && b ##1 c[*2] |-> ##[1:$] d",
            "@disable (((a LogicalAnd b) ## c*) => ( ## d))",
        ),
        ("(a ##N (b))[*1:3] |=> if (c) d |-> e else f", "((a ## b)* => (if (d => e) else f))"),
    ] {
        let ItemKind::Assertion(assertion) = items(&format!("assert property ({text});")).remove(0) else {
            panic!()
        };
        let Condition::Concurrent(property) = &assertion.condition else { panic!() };
        assert_eq!(shape(property), expected);
    }
}

#[test]
fn what_cannot_change_a_result_is_dropped() {
    let found = items(
        r#"(* keep = "*)" *) specify (a => b) = 1; endspecify typedef t; always @(*) ; always @( * ) ;"#,
    );
    assert!(matches!(found[..], [ItemKind::Process { .. }, ItemKind::Process { .. }]));
}

#[test]
fn constructs_outside_the_subset_parse_and_carry_their_names() {
    for (text, what) in [
        ("virtual class c extends b; class d; endclass endclass : c", "a class"),
        ("covergroup g @(posedge k); coverpoint a; endgroup", "a covergroup"),
        ("import \"DPI-C\" function int f(int a);", "a DPI import"),
        ("defparam u.W = 3;", "`defparam`"),
        ("clocking cb @(posedge k); input a; endclocking", "a clocking block"),
        ("assign (weak0, weak1) a = b;", "a drive strength"),
        ("bufif1 (y, a, en);", "a tri-state gate (`bufif1`)"),
    ] {
        assert!(matches!(&items(text)[..], [ItemKind::Unsupported(found)] if found.what == what), "{text}");
    }
}
