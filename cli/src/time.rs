//! A simulated time on the command line.

use std::str::FromStr;

use warptick_compiler::ir::Design;

/// `1500ns` or `1.5us`; a bare number counts in the top module's time unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// The number without its decimal point, and how many digits followed that.
    digits: u64,
    decimals: i32,
    unit: Option<i8>,
}

impl Time {
    /// Rounds down to whole ticks of the design's precision.
    pub fn ticks(self, design: &Design) -> u64 {
        self.scaled(design.modules[design.top].time_unit, design.precision)
    }

    fn scaled(self, default_unit: i8, precision: i8) -> u64 {
        let exponent = i32::from(self.unit.unwrap_or(default_unit) - precision) - self.decimals;
        let factor = 10u64.saturating_pow(exponent.unsigned_abs());
        if exponent < 0 { self.digits / factor } else { self.digits.saturating_mul(factor) }
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const USAGE: &str = "expected a number and a unit (s, ms, us, ns, ps or fs), such as 250us";
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let unit = (!unit.is_empty()).then(|| warptick_dsl::unit_exponent(unit).ok_or(USAGE)).transpose()?;
        let number = number.trim().replace('_', "");
        let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
        let digits = format!("{whole}{fraction}").parse().map_err(|_| USAGE)?;
        Ok(Self { digits, decimals: fraction.len() as i32, unit })
    }
}
