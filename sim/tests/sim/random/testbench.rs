//! A whole random design: its modules, and a testbench with busy and idle stretches.
//!
//! Clocks change at multiples of 4 ticks, inputs and the reset one tick later, and printing comes a tick after that.

use super::module::{INPUTS, module};
use super::tape::{Genes, Tape};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    /// With what only two states define: indices out of range, division by zero, unset registers.
    #[default]
    Whole,
    /// What Icarus accepts, and never an `x`.
    Portable,
}

const SHOW: &str = "$display(\"%0t %h %h\", $time, now, held);";

fn step(tape: &mut Tape) -> String {
    let (input, width) = tape.pick(&INPUTS);
    let stir =
        "a = a * 8'd5 + 8'd59; b = b * 70'd6364136223846793005 + a; c = b[69:37] & {33{a[3]}} ^ c >> 1;";
    match tape.below(8) {
        0..=2 => format!("{input} = {}; #1 {SHOW} #39;", tape.literal(width, false)),
        3 | 4 => format!("repeat ({}) begin {stir} #1 {SHOW} #39; end", 2 + tape.below(8)),
        5 => format!(
            "{} #{} {SHOW} #3;",
            tape.pick(&["", "a = 0; b = 0; c = 0;"]),
            1 + 40 * (5 + tape.below(150))
        ),
        6 => format!("rst_n = 0; #{} rst_n = 1; #1 {SHOW} #3;", tape.pick(&[44, 4, 12, 88])),
        _ => format!(
            "repeat ({}) begin @(posedge clk) {input} <= {input} + now; #2 {SHOW} end #3;",
            1 + tape.below(4)
        ),
    }
}

pub fn design(genes: &Genes, dialect: Dialect) -> String {
    let mut tape = Tape::new(&genes.options);
    let options = [("observe-all", 6), ("random-init", 3), ("poked", 5), ("coverage", 8)]
        .map(|(name, odds)| if tape.one_in(odds) { name } else { "" });
    let modules: String =
        genes.modules.iter().enumerate().map(|(at, items)| module(at, items, dialect)).collect();
    let inputs = INPUTS
        .map(|(name, width)| format!("logic [{}:0] {name} = {};\n", width - 1, tape.literal(width, false)));
    let steps: String = genes.steps.iter().map(|bytes| step(&mut Tape::new(bytes)) + "\n").collect();
    // A second clock keeps idle stretches from being skipped, so it often stands still.
    let second_clock = tape.pick(&["", "always #28 clk2 = !clk2;\n", "always #60 clk2 = ~clk2;\n"]);
    let (top, options, inputs) = (genes.modules.len() - 1, options.join(" "), inputs.concat());
    format!(
        "// options: {options}\n{modules}module tb;\nlogic clk = 0, clk2 = 0, rst_n = 1, live = 0;\n{inputs}\
         logic [63:0] now, held;\nm{top} top (.*);\nalways #20 clk = ~clk;\n{second_clock}\
         initial begin\n#1 live = 1;\n{steps}#81 {SHOW}\n$finish(0);\nend\nendmodule\n"
    )
}
