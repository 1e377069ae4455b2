//! Macros, conditionals and the other directives.

use warptick_dsl::ast::{ItemKind, Timescale};

use crate::{accepted, modules, parse};

/// What an expression expands to after some directives, with white space made uniform.
#[track_caller]
fn expand(directives: &str, expression: &str) -> String {
    let parsed = accepted(parse(&format!("{directives}\nlocalparam P = {expression}\n;")));
    let Some(ItemKind::Parameter(parameter)) = parsed.files[0].items.last().map(|item| &item.kind) else {
        panic!()
    };
    let text = parsed.source_map.text(parameter.declarator.init.as_ref().unwrap().span);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn arguments_and_defaults() {
    let add = "`define ADD(a, b = 7) a + b";
    assert_eq!(expand(add, "`ADD(1, 2)"), "1 + 2");
    assert_eq!(expand(add, "`ADD(1)"), "1 + 7");
    assert_eq!(expand(add, "`ADD (f(x, y), )"), "f(x, y) + 7");
    assert_eq!(expand(add, "`ADD({a, b}, \"x, )\")"), "{a, b} + \"x, )\"");
    assert_eq!(expand(add, "`ADD(`ADD(b, a), // why, )\n 3)"), "b + a + 3");
}

#[test]
fn a_formal_is_replaced_only_as_a_whole_word_outside_strings() {
    assert_eq!(expand("`define M(a) {a, ab, \"a\", a$}", "`M(1)"), "{1, ab, \"a\", a$}");
}

#[test]
fn pasting_and_quoting() {
    assert_eq!(expand("`define REG(n) r_``n``_q", "`REG(pc)"), "r_pc_q");
    assert_eq!(
        expand("`define W 8\n`define S(x) `\"x is `W: `\\`\"x`\\`\"`\"", "`S(n)"),
        r#""n is 8: \"n\"""#
    );
    assert_eq!(expand("`define S(x) `\"x`\"", "`S(a == \"b\")"), r#""a == \"b\"""#);
    assert_eq!(expand("`define URL `\"http://x`\"", "`URL"), "\"http://x\"");
    assert_eq!(expand("`define A_1 5\n`define PICK(n) `A_``n", "`PICK(1)"), "5");
    assert_eq!(expand("`define NOTE(x) /``* keep `\"x`\" *``/", "`NOTE(a) 1"), "1");
    assert_eq!(expand("`define W 8", "`W'hff"), "8'hff");
}

#[test]
fn bodies_over_several_lines() {
    assert_eq!(expand("`define M 1 + // one \\\n 2 /* two */ + \\ \n 3 // end", "`M + 4"), "1 + 2 + 3 + 4");
    assert_eq!(expand("`define M \\\n`ifdef X \\\n 1 \\\n`else \\\n 2 \\\n`endif", "`M"), "2");
}

#[test]
fn a_macro_can_stand_for_another_that_takes_arguments() {
    assert_eq!(expand("`define NEG(a) -a\n`define ALIAS `NEG", "`ALIAS(3)"), "-3");
}

#[test]
fn conditionals() {
    let chain = "`ifdef A 1 `elsif B `ifndef C 2 `else 3 `endif `else 4 `endif";
    assert_eq!(expand("`define A\n`define B", chain), "1");
    assert_eq!(expand("`define B", chain), "2");
    assert_eq!(expand("`define B\n`define C", chain), "3");
    assert_eq!(expand("`define B\n`undef B", chain), "4");
    assert_eq!(expand("`define A", "`ifdef (B && A || !B) 1 `else 2 `endif"), "1");
    assert_eq!(expand("`ifdef X `UNDEFINED \"`endif\" // `endif\n`endif", "1"), "1");
}

#[test]
fn file_and_line_are_those_of_the_use() {
    assert_eq!(expand("`define HERE {`__FILE__, `__LINE__}\n", "`HERE"), "{\"test.sv\", 3}");
}

#[test]
fn each_module_records_the_directives_in_force() {
    let parsed = accepted(parse(
        "module a; endmodule
        `timescale 10 ns / 1ps
        `default_nettype none
        module b; endmodule
        module c; timeunit 1us; endmodule
        `resetall
        module d; endmodule
        `define SCALE 1s/100ms
        `timescale `SCALE
        module e; endmodule",
    ));
    let found: Vec<_> =
        modules(&parsed).iter().map(|module| (module.timescale, module.implicit_nets)).collect();
    let scale = |unit, precision| Some(Timescale { unit, precision });
    assert_eq!(
        found,
        [(None, true), (scale(-8, -12), false), (scale(-6, -12), false), (None, true), (scale(0, -1), true)]
    );
}
