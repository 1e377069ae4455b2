//! Reads and rewrites the table of presets, so that the RTL alone says which parameters exist.
//!
//! A row is a line `localparam int Name = by_preset(a, b, …);` or `localparam int Name = a;` with
//! decimal values. Any other line is left to the compiler.

use std::collections::BTreeMap;

use heck::ToSnakeCase;

use crate::Error;

/// Each parameter's value, by its name in snake case.
pub type Parameters = BTreeMap<String, i64>;

struct Row<'a> {
    name: &'a str,
    values: Vec<i64>,
    /// What follows the semicolon.
    rest: &'a str,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (declaration, rest) = line.trim_start().strip_prefix("localparam ")?.split_once(';')?;
        let (type_and_name, value) = declaration.split_once('=')?;
        let list = match value.trim().strip_prefix("by_preset") {
            Some(call) => call.trim_start().strip_prefix('(')?.strip_suffix(')')?,
            None => value,
        };
        let values =
            list.split(',').map(|value| value.trim().replace('_', "").parse().ok()).collect::<Option<_>>()?;
        Some(Row { name: type_and_name.split_whitespace().last()?, values, rest })
    }

    fn value(&self, column: usize) -> Option<i64> {
        self.values.get(if self.values.len() == 1 { 0 } else { column }).copied()
    }
}

/// The members of `preset_e` as they are spelt in the RTL, in the order of the columns.
fn members(table: &str) -> Vec<&str> {
    let before = table.split_once("preset_e;").map_or("", |(before, _)| before);
    let list = before.rsplit_once('{').and_then(|(_, list)| list.split_once('}'));
    list.map(|(list, _)| list.split(',').map(str::trim).collect()).unwrap_or_default()
}

pub fn names(table: &str) -> Vec<String> {
    members(table).iter().map(|member| member.to_snake_case()).collect()
}

fn column(table: &str, preset: &str) -> Result<usize, Error> {
    let known = names(table);
    known
        .iter()
        .position(|name| name == preset)
        .ok_or_else(|| Error::UnknownPreset { name: preset.to_owned(), known })
}

pub fn parameters(table: &str, preset: &str) -> Result<Parameters, Error> {
    let column = column(table, preset)?;
    let rows = table.lines().filter_map(Row::parse);
    Ok(rows.filter_map(|row| Some((row.name.to_snake_case(), row.value(column)?))).collect())
}

/// The table with `preset` as its default and each overridden row set to one number. Lines keep
/// their numbers.
pub fn configure(table: &str, preset: &str, overrides: &Parameters) -> Result<String, Error> {
    let known = parameters(table, preset)?;
    for (name, &value) in overrides {
        if !known.contains_key(name) {
            return Err(Error::UnknownParameter { name: name.clone() });
        }
        if !(0..=i64::from(i32::MAX)).contains(&value) {
            return Err(Error::OutOfRange { name: name.clone(), value });
        }
    }
    let member = members(table)[column(table, preset)?];
    let rewrite = |line: &str| {
        if line.trim_start().starts_with("`define PRESET ") {
            return Some(format!("`define PRESET {member}"));
        }
        let row = Row::parse(line)?;
        let value = overrides.get(&row.name.to_snake_case())?;
        let (declaration, _) = line.split_once('=')?;
        Some(format!("{declaration}= {value};{}", row.rest))
    };
    Ok(table.lines().map(|line| rewrite(line).unwrap_or_else(|| line.to_owned()) + "\n").collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "`define PRESET Tiny\r\n\
        typedef enum int {Tiny, K20} preset_e;\r\n\
        localparam int L1Mshrs = by_preset(4, 1_024);  // entries; 1 or more\r\n\
        localparam int unsigned Mine = 7;\r\n\
        localparam int Derived = 2 * Mine;\r\n\
        // localparam int Gone = 1;\r\n";

    fn one(name: &str, value: i64) -> Parameters {
        Parameters::from([(name.to_owned(), value)])
    }

    #[test]
    fn rows_are_read_by_column() {
        assert_eq!(names(TABLE), ["tiny", "k20"]);
        let expected = Parameters::from([("l1_mshrs".to_owned(), 1024), ("mine".to_owned(), 7)]);
        assert_eq!(parameters(TABLE, "k20").unwrap(), expected);
    }

    #[test]
    fn an_override_changes_its_row_alone() {
        let table = configure(TABLE, "k20", &one("l1_mshrs", 1)).unwrap();
        let lines: Vec<_> = table.lines().collect();
        assert_eq!(lines[0], "`define PRESET K20");
        assert_eq!(lines[2], "localparam int L1Mshrs = 1;  // entries; 1 or more");
        assert_eq!(lines[3..], TABLE.lines().collect::<Vec<_>>()[3..]);
    }

    #[test]
    fn wrong_names_and_values_are_refused() {
        assert!(matches!(parameters(TABLE, "k21"), Err(Error::UnknownPreset { .. })));
        assert!(matches!(configure(TABLE, "tiny", &one("derived", 1)), Err(Error::UnknownParameter { .. })));
        for value in [-1, 1 << 31] {
            assert!(matches!(configure(TABLE, "tiny", &one("mine", value)), Err(Error::OutOfRange { .. })));
        }
    }
}
