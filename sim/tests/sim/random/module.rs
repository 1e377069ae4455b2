//! Random modules, free of combinational loops and of races.
//!
//! Logic reads any state of its module, and the combinational signals of the items before it.

use super::expression::{Signal, Writer};
use super::tape::Tape;
use super::testbench::Dialect;

/// Every module's data ports. `held` depends on state alone, so it may feed its own instance.
pub const INPUTS: [(&str, u32); 3] = [("a", 8), ("b", 70), ("c", 33)];
pub const OUTPUT_WIDTH: u32 = 64;
const CLOCK_PORTS: &str = ".clk(clk), .clk2(clk2), .rst_n(rst_n), .live(live)";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Wire,
    Register,
    Comb,
    Memory,
    Arbiter,
    Function,
    FalseLoop,
    Counter,
    Instances,
    CombArray,
    Table,
    Tags,
    Lanes,
    ClockedLanes,
    Latch,
    Thread,
    Queue,
    Assertion,
}

use Kind::*;

#[rustfmt::skip]
const KINDS: [Kind; 27] = [
    Wire, Register, Comb, Register, Wire, Memory, Arbiter, Function, FalseLoop, Counter, Instances, CombArray, Table,
    Register, Comb, Instances, Instances, Lanes, ClockedLanes, Arbiter, Memory, Latch, Thread, Queue, Assertion,
    Tags, Tags,
];

struct Item<'a> {
    kind: Kind,
    signal: Signal,
    /// Whether the module's outputs show it.
    is_shown: bool,
    tape: Tape<'a>,
}

/// An expression of `OUTPUT_WIDTH` bits in which every bit of each signal counts.
fn digest<'a>(signals: impl Iterator<Item = &'a Signal>) -> String {
    let words = signals.flat_map(|signal| {
        let names: Vec<_> = match signal.words {
            Some(words) => (0..words)
                .step_by(words.div_ceil(4) as usize)
                .map(|at| format!("{}[{at}]", signal.name))
                .collect(),
            None => vec![signal.name.clone()],
        };
        let shifts = (0..signal.width).step_by(OUTPUT_WIDTH as usize);
        shifts.flat_map(move |low| {
            names.clone().into_iter().map(move |name| format!("64'({{{name}}} >> {low})"))
        })
    });
    words.fold("64'd0".into(), |sum, word| format!("({sum} * 64'd33 + {word})"))
}

/// The text of the module `m{number}`, which may instantiate those with lower numbers.
pub fn module(number: usize, tapes: &[Vec<u8>], dialect: Dialect) -> String {
    let items = tapes.iter().enumerate().map(|(at, bytes)| {
        let mut tape = Tape::new(bytes);
        let kind = match tape.pick(&KINDS) {
            Instances if number == 0 => Register,
            Latch | Queue | Assertion if dialect == Dialect::Portable => Comb,
            kind => kind,
        };
        let is_shown = !tape.one_in(4);
        let mut signal = Signal::random(format!("s{at}"), &mut tape);
        match kind {
            Memory | CombArray | Table => signal.words = Some(tape.pick(&[4, 2, 3, 8, 5, 16, 33, 4, 8, 200])),
            Lanes | ClockedLanes if tape.one_in(2) => signal.words = Some(tape.pick(&[2, 4, 5])),
            Lanes | ClockedLanes => signal = Signal::plain(signal.name, tape.pick(&[4, 8, 12, 32, 68])),
            Instances | Tags => signal = Signal::plain(signal.name, OUTPUT_WIDTH),
            FalseLoop | Counter => signal = Signal::plain(signal.name, signal.width.clamp(2, 64)),
            _ => {}
        }
        Item { kind, signal, is_shown, tape }
    });
    let items: Vec<Item> = items.collect();
    let is_state = |item: &&Item| {
        matches!(item.kind, Register | Memory | Counter | Instances | Table | ClockedLanes | Thread)
    };
    let state: Vec<Signal> = items.iter().filter(is_state).map(|item| item.signal.clone()).collect();
    let shown_state =
        digest(items.iter().filter(is_state).filter(|item| item.is_shown).map(|item| &item.signal));
    let inputs = INPUTS.map(|(name, width)| Signal::plain(name, width));
    let mut module = Module {
        number,
        dialect,
        registers: items
            .iter()
            .filter(|item| matches!(item.kind, Register | Counter))
            .map(|item| item.signal.clone())
            .collect(),
        signals: [Signal::plain("ID", 8)].into_iter().chain(state).chain(inputs.clone()).collect(),
        ..Module::default()
    };
    items.into_iter().for_each(|item| module.add(item));
    let ports: String = inputs.iter().map(|input| format!("input {}, ", input.declaration())).collect();
    format!(
        "module m{number} #(parameter logic [7:0] ID = 0) (input logic clk, clk2, rst_n, live,\n\
         {ports}output logic [63:0] now, held);\n{}{}assign now = {};\nassign held = {shown_state};\nendmodule\n",
        module.declarations,
        module.body,
        digest(module.shown.iter()),
    )
}

#[derive(Default)]
struct Module {
    number: usize,
    dialect: Dialect,
    registers: Vec<Signal>,
    signals: Vec<Signal>,
    functions: Vec<String>,
    /// The combinational signals that `now` shows.
    shown: Vec<Signal>,
    declarations: String,
    body: String,
}

impl Module {
    fn declare(&mut self, signal: &Signal, initial: Option<&str>) {
        let initial = initial.map(|value| format!(" = {value}")).unwrap_or_default();
        self.declarations += &format!("{}{initial};\n", signal.declaration());
    }

    /// A new wire that `item` needs.
    fn wire(&mut self, item: &Signal, role: &str, width: u32, value: &str) -> Signal {
        let wire = Signal::plain(format!("{}_{role}", item.name), width);
        self.declare(&wire, None);
        self.body += &format!("assign {} = {value};\n", wire.name);
        wire
    }

    fn add(&mut self, Item { kind, signal, is_shown, tape }: Item) {
        let (signals, functions) = (self.signals.clone(), self.functions.clone());
        let w = &mut Writer { tape, dialect: self.dialect, signals, functions, counters: Vec::new() };
        let (text, combinational) = match kind {
            Register | Counter | Memory => (self.clocked(kind, &signal, w), None),
            ClockedLanes => (self.clocked_lanes(&signal, w), None),
            Thread => (self.thread(&signal, w), None),
            Assertion => (assertion(w), None),
            Table => (self.table(&signal, w), None),
            Tags => {
                let (declarations, logic, array) = super::tags::table(&signal, w);
                self.declare(&signal, None);
                self.declarations += &declarations;
                self.shown.extend(w.tape.one_in(2).then_some(array));
                (logic, Some(signal))
            }
            Function => (self.function(&signal, w), None),
            Instances => {
                let now = Signal::plain(format!("{}_now", signal.name), OUTPUT_WIDTH);
                (self.instances(&signal, &now, w), Some(now))
            }
            _ => (self.combinational(kind, &signal, w), Some(signal)),
        };
        self.body += &format!("{text}\n");
        self.shown.extend(combinational.clone().filter(|_| is_shown));
        self.signals.extend(combinational);
    }

    fn combinational(&mut self, kind: Kind, signal: &Signal, w: &mut Writer) -> String {
        let (name, targets) = (&signal.name, std::slice::from_ref(signal));
        self.declare(signal, None);
        match kind {
            Comb => {
                let first = w.expression(2);
                w.signals.push(signal.clone());
                let (mut targets, mut head) = (targets.to_vec(), format!("{name} = {first};"));
                if let Some(other) = self.companion(signal, None, w) {
                    head += &format!("\n{} = {};", other.name, w.expression(1));
                    w.signals.push(other.clone());
                    targets.push(other);
                }
                format!("always_comb begin\n{head}\n{}\nend", w.statement(&targets, "=", 3))
            }
            CombArray => {
                let fill =
                    w.repeat(signal.words.unwrap_or(1), |w, i| format!("{name}[{i}] = {};", w.expression(2)));
                format!("always_comb begin\n{fill}\n{}\nend", w.statement(targets, "=", 1))
            }
            Arbiter => {
                let mask = self.mask(signal, w);
                let found = Signal::plain(format!("{name}_found"), 1);
                self.declare(&found, None);
                w.signals.extend([signal.clone(), found.clone()]);
                let search = w.masked_loop(&mask, Some(&found), targets, "=");
                format!("always_comb begin\n{name} = 0;\n{} = 0;\n{search}\nend", found.name)
            }
            FalseLoop => self.false_loop(signal, w),
            Lanes => lanes(signal, w, |w, lane| format!("assign {lane} = {};", w.expression(2))),
            Latch => {
                let open = w.tape.pick(&["!clk", "clk", "rst_n", "clk2"]);
                format!("always_latch if ({open}) {name} = {};", w.expression(2))
            }
            Queue => format!(
                "{} {name}_q[$];\nalways @(negedge clk2 or posedge rst_n) begin\n\
                 if ({}) {name}_q.push_back({});\nif ({}) {name}_q.delete(0);\nend\n\
                 always_comb {name} = {name}_q[{}] + {name}_q.size();",
                signal.data_type(),
                w.condition(0),
                w.expression(1),
                w.condition(0),
                w.index(3, 1),
            ),
            _ => format!("assign {name} = {};", w.expression(4)),
        }
    }

    /// Sometimes, a second variable for the process of `item` to write.
    fn companion(&mut self, item: &Signal, initial: Option<&str>, w: &mut Writer) -> Option<Signal> {
        let other = w.tape.one_in(2).then(|| Signal::random(format!("{}_other", item.name), &mut w.tape))?;
        self.declare(&other, initial);
        self.signals.push(other.clone());
        self.shown.extend(w.tape.one_in(2).then(|| other.clone()));
        Some(other)
    }

    fn declare_state(&mut self, signal: &Signal, initial: &str) {
        self.declare(signal, signal.words.is_none().then_some(initial));
        if signal.words.is_some() {
            self.body += &format!("initial {}\n", fill(signal, "=", initial));
        }
    }

    fn clocked_lanes(&mut self, signal: &Signal, w: &mut Writer) -> String {
        self.declare_state(signal, "1");
        lanes(signal, w, |w, lane| {
            format!("always @(posedge clk) if ({}) {lane} <= {};", w.condition(1), w.expression(2))
        })
    }

    /// A process that waits in several places.
    fn thread(&mut self, signal: &Signal, w: &mut Writer) -> String {
        self.declare_state(signal, "0");
        let stage = |_| {
            let wait = match w.tape.below(4) {
                0 | 1 => "@(posedge clk);".into(),
                2 => format!("repeat ({}) @(posedge clk);", 1 + w.tape.below(20)),
                _ => format!("do @(posedge clk); while ({});", w.condition(0)),
            };
            format!("{wait}\n{}\n", w.statement(std::slice::from_ref(signal), "<=", 1))
        };
        format!("initial forever begin\n{}end", (0..2).map(stage).collect::<String>())
    }

    fn mask(&mut self, item: &Signal, w: &mut Writer) -> Signal {
        let width = item.words.unwrap_or_else(|| w.tape.pick(&[4, 8, 13, 32, 64, 70]));
        self.wire(item, "mask", width, &w.expression(2))
    }

    /// A vector whose bits depend on its own lower ones.
    fn false_loop(&mut self, signal: &Signal, w: &mut Writer) -> String {
        let (name, width) = (&signal.name, signal.width);
        let (low, top) = (1 + w.tape.below(width - 1), width - 1);
        let (first, other) = (w.expression(2), self.wire(signal, "in", width, &w.expression(2)).name);
        let op = w.tape.pick(&["^", "&", "|"]);
        match w.tape.below(4) {
            0 => format!(
                "assign {name}[{}:0] = {first};\nassign {name}[{top}:{low}] = {name}[{}:0] + {other};",
                low - 1,
                low - 1
            ),
            1 => format!("assign {name} = {{{name}[{}:0] {op} {other}[{top}:1], 1'({first})}};", top - 1),
            2 => format!(
                "assign {name}[0] = {first};\nfor (genvar g = 1; g < {width}; g++) begin : {name}_chain\n\
                 assign {name}[g] = {name}[g - 1] {op} {other}[g];\nend"
            ),
            _ => {
                let back =
                    self.wire(signal, "back", width, &format!("{name}[{}:0] {op} {other}", low - 1)).name;
                format!(
                    "always_comb begin\n{name}[{}:0] = {first};\n{name}[{top}:{low}] = {back};\nend",
                    low - 1
                )
            }
        }
    }

    fn table(&mut self, signal: &Signal, w: &mut Writer) -> String {
        self.declare(signal, None);
        let step = w.tape.literal(signal.width, false);
        format!(
            "initial for (int i = 0; i < {}; i++) {}[i] = {step} * i + ID;",
            signal.words.unwrap_or(1),
            signal.name
        )
    }

    fn function(&mut self, signal: &Signal, w: &mut Writer) -> String {
        let arguments = ["x", "y"].map(|name| Signal::random(name.into(), &mut w.tape));
        let result = Signal { name: "r".into(), ..signal.clone() };
        w.signals = arguments.to_vec();
        let first = w.expression(2);
        w.signals.push(result.clone());
        let early =
            w.tape.one_in(3).then(|| format!("if ({}) return {};\n", w.condition(1), w.expression(2)));
        self.functions.push(signal.name.clone());
        format!(
            "function automatic {} {}(input {}, input {});\n{};\nr = {first};\n{}{}\nreturn r;\nendfunction",
            signal.data_type(),
            signal.name,
            arguments[0].declaration(),
            arguments[1].declaration(),
            result.declaration(),
            early.unwrap_or_default(),
            w.statement(std::slice::from_ref(&result), "=", 2),
        )
    }

    /// A chain of instances of one module. `held` and `now` are the outputs of the last.
    fn instances(&mut self, held: &Signal, now: &Signal, w: &mut Writer) -> String {
        let (child, count) = (w.tape.below(self.number as u32), w.tape.pick(&[1, 2, 2, 3, 4]));
        let (has_ids, name) = (w.tape.one_in(2), &held.name);
        let instance = |at: u32| {
            let outputs = match at + 1 == count {
                true => [now.clone(), held.clone()],
                false => {
                    ["now", "held"].map(|port| Signal::plain(format!("{name}_{port}{at}"), OUTPUT_WIDTH))
                }
            };
            outputs.iter().for_each(|output| self.declare(output, None));
            let inputs: String = INPUTS
                .iter()
                .map(|(port, width)| match w.tape.below(4) {
                    0 => format!(".{port}({port}), "),
                    _ => format!(".{port}({width}'({})), ", w.expression(1)),
                })
                .collect();
            let (id, [now, held]) = (if has_ids { at } else { 0 }, &outputs);
            w.signals.extend(outputs.clone());
            format!(
                "m{child} #(.ID({id})) {name}_u{at} ({CLOCK_PORTS}, {inputs}.now({}), .held({}));",
                now.name, held.name
            )
        };
        (0..count).map(instance).collect::<Vec<_>>().join("\n")
    }

    /// The event of a clocked process, and any condition that it needs.
    fn clock(&mut self, signal: &Signal, w: &mut Writer) -> (String, &'static str) {
        let derived = Signal::plain(format!("{}_clk", signal.name), 1);
        let name = &derived.name;
        match w.tape.below(16) {
            0..=10 => ("posedge clk".into(), ""),
            11 | 12 => ("posedge clk2".into(), ""),
            // A four-state simulator sees a falling edge at time 0.
            13 => ("negedge clk".into(), "if (live) "),
            14 => {
                self.declare(&derived, Some("0"));
                self.body += &format!("always @(negedge clk) if (live) {name} <= {};\n", w.condition(1));
                (format!("posedge {}", self.wire(signal, "gated", 1, &format!("clk & {name}")).name), "")
            }
            _ => {
                self.declare(&derived, Some("0"));
                self.body += &format!("always @(posedge clk) {name} <= !{name};\n");
                // Combinational logic would race with this clock.
                w.signals = [Signal::plain("ID", 8)].into_iter().chain(self.registers.clone()).collect();
                (format!("posedge {name}"), "")
            }
        }
    }

    fn clocked(&mut self, kind: Kind, signal: &Signal, w: &mut Writer) -> String {
        let (name, targets) = (&signal.name, std::slice::from_ref(signal));
        let initial = w.tape.literal(signal.width, false);
        let reset = fill(signal, "<=", &initial);
        if w.dares(4) {
            self.declare(signal, None)
        } else {
            self.declare_state(signal, &initial)
        }
        let ((edge, guard), reset_style) = (self.clock(signal, w), w.tape.below(4));
        w.signals.push(signal.clone());
        let mut body = match kind {
            Counter => counter(signal, w),
            _ if edge.ends_with(" clk") && w.tape.one_in(4) => {
                let mask = self.mask(signal, w);
                w.masked_loop(&mask, None, targets, "<=")
            }
            _ if w.tape.one_in(5) => {
                let scratch = Signal::random(format!("{name}_next"), &mut w.tape);
                self.declare(&scratch, Some("0"));
                w.signals.push(scratch.clone());
                format!("{}\n{}", w.statement(&[scratch], "=", 1), w.statement(targets, "<=", 2))
            }
            _ => {
                let other =
                    edge.starts_with("posedge clk").then(|| self.companion(signal, Some("0"), w)).flatten();
                w.signals.extend(other.clone());
                w.statement(&targets.iter().cloned().chain(other).collect::<Vec<_>>(), "<=", 3)
            }
        };
        if w.dares(10) {
            body +=
                &format!("\nif ({}) $display(\"%m %0t %h\", $time, {});", w.condition(1), w.expression(1));
        }
        match reset_style {
            0 | 1 => format!("always @({edge}) {guard}begin\n{body}\nend"),
            2 => format!("always @({edge}) if (!rst_n) {reset} else {guard}begin\n{body}\nend"),
            _ => format!(
                "always @({edge} or negedge rst_n) if (!rst_n) {reset} else {guard}begin\n{body}\nend"
            ),
        }
    }
}

fn fill(signal: &Signal, sign: &str, value: &str) -> String {
    match signal.words {
        Some(words) => format!("for (int i = 0; i < {words}; i++) {}[i] {sign} {value};", signal.name),
        None => format!("{} {sign} {value};", signal.name),
    }
}

/// A generate loop that drives each word, bit or group of bits of a signal by its own item.
fn lanes(signal: &Signal, w: &mut Writer, item: impl FnOnce(&mut Writer, &str) -> String) -> String {
    let name = &signal.name;
    let (count, lane) = match signal.words {
        Some(words) => (words, format!("{name}[g]")),
        None if signal.width > 12 || w.tape.one_in(2) => (signal.width / 4, format!("{name}[g * 4 +: 4]")),
        None => (signal.width, format!("{name}[g]")),
    };
    w.counters.push(("g".into(), count));
    format!("for (genvar g = 0; g < {count}; g++) begin : {name}_lane\n{}\nend", item(w, &lane))
}

fn assertion(w: &mut Writer) -> String {
    let (report, first) = ("else $display(\"%m %0t failed\", $time);", w.condition(1));
    let rest = match w.tape.below(4) {
        0 => format!("|=> {}", w.condition(1)),
        1 => format!("|-> ##[1:3] {}", w.condition(0)),
        2 => format!("|-> {}({})", w.tape.pick(&["$stable", "$rose", "$past"]), w.expression(1)),
        _ => return format!("always @(posedge clk) assert ({first}) {report}"),
    };
    format!("assert property (@(posedge clk) disable iff (!rst_n) {first} {rest}) {report}")
}

fn counter(signal: &Signal, w: &mut Writer) -> String {
    let name = &signal.name;
    let step = format!("{name} <= {name} {};", w.tape.pick(&["+ 1", "+ 1'b1", "- 1", "+ 3"]));
    match w.tape.below(5) {
        0 | 1 => step,
        2 => format!("if ({}) {step}", w.condition(1)),
        3 => format!("if ({name} == {}) {name} <= 0; else {step}", w.tape.below(100)),
        _ => format!(
            "if ({}) {name} <= {}; else if ({name} != 0) {name} <= {name} - 1;",
            w.condition(1),
            w.tape.below(200)
        ),
    }
}
