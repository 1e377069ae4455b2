//! Random expressions over the signals in sight.

use super::tape::Tape;
use super::testbench::Dialect;

#[derive(Clone)]
pub struct Signal {
    pub name: String,
    pub width: u32,
    pub signed: bool,
    /// The lowest index of its bits.
    pub base: i32,
    pub ascends: bool,
    /// The number of words of an array.
    pub words: Option<u32>,
}

impl Signal {
    pub fn plain(name: impl Into<String>, width: u32) -> Signal {
        Signal { name: name.into(), width, signed: false, base: 0, ascends: false, words: None }
    }

    pub fn random(name: String, tape: &mut Tape) -> Signal {
        let (width, signed) = (tape.width(), tape.one_in(3));
        let (base, ascends) =
            if tape.one_in(8) { (tape.pick(&[0, 3, -2]), tape.one_in(2)) } else { (0, false) };
        Signal { name, width, signed, base, ascends, words: None }
    }

    fn range(&self, low: i32, width: u32) -> String {
        let high = low + width as i32 - 1;
        if self.ascends { format!("[{low}:{high}]") } else { format!("[{high}:{low}]") }
    }

    pub fn data_type(&self) -> String {
        format!("logic {}{}", if self.signed { "signed " } else { "" }, self.range(self.base, self.width))
    }

    pub fn declaration(&self) -> String {
        let words = self.words.map(|words| format!(" [0:{}]", words - 1));
        format!("{} {}{}", self.data_type(), self.name, words.unwrap_or_default())
    }
}

/// Writes one item of a module.
pub struct Writer<'a> {
    pub tape: Tape<'a>,
    pub dialect: Dialect,
    /// What may be read. Never empty.
    pub signals: Vec<Signal>,
    /// Each takes two arguments.
    pub functions: Vec<String>,
    /// The variables of the enclosing loops, each with the number that it stays below.
    pub counters: Vec<(String, u32)>,
}

impl Writer<'_> {
    /// Whether to use, one time in `count`, something that a four-state simulator would not agree on.
    pub fn dares(&mut self, count: u32) -> bool {
        self.tape.one_in(count) && self.dialect == Dialect::Whole
    }

    /// Later signals are likelier, so that logic gets deep.
    pub fn signal(&mut self) -> Signal {
        let count = self.signals.len() as u32;
        let reach = if self.tape.one_in(2) { count } else { count.min(4) };
        self.signals[(count - 1 - self.tape.below(reach)) as usize].clone()
    }

    /// An index that is below `count`, unless the dialect allows it to stray.
    pub fn index(&mut self, count: u32, depth: u32) -> String {
        let counter = self
            .counters
            .iter()
            .rfind(|(_, limit)| *limit <= count || self.dialect == Dialect::Whole)
            .cloned();
        match (self.tape.below(6), counter) {
            (0..=2, Some((counter, _))) => counter,
            (3, Some((counter, limit))) => format!("{} - {counter}", limit - 1),
            (0 | 1, _) => self.tape.below(count).to_string(),
            _ if depth == 0 => self.tape.below(count).to_string(),
            _ if self.dares(12) => self.expression(depth - 1),
            _ if self.dares(2) => format!("{}'({})", count.ilog2() + 1, self.expression(depth - 1)),
            _ if count.is_power_of_two() && count > 1 => {
                format!("$unsigned({}'({}))", count.ilog2(), self.expression(depth - 1))
            }
            _ => format!("$unsigned(9'({})) % 9'd{count}", self.expression(depth - 1)),
        }
    }

    /// A signal, or one word of it if it is an array.
    pub fn word(&mut self, signal: &Signal, depth: u32) -> String {
        signal
            .words
            .map_or(signal.name.clone(), |words| format!("{}[{}]", signal.name, self.index(words, depth)))
    }

    /// Some bits of a signal.
    pub fn select(&mut self, signal: &Signal, depth: u32) -> String {
        let word = self.word(signal, depth);
        let width = if self.tape.one_in(2) {
            1 + self.tape.below(signal.width)
        } else {
            self.tape.pick(&[1, 2, 4, 8]).min(signal.width)
        };
        let places = signal.width - width + 1;
        let moved = |index: String, by: i32| if by == 0 { index } else { format!("int'({index}) + {by}") };
        match self.tape.below(6) {
            0 | 1 => format!("{word}{}", signal.range(signal.base + self.tape.below(places) as i32, width)),
            2 | 3 => format!("{word}[{}]", moved(self.index(signal.width, depth), signal.base)),
            4 => format!("{word}[{} +: {width}]", moved(self.index(places, depth), signal.base)),
            _ => format!(
                "{word}[{} -: {width}]",
                moved(self.index(places, depth), signal.base + width as i32 - 1)
            ),
        }
    }

    fn operand(&mut self, depth: u32) -> String {
        let signal = self.signal();
        match self.tape.below(8) {
            0..=3 => self.word(&signal, depth),
            4 | 5 => self.select(&signal, depth),
            6 if !self.counters.is_empty() => self.tape.pick(&self.counters).0,
            _ => {
                let (width, signed) = (self.tape.width(), self.tape.one_in(3));
                self.tape.literal(width, signed)
            }
        }
    }

    /// One that is true about as often as not, and stays the same while the inputs do.
    pub fn condition(&mut self, depth: u32) -> String {
        let signal = self.signal();
        let bit = |this: &mut Self| {
            format!(
                "{}[{}]",
                this.word(&signal, 1),
                signal.base + this.tape.below(signal.width.min(6)) as i32
            )
        };
        match self.tape.below(8) {
            0..=2 => bit(self),
            3 => format!("!{}", bit(self)),
            4 => format!("(2'({}) == 2'd{})", self.operand(1), self.tape.below(4)),
            5 if depth > 0 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.tape.pick(&["&&", "||", "^"]),
                self.condition(depth - 1)
            ),
            6 => format!(
                "({} {} {})",
                self.operand(1),
                self.tape.pick(&["<", ">=", "==", "!="]),
                self.operand(1)
            ),
            _ => self.expression(depth),
        }
    }

    pub fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.operand(0);
        }
        let inner = |this: &mut Self| this.expression(depth - 1);
        match self.tape.below(32) {
            0..=6 => self.operand(depth),
            7..=14 => format!(
                "({} {} {})",
                inner(self),
                self.tape.pick(&["+", "^", "-", "&", "|", "*", "~^", "+"]),
                inner(self)
            ),
            15 | 16 => format!(
                "({} {} {})",
                inner(self),
                self.tape.pick(&["==", "!=", "<", "<=", ">", ">=", "&&", "||"]),
                inner(self)
            ),
            17..=19 => {
                let (value, op, reach) = (
                    inner(self),
                    self.tape.pick(&["<<", ">>", ">>>", "<<<"]),
                    self.tape.pick(&[4, 8, 33, 70, 256]),
                );
                format!(
                    "({value} {op} ({}))",
                    if self.tape.one_in(8) { inner(self) } else { self.index(reach, depth) }
                )
            }
            20..=22 => format!("({} ? {} : {})", self.condition(depth - 1), inner(self), inner(self)),
            23 | 24 => format!(
                "({}{})",
                self.tape.pick(&["~", "-", "~", "!", "&", "|", "^", "~&", "~|", "~^"]),
                inner(self)
            ),
            25 | 26 => format!(
                "{{{}}}",
                (0..2 + self.tape.below(3)).map(|_| inner(self)).collect::<Vec<_>>().join(", ")
            ),
            27 => format!("{}({})", self.tape.pick(&["$signed", "$unsigned"]), inner(self)),
            28 => format!("{}'({})", self.tape.width(), inner(self)),
            29 if self.dares(2) => {
                format!("({} {} {})", inner(self), self.tape.pick(&["/", "%"]), inner(self))
            }
            // Icarus gets some wider divisions wrong.
            29 => {
                let (width, op) = (2 + self.tape.below(62), self.tape.pick(&["/", "%"]));
                format!("{{{width}'({}) {op} ({width}'({}) | 2'sd1)}}", inner(self), inner(self))
            }
            30 if !self.functions.is_empty() => {
                format!("{}({}, {})", self.tape.pick(&self.functions), inner(self), inner(self))
            }
            _ => self.rarity(depth - 1),
        }
    }

    fn rarity(&mut self, depth: u32) -> String {
        match self.tape.below(6) {
            0 => format!("({} ** $unsigned(2'({})))", self.expression(depth), self.expression(0)),
            1 if self.dares(1) => format!("({} ** 4'({}))", self.expression(depth), self.expression(0)),
            2 if self.dares(1) => format!(
                "({} inside {{{}, [{}:{}]}})",
                self.operand(0),
                self.operand(0),
                self.operand(0),
                self.operand(0)
            ),
            3 if self.dares(1) => format!(
                "{}({})",
                self.tape.pick(&["$countones", "$onehot", "$onehot0", "$clog2"]),
                self.expression(depth)
            ),
            _ => format!("{{{}{{{}}}}}", 1 + self.tape.below(5), self.expression(depth.min(1))),
        }
    }
}
