//! The part of the run-time library that needs no outside world, so constant functions have it too: the
//! objects, and the calls that read and change them.
//!
//! A handle is a slot's number, an epoch and a version. A stale or made-up handle touches no other memory.

use std::cell::Cell;

use smallvec::SmallVec;

use super::value::{Boxed, EMPTY};
use super::{Terms, TimeFormat, Value, low_mask};
use crate::ir::{EPOCH, Edit, Step, SystemOp, Term};

/// The most elements or bytes in one object.
pub const MAX_OBJECT_SIZE: usize = 1 << 27;
pub(super) const TOO_LARGE: &str =
    "a string, queue or array has a negative size, or over 134,217,728 elements";

const SLOT_BITS: u32 = EPOCH.0;
const VERSION_OFFSET: u32 = EPOCH.0 + EPOCH.1;

#[derive(Default)]
pub struct Library {
    pub time_format: TimeFormat,
    /// Slot `n` is at `n - 1`.
    pub(super) slots: Vec<Slot>,
    vacant: Vec<u64>,
    /// How many slots have deferred edits.
    waiting: usize,
    pub(super) fault: Cell<Option<Box<str>>>,
}

#[derive(Default)]
pub(super) struct Slot {
    pub value: Value,
    version: u64,
    epoch: u64,
    pub deferred: Vec<(Vec<Step>, Edit, Operands)>,
}

type Operands = SmallVec<[Value; 3]>;

#[inline]
pub(super) fn slot_index(handle: u64) -> usize {
    ((handle & low_mask(SLOT_BITS)) as usize).wrapping_sub(1)
}

impl Slot {
    fn next_epoch(&self) -> u64 {
        (self.epoch + 1) & low_mask(EPOCH.1)
    }

    /// `handle`, with a version that it has not had lately.
    #[inline]
    pub fn renew(&mut self, handle: u64) -> u64 {
        self.version += 1;
        handle & low_mask(VERSION_OFFSET) | self.version << VERSION_OFFSET
    }
}

impl Library {
    /// Executes an `Evaluate`, `Edit` or `Free`. False for any other operation. `scope` is the name for `%m`.
    #[inline]
    pub fn call(
        &mut self,
        op: &SystemOp,
        scope: &dyn Fn() -> String,
        args: &[u64],
        outs: &mut [u64],
    ) -> bool {
        match op {
            SystemOp::Evaluate { term, width } => {
                let terms = self.terms(std::slice::from_ref(term), scope, args);
                match outs {
                    [out] => *out = terms.word(term) & low_mask(*width),
                    _ => outs.copy_from_slice(terms.value(term).bits(*width).words()),
                }
            }
            SystemOp::Edit { path, edit, terms, deferred } => {
                self.catch_up(args[0]);
                let reader = self.terms(terms, scope, args);
                let mut operands = Operands::new();
                terms.iter().for_each(|term| operands.push(reader.owned(term)));
                let handle =
                    if args[0] & low_mask(SLOT_BITS) == 0 { self.create(Value::default()) } else { args[0] };
                outs[0] = handle;
                let Some(slot) = self.slots.get_mut(slot_index(handle)) else { return true };
                if *deferred {
                    self.waiting += usize::from(slot.deferred.is_empty());
                    slot.deferred.push((path.clone(), *edit, operands));
                    outs[1] = slot.next_epoch();
                } else {
                    match change(&mut slot.value, path, *edit, &mut operands, &mut outs[1..]) {
                        Some(false) => {}
                        Some(true) => outs[0] = slot.renew(handle),
                        None => self.fault.set(Some(TOO_LARGE.into())),
                    }
                }
            }
            SystemOp::Free => args.iter().for_each(|&handle| self.free(handle)),
            _ => return false,
        }
        true
    }

    /// What went wrong in the calls since the last time of asking, if anything did.
    #[inline]
    pub fn take_fault(&mut self) -> Option<Box<str>> {
        self.fault.get_mut().take()
    }

    /// Prepares to evaluate `terms`, whose leaves lie in `args`.
    #[inline]
    pub fn terms<'a>(
        &'a mut self,
        terms: &[Term],
        scope: &'a dyn Fn() -> String,
        args: &'a [u64],
    ) -> Terms<'a> {
        if self.waiting > 0 {
            for term in terms {
                term.for_each_object(&mut |arg| self.catch_up(args[arg.offset as usize]));
            }
        }
        Terms { library: self, scope, args }
    }

    #[inline]
    pub fn get(&self, handle: u64) -> &Value {
        self.slots.get(slot_index(handle)).map_or(&EMPTY, |slot| &slot.value)
    }

    /// The handle of a new object.
    pub fn create(&mut self, value: Value) -> u64 {
        if self.vacant.is_empty() {
            if self.slots.len() as u64 == low_mask(SLOT_BITS) {
                self.fault.set(Some("over 16 million strings, queues and arrays exist at once".into()));
                return 0;
            }
            self.slots.push(Slot::default());
        }
        let number = self.vacant.pop().unwrap_or(self.slots.len() as u64);
        let slot = &mut self.slots[slot_index(number)];
        (slot.value, slot.epoch) = (value, 0);
        slot.renew(number)
    }

    /// How many objects exist.
    pub fn live_objects(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    fn free(&mut self, handle: u64) {
        let Some(slot) = self.slots.get_mut(slot_index(handle)) else { return };
        // Only the newest handle counts, so that freeing twice is harmless.
        if slot.version << VERSION_OFFSET == handle & !low_mask(VERSION_OFFSET) {
            self.waiting -= usize::from(!slot.deferred.is_empty());
            *slot = Slot { version: slot.version + 1, ..Slot::default() };
            self.vacant.push(handle & low_mask(SLOT_BITS));
        }
    }

    /// Makes the deferred edits that `handle` shows to be due.
    #[inline]
    fn catch_up(&mut self, handle: u64) {
        if self.waiting > 0
            && let Some(slot) = self.slots.get_mut(slot_index(handle))
            && !slot.deferred.is_empty()
            && handle >> EPOCH.0 & low_mask(EPOCH.1) == slot.next_epoch()
        {
            slot.epoch = slot.next_epoch();
            self.waiting -= 1;
            for (path, edit, mut operands) in slot.deferred.drain(..) {
                change(&mut slot.value, &path, edit, &mut operands, &mut []);
            }
        }
    }
}

/// Whether anything may have changed; `None` if the value would grow too large.
#[inline]
fn change(
    mut value: &mut Value,
    path: &[Step],
    edit: Edit,
    operands: &mut [Value],
    out: &mut [u64],
) -> Option<bool> {
    let (indices, operands) = operands.split_at_mut(path.len());
    let mut grew = false;
    out.fill(0);
    for (step, index) in path.iter().zip(indices) {
        let (at, size) = (index.word() as usize, value.size());
        value = match *step {
            Step::Key => {
                let (part, is_new) = value.map_mut().entry(std::mem::take(index));
                grew |= is_new;
                part
            }
            Step::Member(count) if (at as u64) < count => {
                let members = value.items_mut(Boxed::Record);
                members.resize(size.max(at + 1), Value::default());
                &mut members[at]
            }
            Step::Element | Step::QueueElement if at < size => &mut value.items_mut(Boxed::List)[at],
            Step::QueueElement if at == size => {
                grew = true;
                value.items_mut(Boxed::List).push_back_mut(Value::default())
            }
            _ => return Some(grew),
        };
    }
    let size = value.size();
    let position = operands.first().map_or(0, |first| first.word() as usize);
    let last = operands.last_mut().map(std::mem::take).unwrap_or_default();
    let mut replace = |new: Value| std::mem::replace(value, new) != *value;
    let changed = match edit {
        Edit::Set => replace(last),
        Edit::SetBits { whole, width } => {
            let mut bits = value.bits(whole);
            bits.insert(position as i64, &last.bits(width));
            std::mem::replace(value, Value::from_words(bits.words())) != *value
        }
        Edit::SetByte => match (value.boxed_mut(), last.word() as u8) {
            (Some(Boxed::Text(text)), byte @ 1..) if position < size => {
                std::mem::replace(&mut text[position], byte) != byte
            }
            _ => false,
        },
        Edit::Push { .. } | Edit::Insert if size >= MAX_OBJECT_SIZE => return None,
        Edit::Push { back } => {
            let items = value.items_mut(Boxed::List);
            if back {
                items.push_back(last)
            } else {
                items.push_front(last)
            }
            true
        }
        Edit::Pop { back } => {
            let items = value.items_mut(Boxed::List);
            if back { items.pop_back() } else { items.pop_front() }.map(|item| item.store(out)).is_some()
        }
        Edit::Insert => {
            (position <= size).then(|| value.items_mut(Boxed::List).insert(position, last)).is_some()
        }
        Edit::Remove => value.items_mut(Boxed::List).remove(position).is_some(),
        Edit::RemoveKey => value.map_mut().remove(&last),
        Edit::Clear => {
            match value.boxed_mut() {
                Some(Boxed::Map(map)) => map.clear(),
                _ => *value = Value::default(),
            }
            size > 0
        }
        Edit::Truncate => {
            value.items_mut(Boxed::List).truncate(position);
            position < size
        }
    };
    Some(changed || grew)
}
