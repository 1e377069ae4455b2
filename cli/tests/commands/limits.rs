//! Input past a limit is refused, and large input below the limits runs. Nothing here is timed: the
//! sizes are such that a missing limit or a quadratic step would not finish.

use crate::{Answer, Project};

fn run(body: &str, other_modules: &str) -> Answer {
    Project::new(&[("tb.sv", &format!("module tb;\n{body}\nendmodule\n{other_modules}"))])
        .warptick("run tb.sv --top tb")
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn past_each_limit() {
    for body in [
        "logic [2000000000:0] wide;",
        "logic [7:0] v; initial v = {2000000000{1'b1}};",
        "logic [7:0] v = 2000000000'd0;",
        "logic [63:0] memory [1000000][1000000][1000000];",
        "for (genvar i = 0; i < 2000000000; i++) begin : g logic v; end",
        "for (genvar i = 0; i >= 0; i = i + 0) begin : g end",
        "function automatic int f(int n); return f(n + 1); endfunction localparam P = f(0);",
        "function automatic int f(); forever; endfunction localparam P = f();",
        "function automatic int f(); bit [999999:0] x = 3; forever x = x * x + 1; endfunction localparam P = f();",
        "localparam logic [999999:0] A = 3, P = A ** ~A;",
        "leaf many[2000000000]();",
        "tree #(60) root();",
    ] {
        let others = "module leaf; endmodule
            module tree #(N = 0); logic v; if (N > 0) begin tree #(N - 1) left(), right(); end endmodule";
        run(body, others).exits(2).says("tb.sv:");
    }
}

#[test]
fn calls_that_double_at_each_level() {
    let call = |level| {
        format!("function int f{0}(int x); return f{level}(x) + f{level}(~x); endfunction", level + 1)
    };
    let functions = lines(70, call) + "function int f0(int x); return x; endfunction";
    run(&format!("{functions} initial $display(f70($urandom));"), "")
        .exits(2)
        .says("limit of 4000000 statements");
}

#[test]
fn a_barely_touched_memory_of_two_gibibytes() {
    let body = r#"logic [63:0] memory [0:(1 << 28) - 1];
        int far = 200_000_000;
        initial begin memory[far] = 7; #1 $display("%0d %0d", memory[far], memory[far + 1]); end"#;
    run(body, "").exits(0).prints("7 0\n");
}

#[test]
fn two_hundred_nested_parentheses() {
    let sum = format!("{}x{}", "(1 + ".repeat(200), ")".repeat(200));
    run(&format!("int x = 1; initial begin #1 x++; $display(\"%0d\", {sum}); end"), "")
        .exits(0)
        .prints("202\n");
}

#[test]
fn a_chain_of_five_thousand_operators() {
    let sum = "x + ".repeat(4_999);
    run(&format!("int x = 1; initial begin #1 x++; $display(\"%0d\", {sum} x); end"), "")
        .exits(0)
        .prints("10000\n");
}

#[test]
fn a_case_of_ten_thousand_arms() {
    let arms = lines(10_000, |arm| format!("{arm}: y = {};", arm * arm));
    let body = format!(
        "int x, y;\nalways_comb case (x)\n{arms}default: y = -1;\nendcase
        initial for (x = 9_998; x <= 10_000; x++) #1 $display(\"%0d\", y);"
    );
    run(&body, "").exits(0).prints("99960004\n99980001\n-1\n");
}

#[test]
fn a_chain_of_five_thousand_else_ifs() {
    let arms = lines(5_000, |arm| format!("if (x == {arm}) y = x + {arm}; else"));
    let body = format!("int x = 4_999, y;\nalways_comb\n{arms}y = -1;\ninitial #1 $display(\"%0d\", y);");
    run(&body, "").exits(0).prints("9998\n");
}

#[test]
fn a_generated_file_of_a_hundred_thousand_lines() {
    let chain = lines(50_000, |link| format!("wire [31:0] w{0};\nassign w{0} = w{link} + 1;", link + 1));
    let body =
        format!("logic [31:0] w0 = 0;\n{chain}initial begin #1 w0 = 5; #1 $display(\"%0d\", w50000); end");
    run(&body, "").exits(0).prints("50005\n");
}
