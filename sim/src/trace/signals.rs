//! Turns a design and its layout into the tree of names that a waveform has.
//!
//! Structs become scopes and arrays become one signal for each element, down to vectors and enums.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warptick_compiler::ir::{self, Shape};
use warptick_waveforms::{Direction, Enumeration, Field, Item, Meaning, Scope, ScopeKind, Signal};

use crate::layout::Location;

/// A waveform with more would take gigabytes to write, and no viewer could open it.
pub(super) const MOST_SIGNALS: u64 = 8 << 20;

/// An array that has too many elements but at most this many bits is shown as one vector.
const WIDEST_UNSPLIT: u32 = 4096;

pub(super) struct TooManySignals;

#[derive(Default)]
pub(super) struct Expander {
    enumerations: FxHashMap<*const Shape, Arc<Enumeration>>,
    count: u64,
}

/// What all the parts of one variable have in common.
#[derive(Clone, Copy)]
struct Variable<'a> {
    signal: &'a ir::Signal,
    most_elements: u64,
}

impl Expander {
    /// Appends the parts of `var` to `items`. An array of more than `most_elements` is left out.
    pub fn expand(
        &mut self,
        var: &ir::Var,
        signal: &ir::Signal,
        location: Location,
        most_elements: u64,
        items: &mut Vec<Item>,
    ) -> Result<(), TooManySignals> {
        let len = var.len.unwrap_or(1);
        if var.len.is_some() && len > most_elements {
            return Ok(());
        }
        if len > MOST_SIGNALS {
            return Err(TooManySignals);
        }
        for element in 0..len {
            let (mut name, mut inner) = (signal.name.clone(), len);
            for &(left, right) in &signal.dimensions {
                let size = left.abs_diff(right) + 1;
                inner /= size;
                name += &format!("[{}]", left.min(right) + (element / inner % size) as i64);
            }
            let lowest_bit = (location.offset as u64 + element * location.stride as u64) * 8;
            let field = Field { lowest_bit, width: var.width };
            self.part(Variable { signal, most_elements }, name, &signal.shape, field, items)?;
        }
        Ok(())
    }

    fn part(
        &mut self,
        variable: Variable,
        name: String,
        shape: &Arc<Shape>,
        mut field: Field,
        items: &mut Vec<Item>,
    ) -> Result<(), TooManySignals> {
        let all_bits = (field.width > 1).then_some((i64::from(field.width) - 1, 0));
        let inside = |offset: u32, width| Field { lowest_bit: field.lowest_bit + u64::from(offset), width };
        let (range, meaning) = match &**shape {
            Shape::Object => return Ok(()),
            Shape::Record(members) => {
                let mut parts = Vec::new();
                for member in members {
                    let field = inside(member.offset, member.width);
                    self.part(variable, member.name.clone(), &member.shape, field, &mut parts)?;
                }
                items.push(Item::Scope(Scope { name, kind: ScopeKind::Record, items: parts }));
                return Ok(());
            }
            &Shape::Array { left, right, ref element } if left.abs_diff(right) < variable.most_elements => {
                let width = field.width / (left.abs_diff(right) as u32 + 1);
                for index in left.min(right)..=left.max(right) {
                    let field = inside(index.abs_diff(right) as u32 * width, width);
                    self.part(variable, format!("{name}[{index}]"), element, field, items)?;
                }
                return Ok(());
            }
            Shape::Array { .. } if field.width > WIDEST_UNSPLIT => return Ok(()),
            Shape::Array { .. } => (all_bits, Meaning::Unsigned),
            &Shape::Vector { left, right, signed } => {
                (all_bits.map(|_| (left, right)), if signed { Meaning::Signed } else { Meaning::Unsigned })
            }
            Shape::Enum { name, members } => {
                let enumeration = self.enumerations.entry(Arc::as_ptr(shape)).or_insert_with(|| {
                    let members = members.iter().map(|(name, value)| (name.clone(), value.words().to_vec()));
                    Arc::new(Enumeration { name: name.clone(), members: members.collect() })
                });
                (all_bits, Meaning::Enum(enumeration.clone()))
            }
            Shape::Real => (None, Meaning::Real),
            // An event counts its triggers, so its lowest bit toggles at each.
            Shape::Event => {
                field.width = 1;
                (None, Meaning::Unsigned)
            }
        };
        self.count += 1;
        if self.count > MOST_SIGNALS {
            return Err(TooManySignals);
        }
        let direction = variable.signal.direction.map(|direction| match direction {
            ir::Direction::Input => Direction::Input,
            ir::Direction::Output => Direction::Output,
            ir::Direction::Inout => Direction::Inout,
        });
        items.push(Item::Signal(Signal {
            name,
            field,
            range,
            meaning,
            direction,
            is_net: variable.signal.is_net,
        }));
        Ok(())
    }
}
