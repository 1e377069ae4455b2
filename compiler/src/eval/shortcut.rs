//! The commonest calls on an object of one-word values, recognised once so that running one walks no term.
//!
//! A shortcut does exactly what `Library::call` would, or else nothing.

use super::library::{MAX_OBJECT_SIZE, slot_index};
use super::{Boxed, Library, Value, low_mask};
use crate::ir::{Arg, Edit, Method, Step, SystemOp, Term};

#[derive(Clone, Copy)]
pub struct Shortcut {
    action: Action,
    operands: [Word; 2],
    /// The bits of its result.
    mask: u64,
}

#[derive(Clone, Copy)]
enum Action {
    Size,
    Index,
    Lookup,
    Exists,
    SetElement,
    SetKey,
    PushBack,
    PopFront,
}

#[derive(Clone, Copy)]
enum Word {
    Arg(u32),
    Const(u64),
}

impl Shortcut {
    pub fn of(op: &SystemOp) -> Option<Shortcut> {
        let (action, terms, width) = match op {
            SystemOp::Evaluate { term: Term::Apply(method, terms), width: width @ ..=64 } => {
                let [Term::Object(Arg { offset: 0, .. }), terms @ ..] = &terms[..] else { return None };
                let action = match method {
                    Method::Size => Action::Size,
                    Method::Index => Action::Index,
                    Method::Lookup => Action::Lookup,
                    Method::Exists => Action::Exists,
                    _ => return None,
                };
                (action, terms, *width)
            }
            SystemOp::Edit { path, edit, terms, deferred: false } => {
                let action = match (&path[..], edit) {
                    ([Step::Element | Step::QueueElement], Edit::Set) => Action::SetElement,
                    ([Step::Key], Edit::Set) => Action::SetKey,
                    ([], Edit::Push { back: true }) => Action::PushBack,
                    ([], Edit::Pop { back: false }) => Action::PopFront,
                    _ => return None,
                };
                (action, &terms[..], 64)
            }
            _ => return None,
        };
        let word = |at: usize| match terms.get(at) {
            None => Some(Word::Const(0)),
            Some(&Term::Number(Arg { offset, words: 1 })) => Some(Word::Arg(offset)),
            Some(&Term::Const(Value::Word(word))) => Some(Word::Const(word)),
            Some(_) => None,
        };
        Some(Shortcut { action, operands: [word(0)?, word(1)?], mask: low_mask(width) })
    }

    /// `None` if the call needs the long way.
    #[inline]
    pub fn run(&self, library: &mut Library, args: &[u64], outs: &mut [u64]) -> Option<()> {
        let word = |at: usize| match self.operands[at] {
            Word::Arg(offset) => args[offset as usize],
            Word::Const(word) => word,
        };
        let handle = args[0];
        let slot = library.slots.get_mut(slot_index(handle)).filter(|slot| slot.deferred.is_empty())?;
        let replace = |old: &mut Value| std::mem::replace(old, Value::Word(word(1))) != Value::Word(word(1));
        let mut read = |result: u64| {
            outs[0] = result & self.mask;
            Some(())
        };
        let changed = match (self.action, slot.value.boxed_mut()?) {
            (Action::Size, Boxed::List(items)) => return read(items.len() as u64),
            (Action::Index, Boxed::List(items) | Boxed::Record(items)) => {
                return read(items.get(word(0) as usize)?.word());
            }
            (Action::Lookup, Boxed::Map(map)) => return read(map.get(&Value::Word(word(0))).word()),
            (Action::Exists, Boxed::Map(map)) => return read(map.contains(&Value::Word(word(0))).into()),
            (Action::SetElement, Boxed::List(items)) => replace(items.get_mut(word(0) as usize)?),
            (Action::SetKey, Boxed::Map(map)) => {
                let (value, is_new) = map.entry(Value::Word(word(0)));
                replace(value) | is_new
            }
            (Action::PushBack, Boxed::List(items)) if items.len() < MAX_OBJECT_SIZE => {
                items.push_back(Value::Word(word(0)));
                true
            }
            (Action::PopFront, Boxed::List(items)) => {
                items.pop_front()?.store(&mut outs[1..]);
                true
            }
            _ => return None,
        };
        outs[0] = if changed { slot.renew(handle) } else { handle };
        Some(())
    }
}
