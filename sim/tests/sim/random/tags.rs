//! Random tables of tags and timers: small arrays that are updated and searched an element at a time.

use super::expression::{Signal, Writer};

/// A pair of arrays, and a key to compare their elements with.
struct Table {
    arrays: [Signal; 2],
    key: String,
}

impl Table {
    fn element(&self, w: &mut Writer) -> String {
        format!("{}[i]", w.tape.pick(&self.arrays).name)
    }

    fn value(&self, w: &mut Writer, depth: u32) -> String {
        let width = self.arrays[0].width;
        match if depth == 0 { w.tape.below(4) } else { w.tape.below(8) } {
            0 | 1 => self.element(w),
            2 => self.key.clone(),
            3 => w.tape.literal(width, false),
            4 => format!("({} ? {} : {})", self.test(w, 0), self.value(w, 0), self.value(w, 0)),
            5 => format!("(~{})", self.value(w, depth - 1)),
            _ => format!(
                "({} {} {})",
                self.element(w),
                w.tape.pick(&["+", "-", "&", "|", "^"]),
                self.value(w, 0)
            ),
        }
    }

    fn test(&self, w: &mut Writer, depth: u32) -> String {
        let (width, order) = (self.arrays[0].width, w.tape.pick(&["==", "!=", "<", ">="]));
        let low = w.tape.below(width);
        let bits = format!("[{}:{low}]", low + w.tape.below((width - low).min(3)));
        match if depth == 0 { w.tape.below(4) } else { w.tape.below(6) } {
            0 => format!("({} {order} 0)", self.element(w)),
            1 => format!("({} {order} {})", self.element(w), self.value(w, depth)),
            2 => format!("({}{bits} {order} {}{bits})", self.element(w), self.key),
            3 => format!("{}[{low}]", self.element(w)),
            _ => format!("({} {} !{})", self.test(w, 0), w.tape.pick(&["&&", "||"]), self.test(w, 0)),
        }
    }
}

/// The declarations and the logic of a table with a 64-bit `result`, and the table's first array.
pub fn table(result: &Signal, w: &mut Writer) -> (String, String, Signal) {
    let name = &result.name;
    let (count, width) =
        (w.tape.pick(&[8, 16, 9, 17, 32, 64]), w.tape.pick(&[8, 1, 3, 6, 12, 16, 24, 32, 35, 64]));
    let arrays = ["a", "b"]
        .map(|role| Signal { words: Some(count), ..Signal::plain(format!("{name}_{role}"), width) });
    let table = Table { arrays, key: format!("{name}_key") };
    let ([a, b], key) = (table.arrays.each_ref().map(|array| &array.name), &table.key);
    let declarations = format!(
        "{};\n{};\nlogic [{}:0] {key};\nlogic [{}:0] {name}_hits;\nlogic [6:0] {name}_pick;\nlogic {name}_asked;\n",
        table.arrays[0].declaration(),
        table.arrays[1].declaration(),
        width - 1,
        count - 1,
    );
    let each = format!("for (int i = 0; i < {count}; i++)");
    let update = match w.tape.below(3) {
        0 => format!("if ({a}[i] != 0) {a}[i] <= {a}[i] - 1'b1;"),
        1 => format!("if ({}) {a}[i] <= {};", table.test(w, 1), table.value(w, 1)),
        _ => format!("{a}[i] <= {};", table.value(w, 2)),
    };
    let search = match w.tape.below(4) {
        0 => format!("{name}_hits[i] = {};", table.test(w, 1)),
        1 => format!("if ({}) {name}_pick = 7'(i);", table.test(w, 1)),
        2 => format!("if ({}) {name}_pick = {name}_pick + 7'(i);", table.test(w, 1)),
        _ => format!("if ({a}[3'({b}[i])] == 0) {name}_pick = {name}_pick + 7'd1;"),
    };
    let found = format!("(64'({name}_hits) ^ 64'({name}_pick))");
    let used = match w.tape.below(3) {
        0 => found,
        1 => format!("{name}_asked ? {found} : 64'd0"),
        _ => {
            format!("64'(!{name}_asked || {found} > 64'd2) + (({name}_asked && {key}[0]) ? {found} : 64'd0)")
        }
    };
    let logic = format!(
        "initial {each} begin {a}[i] = i * 37; {b}[i] = i * 11 + ID; end\n\
         assign {key} = {};\nassign {name}_asked = {};\n\
         always @(posedge clk) begin\n{each} {update}\nif ({}) {}[{}] <= {key};\nend\n\
         always_comb begin\n{name}_hits = 0;\n{name}_pick = 0;\n{each} {search}\nend\nassign {name} = {used};",
        w.expression(1),
        w.condition(0),
        w.condition(0),
        w.tape.pick(&[a, b]),
        w.index(count, 0),
    );
    (declarations, logic, table.arrays[0].clone())
}
