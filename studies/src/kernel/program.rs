//! A kernel's body with its addresses worked out for one grid and seed.
//!
//! The host's feeder runs it as a flat list of steps (`testbenches/host/host_pkg.sv`). [`Program::walk`] runs the tree
//! instead, so the signatures check each against the other.

use std::fmt::Write;

use super::Kernel;
use super::body::{Line, Pattern, Statement};
use crate::instruction::{Instruction, LINE_BYTES, Lines, Op, WARP_THREADS};
use crate::{Error, Result};

const MAX_ARRAYS: usize = 63;
/// Offsets into an array wrap at 2 GiB.
const ARRAY_MASK: u32 = (1 << 24) - 1;
/// A repeat this short is written out, which the feeder runs faster than a loop.
const MAX_UNROLLED: u32 = 8;

/// What the kernels of one application share: its arrays, by name, and its seed.
pub(crate) struct Layout {
    arrays: Vec<String>,
    seed: u32,
}

impl Layout {
    pub fn new(seed: u32) -> Self {
        Self { arrays: Vec::new(), seed }
    }

    /// Arrays lie above the lines that traces use, and askew, so that they do not all start in one cache set.
    fn first_line(&mut self, array: &str) -> Result<u32> {
        let index = self.arrays.iter().position(|known| known == array).unwrap_or(self.arrays.len());
        if index == MAX_ARRAYS {
            return Err(Error::refused(format!("an application may name at most {MAX_ARRAYS} arrays")));
        } else if index == self.arrays.len() {
            self.arrays.push(array.to_owned());
        }
        Ok((1 << 31) + index as u32 * ((1 << 25) + 37 * 1024 + 64))
    }
}

/// `step_kind_e`.
#[derive(Clone, Copy, Debug, Default)]
enum Kind {
    #[default]
    Plain,
    Strided,
    Reused,
    Rows,
    Gather,
    Enter,
    Repeat,
    Forever,
}

/// `step_t`, whose comments give each kind's use of the fields.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    kind: Kind,
    base: u32,
    a: u32,
    b: u32,
    c: u32,
    salt: u32,
    instruction: u64,
}

#[derive(Debug)]
enum Node {
    Step(Step),
    Loop(Step, Vec<Node>),
}

#[derive(Debug)]
pub(crate) struct Program {
    nodes: Vec<Node>,
    warps: u32,
    pub endless: bool,
    pub longest_wait: u32,
}

struct Lowering<'a> {
    layout: &'a mut Layout,
    spread: f64,
    blocks: u32,
    warps: u32,
    longest_wait: u32,
}

impl Program {
    pub fn new(kernel: &Kernel, blocks: u32, layout: &mut Layout) -> Result<Self> {
        let warps = kernel.threads.div_ceil(WARP_THREADS);
        let mut lowering = Lowering { layout, spread: kernel.spread, blocks, warps, longest_wait: 0 };
        let nodes = lowering
            .block(&kernel.statements()?, Some(1), true)
            .map_err(|error| kernel.place.locate(error))?;
        let endless =
            nodes.iter().any(|node| matches!(node, Node::Loop(Step { kind: Kind::Forever, .. }, _)));
        Ok(Self { nodes, warps, endless, longest_wait: lowering.longest_wait })
    }

    /// Appends the steps, one `$readmemh` word each.
    pub fn encode(&self, steps: &mut Vec<String>) {
        encode(&self.nodes, true, steps);
        steps.push(Step { instruction: Instruction::new(Op::End, 0, []).0, ..Step::default() }.hex());
    }

    /// Visits one warp's instructions in order, for as long as `visit` gives true.
    pub fn walk(&self, block: u32, warp: u32, visit: &mut impl FnMut(Instruction, &[u32]) -> bool) {
        self.walk_nodes(&self.nodes, (block, warp), 0, visit);
    }

    /// `turn` counts the earlier executions of these nodes by this warp.
    fn walk_nodes(
        &self,
        nodes: &[Node],
        id: (u32, u32),
        turn: u64,
        visit: &mut impl FnMut(Instruction, &[u32]) -> bool,
    ) -> bool {
        nodes.iter().all(|node| match node {
            Node::Step(step) => {
                visit(Instruction(step.instruction), &step.lines(id, self.warps, turn as u32))
            }
            Node::Loop(Step { kind: Kind::Forever, .. }, body) => {
                (0..).all(|turn| self.walk_nodes(body, id, turn, visit))
            }
            Node::Loop(step, body) => {
                let count = u64::from(step.a + below(mix(step.salt, id.0), step.b));
                (0..count).all(|iteration| self.walk_nodes(body, id, turn * count + iteration, visit))
            }
        })
    }
}

fn encode(nodes: &[Node], outermost: bool, steps: &mut Vec<String>) {
    for node in nodes {
        match node {
            Node::Step(step) => steps.push(step.hex()),
            Node::Loop(step, body) => {
                if !outermost {
                    steps.push(Step { kind: Kind::Enter, ..*step }.hex());
                }
                let base = steps.len() as u32;
                encode(body, false, steps);
                steps.push(Step { base, ..*step }.hex());
            }
        }
    }
}

impl Lowering<'_> {
    /// `turns` is the most times that a warp runs these statements; `None` inside `loop forever`.
    fn block(&mut self, statements: &[Statement], turns: Option<u32>, outermost: bool) -> Result<Vec<Node>> {
        let times = |count: u32| turns.map(|turns| turns.wrapping_mul(count));
        let repeat =
            |least, choices, salt| Step { kind: Kind::Repeat, a: least, b: choices, salt, ..Step::default() };
        let mut nodes = Vec::new();
        for statement in statements {
            match statement {
                Statement::Loop { count: None, body } => {
                    nodes.push(Node::Loop(
                        Step { kind: Kind::Forever, ..Step::default() },
                        self.block(body, None, false)?,
                    ));
                }
                Statement::Loop { count: Some(count), body } => {
                    let reach = if outermost {
                        ((f64::from(*count) * self.spread).round() as u32).min(count - 1)
                    } else {
                        0
                    };
                    let step = repeat(count - reach, 2 * reach + 1, self.layout.seed);
                    nodes.push(Node::Loop(step, self.block(body, times(count + reach), false)?));
                }
                Statement::Line(line) => {
                    let step = self.step(line, times(line.times))?;
                    if line.times == 1 || (line.times <= MAX_UNROLLED && line.access.is_none()) {
                        nodes.extend((0..line.times).map(|_| Node::Step(step)));
                    } else {
                        nodes.push(Node::Loop(repeat(line.times, 1, 0), vec![Node::Step(step)]));
                    }
                }
            }
        }
        Ok(nodes)
    }

    fn step(&mut self, line: &Line, turns: Option<u32>) -> Result<Step> {
        let chained = line.destination.filter(|_| line.times > 1);
        let plain = Instruction::new(
            line.op,
            line.destination.unwrap_or(0),
            line.sources.iter().copied().chain(chained),
        );
        let Some((array, pattern)) = &line.access else {
            self.longest_wait = self.longest_wait.max(line.wait_cycles);
            return Ok(Step { instruction: plain.0, a: line.wait_cycles, ..Step::default() });
        };
        let one_line = plain.strided(WARP_THREADS, LINE_BYTES / WARP_THREADS);
        // A block takes one stretch of the array; the blocks of an endless grid sweep it together.
        let (per_block, per_turn) = match turns {
            Some(turns) => (turns.wrapping_mul(self.warps), self.warps),
            None => (self.warps, self.blocks * self.warps),
        };
        let (kind, instruction, [a, b, c]) = match *pattern {
            Pattern::Strided { stride } => (
                Kind::Strided,
                plain.strided(WARP_THREADS, stride),
                [per_block, per_turn, stride * WARP_THREADS],
            ),
            Pattern::Reused { size, private: true } => (Kind::Reused, one_line, [size, 0, size]),
            Pattern::Reused { size, private: false } => (Kind::Reused, one_line, [0, per_block, size]),
            Pattern::Rows { run, size } => (Kind::Rows, one_line, [run, size / run, 0]),
            Pattern::Gather { lines, size } => (Kind::Gather, plain.gathered(lines), [size / lines, 0, 0]),
        };
        let base = self.layout.first_line(array)?;
        Ok(Step { kind, base, a, b, c, salt: mix(self.layout.seed, base), instruction: instruction.0 })
    }
}

impl Step {
    fn hex(&self) -> String {
        let mut text = String::new();
        for field in [self.kind as u32, self.base, self.a, self.b, self.c, self.salt] {
            let _ = write!(text, "{field:08x}");
        }
        format!("{text}{:016x}", self.instruction)
    }

    fn lines(&self, (block, warp): (u32, u32), warps: u32, turn: u32) -> Lines {
        let Self { base, a, b, c, salt, .. } = *self;
        let instruction = Instruction(self.instruction);
        let in_block = turn.wrapping_mul(warps).wrapping_add(warp);
        let mut lines = Lines::new();
        match self.kind {
            Kind::Strided => {
                let index = block.wrapping_mul(a).wrapping_add(turn.wrapping_mul(b)).wrapping_add(warp);
                let offset = index.wrapping_mul(c) & (u32::MAX >> 1);
                instruction.coalesce(u64::from(base) * u64::from(LINE_BYTES) + u64::from(offset), &mut lines);
            }
            Kind::Reused => {
                let offset =
                    block.wrapping_mul(a).wrapping_add(block.wrapping_mul(b).wrapping_add(in_block) % c);
                lines.push(base + (offset & ARRAY_MASK));
            }
            Kind::Rows => lines.push(base + below(mix(mix(salt, block), in_block / a), b) * a + in_block % a),
            Kind::Gather => {
                let seed = mix(mix(salt, block), in_block);
                lines
                    .extend((0..instruction.lanes()).map(|lane| base + lane * a + below(mix(seed, lane), a)));
            }
            Kind::Plain | Kind::Enter | Kind::Repeat | Kind::Forever => {}
        }
        lines
    }
}

/// `host_pkg::mix`: a hash of two words.
pub(crate) fn mix(seed: u32, value: u32) -> u32 {
    let hash = seed.wrapping_add(value.wrapping_mul(0x9e37_79b9));
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

/// `host_pkg::below`: scales a hash to less than `bound`.
fn below(hash: u32, bound: u32) -> u32 {
    ((u64::from(hash) * u64::from(bound)) >> 32) as u32
}
