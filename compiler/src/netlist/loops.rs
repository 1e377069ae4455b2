//! Tells real combinational loops from those that exist only between words.
//!
//! Only cells on a loop of words are looked at. Each is run symbolically, so that every bit gets a node that
//! depends on the bits it is made from. A cycle of nodes is a real loop.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use warptick_dsl::{Diagnostic, Span};

use super::graph::{components, is_loop, whole_graph};
use super::{Home, Netlist, Role};
use crate::analysis::bits_of_place;
use crate::ir::*;
use crate::opt;

/// A variable with more bits than this is one node, and a cycle through it is left to settle when it runs.
const MAX_BITS: u64 = 1 << 16;

/// What each bit depends on, lowest first. `None` is a constant.
type Sources = Vec<Option<NodeIndex>>;

pub(super) fn refuse_loops(netlist: &Netlist) -> Result<(), Diagnostic> {
    let graph = whole_graph(netlist);
    let mut bits = BitGraph::default();
    let mut codes = FxHashMap::default();
    for component in components(&graph).into_iter().filter(|component| is_loop(&graph, component)) {
        for (number, cell) in component.iter().map(|&node| graph[node]) {
            let (unit, cell) = (&netlist.units[number], &netlist.units[number].cells[cell]);
            let continuous = cell.role == Role::Logic { continuous: true };
            if component.len() == 1 && !continuous {
                continue;
            }
            let code = codes.entry(number).or_insert_with(|| unit.code.clone());
            let body = opt::unrolled(code, cell.body.clone());
            // One instance stands for all, unless the loop passes through the top.
            let passes_top = component.iter().any(|&node| graph[node].0 == 0);
            for instance in 0..if passes_top { unit.roots.len() } else { 1 } {
                let home = |var| netlist.home(number, instance, var);
                let (values, memo) = Default::default();
                let mut run = Run { bits: &mut bits, code, home: &home, values, memo, own: None };
                run.own = (!continuous).then_some(&cell.footprint.writes);
                run.block(&body, None);
                run.publish(cell.span);
            }
        }
    }
    let cyclic = |cycle: &Vec<NodeIndex>| cycle.len() > 1 || bits.graph.contains_edge(cycle[0], cycle[0]);
    match petgraph::algo::kosaraju_scc(&bits.graph).into_iter().find(cyclic) {
        Some(cycle) => {
            Err(describe(netlist, cycle.into_iter().filter_map(|node| bits.graph[node]).collect()))
        }
        None => Ok(()),
    }
}

fn describe(netlist: &Netlist, mut drivers: Vec<(Home, Span)>) -> Diagnostic {
    drivers.sort_by_key(|&(home, span)| (span, home.unit, home.instance, home.var));
    drivers.dedup();
    let named: Vec<_> =
        drivers.iter().filter_map(|&(home, span)| Some((netlist.name(home)?, span))).collect();
    let mut names: Vec<_> = named.iter().map(|(name, _)| format!("`{name}`")).collect();
    names.dedup();
    let mut error =
        Diagnostic::error(drivers[0].1, format!("combinational loop through {}", names.join(", ")));
    for (name, span) in named.into_iter().take(8) {
        error = error.label(span, format!("drives `{name}`"));
    }
    error.help("break the loop with a register")
}

/// A node is a bit of a variable, with where it is driven, or a step between such bits.
#[derive(Default)]
struct BitGraph {
    graph: DiGraph<Option<(Home, Span)>, ()>,
    nodes: FxHashMap<(Home, u64), NodeIndex>,
}

impl BitGraph {
    fn bit(&mut self, home: Home, bit: u64) -> NodeIndex {
        *self.nodes.entry((home, bit)).or_insert_with(|| self.graph.add_node(None))
    }

    fn join(&mut self, sources: impl IntoIterator<Item = Option<NodeIndex>>) -> Option<NodeIndex> {
        let mut sources: Vec<_> = sources.into_iter().flatten().collect();
        sources.dedup();
        if sources.len() < 2 {
            return sources.pop();
        }
        let node = self.graph.add_node(None);
        self.graph.extend_with_edges(sources.into_iter().map(|source| (source, node)));
        Some(node)
    }
}

struct Run<'a> {
    bits: &'a mut BitGraph,
    code: &'a Code,
    home: &'a dyn Fn(VarId) -> Home,
    /// The bits written so far.
    values: FxHashMap<(VarId, u64), Option<NodeIndex>>,
    memo: FxHashMap<ExprId, Sources>,
    /// The outputs of a procedure, which it may hold or read back without forming a loop.
    own: Option<&'a crate::analysis::Regions>,
}

impl Run<'_> {
    fn is_traced(&self, var: VarId) -> bool {
        u64::from(self.code.vars[var].width) * self.code.vars[var].len.unwrap_or(1) <= MAX_BITS
    }

    fn publish(self, span: Span) {
        let mut written: Vec<_> =
            self.values.into_iter().filter(|((var, _), _)| !self.code.is_local(*var)).collect();
        written.sort();
        for ((var, bit), source) in written {
            let node = self.bits.bit((self.home)(var), bit);
            self.bits.graph[node] = Some(((self.home)(var), span));
            self.bits.graph.extend_with_edges(source.map(|source| (source, node)));
        }
    }

    fn read(&mut self, var: VarId, bit: u64) -> Option<NodeIndex> {
        let outside = self.code.vars[var].storage == Storage::Static
            && !self.own.is_some_and(|own| own.touches(var, &(bit..bit + 1)));
        self.values
            .get(&(var, bit))
            .copied()
            .unwrap_or_else(|| outside.then(|| self.bits.bit((self.home)(var), bit)))
    }

    fn all(&mut self, ids: impl IntoIterator<Item = ExprId>, also: Option<NodeIndex>) -> Option<NodeIndex> {
        let sources: Sources = ids.into_iter().flat_map(|id| self.expr(id)).chain([also]).collect();
        self.bits.join(sources)
    }

    /// `control` is what decides whether the block runs; under it, a write may or may not happen.
    fn block(&mut self, block: &[Stmt], mut control: Option<NodeIndex>) -> Option<NodeIndex> {
        let mut breaks = None;
        for stmt in block {
            self.memo.clear();
            if let Stmt::Assign { place, value, .. } = stmt {
                let sources = self.expr(*value);
                let mut inputs = self.all(place.index.into_iter().chain(place.offset), control);
                let (bits, exact) = bits_of_place(self.code, place, sources.len() as u32);
                let width = u64::from(self.code.vars[place.var].width);
                let in_step = exact && bits.end - bits.start == sources.len() as u64;
                if !in_step && place.offset.is_some() {
                    inputs = self.bits.join(sources.iter().copied().chain([inputs]));
                }
                for bit in bits.clone().take(if self.is_traced(place.var) { usize::MAX } else { 0 }) {
                    let source = (in_step || place.offset.is_none())
                        .then(|| sources[((bit - bits.start) % width) as usize]);
                    let kept =
                        self.values.get(&(place.var, bit)).copied().filter(|_| !exact || control.is_some());
                    let node = self.bits.join([source.flatten(), inputs, kept.flatten()]);
                    self.values.insert((place.var, bit), node);
                }
                continue;
            }
            let inputs = self.all(stmt.exprs().into_iter().copied(), control);
            for &var in stmt.targets() {
                self.values.extend((0..self.code.vars[var].width.into()).map(|bit| ((var, bit), inputs)));
            }
            let mut left = matches!(stmt, Stmt::Break(_)).then_some(control).flatten();
            for inner in stmt.blocks().repeat(1 + usize::from(stmt.is_loop())) {
                let inner = self.block(inner, inputs);
                left = self.bits.join([left, inner]);
            }
            if !matches!(stmt, Stmt::Labelled { .. }) {
                (control, breaks) = (self.bits.join([control, left]), self.bits.join([breaks, left]));
            }
        }
        breaks
    }

    fn expr(&mut self, id: ExprId) -> Sources {
        if let Some(known) = self.memo.get(&id) {
            return known.clone();
        }
        let exprs = &self.code.exprs;
        let width = exprs.width(id) as usize;
        let mut sources: Sources = match exprs[id] {
            Expr::Var(var) | Expr::Element(var, _) if !self.is_traced(var) => Vec::new(),
            Expr::Var(var) => (0..width as u64).map(|bit| self.read(var, bit)).collect(),
            Expr::Element(var, index) => {
                let chooser = self.all([index], None);
                let (bits, _) =
                    bits_of_place(self.code, &Place { var, index: Some(index), offset: None }, width as u32);
                let lanes = (0..width as u64).map(|lane| {
                    let lane = (bits.start + lane..bits.end).step_by(width);
                    let sources: Sources = lane.map(|bit| self.read(var, bit)).chain([chooser]).collect();
                    self.bits.join(sources)
                });
                lanes.collect()
            }
            Expr::Slice(a, low) => self.expr(a).split_off(low as usize),
            Expr::Concat(ref parts) => parts.iter().rev().flat_map(|&part| self.expr(part)).collect(),
            Expr::Unary(Unary::Not | Unary::ZeroExtend, a) => self.expr(a),
            Expr::Unary(Unary::Reverse, a) => self.expr(a).into_iter().rev().collect(),
            Expr::Unary(Unary::Repeat, a) => self.expr(a).into_iter().cycle().take(width).collect(),
            Expr::Unary(Unary::SignExtend, a) | Expr::Binary(Binary::SignedShr, a, _)
                if let Some(by) =
                    if let Expr::Binary(_, _, by) = exprs[id] { exprs.as_u64(by) } else { Some(0) } =>
            {
                let a = self.expr(a);
                (0..width).map(|bit| a[bit.saturating_add(by as usize).min(a.len() - 1)]).collect()
            }
            Expr::Binary(Binary::Shr, a, by) if let Some(by) = exprs.as_u64(by) => {
                self.expr(a).into_iter().skip(by as usize).collect()
            }
            Expr::Binary(Binary::Shl, a, by) if let Some(by) = exprs.as_u64(by) => {
                std::iter::repeat_n(None, width.min(by as usize)).chain(self.expr(a)).collect()
            }
            Expr::Binary(op @ (Binary::And | Binary::Or), a, mask)
                if let Some(mask) = exprs.as_const(mask) =>
            {
                let passes = |bit: usize| mask.bit(bit as u32) == (op == Binary::And);
                self.expr(a)
                    .into_iter()
                    .enumerate()
                    .map(|(bit, source)| source.filter(|_| passes(bit)))
                    .collect()
            }
            Expr::Binary(
                op @ (Binary::And | Binary::Or | Binary::Xor | Binary::Add | Binary::Sub | Binary::Mul),
                a,
                b,
            ) => {
                let carries = matches!(op, Binary::Add | Binary::Sub | Binary::Mul);
                let pairs = self.expr(a).into_iter().zip(self.expr(b));
                let bits = pairs.scan(None, |carry, (a, b)| {
                    *carry = self.bits.join([a, b, carry.filter(|_| carries)]);
                    Some(*carry)
                });
                bits.collect()
            }
            Expr::Mux(condition, a, b) => {
                let (chooser, pairs) = (self.expr(condition)[0], self.expr(a).into_iter().zip(self.expr(b)));
                pairs.map(|(a, b)| self.bits.join([a, b, chooser])).collect()
            }
            ref expr => {
                let mut operands = Vec::new();
                expr.for_each_operand(|operand| operands.push(operand));
                vec![self.all(operands, None); width]
            }
        };
        sources.resize(width, None);
        self.memo.insert(id, sources.clone());
        sources
    }
}
