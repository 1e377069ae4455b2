//! Numbers and strings as written.

use num_bigint::BigUint;
use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Result};
use super::operators::{Holes, Node, Operand};
use super::types::{Kind, Type};
use super::value::{Data, Value};
use crate::Bits;

/// The characters in a vector, without its zero bytes.
pub fn text_of(bits: &Bits) -> Vec<u8> {
    let bytes = (0..bits.width().div_ceil(8)).rev().map(|at| bits.slice(at * 8, 8).low_u64() as u8);
    bytes.filter(|&byte| byte != 0).collect()
}

pub fn text_type(width: u32) -> Type {
    Type { four_state: true, ..Type::new(width, Kind::Text) }
}

impl Elaborator<'_> {
    pub fn text_value(&mut self, text: &[u8]) -> Value {
        let width = text.len().max(1) as u32 * 8;
        Value::new(text_type(width), self.exprs().constant(Bits::from_bytes(text, width)))
    }

    pub fn real_value(&mut self, value: f64) -> Value {
        Value::new(Type::REAL, self.number(value.to_bits(), 64))
    }

    pub fn int_value(&mut self, value: i64) -> Value {
        Value::new(Type::INT, self.number(value as u64, 32))
    }

    pub fn refuse_z<T>(&mut self, span: Span) -> Result<T> {
        self.unsupported(span, "a tri-state value (`z`)")
    }

    pub fn literal(&mut self, number: &ast::Number, span: Span) -> Result<Operand> {
        let (digits, radix) = (number.digits.as_str(), u32::from(number.radix));
        if let Ok(value) = u64::from_str_radix(digits, radix) {
            let width = self.literal_width(number, (u64::BITS - value.leading_zeros()).into(), span)?;
            return Ok(Value::new(Type::vector(width, number.signed), self.number(value, width)).into());
        }
        if !self.at.wildcards && digits.contains('z') {
            return self.refuse_z(span);
        }
        let digit_bits = radix.next_power_of_two().ilog2();
        let written = self.checked_width(digits.len() as u128 * u128::from(digit_bits), "", span)?;
        let plane = |value_of: &dyn Fn(char) -> u32| {
            let values: Vec<_> = digits.chars().map(|digit| value_of(digit) as u8).collect();
            BigUint::from_radix_be(&values, radix).unwrap_or_default()
        };
        let value = plane(&|digit| digit.to_digit(radix).unwrap_or(0));
        let width = self.literal_width(number, value.bits(), span)?;
        let mut mask = |marks: &[char]| {
            let plane = plane(&|digit| if marks.contains(&digit) { radix - 1 } else { 0 });
            let mut mask = Bits::from_words(&plane.to_u64_digits(), width);
            // A leading `x` or `z` extends to the left.
            if digits.starts_with(marks) {
                mask.insert(if radix == 10 { 0 } else { written.into() }, &Bits::ones(width));
            }
            self.exprs().constant(mask)
        };
        let holes = digits.contains(['x', 'z', '?']).then(|| Holes { x: mask(&['x']), z: mask(&['z', '?']) });
        let bits = self.exprs().constant(Bits::from_words(&value.to_u64_digits(), width));
        Ok(Operand { ty: Type::vector(width, number.signed), node: Node::Leaf(Data::Bits(bits), holes) })
    }

    /// A number without a size has 32 bits, or as many as its value needs.
    fn literal_width(&mut self, number: &ast::Number, needed: u64, span: Span) -> Result<u32> {
        let width = match number.width {
            Some(width) => width.into(),
            None if needed <= 32 => 32,
            None => needed + u64::from(!number.based),
        };
        if needed > width {
            self.warn(span, format!("this number needs {needed} bits, and is cut to {width}"));
        }
        self.checked_width(width.into(), "", span)
    }
}
