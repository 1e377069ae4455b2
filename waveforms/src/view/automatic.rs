//! The rows that any design gets.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::row::{Colour, Row, Trace, is_or_is_element_of, words};
use crate::{Item, Scope, ScopeKind};

/// GTKWave loads every trace of a save file at once. The rest are in its signal tree.
const MOST_TRACES: usize = 600;
const MOST_TRACES_IN_A_GROUP: usize = 150;
/// Of one array or struct in a failure.
const MOST_PARTS: usize = 16;
const MOST_CLOCKS: usize = 4;

/// The instances and blocks with their paths, outermost first.
pub(super) fn breadth_first(roots: &[Scope]) -> impl Iterator<Item = (String, &Scope)> {
    let mut queue: VecDeque<_> = roots.iter().map(|root| (root.name.clone(), root)).collect();
    std::iter::from_fn(move || {
        let (path, scope) = queue.pop_front()?;
        queue.extend(inner_scopes(scope).map(|inner| (format!("{path}.{}", inner.name), inner)));
        Some((path, scope))
    })
}

fn inner_scopes(scope: &Scope) -> impl Iterator<Item = &Scope> {
    scope.items.iter().filter_map(|item| match item {
        Item::Scope(inner) if inner.kind != ScopeKind::Record => Some(inner),
        _ => None,
    })
}

/// Those of the outermost scope that has any, known by their names.
pub(super) fn clocks_and_resets(roots: &[Scope]) -> Vec<Row> {
    let find = |endings: &[&str], colour| {
        let in_scope = |(path, scope): (String, &Scope)| {
            let traces: Vec<_> = (scope.items.iter())
                .filter_map(|item| if let Item::Signal(signal) = item { Some(signal) } else { None })
                .filter(|signal| signal.field.width == 1)
                .filter(|signal| {
                    words(&signal.name).any(|word| endings.contains(&word.trim_matches(['a', 'h', 'p', 'n'])))
                })
                .map(|signal| Row::Trace(Trace { colour: Some(colour), ..Trace::new(&path, signal) }))
                .take(MOST_CLOCKS)
                .collect();
            (!traces.is_empty()).then_some(traces)
        };
        breadth_first(roots).find_map(in_scope).unwrap_or_default()
    };
    let mut rows = find(&["clk", "clock"], Colour::Yellow);
    rows.extend(find(&["rst", "reset"], Colour::Orange));
    rows
}

/// The signals at these full paths. A struct or an array gives its first parts.
pub(super) fn named(roots: &[Scope], paths: &[String]) -> Vec<Trace> {
    let wanted: Vec<_> = paths.iter().filter_map(|path| path.rsplit_once('.')).collect();
    let parents: FxHashSet<_> = wanted.iter().map(|(parent, _)| *parent).collect();
    let scopes: Vec<_> = breadth_first(roots).filter(|(path, _)| parents.contains(path.as_str())).collect();
    let mut traces = Vec::new();
    for (parent, name) in wanted {
        let items = scopes.iter().filter(|(path, _)| path == parent).flat_map(|(_, scope)| &scope.items);
        let parts =
            items.filter(|item| is_or_is_element_of(item, name)).flat_map(|item| Trace::all_in(parent, item));
        traces.extend(parts.take(MOST_PARTS).map(|trace| trace.relative_to(parent)));
    }
    traces
}

/// A group for each instance and block, outermost first, while there is room. Only the first can be open.
pub(super) fn instances(roots: &[Scope], open: bool) -> Vec<Row> {
    let (mut groups, mut room) = (Vec::new(), MOST_TRACES);
    for (path, scope) in breadth_first(roots) {
        let mut own: Vec<_> = (scope.items.iter())
            .filter(|item| !matches!(item, Item::Scope(inner) if inner.kind != ScopeKind::Record))
            .collect();
        // An array must not crowd out the signals after it.
        own.sort_by_key(|item| item.name().ends_with(']'));
        let traces = own.into_iter().flat_map(|item| Trace::all_in(&path, item));
        let rows: Vec<_> = traces
            .take(room.min(MOST_TRACES_IN_A_GROUP))
            .map(|trace| Row::Trace(trace.relative_to(&path)))
            .collect();
        room -= rows.len();
        if !rows.is_empty() {
            groups.push(Row::group(title(&path), open && groups.is_empty(), rows));
        }
        if room == 0 {
            break;
        }
    }
    groups
}

/// A long title would widen GTKWave's list of names until the values beside them are out of sight.
fn title(path: &str) -> String {
    const MOST_LETTERS: usize = 26;
    let mut tail = path;
    while let Some((_, rest)) = tail.split_once('.').filter(|_| tail.len() > MOST_LETTERS) {
        tail = rest;
    }
    if tail == path { path.into() } else { format!("...{tail}") }
}
