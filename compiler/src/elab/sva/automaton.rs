//! Turns a property into a deterministic automaton that follows one attempt.
//!
//! A state is what the attempt still has to see: the derivative of the property by the cycles so far. Many
//! attempts then run at once as the set of their states, and each passes or fails exactly once.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A boolean of the property, by number.
pub type Atom = usize;

/// The most decisions in one automaton.
pub const MOST_DECISIONS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sequence {
    /// Matches no cycles at all.
    Empty,
    /// One cycle in which the atom holds, or any cycle.
    Cycle(Option<Atom>),
    /// `##1`
    Then(Rc<Sequence>, Rc<Sequence>),
    /// `##0`
    Fuse(Rc<Sequence>, Rc<Sequence>),
    Or(Rc<Sequence>, Rc<Sequence>),
    And(Rc<Sequence>, Rc<Sequence>),
    Throughout(Atom, Rc<Sequence>),
    /// The least and the most times.
    Repeat(Rc<Sequence>, u32, Option<u32>),
}

/// The ways in which a sequence may still match.
type Threads = BTreeSet<Sequence>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Property {
    Decided(bool),
    Matches(Threads),
    /// The consequent starts at `every` match, which makes it an implication, or else at some match.
    Follows {
        antecedent: Threads,
        consequent: Rc<Property>,
        every: bool,
    },
    /// All of them if `every`, or else one.
    Among {
        parts: BTreeSet<Property>,
        every: bool,
    },
    Not(Rc<Property>),
    If(Atom, Rc<Property>, Rc<Property>),
}

/// What one cycle does to an attempt.
#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Ends(bool),
    Goes(usize),
    /// If the atom holds, and if not.
    Asks(Atom, Box<Decision>, Box<Decision>),
}

/// The atoms that have been asked about in this cycle.
type Known<'a> = &'a [(Atom, bool)];

/// Its value, or else the atom to ask about.
fn holds(atom: Atom, known: Known) -> Result<bool, Atom> {
    known.iter().find(|answer| answer.0 == atom).map(|answer| answer.1).ok_or(atom)
}

impl Sequence {
    pub fn then(self, next: Sequence) -> Sequence {
        match (self, next) {
            (Sequence::Empty, only) | (only, Sequence::Empty) => only,
            // Leaning to the right gives equal states one form.
            (Sequence::Then(first, second), next) => {
                Sequence::Then(first, Rc::unwrap_or_clone(second).then(next).into())
            }
            (first, next) => Sequence::Then(first.into(), next.into()),
        }
    }

    pub fn repeated(self, least: u32, most: Option<u32>) -> Sequence {
        match most {
            Some(0) => Sequence::Empty,
            _ => Sequence::Repeat(self.into(), least, most),
        }
    }

    /// `self ##[least:most] next`
    pub fn delayed(self, least: u32, most: Option<u32>, next: Sequence) -> Sequence {
        let fused = Sequence::Fuse(self.clone().into(), next.clone().into());
        if most == Some(0) {
            return fused;
        }
        let gap = Sequence::Cycle(None).repeated(least.saturating_sub(1), most.map(|most| most - 1));
        let later = self.then(gap.then(next));
        if least == 0 { Sequence::Or(fused.into(), later.into()) } else { later }
    }

    /// Whether it can match without another cycle.
    fn may_end(&self) -> bool {
        match self {
            Sequence::Empty => true,
            Sequence::Cycle(_) | Sequence::Fuse(..) => false,
            Sequence::Then(a, b) | Sequence::And(a, b) => a.may_end() && b.may_end(),
            Sequence::Or(a, b) => a.may_end() || b.may_end(),
            Sequence::Throughout(_, inner) => inner.may_end(),
            Sequence::Repeat(inner, least, _) => *least == 0 || inner.may_end(),
        }
    }

    /// What may be left of it after this cycle.
    fn advance(&self, known: Known) -> Result<Vec<Sequence>, Atom> {
        let only_if =
            |condition: bool, other: &Sequence| if condition { other.advance(known) } else { Ok(Vec::new()) };
        Ok(match self {
            Sequence::Empty => Vec::new(),
            Sequence::Cycle(Some(atom)) | Sequence::Throughout(atom, _) if !holds(*atom, known)? => {
                Vec::new()
            }
            Sequence::Cycle(_) => vec![Sequence::Empty],
            Sequence::Or(a, b) => [a.advance(known)?, b.advance(known)?].concat(),
            Sequence::Then(a, b) => {
                let inside = a.advance(known)?.into_iter().map(|rest| rest.then(Sequence::clone(b)));
                inside.chain(only_if(a.may_end(), b)?).collect()
            }
            Sequence::Fuse(a, b) => {
                let rests = a.advance(known)?;
                let after = only_if(rests.iter().any(Sequence::may_end), b)?;
                let inside = rests.into_iter().filter(|rest| *rest != Sequence::Empty);
                inside.map(|rest| Sequence::Fuse(rest.into(), b.clone())).chain(after).collect()
            }
            Sequence::And(a, b) => {
                let mut rests = [only_if(a.may_end(), b)?, only_if(b.may_end(), a)?].concat();
                for left in a.advance(known)? {
                    rests.extend(b.advance(known)?.into_iter().map(|right| match (left.clone(), right) {
                        (Sequence::Empty, only) | (only, Sequence::Empty) => only,
                        (left, right) => Sequence::And(left.into(), right.into()),
                    }));
                }
                rests
            }
            Sequence::Throughout(atom, inner) => {
                let guard = |rest| {
                    if rest == Sequence::Empty { rest } else { Sequence::Throughout(*atom, Rc::new(rest)) }
                };
                inner.advance(known)?.into_iter().map(guard).collect()
            }
            Sequence::Repeat(inner, least, most) => {
                let again =
                    Sequence::clone(inner).repeated(least.saturating_sub(1), most.map(|most| most - 1));
                inner.advance(known)?.into_iter().map(|rest| rest.then(again.clone())).collect()
            }
        })
    }

    /// It as a wait of up to so many cycles, and what follows.
    fn window(&self) -> (&Sequence, u32) {
        match self {
            Sequence::Then(wait, next)
                if let Sequence::Repeat(cycle, 0, most) = &**wait
                    && **cycle == Sequence::Cycle(None) =>
            {
                (next, most.unwrap_or(u32::MAX))
            }
            _ => (self, 0),
        }
    }
}

/// Whether any thread matches in this cycle, and the threads that go on.
fn advance_all(threads: &Threads, known: Known) -> Result<(bool, Threads), Atom> {
    let mut rests = Threads::new();
    for thread in threads {
        rests.extend(thread.advance(known)?);
    }
    let matched = rests.iter().any(Sequence::may_end);
    rests.remove(&Sequence::Empty);
    // Of two waits for one thing, the longer matches whenever the shorter does.
    let is_covered =
        |a: &Sequence| rests.iter().any(|b| a.window().0 == b.window().0 && a.window().1 < b.window().1);
    Ok((matched, rests.iter().filter(|rest| !is_covered(rest)).cloned().collect()))
}

impl Property {
    pub fn among(all: impl IntoIterator<Item = Property>, every: bool) -> Property {
        let mut parts = BTreeSet::new();
        for part in all {
            match part {
                Property::Decided(verdict) if verdict == every => {}
                Property::Decided(_) => return part,
                Property::Among { parts: inner, every: same } if same == every => parts.extend(inner),
                _ => drop(parts.insert(part)),
            }
        }
        // Of two deadlines for one thing, only the nearer counts if both must be met, and else only the farther.
        let deadlines: Vec<_> = parts.iter().filter_map(Property::deadline).collect();
        let is_moot = |(what, cycles): (&Sequence, u32)| {
            deadlines
                .iter()
                .any(|&(other, limit)| other == what && limit != cycles && (limit < cycles) == every)
        };
        let mut parts: BTreeSet<_> =
            parts.iter().filter(|part| !part.deadline().is_some_and(is_moot)).cloned().collect();
        match parts.len() {
            0 | 1 => parts.pop_first().unwrap_or(Property::Decided(every)),
            _ => Property::Among { parts, every },
        }
    }

    fn deadline(&self) -> Option<(&Sequence, u32)> {
        match self {
            Property::Matches(threads) if threads.len() == 1 => {
                threads.first().map(Sequence::window).filter(|(what, _)| matches!(what, Sequence::Cycle(_)))
            }
            _ => None,
        }
    }

    fn advance(&self, known: Known) -> Result<Property, Atom> {
        Ok(match self {
            Property::Decided(_) => self.clone(),
            Property::Matches(threads) => match advance_all(threads, known)? {
                (false, rests) if !rests.is_empty() => Property::Matches(rests),
                (matched, _) => Property::Decided(matched),
            },
            &Property::Follows { ref antecedent, ref consequent, every } => {
                let (matched, antecedent) = advance_all(antecedent, known)?;
                let started = matched.then(|| consequent.advance(known)).transpose()?;
                let waiting = (!antecedent.is_empty()).then(|| Property::Follows {
                    antecedent,
                    consequent: consequent.clone(),
                    every,
                });
                Property::among(started.into_iter().chain(waiting), every)
            }
            Property::Among { parts, every } => Property::among(
                parts.iter().map(|part| part.advance(known)).collect::<Result<Vec<_>, _>>()?,
                *every,
            ),
            Property::Not(inner) => match inner.advance(known)? {
                Property::Decided(verdict) => Property::Decided(!verdict),
                rest => Property::Not(rest.into()),
            },
            Property::If(atom, then, otherwise) => {
                if holds(*atom, known)? { then } else { otherwise }.advance(known)?
            }
        })
    }
}

/// The decision of each state. A new attempt is in state 0, and nothing leads back there. `None` if it is too large.
pub fn build(property: Property) -> Option<Vec<Decision>> {
    let mut builder =
        Builder { states: vec![property], numbers: FxHashMap::default(), budget: MOST_DECISIONS };
    let mut decisions = Vec::new();
    while let Some(state) = builder.states.get(decisions.len()).cloned() {
        decisions.push(builder.decide(&state, &mut Vec::new())?);
    }
    Some(decisions)
}

struct Builder {
    states: Vec<Property>,
    numbers: FxHashMap<Property, usize>,
    budget: usize,
}

impl Builder {
    fn decide(&mut self, state: &Property, known: &mut Vec<(Atom, bool)>) -> Option<Decision> {
        self.budget = self.budget.checked_sub(1)?;
        Some(match state.advance(known) {
            Ok(Property::Decided(verdict)) => Decision::Ends(verdict),
            Ok(next) => Decision::Goes(*self.numbers.entry(next).or_insert_with_key(|next| {
                self.states.push(next.clone());
                self.states.len() - 1
            })),
            Err(atom) => {
                let [then, otherwise] = [true, false].map(|answer| {
                    known.push((atom, answer));
                    let decision = self.decide(state, known);
                    known.pop();
                    decision
                });
                match (then?, otherwise?) {
                    (then, otherwise) if then == otherwise => then,
                    (then, otherwise) => Decision::Asks(atom, then.into(), otherwise.into()),
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each cycle, one bit for each atom.
    type Trace = [u64];

    /// The cycles just after each match that starts at `start`, straight from the standard's definitions.
    fn ends(sequence: &Sequence, trace: &Trace, start: usize) -> BTreeSet<usize> {
        let is_set = |atom: Atom, at: usize| trace[at] >> atom & 1 == 1;
        let from =
            |starts: BTreeSet<usize>, next| starts.into_iter().flat_map(|at| ends(next, trace, at)).collect();
        match sequence {
            Sequence::Empty => [start].into(),
            Sequence::Cycle(atom) => {
                atom.is_none_or(|atom| is_set(atom, start)).then_some(start + 1).into_iter().collect()
            }
            Sequence::Then(a, b) => from(ends(a, trace, start), b),
            Sequence::Fuse(a, b) => {
                let shared = ends(a, trace, start).into_iter().filter(|&end| end > start).map(|end| end - 1);
                shared.flat_map(|at| ends(b, trace, at).into_iter().filter(move |&end| end > at)).collect()
            }
            Sequence::Or(a, b) => &ends(a, trace, start) | &ends(b, trace, start),
            Sequence::And(a, b) => {
                let others = ends(b, trace, start);
                ends(a, trace, start)
                    .iter()
                    .flat_map(|end| others.iter().map(move |other| *end.max(other)))
                    .collect()
            }
            Sequence::Throughout(atom, inner) => ends(inner, trace, start)
                .into_iter()
                .filter(|&end| (start..end).all(|at| is_set(*atom, at)))
                .collect(),
            Sequence::Repeat(inner, least, most) => {
                let rounds = std::iter::successors(Some([start].into()), |reached: &BTreeSet<_>| {
                    Some(from(reached.clone(), inner))
                });
                rounds
                    .take(most.expect("it is bounded") as usize + 1)
                    .skip(*least as usize)
                    .flatten()
                    .collect()
            }
        }
    }

    fn below(state: &mut u64, count: u32) -> u32 {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*state >> 33) as u32 % count
    }

    fn random_sequence(state: &mut u64, depth: u32) -> Sequence {
        if depth == 0 {
            return Sequence::Cycle(Some(below(state, 3) as Atom));
        }
        let [a, b] = [depth - 1, below(state, depth)].map(|depth| random_sequence(state, depth));
        let least = below(state, 3);
        let most = Some(least + below(state, 3));
        match below(state, 7) {
            0 => Sequence::Or(a.into(), b.into()),
            1 => Sequence::And(a.into(), b.into()),
            2 => Sequence::Throughout(below(state, 3) as Atom, a.into()),
            3 => a.repeated(least, most),
            _ => a.delayed(least, most, b),
        }
    }

    fn verdict(decisions: &[Decision], trace: &Trace) -> bool {
        let (mut decision, mut cycle) = (&decisions[0], 0);
        loop {
            match decision {
                Decision::Ends(passed) => return *passed,
                Decision::Goes(state) => (decision, cycle) = (&decisions[*state], cycle + 1),
                Decision::Asks(atom, then, otherwise) => {
                    decision = if trace[cycle] >> atom & 1 == 1 { then } else { otherwise }
                }
            }
        }
    }

    #[test]
    fn random_implications_get_the_verdict_of_the_definitions() {
        let (state, mut verdicts) = (&mut 1, [0, 0]);
        for _ in 0..500 {
            let [before, after] = [1, 2].map(|depth| random_sequence(state, depth));
            let consequent = Property::Matches([after.clone()].into()).into();
            let decisions =
                build(Property::Follows { antecedent: [before.clone()].into(), consequent, every: true })
                    .unwrap();
            for _ in 0..20 {
                let trace: Vec<u64> = (0..64).map(|_| (below(state, 8) | below(state, 8)).into()).collect();
                let is_answered =
                    |end: usize| end == 0 || ends(&after, &trace, end - 1).iter().any(|&last| last >= end);
                let expected = ends(&before, &trace, 0).into_iter().all(is_answered);
                assert_eq!(verdict(&decisions, &trace), expected, "{before:?} |-> {after:?} on {trace:?}");
                verdicts[usize::from(expected)] += 1;
            }
        }
        assert!(verdicts.iter().all(|&count| count > 1000), "{verdicts:?}");
    }

    #[test]
    fn windows_in_a_row_do_not_multiply_into_subsets() {
        let window = |first, atom| Sequence::delayed(first, 1, Some(30), Sequence::Cycle(Some(atom)));
        let consequent = Property::Matches([window(Sequence::Cycle(None), 2)].into()).into();
        let antecedent = [window(Sequence::Cycle(Some(0)), 1)].into();
        assert!(build(Property::Follows { antecedent, consequent, every: true }).unwrap().len() < 1000);
    }
}
