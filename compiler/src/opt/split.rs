//! Takes cells and arrays apart into pieces that do not depend on one another, and gathers bits into words.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::propagate;
use crate::analysis::{expr_cost, size};
use crate::ir::*;
use crate::netlist::{Cell, Role, Unit, components, is_loop, logic_graph};

/// A condition up to this cost is repeated in each piece of a clocked cell.
const CHEAP_CONDITION: u32 = 3;
/// How many branches deep a cell is taken apart.
const MAX_DEPTH: u32 = 8;
/// A word is driven by one cell only if that cell stays under this size, or became smaller by half.
const GATHERED_SIZE: u32 = 80;

/// Blocks that together do what `block` does, in any order. Branches for which `opens` holds are repeated.
pub(super) fn independent_pieces(code: &Code, block: &Block, opens: &dyn Fn(&Stmt) -> bool) -> Vec<Block> {
    if escapes(block) {
        return vec![block.clone()];
    }
    let mut immediate = FxHashSet::default();
    walk(block, &mut |stmt| match stmt {
        Stmt::Assign { timing: Timing::NonBlocking | Timing::After(_), .. } => {}
        _ => immediate.extend(stmt.targets().into_iter().copied()),
    });
    let mut atoms = Vec::new();
    list_atoms(block, opens, &mut Vec::new(), &mut atoms);
    let mut sets = UnionFind::new(atoms.len());
    // `None` stands for the outside world, which keeps effects in their order.
    let mut first_user = FxHashMap::default();
    for (number, (around, atom)) in atoms.iter().enumerate() {
        let atom = std::slice::from_ref(*atom);
        let conditions = around.iter().flat_map(|(stmt, _)| stmt.exprs()).flat_map(|&id| code.vars_in(id));
        let read = code.vars_read(atom).into_iter().chain(conditions).filter(|var| immediate.contains(var));
        let mut shared: Vec<_> = read.map(Some).collect();
        walk(atom, &mut |stmt| {
            shared.extend(
                stmt.targets().into_iter().map(|&var| Some(var)).chain(stmt.has_effect().then_some(None)),
            )
        });
        shared.into_iter().for_each(|var| _ = sets.union(number, *first_user.entry(var).or_insert(number)));
    }

    // Each piece remembers the branches that its last statement is in.
    let mut pieces: Vec<(Block, &[(&Stmt, usize)])> = Vec::new();
    let mut piece_of = FxHashMap::default();
    for (number, (around, atom)) in atoms.iter().enumerate() {
        let piece = *piece_of.entry(sets.find_mut(number)).or_insert(pieces.len());
        pieces.resize_with(pieces.len().max(piece + 1), Default::default);
        let open = std::mem::replace(&mut pieces[piece].1, around);
        let mut block = &mut pieces[piece].0;
        let mut same = true;
        for (depth, &(stmt, way)) in around.iter().enumerate() {
            if !(same && open.get(depth).is_some_and(|branch| std::ptr::eq(branch.0, stmt))) {
                block.push(hollow(stmt));
                same = false;
            }
            block = block.last_mut().expect("just made").blocks_mut().swap_remove(way);
        }
        block.push((*atom).clone());
    }
    pieces.into_iter().map(|piece| piece.0).collect()
}

/// Whether a `Break` leaves the block.
pub(super) fn escapes(block: &[Stmt]) -> bool {
    let (mut inside, mut escapes) = (FxHashSet::default(), false);
    walk(block, &mut |stmt| match stmt {
        Stmt::Labelled { label, .. } => _ = inside.insert(*label),
        Stmt::Break(label) => escapes |= !inside.contains(label),
        _ => {}
    });
    escapes
}

type Atom<'a> = (Vec<(&'a Stmt, usize)>, &'a Stmt);

fn list_atoms<'a>(
    block: &'a Block,
    opens: &dyn Fn(&Stmt) -> bool,
    around: &mut Vec<(&'a Stmt, usize)>,
    atoms: &mut Vec<Atom<'a>>,
) {
    for stmt in block {
        if around.len() < MAX_DEPTH as usize
            && matches!(stmt, Stmt::If { .. } | Stmt::Switch { .. })
            && opens(stmt)
        {
            for (way, inner) in stmt.blocks().into_iter().enumerate() {
                around.push((stmt, way));
                list_atoms(inner, opens, around, atoms);
                around.pop();
            }
        } else {
            atoms.push((around.clone(), stmt));
        }
    }
}

/// A branch without its statements.
fn hollow(stmt: &Stmt) -> Stmt {
    match stmt {
        Stmt::If { condition, .. } => Stmt::when(*condition, Vec::new()),
        Stmt::Switch { value, arms, .. } => Stmt::Switch {
            value: *value,
            arms: arms.iter().map(|arm| (arm.0.clone(), Vec::new())).collect(),
            default: Vec::new(),
        },
        _ => unreachable!("only branches are opened"),
    }
}

pub(super) fn looped_cells(unit: &Unit) -> FxHashSet<usize> {
    let graph = logic_graph(std::slice::from_ref(unit));
    let loops = components(&graph).into_iter().filter(|component| is_loop(&graph, component));
    loops.flatten().map(|node| graph[node].1).collect()
}

pub(super) fn cells(unit: &mut Unit) {
    let looped = looped_cells(unit);
    let code = &unit.code;
    for (number, cell) in std::mem::take(&mut unit.cells).into_iter().enumerate() {
        let is_reset = |stmt: &Stmt| {
            let simple = |&id: &&ExprId| expr_cost(code, *id, &mut FxHashSet::default()) <= CHEAP_CONDITION;
            matches!(stmt, Stmt::If { .. })
                && stmt.exprs().iter().all(simple)
                && cell.body.iter().any(|outer| std::ptr::eq(outer, stmt))
        };
        let pieces = match cell.role {
            Role::Logic { .. } => independent_pieces(code, &cell.body, &|_| looped.contains(&number)),
            Role::Clocked(_) => independent_pieces(code, &cell.body, &is_reset),
            Role::Sample => independent_pieces(code, &cell.body, &|_| false),
            _ => Vec::new(),
        };
        if pieces.len() < 2 {
            unit.cells.push(cell);
            continue;
        }
        for body in pieces {
            let span = first_span(&body).unwrap_or(cell.span);
            unit.cells.push_mut(Cell::new(cell.role.clone(), body, span)).analyse(code);
        }
    }
}

fn first_span(block: &[Stmt]) -> Option<warptick_dsl::Span> {
    block.iter().rev().find_map(|stmt| match stmt {
        Stmt::Assign { span, .. } => Some(*span).filter(|span| !span.is_none()),
        _ => stmt.blocks().into_iter().rev().find_map(|inner| first_span(inner)),
    })
}

/// An array that is only ever indexed by constants becomes one variable for each element.
pub(super) fn arrays(unit: &mut Unit) {
    let Unit { code, cells, observed, driven, .. } = unit;
    let (mut whole, mut seen) = (EntitySet::new(), FxHashSet::default());
    let mut elements = BTreeMap::new();
    let mut note = |code: &Code, var: VarId, index: ExprId| match code
        .exprs
        .as_u64(index)
        .filter(|&at| Some(at) < code.vars[var].len)
    {
        Some(at) => _ = elements.insert((var, at), var),
        None => _ = whole.insert(var),
    };
    for cell in cells.iter() {
        walk(&cell.body, &mut |stmt| {
            if let Stmt::Assign { place: Place { var, index: Some(index), .. }, .. } = *stmt {
                note(code, var, index);
            }
            for &id in stmt.exprs() {
                code.visit(id, &mut seen, &mut |expr| {
                    if let Expr::Element(var, index) = *expr {
                        note(code, var, index);
                    }
                });
            }
        });
    }
    elements.retain(|_, var| {
        !whole.contains(*var)
            && !observed.contains(*var)
            && !driven.contains(*var)
            && !matches!(code.vars[*var].storage, Storage::Table(_))
    });
    if elements.is_empty() {
        return;
    }
    elements.values_mut().for_each(|var| *var = code.vars.push(Var { len: None, ..code.vars[*var].clone() }));
    let element = |code: &Code, var, index| elements.get(&(var, code.exprs.as_u64(index)?)).copied();
    for cell in cells {
        code.rebuild_block(&mut cell.body, &mut |code, expr, width| match expr {
            Expr::Element(var, index) if let Some(var) = element(code, var, index) => code.read(var),
            _ => code.exprs.add(expr, width),
        });
        walk_mut(&mut cell.body, &mut |stmt| {
            if let Stmt::Assign { place, .. } = stmt
                && let Some(var) = place.index.and_then(|index| element(code, place.var, index))
            {
                (place.var, place.index) = (var, None);
            }
        });
    }
    unit.analyse();
}

/// Joins the assignments to the separate bits of one word, where that makes little code and no loop.
pub(super) fn gather_bits(unit: &mut Unit) {
    let graph = logic_graph(std::slice::from_ref(unit));
    let mut drivers = BTreeMap::<_, Vec<_>>::new();
    for node in graph.node_indices() {
        if let [Stmt::Assign { place: Place { var, index: None, offset: Some(offset) }, .. }] =
            unit.cells[graph[node].1].body[..]
        {
            drivers
                .entry(var)
                .or_default()
                .extend(unit.code.exprs.as_u64(offset).map(|offset| (offset, graph[node].1)));
        }
    }
    // Joining cannot close a loop if every reader of one bit reads them all.
    for cell in unit.cells.iter().filter(|cell| cell.is_logic()) {
        for (var, bits) in cell.footprint.reads.iter() {
            if bits != (0..unit.code.vars[var].width.into()) || cell.footprint.writes.has(var) {
                drivers.remove(&var);
            }
        }
    }
    for (_, mut drivers) in
        drivers.into_iter().filter(|(var, drivers)| drivers.len() > 1 && !unit.driven.contains(*var))
    {
        drivers.sort();
        let mut body: Block = drivers.iter().flat_map(|&(_, cell)| unit.cells[cell].body.clone()).collect();
        let before = size(&unit.code, &body);
        propagate::simplify_body(&mut unit.code, &mut body);
        if size(&unit.code, &body) <= GATHERED_SIZE.max(before / 3) {
            drivers.iter().for_each(|&(_, cell)| unit.cells[cell].body.clear());
            unit.cells[drivers[0].1].body = body;
            unit.cells[drivers[0].1].analyse(&unit.code);
        }
    }
    unit.cells.retain(|cell| !cell.body.is_empty());
}
