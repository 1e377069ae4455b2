//! Turns a `case` that only picks constants into one table lookup for each variable.

use crate::Bits;
use crate::ir::*;

/// A shorter `case` is as quick with branches.
const MIN_ARMS: usize = 4;
/// A table has at most this many entries for each arm.
const MAX_ENTRIES_PER_ARM: u64 = 16;

pub(super) fn look_up(code: &mut Code, body: &mut Block) {
    if contains(body, &|stmt| matches!(stmt, Stmt::Switch { .. })) {
        rewrite(body, &mut |stmt, out| match lookups(code, &stmt) {
            Some(block) => out.extend(block),
            None => out.push(stmt),
        });
    }
}

/// A place, when it is written, and its width.
type Target = (Place, Timing, u32);

/// What a block assigns, if that is all that it does, and only constants.
fn constants(code: &Code, block: &Block) -> Option<Vec<(Target, Bits)>> {
    let each = block.iter().map(|stmt| {
        let Stmt::Assign { place, value, timing, .. } = *stmt else { return None };
        let value = code.exprs.as_const(value)?;
        Some(((place, timing, value.width()), value.clone()))
    });
    each.collect()
}

fn lookups(code: &mut Code, stmt: &Stmt) -> Option<Block> {
    let Stmt::Switch { value, arms, default } = stmt else { return None };
    let numbers = || arms.iter().flat_map(|arm| &arm.0).copied();
    let len = numbers().max()?.checked_add(1)?;
    if arms.len() < MIN_ARMS || len > MAX_ENTRIES_PER_ARM * arms.len() as u64 {
        return None;
    }
    let complete = 1usize.checked_shl(code.exprs.width(*value)) == Some(numbers().count());
    let otherwise = constants(code, if complete { &arms[0].1 } else { default })?;
    let mut tables: Vec<_> =
        otherwise.iter().map(|(_, value)| vec![value.clone(); len as usize + 1]).collect();
    for (numbers, body) in arms {
        let values = constants(code, body)?;
        if !values.iter().map(|value| value.0).eq(otherwise.iter().map(|value| value.0)) {
            return None;
        }
        for (table, (_, value)) in tables.iter_mut().zip(values) {
            numbers.iter().for_each(|&number| table[number as usize] = value.clone());
        }
    }
    let (wide, last, held) =
        (code.exprs.resize(*value, 64, false), code.exprs.number(len, 64), code.temporary(64));
    let listed = code.exprs.binary(Binary::Lt, wide, last);
    let mut block = vec![Stmt::set(held, code.exprs.mux(listed, wide, last))];
    for (table, mut assign) in tables.into_iter().zip(arms[0].1.clone()) {
        let (width, index) = (table[0].width(), code.read(held));
        let table = code.vars.push(Var {
            width,
            len: Some(len + 1),
            storage: Storage::Table(table.into()),
            signal: None,
        });
        if let Stmt::Assign { value, .. } = &mut assign {
            *value = code.element(table, index);
        }
        block.push(assign);
    }
    Some(block)
}
