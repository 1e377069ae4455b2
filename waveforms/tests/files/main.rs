//! What the recorder writes, as other programs read it.

mod reader;
mod recording;
mod views;

use warptick_waveforms::{Field, Item, Meaning, Scope, ScopeKind, Signal};

fn signal(name: &str, lowest_bit: u64, width: u32, meaning: Meaning) -> Item {
    let range = (width > 1 && !matches!(meaning, Meaning::Real)).then_some((i64::from(width) - 1, 0));
    let field = Field { lowest_bit, width };
    Item::Signal(Signal { name: name.into(), field, range, meaning, direction: None, is_net: false })
}

fn instance(name: &str, module: &str, items: Vec<Item>) -> Scope {
    Scope { name: name.into(), kind: ScopeKind::Instance(module.into()), items }
}
