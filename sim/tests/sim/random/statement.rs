//! Random procedural statements that write the given signals.

use super::expression::{Signal, Writer};

impl Writer<'_> {
    /// `sign` is `=` or `<=`.
    pub fn statement(&mut self, targets: &[Signal], sign: &str, depth: u32) -> String {
        let inner = |this: &mut Self| this.statement(targets, sign, depth - 1);
        match if depth == 0 { 0 } else { self.tape.below(12) } {
            0..=3 => self.assignment(targets, sign),
            4 | 5 => format!("if ({}) begin {} end", self.condition(1), inner(self)),
            6 | 7 => format!(
                "if ({}) begin {} end\nelse begin {} end",
                self.condition(1),
                inner(self),
                inner(self)
            ),
            8 => format!("{}\n{}", inner(self), inner(self)),
            9 => self.case(inner),
            10 => {
                let places: Vec<_> =
                    targets.iter().map(|target| (self.word(target, 1), target.width)).collect();
                self.case(|this| {
                    let set = |(place, width): &(String, u32)| {
                        format!("{place} {sign} {};", this.tape.literal(*width, false))
                    };
                    places.iter().map(set).collect()
                })
            }
            _ => {
                let count = self.tape.pick(&[2, 3, 4, 8, 9]);
                self.repeat(count, |this, _| {
                    let exit = this.dares(4).then(|| {
                        format!("if ({}) {};", this.condition(0), this.tape.pick(&["break", "continue"]))
                    });
                    format!("{} {}", exit.unwrap_or_default(), inner(this))
                })
            }
        }
    }

    fn assignment(&mut self, targets: &[Signal], sign: &str) -> String {
        let target = self.tape.pick(targets);
        let place = if self.tape.one_in(3) { self.select(&target, 1) } else { self.word(&target, 2) };
        format!("{place} {sign} {};", self.expression(3))
    }

    fn case(&mut self, arm: impl Fn(&mut Self) -> String) -> String {
        let (style, width) = (self.tape.below(4), 1 + self.tape.below(4));
        let mut text = match style {
            0 | 1 => format!("case ($unsigned({width}'({})))\n", self.expression(1)),
            2 => format!("casez ($unsigned({width}'({})))\n", self.expression(1)),
            _ => "case (1'b1)\n".into(),
        };
        for _ in 0..self.tape.pick(&[1, 2, 3, 4, 5, 12]) {
            let label = match style {
                0 | 1 => (0..1 + self.tape.below(2))
                    .map(|_| self.tape.below(1 << width).to_string())
                    .collect::<Vec<_>>()
                    .join(", "),
                2 => format!(
                    "{width}'b{}",
                    (0..width).map(|_| self.tape.pick(&['0', '1', '?'])).collect::<String>()
                ),
                _ => self.condition(0),
            };
            text += &format!("{label}: begin {} end\n", arm(self));
        }
        if self.tape.one_in(2) {
            text += &format!("default: begin {} end\n", arm(self));
        }
        text + "endcase"
    }

    /// A loop over the numbers below `count`, up or down. `body` gets the name of its variable.
    pub fn repeat(&mut self, count: u32, body: impl FnOnce(&mut Self, &str) -> String) -> String {
        let i = format!("k{}", self.counters.len());
        let head = match self.tape.one_in(3) {
            false => format!("int {i} = 0; {i} < {count}; {i}++"),
            true => format!("int {i} = {}; {i} >= 0; {i}--", count - 1),
        };
        self.counters.push((i.clone(), count));
        let body = body(self, &i);
        self.counters.pop();
        format!("for ({head}) begin {body} end")
    }

    /// The loops of arbiters and tables: a pass for each set bit of `mask`, or only for the first or last.
    pub fn masked_loop(
        &mut self,
        mask: &Signal,
        found: Option<&Signal>,
        targets: &[Signal],
        sign: &str,
    ) -> String {
        self.repeat(mask.width, |this, i| {
            let mut test = format!("{}{}[{i}]", this.tape.pick(&["", "", "!"]), mask.name);
            if this.tape.one_in(3) {
                test += &format!(" && {}", this.condition(0));
            }
            let (word, style) = (this.word(&targets[0], 0), this.tape.below(7));
            let mut action = match style {
                0 | 1 => format!("{word} {sign} {i};"),
                2 => format!("{word} {sign} {word} + 1'b1;"),
                3 => {
                    return format!(
                        "{word} {sign} {word} {} {}[{i}];",
                        this.tape.pick(&["+", "|", "^"]),
                        mask.name
                    );
                }
                _ => this.statement(targets, sign, 1),
            };
            match found {
                Some(found) if this.tape.one_in(2) => {
                    test += &format!(" && !{}", found.name);
                    action += &format!(" {} = 1;", found.name);
                }
                _ if this.dares(4) => action += " break;",
                _ => {}
            }
            format!("if ({test}) begin {action} end")
        })
    }
}
