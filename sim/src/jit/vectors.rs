//! Machine code that searches, updates and copies small arrays a vector at a time.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I64, I64X2};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value};
use warptick_compiler::analysis::{VECTOR_BYTES, VectorLoop};
use warptick_compiler::eval::low_mask;
use warptick_compiler::ir::{Binary, Expr, ExprId, Place, Stmt, Unary, VarId};

use super::builder::Builder;
use super::groups::Written;
use crate::layout::bytes_of;

const VECTOR: usize = VECTOR_BYTES as usize;
/// In bytes: the longest array that is copied without a loop.
const MAX_COPY: usize = 1024;
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();
const LANE_ORDER: MemFlagsData = MemFlagsData::new().with_endianness(Endianness::Little);

/// Where the vectors of so many bytes start. The last may overlap the one before.
fn starts(bytes: usize) -> impl Iterator<Item = usize> {
    (0..bytes).step_by(VECTOR).map(move |at| at.min(bytes.saturating_sub(VECTOR)))
}

/// The passes of a loop whose elements start `at` a byte of the arrays.
#[derive(Clone, Copy)]
struct Passes<'l> {
    of: &'l VectorLoop,
    ty: Type,
    at: usize,
}

impl Passes<'_> {
    fn is_half(self) -> bool {
        self.of.count * self.of.lane_bytes < VECTOR_BYTES
    }
}

impl Builder<'_> {
    /// Copies an array to a local one, if that is all that this loop does.
    pub fn copy_array(&mut self, stmt: &Stmt) -> Option<()> {
        let Stmt::For { var: counter, first: 0, step: 1, count, ref body } = *stmt else { return None };
        let [Stmt::Assign { place: Place { var: to, index: Some(index), offset: None }, value, .. }] =
            body[..]
        else {
            return None;
        };
        let Expr::Element(from, same) = self.code.exprs[value] else { return None };
        let bytes = bytes_of(self.width(value)).saturating_mul(count as usize);
        let whole = [to, from].iter().all(|&var| self.code.vars[var].len == Some(count));
        let counts = same == index
            && self.code.exprs[index] == Expr::Var(counter)
            && (count - 1).unbounded_shr(self.width(index)) == 0;
        (whole && counts && self.code.is_local(to) && (VECTOR..=MAX_COPY).contains(&bytes)).then(|| {
            let (source, target) = (self.start_of(from), self.start_of(to));
            for at in starts(bytes).map(|at| at as i32) {
                let vector = self.b.ins().load(I8X16, UNALIGNED, source.0, source.1 + at);
                self.b.ins().store(UNALIGNED, vector, target.0, target.1 + at);
            }
        })
    }

    pub fn vector_loop(&mut self, of: &VectorLoop) {
        let lane = Type::int(8 * of.lane_bytes as u16).expect("a machine width");
        let ty = lane.by((VECTOR_BYTES / of.lane_bytes) as u32).expect("a vector");
        let all = starts((of.count * of.lane_bytes) as usize).map(|at| Passes { of, ty, at });
        self.splats.clear();
        if of.place.index.is_some() {
            return self.update_elements(all.collect());
        }
        let mut word = self.number(0);
        for passes in all {
            let holds = self.lane_mask(passes, of.value);
            let bits = self.b.ins().vhigh_bits(I64, holds);
            let bits = self.shl(bits, (passes.at as u64 / of.lane_bytes) as u32);
            let bits = if passes.is_half() { self.truncate(bits, of.count as u32) } else { bits };
            word = self.or_all([word, bits]);
        }
        let local = self.local(of.place.var);
        self.b.def_var(local, word);
    }

    /// All are read before any is written, since vectors overlap.
    fn update_elements(&mut self, all: Vec<Passes>) {
        let var = all[0].of.place.var;
        let each = all.iter().map(|&passes| {
            let (old, new) = (self.elements_of(passes, var), self.lanes(passes, passes.of.value));
            let guard = passes.of.guard.map(|guard| self.lane_mask(passes, guard));
            (old, guard.map_or(new, |guard| self.b.ins().bitselect(guard, new, old)))
        });
        let vectors: Vec<_> = each.collect();
        let low_half = |builder: &mut Self, vector| {
            let words = builder.b.ins().bitcast(I64X2, LANE_ORDER, vector);
            builder.b.ins().extractlane(words, 0)
        };
        self.note_change(Written { var, first_bit: None, reach: u64::MAX }, |builder| {
            let each: Vec<_> = vectors.iter().map(|&(old, new)| builder.b.ins().bxor(old, new)).collect();
            let difference = builder.or_all(each);
            if all[0].is_half() {
                return low_half(builder, difference);
            }
            let any = builder.b.ins().vany_true(difference);
            builder.b.ins().uextend(I64, any)
        });
        let start = self.start_of(var);
        for (passes, (_, new)) in all.into_iter().zip(vectors) {
            let new = if passes.is_half() { low_half(self, new) } else { new };
            self.b.ins().store(UNALIGNED, new, start.0, start.1 + passes.at as i32);
        }
    }

    fn elements_of(&mut self, passes: Passes, var: VarId) -> Value {
        let start = self.start_of(var).plus(passes.at);
        if !passes.is_half() {
            return self.b.ins().load(passes.ty, UNALIGNED, start.0, start.1);
        }
        let word = self.b.ins().load(I64, UNALIGNED, start.0, start.1);
        let words = self.b.ins().scalar_to_vector(I64X2, word);
        self.b.ins().bitcast(passes.ty, LANE_ORDER, words)
    }

    fn in_every_lane(&mut self, passes: Passes, number: u64) -> Value {
        let lane = &number.to_le_bytes()[..passes.of.lane_bytes as usize];
        let constant = self.b.func.dfg.constants.insert(lane.repeat(VECTOR / lane.len()).into());
        self.b.ins().vconst(passes.ty, constant)
    }

    /// In each lane, the value, zero above its width.
    fn lanes(&mut self, passes: Passes, id: ExprId) -> Value {
        let width = self.width(id);
        let dirty = match self.code.exprs[id] {
            Expr::Const(ref bits) => return self.in_every_lane(passes, bits.low_u64()),
            _ if let Some(&known) = self.splats.get(&id) => return known,
            _ if passes.of.is_invariant(self.code, id) => {
                let (word, lane) = (self.word(id), passes.ty.lane_type());
                let value = if lane == I64 { word } else { self.b.ins().ireduce(lane, word) };
                return *self.splats.entry(id).or_insert(self.b.ins().splat(passes.ty, value));
            }
            Expr::Element(var, _) => return self.elements_of(passes, var),
            Expr::Unary(Unary::ZeroExtend, a) => return self.lanes(passes, a),
            Expr::Mux(condition, a, b) => {
                let (condition, a, b) =
                    (self.lane_mask(passes, condition), self.lanes(passes, a), self.lanes(passes, b));
                return self.b.ins().bitselect(condition, a, b);
            }
            Expr::Slice(a, low) => {
                let whole = self.lanes(passes, a);
                let by = self.number(low.into());
                if low == 0 { whole } else { self.b.ins().ushr(whole, by) }
            }
            Expr::Unary(Unary::Not, a) => {
                let value = self.lanes(passes, a);
                self.b.ins().bnot(value)
            }
            Expr::Binary(op, ..) if op.is_comparison() => self.lane_mask(passes, id),
            Expr::Binary(op, a, b) => {
                let (x, y) = (self.lanes(passes, a), self.lanes(passes, b));
                match op {
                    Binary::Add => self.b.ins().iadd(x, y),
                    Binary::Sub => self.b.ins().isub(x, y),
                    _ => return self.bitwise(op, x, y),
                }
            }
            _ => unreachable!("a vector loop has no other operator"),
        };
        if width == passes.ty.lane_bits() {
            return dirty;
        }
        let mask = self.in_every_lane(passes, low_mask(width));
        self.b.ins().band(dirty, mask)
    }

    /// All ones in each lane in which a one-bit expression holds.
    fn lane_mask(&mut self, passes: Passes, id: ExprId) -> Value {
        let (order, x, y) = match self.code.exprs[id] {
            Expr::Binary(op, a, b) if op.is_comparison() && !passes.of.is_invariant(self.code, id) => {
                let order = match op {
                    Binary::Eq => IntCC::Equal,
                    Binary::Ne => IntCC::NotEqual,
                    Binary::Lt => IntCC::UnsignedLessThan,
                    _ => IntCC::UnsignedLessThanOrEqual,
                };
                (order, self.lanes(passes, a), self.lanes(passes, b))
            }
            _ => (IntCC::Equal, self.lanes(passes, id), self.in_every_lane(passes, 1)),
        };
        self.b.ins().icmp(order, x, y)
    }
}
