//! Finds the signals behind a failure: those in the conditions around the failing statement and in its message.
//!
//! Variables that no waveform shows, such as a task's locals and an assertion's sampled values, are followed
//! back to the signals that they were made from.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_compiler::ir::{Expr, ExprId, Module, Path, Stmt, Storage, VarId};
use warptick_compiler::netlist::Netlist;

use super::{FailureSite, names};

const MOST_SUSPECTS: usize = 16;

/// Full paths, the nearest to the failure first.
pub(super) fn find(netlist: &Netlist, site: &FailureSite) -> Vec<String> {
    let Some((target, _)) = site.scope.as_ref().and_then(|scope| names::descend(netlist, scope)) else {
        return Vec::new();
    };
    let (design, hierarchy, node) = (&netlist.design, &netlist.hierarchy, target.node());
    let module = &design.modules[hierarchy.nodes[node].module];
    let mut slice =
        Slice { module, site, guards: Vec::new(), sources: FxHashMap::default(), queue: VecDeque::new() };
    let bodies = module.processes.iter().map(|process| &process.body);
    bodies.chain(module.functions.values().map(|function| &function.body)).for_each(|body| slice.visit(body));

    let path = |var: VarId| {
        let (node, var) = match &module.code.vars[var].storage {
            Storage::Remote(path, var) => (hierarchy.follow(node, path), *var),
            Storage::Static => (node, var),
            _ => return None,
        };
        let owner = &design.modules[hierarchy.nodes[node].module];
        let signal = owner.code.vars[var].signal.as_ref()?;
        Some(format!("{}.{}{}", hierarchy.path(design, node), owner.scope_prefix(signal.scope), signal.name))
    };
    let (mut seen, mut suspects) = (FxHashSet::default(), Vec::new());
    while let Some(first) = slice.queue.pop_front().filter(|_| suspects.len() < MOST_SUSPECTS) {
        let mut stack = vec![first];
        while let Some(expr) = stack.pop() {
            if !seen.insert(expr) {
                continue;
            }
            if let Expr::Var(var) | Expr::Element(var, _) = module.code.exprs[expr] {
                match path(var) {
                    Some(path) if suspects.contains(&path) => {}
                    Some(path) => suspects.push(path),
                    None => slice.queue.extend(slice.sources.remove(&var).unwrap_or_default()),
                }
            }
            let operands = stack.len();
            module.code.exprs[expr].for_each_operand(|operand| stack.push(operand));
            stack[operands..].reverse();
        }
    }
    suspects.truncate(MOST_SUSPECTS);
    suspects
}

struct Slice<'a> {
    module: &'a Module,
    site: &'a FailureSite,
    /// The conditions around the statement being visited, outermost first.
    guards: Vec<ExprId>,
    /// What each variable is made from.
    sources: FxHashMap<VarId, Vec<ExprId>>,
    queue: VecDeque<ExprId>,
}

impl Slice<'_> {
    fn visit(&mut self, block: &[Stmt]) {
        for stmt in block {
            let own: Vec<_> = stmt.exprs().into_iter().copied().collect();
            for &var in stmt.targets() {
                self.sources.entry(var).or_default().extend(own.iter().chain(self.guards.last()));
            }
            match stmt {
                Stmt::System(call) if call.span == self.site.span => {
                    let mut guards = self.guards.iter().rev();
                    self.queue.extend(guards.next().into_iter().chain(&own).chain(guards));
                }
                Stmt::Call { path, function, args, .. } if *path == Path::default() => {
                    for (&input, &arg) in self.module.functions[*function].inputs.iter().zip(args) {
                        self.sources.entry(input).or_default().push(arg);
                    }
                }
                _ => {}
            }
            let outer = self.guards.len();
            self.guards.extend(own);
            stmt.blocks().into_iter().for_each(|inner| self.visit(inner));
            self.guards.truncate(outer);
        }
    }
}
