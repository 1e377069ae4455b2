//! `--random-init`: each uninitialised four-state variable starts at a hash of seed, path and index.
//!
//! A large array is not filled. It holds the difference from that hash, so untouched memory stays untouched.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::word_count;
use crate::ir::*;
use crate::netlist::{Cell, Home, Netlist, Role, Unit};

/// Arrays with more elements than this are scrambled instead of filled.
const MAX_FILLED: u64 = 1 << 18;

pub(super) fn insert(netlist: &mut Netlist) {
    let Netlist { design, hierarchy, units, imports, .. } = netlist;
    let exported: FxHashSet<_> = imports.values().map(|&Home { unit, var, .. }| (unit, var)).collect();
    for (number, unit) in units.iter_mut().enumerate() {
        let wires =
            unit.cells.iter().filter(|cell| cell.is_logic()).flat_map(|cell| cell.footprint.certain.vars());
        let wires: FxHashSet<_> = wires.collect();
        let (mut body, mut scrambled) = (Vec::new(), FxHashMap::default());
        for (id, node) in hierarchy.nodes.iter().filter(|(_, node)| (node.unit, node.instance) == (number, 0))
        {
            for (var, declared) in &design.modules[node.module].code.vars {
                let var = VarId::from_u32(node.first_var + var.as_u32());
                let Some(signal) = declared.signal.as_ref().filter(|signal| signal.unknown_at_start) else {
                    continue;
                };
                let code = &mut unit.code;
                if code.is_local(var)
                    || unit.aliases.contains_key(&var)
                    || unit.driven.contains(var)
                    || wires.contains(&var)
                {
                    continue;
                }
                let lazy = declared.len > Some(MAX_FILLED) && !exported.contains(&(number, var));
                let seed = code.hidden(64, if lazy { Storage::Static } else { Storage::Local });
                let op = SystemOp::InitialSeed { name: signal.name.clone() }.into();
                let origin = id.as_u32() - unit.roots[0].as_u32();
                body.push(Stmt::System(SystemCall {
                    op,
                    args: vec![],
                    outs: vec![seed],
                    span: signal.span,
                    scope: signal.scope,
                    origin,
                }));
                if lazy {
                    scrambled.insert(var, seed);
                } else {
                    body.extend(code.for_each_element(var, |code, index| {
                        vec![Stmt::set(
                            Place { var, index, offset: None },
                            hash(code, seed, index, declared.width),
                        )]
                    }));
                }
            }
        }
        scramble(unit, &scrambled);
        unit.cells.insert(0, Cell::new(Role::Initializer, body, Default::default()));
        unit.analyse();
    }
}

fn scramble(unit: &mut Unit, seeds: &FxHashMap<VarId, VarId>) {
    unit.scrambled.extend(seeds.keys().copied());
    let code = &mut unit.code;
    for cell in unit.cells.iter_mut().filter(|_| !seeds.is_empty()) {
        code.rebuild_block(&mut cell.body, &mut |code, expr, width| {
            let stored = code.exprs.add(expr.clone(), width);
            let Expr::Element(var, index) = expr else { return stored };
            let Some(&seed) = seeds.get(&var) else { return stored };
            let (key, zero) = (hash(code, seed, Some(index), width), code.exprs.number(0, width));
            let wide = code.exprs.resize(index, 64, false);
            let inside = code.exprs.with_number(Binary::Lt, wide, code.vars[var].len.unwrap_or(0));
            let value = code.exprs.binary(Binary::Xor, stored, key);
            code.exprs.mux(inside, value, zero)
        });
        walk_mut(&mut cell.body, &mut |stmt| {
            if let Stmt::Assign { place, value, .. } = stmt
                && let Some(&seed) = seeds.get(&place.var)
            {
                let key = hash(code, seed, place.index, code.vars[place.var].width);
                let key = place.offset.map_or(key, |offset| {
                    code.exprs.add(Expr::Select(key, offset), code.exprs.width(*value))
                });
                *value = code.exprs.binary(Binary::Xor, *value, key);
            }
        });
    }
}

/// The SplitMix64 generator's output, at one position for each word of each element.
fn hash(code: &mut Code, seed: VarId, index: Option<ExprId>, width: u32) -> ExprId {
    let seed = code.read(seed);
    let exprs = &mut code.exprs;
    let index = index.unwrap_or_else(|| exprs.number(0, 64));
    let index = exprs.resize(index, 64, false);
    let first = exprs.with_number(Binary::Mul, index, word_count(width) as u64);
    let words = (0..word_count(width) as u64).rev().map(|word| {
        let position = exprs.with_number(Binary::Add, first, word);
        let stride = exprs.with_number(Binary::Mul, position, 0x9e37_79b9_7f4a_7c15);
        let start = exprs.binary(Binary::Add, seed, stride);
        [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)].into_iter().fold(
            start,
            |x, (shift, factor)| {
                let shifted = exprs.with_number(Binary::Shr, x, shift);
                let mixed = exprs.binary(Binary::Xor, x, shifted);
                exprs.with_number(Binary::Mul, mixed, factor)
            },
        )
    });
    let words: Vec<_> = words.collect();
    let all = exprs.concat(&words);
    exprs.slice(all, 0, width)
}
