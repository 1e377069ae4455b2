//! Counts of lines, branches and `cover` statements by their place in the sources, summed over
//! instances, runs and testbenches, and their LCOV form.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use warptick_compiler::ir::{CoverKind, Design};

/// A line, a column, and a hash of the text there, which tells apart the statements of one macro.
type Place = (u32, u32, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Point {
    Line(Place),
    Branch(Place, u32),
    Statement(Place),
}

/// By file.
#[derive(Default)]
pub struct Coverage(BTreeMap<String, BTreeMap<Point, u64>>);

impl Coverage {
    pub fn of(design: &Design, hits: &[u64]) -> Self {
        let mut coverage = Self::default();
        for (point, &count) in design.cover_points.iter().zip(hits).filter(|(point, _)| !point.span.is_none())
        {
            let location = design.sources.location(point.span);
            let text = design.sources.text(point.span).as_bytes();
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text[..text.len().min(256)]);
            let place = (location.line, location.column, hash);
            let point = match point.kind {
                CoverKind::Line => Point::Line(place),
                CoverKind::Branch(way) => Point::Branch(place, way),
                CoverKind::Statement => Point::Statement(place),
            };
            *coverage.0.entry(location.path).or_default().entry(point).or_default() += count;
        }
        coverage
    }

    pub fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for (path, points) in parts.flat_map(|part| &part.0) {
            let file = sum.0.entry(path.clone()).or_default();
            points.iter().for_each(|(&point, count)| *file.entry(point).or_default() += count);
        }
        sum
    }

    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (path, points) in &self.0 {
            let (lines, branches) = (lines(points), branches(points));
            // Writing to a string cannot fail.
            let _ = writeln!(text, "TN:\nSF:{path}");
            for (block, ((line, ..), ways)) in branches.iter().enumerate() {
                let reached = ways.iter().any(|&count| count > 0);
                for (way, count) in ways.iter().enumerate() {
                    let taken = if reached { count.to_string() } else { "-".into() };
                    let _ = writeln!(text, "BRDA:{line},{block},{way},{taken}");
                }
            }
            let (hit, found) = tally(branches.into_values().flatten());
            let _ = writeln!(text, "BRF:{found}\nBRH:{hit}");
            text.extend(lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
            let (hit, found) = tally(lines.into_values());
            let _ = writeln!(text, "LF:{found}\nLH:{hit}\nend_of_record");
        }
        text
    }

    pub fn summary(&self) -> String {
        let statements = self.0.iter().flat_map(|(path, points)| {
            points.iter().filter_map(move |(point, &count)| match point {
                Point::Statement((line, column, _)) => Some((format!("    {path}:{line}:{column}\n"), count)),
                _ => None,
            })
        });
        let share = |(hit, found)| format!("{hit} of {found}");
        let mut text = format!(
            "\ncoverage: {} lines, {} branches, {} cover statements\n",
            share(tally(self.0.values().flat_map(|points| lines(points).into_values()))),
            share(tally(self.0.values().flat_map(|points| branches(points).into_values().flatten()))),
            share(tally(statements.clone().map(|(_, count)| count))),
        );
        let missed: String = statements.filter(|&(_, count)| count == 0).map(|(place, _)| place).collect();
        if !missed.is_empty() {
            text += &format!("cover statements never hit:\n{missed}");
        }
        text
    }
}

/// A line counts as often as the most often reached statement or decision on it.
fn lines(points: &BTreeMap<Point, u64>) -> BTreeMap<u32, u64> {
    let statements = points.iter().filter_map(|(point, &count)| match point {
        Point::Line(place) => Some((*place, count)),
        _ => None,
    });
    let decisions = branches(points).into_iter().map(|(place, ways)| (place, ways.iter().sum()));
    let mut lines = BTreeMap::new();
    for ((line, ..), count) in statements.chain(decisions) {
        let most = lines.entry(line).or_default();
        *most = count.max(*most);
    }
    lines
}

fn branches(points: &BTreeMap<Point, u64>) -> BTreeMap<Place, Vec<u64>> {
    let mut branches: BTreeMap<Place, Vec<u64>> = BTreeMap::new();
    for (point, &count) in points {
        if let Point::Branch(place, _) = point {
            branches.entry(*place).or_default().push(count);
        }
    }
    branches
}

/// How many of the counts are above zero, and how many there are.
fn tally(counts: impl Iterator<Item = u64>) -> (usize, usize) {
    counts.fold((0, 0), |(hit, found), count| (hit + usize::from(count > 0), found + 1))
}
