//! A VCD file in the form of a `.changes` file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use vcd::{Command, IdCode, ScopeItem, VarType};

type Signals = HashMap<IdCode, Vec<(String, u32)>>;

fn gather(items: &[ScopeItem], prefix: &str, signals: &mut Signals) {
    for item in items {
        match item {
            ScopeItem::Scope(scope) => {
                gather(&scope.items, &format!("{prefix}{}.", scope.identifier), signals)
            }
            ScopeItem::Var(var) if var.var_type != VarType::Parameter => {
                signals.entry(var.code).or_default().push((format!("{prefix}{}", var.reference), var.size));
            }
            _ => {}
        }
    }
}

fn hexadecimal(bits: &str) -> String {
    let digit = |nibble: &[u8]| nibble.iter().fold(0, |digit, &bit| digit * 2 + u32::from(bit == b'1'));
    let digits: String =
        bits.as_bytes().rchunks(4).rev().map(|nibble| format!("{:x}", digit(nibble))).collect();
    format!("{:0>1}", digits.trim_start_matches('0'))
}

/// A line `time path width value` for the last value in each time step, if it is new.
pub fn settled(vcd: &[u8]) -> io::Result<String> {
    let mut parser = vcd::Parser::new(vcd);
    let mut signals = Signals::new();
    gather(&parser.parse_header()?.items, "", &mut signals);
    let (mut values, mut now) = (BTreeMap::new(), 0);
    for command in parser {
        match command? {
            Command::Timestamp(time) => now = time,
            Command::ChangeScalar(code, bit) => _ = values.insert((now, code), bit.to_string()),
            Command::ChangeVector(code, bits) => {
                _ = values.insert((now, code), hexadecimal(&bits.to_string()))
            }
            _ => {}
        }
    }
    let (mut last, mut rows) = (HashMap::new(), BTreeSet::new());
    for ((time, code), value) in &values {
        if last.insert(code, value) != Some(value) {
            rows.extend(
                signals.get(code).into_iter().flatten().map(|(path, width)| (time, path, width, value)),
            );
        }
    }
    Ok(rows
        .into_iter()
        .map(|(time, path, width, value)| format!("{time} {path} {width} {value}\n"))
        .collect())
}
