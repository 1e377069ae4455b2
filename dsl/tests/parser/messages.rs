//! Snapshots of inputs with their messages.

use warptick_dsl::{Sources, parse};

use crate::messages;

fn gallery(inputs: &[&str]) -> String {
    let entry = |input: &&str| {
        let mut sources = Sources::default();
        sources.add_text("test.sv", input.to_string());
        sources.add_text("inner.svh", "wire w = ;").add_text("outer.svh", "\n`include \"inner.svh\"");
        let parsed = parse(&sources);
        assert!(parsed.has_errors(), "{input}");
        format!("{input}\n---\n{}", messages(&parsed))
    };
    inputs.iter().map(entry).collect::<Vec<_>>().join("\n==========\n")
}

#[test]
fn syntax_errors() {
    let shown = gallery(&[
        "module m;\n  logic a\n  logic b;\nendmodule",
        "module m;\n  assign a = b\n  assign c = d;\nendmodule",
        "module m;\n  assign a = (b + c;\nendmodule",
        "module m;\n  assign a = b + ;\nendmodule",
        "module m;\n  initial begin\n    a = 1;\nendmodule",
        "module m;\n  initial case (a)\n    1: b = 0;\n  end\nendmodule",
        "module m;\n  logic a;\n",
        "module m(input a, output b,);\nendmodule",
        "module m(input a\n  output b);\nendmodule",
        "module m;\n  logic [3:0] type;\nendmodule",
        "module m;\n  alwyas_ff @(posedge clk) a <= b;\nendmodule",
        "module m;\n  always @(posedeg clk) a <= b;\nendmodule",
        "module m;\n  a = 1;\nendmodule",
        "module m;\n  sub u(.a(x) .b(y));\nendmodule",
        "module m;\n  initial if a b = 1;\nendmodule",
        "module m;\n  initial begin\n    a = 1;\n    int b;\n  end\nendmodule",
        "module m;\nendmodule : n",
        "assign a = 1;",
        "module m;\n  initial case (a) matches endcase\nendmodule",
        "int a = 4'b102;",
        "int a = 0xff;",
        "int a = 1 − 2;",
        "string s = \"open;\n",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn preprocessor_errors() {
    let shown = gallery(&[
        "`define WIDTH 8\nlogic [`WIDHT-1:0] a;",
        "`define M(a, b) a\nint x = `M(1);",
        "`define M(a) a\nint x = `M(1, 2);",
        "`define M(a) a\nint x = `M(1;",
        "`ifdef A\nint x;",
        "`endif",
        "`timescale 1ps/1ns",
        "`include \"missing.svh\"",
        "`define LOOP `LOOP\n`LOOP",
    ]);
    insta::assert_snapshot!(shown);
}

#[test]
fn the_way_through_macros_and_includes() {
    let shown = gallery(&[
        "`define INNER(x) x + * 1\n`define OUTER(y) (`INNER(y))\nint a = `OUTER(2);",
        "`define SAME(x) x\nint a = `SAME(2 + * 1);",
        "module m;\n`include \"outer.svh\"\nendmodule",
    ]);
    insta::assert_snapshot!(shown);
}
