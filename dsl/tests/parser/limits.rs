//! Each of these inputs would overflow the stack, or never finish, without its limit or its care in
//! the grammar.

use crate::{accepted, messages, parse};

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("module m; initial {}{inner}{}; endmodule", open.repeat(depth), close.repeat(depth))
}

/// What can hold itself: what opens it, what stands innermost, and what closes it.
const NESTS: [(&str, &str, &str); 14] = [
    ("f(", "1", ")"),
    ("f({", "1", "})"),
    ("f('{a: ", "1", "})"),
    ("f(a[", "1", "])"),
    ("f(int[", "1", "])"),
    ("f(new[1](", "1", "))"),
    ("f(a ? ", "1", " : 0)"),
    ("f(struct { c#(", "1", ") x; })"),
    ("begin ", "f()", "; end"),
    ("if (a) ", "f()", ""),
    ("if (a) if (b) f(); else ", "f()", ""),
    ("if (a) f(); else #1 ", "f()", ""),
    ("assert (a) else ", "f()", ""),
    ("case (a) 1: ", "f();", " endcase"),
];

#[test]
fn two_hundred_levels_are_accepted() {
    for (open, inner, close) in NESTS {
        accepted(parse(&nest(open, inner, close, 200)));
    }
}

#[test]
fn an_error_deep_inside_is_found_without_retries() {
    for (open, _, close) in NESTS {
        let text = messages(&parse(&nest(open, "%", close, 100)));
        assert!(text.contains("found `%`"), "{open}: {text}");
    }
    let property = format!("module m; assert property ({}%); endmodule", "if (a) if (b) c and (".repeat(100));
    assert!(messages(&parse(&property)).contains("found `%`"));
}

#[test]
fn deeper_nesting_is_refused() {
    for ((open, inner, close), depth) in NESTS.into_iter().flat_map(|nest| [(nest, 1_500), (nest, 30_000)]) {
        let text = messages(&parse(&nest(open, inner, close, depth)));
        assert!(text.contains("limit of 1000"), "{open} {depth}: {text}");
    }
}

#[test]
fn the_deepest_statement_that_reaches_the_grammar_fits_its_stack() {
    assert!(messages(&parse(&nest("if (a) ", "f()", "", 19_999))).contains("limit of 1000"));
    assert!(
        messages(&parse(&format!("int a = {}1{};", "a ? ".repeat(19_999), " : 0".repeat(19_999))))
            .contains("limit of 1000")
    );
}

#[test]
fn long_chains_are_accepted_up_to_their_limit() {
    for link in ["a + ", "a ? b : ", "~ "] {
        let chain = |length| parse(&format!("int x = {}a;", link.repeat(length)));
        accepted(chain(3_000));
        assert!(messages(&chain(50_000)).contains("limit of"), "{link}");
    }
    accepted(parse(&nest("if (a) #1 f(); else ", "f()", "", 900)));
    accepted(parse(&nest("if (a) f(); else ", "f()", "", 25_000)));
}

#[test]
fn macros_that_explode_are_refused() {
    let doubling: String =
        (0..40).map(|level| format!("`define M{} `M{level} `M{level}\n", level + 1)).collect();
    for text in [
        "`define A `A\n`A".into(),
        format!("`define M0\n{doubling}`M40"),
        format!("`define M0 {}\n{doubling}`M40", "x".repeat(1000)),
        format!("`define D(x) x x\n{}1{}", "`D(".repeat(40), ")".repeat(40)),
        "`define G(x) `G(x x)\n`G(1)".into(),
    ] {
        assert!(messages(&parse(&text)).contains("limit of"), "{text}");
    }
}
