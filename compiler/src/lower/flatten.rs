//! Copies the processes of a set of instances into one unit, with every call inlined.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warptick_dsl::{Diagnostic, Span};

use super::recursion;
use crate::ir::*;
use crate::netlist::{Cell, Hierarchy, Home, NodeId, Role, Unit};

/// More statements than this in one unit, once instances and calls are inlined, are refused.
const MAX_STATEMENTS: usize = 4_000_000;

pub(super) struct Flat {
    pub unit: Unit,
    /// For each node, in the order given.
    pub first_vars: Vec<u32>,
}

/// The top's names for variables of other units.
#[derive(Default)]
pub(super) struct Imports {
    pub homes: BTreeMap<VarId, Home>,
    names: FxHashMap<Home, VarId>,
}

impl Imports {
    pub fn name(&mut self, top: &mut Unit, home: Home, declared: &Var) -> VarId {
        *self.names.entry(home).or_insert_with(|| {
            let var = top.code.vars.push(declared.clone());
            top.driven.insert(var);
            self.homes.insert(var, home);
            var
        })
    }
}

pub(super) struct Flattener<'a> {
    design: &'a Design,
    hierarchy: &'a Hierarchy,
    /// The other units, when this one is the top.
    others: Option<&'a [Unit]>,
    /// What a `SystemCall::origin` counts from.
    root: u32,
    unit: Unit,
    first_vars: FxHashMap<NodeId, u32>,
    tables: FxHashMap<(ModuleId, VarId), VarId>,
    events: FxHashMap<Trigger, u32>,
    imports: Imports,
    /// The calls being inlined, each with whether it has called itself.
    calls: Vec<(NodeId, FunctionId, bool)>,
    statements: usize,
    /// The statements of each function, with its calls inlined.
    sizes: FxHashMap<(NodeId, FunctionId), usize>,
    /// Whether anything outside the unit was needed.
    escaped: bool,
    error: Option<Diagnostic>,
}

/// One copy of a process or function.
struct Frame<'a> {
    node: NodeId,
    module: &'a Module,
    locals: FxHashMap<VarId, VarId>,
    labels: FxHashMap<Label, Label>,
    exprs: Memo,
}

impl<'a> Flattener<'a> {
    fn new(design: &'a Design, hierarchy: &'a Hierarchy, others: Option<&'a [Unit]>, root: u32) -> Self {
        Flattener {
            design,
            hierarchy,
            others,
            root,
            unit: Unit::default(),
            first_vars: FxHashMap::default(),
            tables: FxHashMap::default(),
            events: FxHashMap::default(),
            imports: Imports::default(),
            calls: Vec::new(),
            statements: 0,
            sizes: FxHashMap::default(),
            escaped: false,
            error: None,
        }
    }

    /// The unit for an instance, unless it reaches outside itself or needs the scheduler to suspend it.
    pub fn shared(design: &'a Design, hierarchy: &'a Hierarchy, root: NodeId) -> Option<Flat> {
        let mut flattener = Flattener::new(design, hierarchy, None, root.as_u32());
        let flat = flattener.run(&hierarchy.subtree(root).collect::<Vec<_>>());
        let suspends = flat.unit.cells.iter().any(|cell| contains(&cell.body, &Stmt::suspends));
        (!flattener.escaped && !suspends && flattener.error.is_none()).then_some(flat)
    }

    pub fn top(
        design: &'a Design,
        hierarchy: &'a Hierarchy,
        nodes: &[NodeId],
        others: &'a [Unit],
    ) -> Result<(Flat, Imports), Diagnostic> {
        let mut flattener = Flattener::new(design, hierarchy, Some(others), 0);
        let flat = flattener.run(nodes);
        flattener.error.map_or(Ok((flat, flattener.imports)), Err)
    }

    fn frame(&self, node: NodeId) -> Frame<'a> {
        let module = &self.design.modules[self.hierarchy.nodes[node].module];
        Frame {
            node,
            module,
            locals: FxHashMap::default(),
            labels: FxHashMap::default(),
            exprs: Memo::default(),
        }
    }

    fn run(&mut self, nodes: &[NodeId]) -> Flat {
        for &node in nodes {
            self.first_vars.insert(node, self.unit.code.vars.len() as u32);
            for var in self.frame(node).module.code.vars.values() {
                // Only the static ones are used: the others keep the numbering.
                let unused = Var { width: 1, len: None, storage: Storage::Local, signal: None };
                self.unit.code.vars.push(if var.storage == Storage::Static { var.clone() } else { unused });
            }
        }
        for &node in nodes {
            for process in &self.frame(node).module.processes {
                let mut frame = self.frame(node);
                let role = match &process.kind {
                    Kind::Initializer => Role::Initializer,
                    Kind::Continuous => Role::Logic { continuous: true },
                    Kind::Combinational => Role::Logic { continuous: false },
                    Kind::Clocked(triggers) => Role::Clocked(
                        triggers.iter().map(|edge| self.event(&mut frame, edge, process.span)).collect(),
                    ),
                    Kind::Thread { always } => {
                        Role::Thread { always: *always && !begins_with_delay(&process.body), clock: None }
                    }
                    Kind::Postponed => Role::Postponed,
                    Kind::Sample => Role::Sample,
                    Kind::Final => Role::Final,
                };
                let body = self.block(&mut frame, &process.body);
                self.unit.cells.push(Cell::new(role, body, process.span));
            }
        }
        Flat {
            unit: std::mem::take(&mut self.unit),
            first_vars: nodes.iter().map(|node| self.first_vars[node]).collect(),
        }
    }

    fn event(&mut self, frame: &mut Frame, trigger: &Trigger, span: Span) -> u32 {
        let value = self.expr(frame, trigger.value);
        let Unit { code, cells, events, .. } = &mut self.unit;
        *self.events.entry(Trigger { value, ..*trigger }).or_insert_with(|| {
            let var = if let Expr::Var(var) = code.exprs[value] {
                var
            } else {
                let var = code.hidden(code.exprs.width(value), Storage::Static);
                cells.push(Cell::new(Role::Logic { continuous: true }, vec![Stmt::set(var, value)], span));
                var
            };
            events.push((trigger.edge, var));
            events.len() as u32 - 1
        })
    }

    fn var(&mut self, frame: &mut Frame, var: VarId) -> VarId {
        let declared = &frame.module.code.vars[var];
        let vars = &mut self.unit.code.vars;
        match &declared.storage {
            Storage::Local => *frame
                .locals
                .entry(var)
                .or_insert_with(|| vars.push(Var { signal: None, ..declared.clone() })),
            Storage::Table(_) => {
                let key = (self.hierarchy.nodes[frame.node].module, var);
                *self.tables.entry(key).or_insert_with(|| vars.push(Var { signal: None, ..declared.clone() }))
            }
            Storage::Remote(path, var) => {
                self.escaped |= !matches!(path.start, Start::Here | Start::Up(_) | Start::Link(_));
                self.var(&mut self.frame(self.hierarchy.follow(frame.node, path)), *var)
            }
            Storage::Static => match (self.first_vars.get(&frame.node), self.others) {
                (Some(first), _) => VarId::from_u32(first + var.as_u32()),
                (None, Some(units)) => {
                    let node = &self.hierarchy.nodes[frame.node];
                    let var = units[node.unit].canonical(VarId::from_u32(node.first_var + var.as_u32()));
                    self.imports.name(
                        &mut self.unit,
                        Home { unit: node.unit, instance: node.instance, var },
                        declared,
                    )
                }
                (None, None) => {
                    self.escaped = true;
                    vars.push(declared.clone())
                }
            },
        }
    }

    fn expr(&mut self, frame: &mut Frame, id: ExprId) -> ExprId {
        if let Some(&known) = frame.exprs.get(&id) {
            return known;
        }
        let exprs = &frame.module.code.exprs;
        let mut expr = exprs[id].map_operands(|operand| self.expr(frame, operand));
        if let Expr::Var(var) | Expr::Element(var, _) = &mut expr {
            *var = self.var(frame, *var);
        }
        let copy = self.unit.code.exprs.add(expr, exprs.width(id));
        frame.exprs.insert(id, copy);
        copy
    }

    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) -> Block {
        let mut copy = block.to_vec();
        rewrite(&mut copy, &mut |mut stmt, out| {
            self.statements += 1;
            stmt.exprs_mut().into_iter().for_each(|id| *id = self.expr(frame, *id));
            stmt.targets_mut().into_iter().for_each(|var| *var = self.var(frame, *var));
            match &mut stmt {
                Stmt::Labelled { label, .. } | Stmt::Break(label) => {
                    *label = *frame.labels.entry(*label).or_insert_with(|| self.unit.code.label());
                }
                Stmt::System(call) => {
                    // A package lies outside every instance, so shared code names it by a negative distance.
                    let inside = self.first_vars.contains_key(&frame.node);
                    call.origin = if inside { frame.node.as_u32() - self.root } else { !frame.node.as_u32() };
                }
                Stmt::Call { path, function, args, outs, span } => {
                    let node = self.hierarchy.follow(frame.node, path);
                    let in_package = self.hierarchy.packages.contains(&node);
                    self.escaped |=
                        !in_package && (path.start == Start::Top || !self.first_vars.contains_key(&node));
                    return self.inline(node, *function, args, outs, *span, out);
                }
                _ => {}
            }
            out.push(stmt);
        });
        copy
    }

    fn inlined_size(&mut self, node: NodeId, id: FunctionId) -> usize {
        if let Some(&known) = self.sizes.get(&(node, id)) {
            return known;
        }
        // A call of itself is not inlined.
        self.sizes.insert((node, id), 0);
        let mut size = 0usize;
        walk(&self.frame(node).module.functions[id].body, &mut |stmt| {
            size = size.saturating_add(1);
            if let Stmt::Call { path, function, .. } = stmt {
                size = size.saturating_add(self.inlined_size(self.hierarchy.follow(node, path), *function));
            }
        });
        self.sizes.insert((node, id), size);
        size
    }

    fn inline(
        &mut self,
        node: NodeId,
        id: FunctionId,
        args: &[ExprId],
        outs: &[VarId],
        span: Span,
        out: &mut Block,
    ) {
        if let Some(depth) = self.calls.iter().position(|call| (call.0, call.1) == (node, id)) {
            self.calls[depth].2 = true;
            let function = FunctionId::from_u32(depth as u32);
            return out.push(Stmt::Call {
                path: Path::default(),
                function,
                args: args.into(),
                outs: outs.into(),
                span,
            });
        }
        let mut frame = self.frame(node);
        let function = &frame.module.functions[id];
        if self.statements.saturating_add(self.inlined_size(node, id)) > MAX_STATEMENTS {
            let message = format!("the design passes the limit of {MAX_STATEMENTS} statements at this call");
            self.error
                .get_or_insert(Diagnostic::error(span, message).note("each call is a copy of its function"));
            return;
        }
        let inputs: Vec<_> = function.inputs.iter().map(|&var| self.var(&mut frame, var)).collect();
        let outputs: Vec<_> = function.outputs.iter().map(|&var| self.var(&mut frame, var)).collect();
        self.calls.push((node, id, false));
        let mut body = self.block(&mut frame, &function.body);
        let recursive = self.calls.pop().is_some_and(|call| call.2);
        let forks = contains(&body, &|stmt| matches!(stmt, Stmt::Fork { .. }));

        let code = &mut self.unit.code;
        let cleared = outputs.iter().filter(|var| code.is_local(**var) && !inputs.contains(var));
        body.splice(..0, cleared.map(|&var| Stmt::Declare(var)));
        let mut callee = recursion::Callee { inputs, outputs, body };
        if recursive && forks {
            let message =
                format!("`{}` calls itself and also holds a `fork`, which is not supported", function.name);
            self.error.get_or_insert(Diagnostic::error(function.span, message));
        } else if recursive {
            callee = recursion::unwind(code, FunctionId::from_u32(self.calls.len() as u32), callee, function);
        }
        out.extend(
            callee.inputs.iter().filter(|&&var| forks && code.is_local(var)).map(|&var| Stmt::Declare(var)),
        );
        let copy = |(&var, value): (&VarId, ExprId)| Stmt::Assign {
            place: var.into(),
            value,
            timing: Timing::Blocking,
            span,
        };
        out.extend(callee.inputs.iter().zip(args.iter().copied()).map(copy));
        out.extend(callee.body);
        out.extend(outs.iter().zip(callee.outputs.iter().map(|&var| code.read(var))).map(copy));
    }
}

/// Such an `always` waits for no event at time 0, so it starts in source order, after an `initial` that sets its period.
fn begins_with_delay(body: &[Stmt]) -> bool {
    let mut first = None;
    walk(body, &mut |stmt| first = first.or(stmt.suspends().then_some(stmt)));
    matches!(first, Some(Stmt::Delay(_)))
}
