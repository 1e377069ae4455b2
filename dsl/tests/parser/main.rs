//! The front end, from text to trees and messages.

mod files;
mod limits;
mod messages;
mod preprocessor;
mod trees;

use warptick_dsl::{Parsed, Sources};

fn parse(text: &str) -> Parsed {
    warptick_dsl::parse(Sources::default().add_text("test.sv", text.to_owned()))
}

fn messages(parsed: &Parsed) -> String {
    parsed.diagnostics.iter().map(|diagnostic| parsed.source_map.render(diagnostic, false)).collect()
}

#[track_caller]
fn accepted(parsed: Parsed) -> Parsed {
    assert_eq!(messages(&parsed), "");
    parsed
}

fn modules(parsed: &Parsed) -> Vec<&warptick_dsl::ast::Module> {
    let items = parsed.files.iter().flat_map(|file| &file.items);
    items
        .filter_map(|item| match &item.kind {
            warptick_dsl::ast::ItemKind::Module(module) => Some(&**module),
            _ => None,
        })
        .collect()
}
