//! What ran and what was skipped. A long run is counted only in stretches, and the cost of each cell is the
//! optimiser's estimate.

use std::collections::BTreeMap;
use std::fmt;

use warptick_compiler::analysis::typical_cost;

use crate::program::Compiled;

/// How many source lines the profile lists.
const LINES: usize = 15;

#[derive(Clone, Debug)]
pub struct Activity {
    /// The runs of logic and clocked cells, and how many there would be if each ran once in every cycle.
    pub runs: u64,
    pub possible_runs: u64,
    /// Shares of the estimated work, the largest first: by module, and by the source line of each cell.
    pub modules: Vec<(String, f64)>,
    pub lines: Vec<(String, f64)>,
}

/// How often each cell of each unit has run, in so many cycles.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    runs: Vec<u64>,
    cycles: u64,
}

impl Tally {
    pub fn with(&self, mut runs: Vec<u64>, cycles: u64) -> Tally {
        runs.iter_mut().zip(&self.runs).for_each(|(runs, earlier)| *runs += earlier);
        Tally { runs, cycles: self.cycles + cycles }
    }
}

impl Activity {
    pub(crate) fn measure(compiled: &Compiled, tally: &Tally) -> Option<Activity> {
        compiled.jit.as_ref().filter(|_| compiled.options.profile)?;
        let (design, cycles, mut counts) = (&compiled.netlist.design, tally.cycles, tally.runs.iter());
        let (mut runs, mut possible_runs) = (0, 0);
        let (mut modules, mut lines) = (BTreeMap::new(), BTreeMap::new());
        let starts =
            design.modules.values().map(|module| (design.sources.location(module.span), &module.name));
        let starts: BTreeMap<_, _> =
            starts.map(|(at, name)| ((at.path.to_string(), at.line), name)).collect();
        for unit in &compiled.netlist.units {
            let cells = unit.cells.iter().zip(&mut counts);
            for (cell, &count) in cells.filter(|(cell, _)| cell.is_logic() || cell.is_clocked()) {
                (runs, possible_runs) = (runs + count, possible_runs + cycles * unit.roots.len() as u64);
                let work = count as f64 * f64::from(typical_cost(&unit.code, &cell.body));
                let at = design.sources.location(cell.span);
                let module = starts
                    .range(..=(at.path.to_string(), at.line))
                    .next_back()
                    .map_or(&unit.name, |(_, name)| *name);
                *modules.entry(module.clone()).or_insert(0.0) += work;
                *lines.entry(format!("{}:{}", at.path, at.line)).or_insert(0.0) += work;
            }
        }
        Some(Activity { runs, possible_runs, modules: shares(modules), lines: shares(lines) })
    }

    pub fn skipped_share(&self) -> f64 {
        1.0 - (self.runs as f64 / self.possible_runs.max(1) as f64).min(1.0)
    }
}

fn shares(work: BTreeMap<String, f64>) -> Vec<(String, f64)> {
    let total = work.values().sum::<f64>().max(1.0);
    let mut shares: Vec<_> =
        work.into_iter().filter(|entry| entry.1 > 0.0).map(|(name, work)| (name, work / total)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

/// One line about skipping; with `{:#}`, the profile too.
impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Activity { runs, possible_runs, .. } = self;
        writeln!(
            f,
            "idle logic skipped: {:.1}% ({runs} of {possible_runs} cell runs made)",
            100.0 * self.skipped_share()
        )?;
        let tables = [("module", &self.modules), ("source line", &self.lines)];
        for (title, shares) in tables.into_iter().take(if f.alternate() { 2 } else { 0 }) {
            writeln!(f, "estimated work by {title}:")?;
            shares
                .iter()
                .take(LINES)
                .try_for_each(|(name, share)| writeln!(f, "{:6.1}%  {name}", 100.0 * share))?;
        }
        Ok(())
    }
}
