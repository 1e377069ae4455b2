//! The evaluation of terms. Reading a part of an object copies nothing, and no operand makes it panic.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Bound::{Excluded, Unbounded};

use super::format::Printer;
use super::library::{MAX_OBJECT_SIZE, TOO_LARGE};
use super::map::Map;
use super::value::{Boxed, EMPTY};
use super::{Format, Item, Library, Value, number};
use crate::Bits;
use crate::ir::{Arg, Method, Term};

/// Evaluates the terms of one call.
pub struct Terms<'a> {
    pub(super) library: &'a Library,
    pub(super) scope: &'a dyn Fn() -> String,
    pub(super) args: &'a [u64],
}

impl<'a> Terms<'a> {
    #[inline]
    fn arg(&self, arg: Arg) -> &'a [u64] {
        &self.args[arg.offset as usize..][..arg.words as usize]
    }

    /// The lowest word of a number.
    #[inline]
    pub fn word(&self, term: &'a Term) -> u64 {
        match term {
            Term::Number(arg) => self.args[arg.offset as usize],
            Term::Apply(Method::Size, terms) => self.value(&terms[0]).size() as u64,
            _ => self.value(term).word(),
        }
    }

    #[inline]
    pub fn owned(&self, term: &'a Term) -> Value {
        match term {
            Term::Number(arg) if arg.words == 1 => Value::Word(self.args[arg.offset as usize]),
            _ => self.value(term).into_owned(),
        }
    }

    #[inline]
    pub fn value(&self, term: &'a Term) -> Cow<'a, Value> {
        match term {
            Term::Number(arg) => Cow::Owned(Value::from_words(self.arg(*arg))),
            Term::Object(arg) => Cow::Borrowed(self.library.get(self.args[arg.offset as usize])),
            Term::Const(value) => Cow::Borrowed(value),
            Term::Apply(method, terms) => self.select(method, terms),
        }
    }

    /// A string, for a path or a message.
    pub fn string(&self, term: &'a Term) -> String {
        String::from_utf8_lossy(self.value(term).text()).into_owned()
    }

    /// Appends a string to `out`.
    pub fn append(&self, term: &'a Term, out: &mut Vec<u8>) {
        match term {
            Term::Apply(Method::Join, parts) => parts.iter().for_each(|part| self.append(part, out)),
            Term::Apply(Method::Format(format), operands) => self.format(format, operands, out),
            Term::Apply(Method::FormatWith { kinds, unit }, terms) => {
                let items: Vec<_> = kinds.iter().cloned().map(Item::Value).collect();
                match Format::with_text(self.value(&terms[0]).text(), &items, *unit) {
                    Ok(format) => self.format(&format, &terms[1..], out),
                    Err(message) => self.library.fault.set(Some(message.into())),
                }
            }
            _ => out.extend_from_slice(self.value(term).text()),
        }
    }

    fn format(&self, format: &Format, operands: &'a [Term], out: &mut Vec<u8>) {
        let mut printer = Printer { out, time: &self.library.time_format };
        for field in &format.fields {
            printer.out.extend_from_slice(&field.before);
            match field.operand.map(|at| &operands[at]) {
                None => printer.text(&field.spec, (self.scope)().as_bytes()),
                Some(Term::Number(arg)) => printer.number(&field.spec, &field.kind, self.arg(*arg)),
                Some(term) => printer.value(&field.spec, &field.kind, &self.value(term)),
            }
        }
        out.extend_from_slice(&format.tail);
    }

    /// The methods whose result may be a part of an operand.
    fn select(&self, method: &'a Method, terms: &'a [Term]) -> Cow<'a, Value> {
        fn part<'v>(whole: Cow<'v, Value>, find: impl FnOnce(&Value) -> &Value) -> Cow<'v, Value> {
            match whole {
                Cow::Borrowed(whole) => Cow::Borrowed(find(whole)),
                Cow::Owned(whole) => Cow::Owned(find(&whole).clone()),
            }
        }
        match method {
            Method::Choose => self.value(&terms[if self.word(&terms[0]) != 0 { 1 } else { 2 }]),
            Method::Index => {
                let (whole, position) = (self.value(&terms[0]), self.word(&terms[1]));
                match whole.text().get(position as usize) {
                    Some(&byte) => Cow::Owned(Value::Word(byte.into())),
                    None => part(whole, |whole| whole.item(position)),
                }
            }
            Method::Lookup => {
                let key = self.value(&terms[1]);
                part(self.value(&terms[0]), |whole| whole.map().get(&key))
            }
            Method::Exists => {
                let found = self.value(&terms[0]).map().contains(&self.value(&terms[1]));
                Cow::Owned(Value::Word(found.into()))
            }
            _ => Cow::Owned(self.build(method, terms)),
        }
    }

    /// `size`, or 0 and a fault if no object may be that large.
    fn allowed(&self, size: u64) -> usize {
        if size > MAX_OBJECT_SIZE as u64 {
            self.library.fault.set(Some(TOO_LARGE.into()));
            return 0;
        }
        size as usize
    }

    #[inline(never)]
    fn build(&self, method: &'a Method, terms: &'a [Term]) -> Value {
        let value = |at: usize| terms.get(at).map_or(Cow::Borrowed(&EMPTY), |term| self.value(term));
        let position = |at: usize| self.word(&terms[at]) as i64;
        let owned = || terms.iter().map(|term| self.owned(term));
        let list = |items: VecDeque<Value>| Value::from(Boxed::List(items));
        let written = |write: &dyn Fn(&mut Vec<u8>)| {
            let mut text = Vec::with_capacity(32);
            write(&mut text);
            text.truncate(self.allowed(text.len() as u64));
            Value::from_text(text)
        };
        match *method {
            Method::Choose | Method::Index | Method::Lookup | Method::Exists => {
                self.select(method, terms).into_owned()
            }
            Method::Equal => Value::Word(value(0).equals(&value(1)).into()),
            Method::Size => Value::Word(value(0).size() as u64),
            Method::Neighbour { forward } | Method::HasNeighbour { forward } => {
                let (map, key) = (value(0), value(1));
                let bound = if terms.len() > 1 { Excluded(&*key) } else { Unbounded };
                let entry = match forward {
                    true => map.map().keys().range::<Value, _>((bound, Unbounded)).next(),
                    false => map.map().keys().range::<Value, _>((Unbounded, bound)).next_back(),
                };
                match method {
                    Method::Neighbour { .. } => entry.unwrap_or(&key).clone(),
                    _ => Value::Word(entry.is_some().into()),
                }
            }
            Method::Join => written(&|text| terms.iter().for_each(|term| self.append(term, text))),
            Method::Format(ref format) => written(&|text| self.format(format, terms, text)),
            Method::FormatWith { .. } => {
                let whole = Term::Apply(method.clone(), terms.to_vec());
                written(&|text| Terms { ..*self }.append(&whole, text))
            }
            Method::Repeat => {
                let (text, count) = (value(0), position(1).max(0) as u64);
                let size = self.allowed(count.saturating_mul(text.size() as u64));
                Value::from_text(text.text().repeat(size / text.size().max(1)))
            }
            Method::Substring => {
                let range = position(1) as usize..(position(2) as usize).wrapping_add(1);
                Value::from_text(value(0).text().get(range).unwrap_or_default())
            }
            Method::Upper => Value::from_text(value(0).text().to_ascii_uppercase()),
            Method::Lower => Value::from_text(value(0).text().to_ascii_lowercase()),
            Method::Compare => Value::Word(value(0).text().cmp(value(1).text()) as i64 as u64),
            Method::ParseInteger { radix } => {
                let text = value(0);
                let known = text.text().split(|byte| b"xXzZ?".contains(byte)).next().unwrap_or_default();
                Value::Word(number::leading_integer(known, radix, 64).low_u64())
            }
            Method::ParseReal => Value::Word(number::leading_real(value(0).text()).to_bits()),
            Method::TextFromNumber => Value::from_text(
                number::bytes(value(0).words()).filter(|&byte| byte != 0).collect::<Vec<_>>(),
            ),
            Method::NumberFromText => {
                let text = value(0);
                Value::from_words(Bits::from_bytes(text.text(), text.size() as u32 * 8).words())
            }
            Method::Digits { width } => written(&|digits| {
                let whole = value(0);
                whole.text().iter().for_each(|&byte| number::write_digits(digits, &[byte.into()], 1, width));
                whole
                    .items()
                    .iter()
                    .for_each(|item| number::write_digits(digits, item.bits(width).words(), 1, width));
            }),
            Method::FromDigits { width, text } => {
                let digits = value(0);
                let numbers = digits.text().chunks(width as usize).map(|chunk| {
                    let mut full = chunk.to_vec();
                    full.resize(width as usize, b'0');
                    Value::from_words(number::leading_integer(&full, 2, width).words())
                });
                match text {
                    true => Value::from_text(
                        numbers.map(|byte| byte.word() as u8).filter(|&byte| byte != 0).collect::<Vec<_>>(),
                    ),
                    false => list(numbers.collect()),
                }
            }
            Method::ReverseSlices { size, undo } => written(&|reversed| match undo {
                true => reversed.extend(value(0).text().chunks(size as usize).rev().flatten()),
                false => reversed.extend(value(0).text().rchunks(size as usize).flatten()),
            }),
            Method::List => list(owned().collect()),
            Method::Record => Boxed::Record(owned().collect()).into(),
            Method::Map => {
                let mut map = Map::new(value(0).into_owned());
                terms[1..]
                    .chunks(2)
                    .for_each(|pair| *map.entry(self.owned(&pair[0])).0 = self.owned(&pair[1]));
                Boxed::Map(map.into()).into()
            }
            Method::Concatenate => {
                let mut items = VecDeque::new();
                terms.iter().for_each(|term| items.extend(self.value(term).items().iter().cloned()));
                items.truncate(self.allowed(items.len() as u64));
                list(items)
            }
            Method::Slice => {
                let whole = value(0);
                let end = position(2).saturating_add(1).clamp(0, whole.size() as i64);
                list(whole.items().range(position(1).clamp(0, end) as usize..end as usize).cloned().collect())
            }
            Method::Resize => {
                let size = self.allowed(position(1) as u64);
                let mut items = VecDeque::with_capacity(size);
                items.extend(value(0).items().iter().take(size).cloned());
                items.resize(size, value(2).into_owned());
                list(items)
            }
            Method::Sorted { descending } => {
                let (whole, keys) = (value(0), value(1));
                let mut pairs: Vec<_> = keys.items().iter().zip(whole.items()).collect();
                pairs.sort_by(|a, b| if descending { b.0.cmp(a.0) } else { a.0.cmp(b.0) });
                list(pairs.into_iter().map(|(_, item)| item.clone()).collect())
            }
        }
    }
}
