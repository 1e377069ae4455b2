//! Refuses two drivers of one bit. Only bits that both are sure to name count, so two processes may
//! write one memory at computed addresses.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use warptick_dsl::{Diagnostic, Span};

use crate::analysis::bits_of_place;
use crate::elab::context::Elaborator;
use crate::elab::reads::reads_any;
use crate::elab::units::instance_path;
use crate::ir::{self, ExprId, Kind, ModuleId, Path, Place, Shape, Start, Stmt, Storage, Timing, VarId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Continuous,
    /// `always_comb`, `always_ff` or `always_latch`
    Exclusive,
    Always,
    /// An `initial` that goes on past time 0. One that only sets starting values is no driver.
    Stimulus,
}

impl Class {
    fn clashes_with(self, other: Class) -> bool {
        matches!(
            (self.min(other), self.max(other)),
            (Class::Continuous, _) | (Class::Exclusive, Class::Exclusive | Class::Always)
        )
    }
}

/// Bits that one process writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    start: u64,
    end: u64,
    class: Class,
    span: Span,
    /// Tells the processes apart, among the claims to one variable.
    driver: (Source, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Here,
    /// The module that declares the variable, when that is another.
    Owner,
    /// An instance, through an interface port.
    Child(ir::InstanceId),
}

/// By the way to the variable's instance, and the variable there.
type Claims = FxHashMap<(Path, VarId), Vec<Claim>>;

impl Elaborator<'_> {
    pub(super) fn check_drivers(&mut self, units: &[ModuleId]) {
        let mut done = FxHashMap::default();
        units.iter().for_each(|&unit| self.check_unit(unit, &mut done));
    }

    /// Checks a module after its children. `done` gets the claims of it and of those below it.
    fn check_unit(&mut self, unit: ModuleId, done: &mut FxHashMap<ModuleId, Claims>) {
        if done.contains_key(&unit) {
            return;
        }
        let mut claims = self.visit_scope(self.units[unit].scope, |this| this.own_claims());
        for instance in self.modules[unit].instances.keys() {
            let child = &self.modules[unit].instances[instance];
            let (child, has_links) = (child.module, !child.links.is_empty());
            self.check_unit(child, done);
            for ((path, var), inner) in done[&child].iter().filter(|_| has_links) {
                if let (Start::Link(_), Some(path)) =
                    (path.start, self.join(unit, &instance_path(instance), path))
                {
                    // They do not clash among themselves, so they can pass for one driver.
                    let lifted =
                        inner.iter().map(|&claim| Claim { driver: (Source::Child(instance), 0), ..claim });
                    claims.entry((path, *var)).or_default().extend(lifted);
                }
            }
        }
        let mut errors = Vec::new();
        for ((path, var), own) in &mut claims {
            let Some(owner) = self.unit_at(unit, path) else { continue };
            let theirs = done
                .get(&owner)
                .filter(|_| path.start == Start::Here)
                .and_then(|all| all.get(&(Path::default(), *var)));
            let theirs =
                theirs.into_iter().flatten().map(|&claim| Claim { driver: (Source::Owner, 0), ..claim });
            let clash = first_clash(own.iter().copied().chain(theirs).collect());
            errors.extend(clash.and_then(|clash| two_drivers(&self.modules[owner].code.vars[*var], clash)));
            // Copies from many instances would otherwise multiply up the hierarchy.
            let mut seen = BTreeSet::new();
            if path.start != Start::Here {
                own.retain(|claim| seen.insert((claim.start, claim.end, claim.class, claim.span)));
            }
        }
        errors.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        self.report_in(unit, errors);
        done.insert(unit, claims);
    }

    fn own_claims(&self) -> Claims {
        let (module, mut claims) = (&self.modules[self.at.unit], Claims::default());
        for (index, process) in module.processes.iter().enumerate() {
            let waits = |stmt: &Stmt| matches!(stmt, Stmt::Delay(_) | Stmt::Wait(_) | Stmt::WaitUntil { .. });
            let class = match process.kind {
                Kind::Continuous => Class::Continuous,
                _ if self.units[self.at.unit].exclusive.contains(&index) => Class::Exclusive,
                Kind::Combinational | Kind::Clocked(_) | Kind::Thread { always: true } => Class::Always,
                Kind::Thread { always: false } if ir::contains(&process.body, &waits) => Class::Stimulus,
                _ => continue,
            };
            let has_loop = ir::contains(&process.body, &Stmt::is_loop);
            let mut claim = |stmt: &Stmt, sweep| {
                let &Stmt::Assign { place, value, timing, span } = stmt else { return };
                let info = &module.code.vars[place.var];
                // Processes commonly share one `integer` as the variable of their loops.
                let is_integer =
                    |it: &ir::Signal| *it.shape == Shape::Vector { left: 31, right: 0, signed: true };
                let counts = has_loop
                    && timing == Timing::Blocking
                    && info.len.is_none()
                    && info.signal.as_deref().is_some_and(is_integer);
                let key = match &info.storage {
                    _ if span.is_none() || counts => return,
                    Storage::Static => (Path::default(), place.var),
                    Storage::Remote(path, var) => (path.clone(), *var),
                    Storage::Local | Storage::Table(_) => return,
                };
                if let Some(Range { start, end }) =
                    self.sure_bits(place, self.width(value), sweep).filter(|bits| !bits.is_empty())
                {
                    claims.entry(key).or_default().push(Claim {
                        start,
                        end,
                        class,
                        span,
                        driver: (Source::Here, index),
                    });
                }
            };
            ir::walk(&process.body, &mut |stmt| match stmt {
                Stmt::For { var, count, body, .. } => {
                    body.iter().for_each(|inner| claim(inner, Some((*var, *count))))
                }
                _ => claim(stmt, None),
            });
        }
        claims
    }

    /// The bits of a fixed place; or with the variable and count of a loop, the elements that it fills.
    fn sure_bits(&self, place: Place, width: u32, sweep: Option<(VarId, u64)>) -> Option<Range<u64>> {
        let code = &self.modules[self.at.unit].code;
        let Some((counter, count)) = sweep else {
            let (bits, exact) = bits_of_place(code, &place, width);
            return exact.then_some(bits);
        };
        let follows_counter = |&index: &ExprId| !reads_any(&code.exprs, [index], |var| var != counter);
        let (low, high) =
            self.bounds(place.index.filter(follows_counter).filter(|_| place.offset.is_none())?);
        let (fits, width) = (high < code.vars[place.var].len?.into(), u64::from(width));
        (fits && high - low + 1 == count.into()).then(|| low as u64 * width..(high as u64 + 1) * width)
    }
}

fn first_clash(mut claims: Vec<Claim>) -> Option<[Claim; 2]> {
    claims.sort_unstable();
    // Of each class, the claim so far that reaches furthest.
    let mut furthest = [None::<Claim>; 4];
    for claim in claims {
        let clashes = |other: &Claim| {
            other.end > claim.start && other.driver != claim.driver && other.class.clashes_with(claim.class)
        };
        if let Some(other) = furthest.into_iter().flatten().find(clashes) {
            return Some(if other.span <= claim.span { [other, claim] } else { [claim, other] });
        }
        let own = &mut furthest[claim.class as usize];
        *own = Some(own.filter(|own| own.end >= claim.end).unwrap_or(claim));
    }
    None
}

fn two_drivers(var: &ir::Var, [earlier, later]: [Claim; 2]) -> Option<Diagnostic> {
    let signal = var.signal.as_ref()?;
    let help = match (earlier.class, later.class) {
        _ if signal.is_net => {
            "a net that resolves several drivers, as a tri-state bus does, is not supported"
        }
        (Class::Continuous, _) | (_, Class::Continuous) => {
            "bits that an `assign` or a port drives can have no other driver"
        }
        _ => "bits that an `always_comb`, `always_ff` or `always_latch` writes can have no other driver",
    };
    let error = Diagnostic::error(later.span, format!("`{}` has two drivers", signal.name)).help(help);
    Some(if earlier.span == later.span {
        error.label(later.span, "two copies of this drive the same bits")
    } else {
        error.label(earlier.span, "the other driver")
    })
}
