//! Views that someone has composed for a module, kept as TOML. They name signals from the module down and
//! leave widths, array sizes and the place of the instance open, so one view serves every use of the module.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::automatic::breadth_first;
use super::row::{Colour, Name, Names, Radix, Row, Trace};
use crate::{Error, Field, Item, Scope, ScopeKind};

const VERSION: u32 = 1;
/// Of the elements that one `[*]` stands for, unless the view says otherwise.
const MOST_ELEMENTS: usize = 16;
/// A translate file lists each value, so `other` stands for those below this.
const OTHER_VALUES: u64 = 256;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../views/", $name, ".toml")))),*] };
}

const BUILT_IN: &[(&str, &str)] = built_in!("context", "counters", "dram", "gpu", "mshr", "partition", "sm");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Curated {
    #[serde(skip)]
    name: String,
    version: u32,
    module: String,
    cycles: Option<u64>,
    focus: Option<String>,
    elements: Option<usize>,
    #[serde(default, rename = "palette")]
    palettes: BTreeMap<String, BTreeMap<String, Look>>,
    #[serde(rename = "group")]
    groups: Vec<Group>,
}

/// How to show the value that its key names: a member of an enum, a decimal number, or `other` for the rest.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Look {
    text: Option<String>,
    fill: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    title: String,
    /// The group is repeated for each scope that this matches, and its signals are named from there.
    each: Option<String>,
    #[serde(default)]
    closed: bool,
    signals: Vec<Entry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    path: String,
    label: Option<String>,
    radix: Option<Radix>,
    colour: Option<Colour>,
    palette: Option<String>,
}

pub(super) struct Applied {
    pub rows: Vec<Row>,
    pub cycles: Option<u64>,
    pub focus: Option<Field>,
}

/// An item that a pattern matched.
struct Match<'a> {
    parent: String,
    item: &'a Item,
    /// What each `[*]` stood for.
    indices: Vec<&'a str>,
}

impl Curated {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = std::fs::read(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        Self::parse(&path.display().to_string(), &String::from_utf8_lossy(&text))
    }

    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        let problem = |problem| Error::View { name: name.into(), problem };
        let view: Self = toml::from_str(text).map_err(|error| problem(format!("is not valid: {error}")))?;
        if view.version != VERSION {
            return Err(problem(format!("has version {}, but this release reads {VERSION}", view.version)));
        }
        Ok(Self { name: name.into(), ..view })
    }

    /// The views of the `views` folder.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN
            .iter()
            .map(|(name, text)| Self::parse(name, text).expect("the tests read each built-in view"))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Shows the outermost instance of the view's module. Fails if a signal that it names is not there.
    pub(super) fn apply(&self, roots: &[Scope]) -> Result<Applied, Error> {
        let (path, instance) =
            breadth_first(roots).find(|(_, scope)| self.is_for(scope)).ok_or_else(|| {
                self.problem(format!("is for the module `{}`, but no instance of it is traced", self.module))
            })?;
        self.apply_to(&path, instance)
    }

    fn is_for(&self, scope: &Scope) -> bool {
        matches!(&scope.kind, ScopeKind::Instance(module) if *module == self.module)
    }

    fn apply_to(&self, path: &str, instance: &Scope) -> Result<Applied, Error> {
        let mut rows = Vec::new();
        for group in &self.groups {
            let Some(each) = &group.each else {
                rows.push(self.group(group, &group.title, path, instance)?);
                continue;
            };
            for found in self.find(path, instance, each)? {
                let Item::Scope(scope) = found.item else {
                    return Err(
                        self.problem(format!("has `each = \"{each}\"`, which is a signal, not a scope"))
                    );
                };
                let path = format!("{}.{}", found.parent, scope.name);
                rows.push(self.group(group, &fill_in(&group.title, &found.indices), &path, scope)?);
            }
        }
        let focus = self.focus.as_ref().map(|focus| self.find(path, instance, focus)).transpose()?;
        let focus = focus.and_then(|found| Some(Trace::all_in("", found[0].item).first()?.signal.field));
        Ok(Applied { rows, cycles: self.cycles, focus })
    }

    fn group(&self, group: &Group, title: &str, path: &str, scope: &Scope) -> Result<Row, Error> {
        let mut rows = Vec::new();
        for entry in &group.signals {
            for found in self.find(path, scope, &entry.path)? {
                for trace in Trace::all_in(&found.parent, found.item) {
                    let member = &trace.path[found.parent.len() + 1 + found.item.name().len()..];
                    let label = entry.label.as_ref().map(|label| fill_in(label, &found.indices) + member);
                    let mut trace = trace.relative_to(path);
                    trace.label = label.or(trace.label);
                    trace.radix = entry.radix.unwrap_or(trace.radix);
                    trace.colour = entry.colour;
                    if let Some(palette) = &entry.palette {
                        trace.names = Some(self.paint(palette, &mut trace)?);
                    }
                    rows.push(Row::Trace(trace));
                }
            }
        }
        Ok(Row::group(title, !group.closed, rows))
    }

    /// The names that `trace` has, changed as the palette says.
    fn paint(&self, title: &str, trace: &mut Trace) -> Result<Names, Error> {
        let palette =
            self.palettes.get(title).ok_or_else(|| self.problem(format!("has no palette `{title}`")))?;
        let mut entries = trace.names.take().map_or_else(Vec::new, |names| names.entries);
        for (key, look) in palette.iter().filter(|(key, _)| *key != "other") {
            let index = match (entries.iter().position(|name| name.text == *key), key.parse()) {
                (Some(index), _) => index,
                (None, Ok(value)) => {
                    entries.retain(|name| name.value != [value]);
                    entries.push(Name { value: vec![value], text: key.clone(), fill: None });
                    entries.len() - 1
                }
                (None, Err(_)) => {
                    return Err(self.problem(format!("colours `{key}`, which {} cannot be", trace.path)));
                }
            };
            entries[index].text = look.text.as_ref().unwrap_or(key).clone();
            entries[index].fill = look.fill.clone();
        }
        if let Some(look) = palette.get("other") {
            for value in 0..OTHER_VALUES.min(1 << trace.signal.field.width.min(63)) {
                if entries.iter().all(|name| name.value != [value]) {
                    let text = look.text.clone().unwrap_or_else(|| value.to_string());
                    entries.push(Name { value: vec![value], text, fill: look.fill.clone() });
                }
            }
        }
        Ok(Names { title: title.into(), entries })
    }

    /// The items below `scope`, which is at `path`, that `pattern` names. There is at least one.
    fn find<'a>(&self, path: &str, scope: &'a Scope, pattern: &str) -> Result<Vec<Match<'a>>, Error> {
        let mut scopes = vec![(path.to_string(), scope, Vec::new())];
        let mut found = Vec::new();
        for segment in pattern.split('.') {
            found.clear();
            for (parent, scope, outer) in std::mem::take(&mut scopes) {
                let matches =
                    scope.items.iter().filter_map(|item| Some((item, indices(segment, item.name())?)));
                for (item, inner) in matches.take(self.elements.unwrap_or(MOST_ELEMENTS)) {
                    let indices = [outer.as_slice(), &inner].concat();
                    if let Item::Scope(scope) = item {
                        scopes.push((format!("{parent}.{}", scope.name), scope, indices.clone()));
                    }
                    found.push(Match { parent: parent.clone(), item, indices });
                }
            }
        }
        if found.is_empty() {
            return Err(self.problem(format!("names `{pattern}`, which is not traced in {path}")));
        }
        Ok(found)
    }

    fn problem(&self, problem: String) -> Error {
        Error::View { name: self.name.clone(), problem }
    }
}

/// The built-in view of the outermost instance that has one. A module that only shares its name has none.
pub(super) fn best_built_in(roots: &[Scope]) -> Option<Applied> {
    let views: Vec<_> = Curated::built_in().collect();
    breadth_first(roots)
        .find_map(|(path, scope)| views.iter().find(|view| view.is_for(scope))?.apply_to(&path, scope).ok())
}

/// If `name` fits `segment`, the index that it has at each `[*]`.
fn indices<'a>(segment: &str, name: &'a str) -> Option<Vec<&'a str>> {
    let (mut pattern, mut parts) = (segment.split('['), name.split('['));
    let mut indices = Vec::new();
    loop {
        match (pattern.next(), parts.next()) {
            (None, None) => return Some(indices),
            (Some("*]"), Some(index)) => indices.push(index.trim_end_matches(']')),
            (expected, part) if expected == part => {}
            _ => return None,
        }
    }
}

fn fill_in(template: &str, indices: &[&str]) -> String {
    indices.iter().fold(template.into(), |text: String, index| text.replacen("{}", index, 1))
}
