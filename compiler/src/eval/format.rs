//! The formats of `$display` and its kin. A format is parsed once, when the design is compiled.

use super::{Value, low_mask, narrow, number, wide, word_count};
use crate::Bits;
use crate::ir::Unary;

/// The widest field and the most decimals that a format may ask for.
const MAX_FIELD: usize = 60_000;

/// As much of a value's type as printing and scanning need.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Integer {
        width: u32,
        signed: bool,
    },
    Real,
    Text,
    Enum {
        width: u32,
        signed: bool,
        members: Vec<(String, Value)>,
    },
    /// A struct or array inside a number: the name (empty for an element), offset and kind of each part.
    Packed {
        width: u32,
        signed: bool,
        parts: Vec<(String, u32, Kind)>,
        /// An unpacked one is no integer to the user.
        is_unpacked: bool,
    },
    Record(Vec<(String, Kind)>),
    List(Box<Kind>),
    /// A signed key is stored with its top bit inverted.
    Map(Box<Kind>, Box<Kind>),
}

impl Kind {
    /// The width and sign of a kind that is an integer at heart.
    #[inline]
    pub fn integer(&self) -> Option<(u32, bool)> {
        match *self {
            Kind::Integer { width, signed }
            | Kind::Enum { width, signed, .. }
            | Kind::Packed { width, signed, .. } => Some((width, signed)),
            _ => None,
        }
    }

    fn is_unpacked(&self) -> bool {
        matches!(
            self,
            Kind::Record(_) | Kind::List(_) | Kind::Map(..) | Kind::Packed { is_unpacked: true, .. }
        )
    }

    /// The width of the variable that holds one.
    pub fn width(&self) -> u32 {
        self.integer().map_or(64, |(width, _)| width)
    }
}

/// One argument of a printing task.
#[derive(Clone, Debug)]
pub enum Item {
    /// A string literal, which is a format unless a format before it takes it as its operand.
    Literal(Vec<u8>),
    Value(Kind),
    Empty,
}

impl Item {
    /// The kind and value of a literal that a format prints. A string would lose any zero bytes, and `""` is one.
    pub fn literal_operand(text: &[u8]) -> (Kind, Value) {
        if !text.is_empty() && !text.contains(&0) {
            return (Kind::Text, Value::from_text(text));
        }
        let width = text.len().max(1) as u32 * 8;
        (Kind::Integer { width, signed: false }, Value::from_words(Bits::from_bytes(text, width).words()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    pub(super) fields: Vec<Field>,
    pub(super) tail: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub before: Vec<u8>,
    pub spec: Spec,
    pub kind: Kind,
    /// Which item it prints; none for `%m`.
    pub operand: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Spec {
    conversion: u8,
    width: Option<usize>,
    precision: Option<usize>,
    left: bool,
    zeros: bool,
    plus: bool,
    /// The time unit of the calling module.
    unit: i8,
}

/// What `$timeformat` sets.
#[derive(Clone, Debug)]
pub struct TimeFormat {
    pub unit: i8,
    pub digits: u8,
    pub suffix: Vec<u8>,
    pub width: u16,
}

impl Default for TimeFormat {
    fn default() -> Self {
        TimeFormat { unit: 0, digits: 0, suffix: Vec::new(), width: 20 }
    }
}

impl Format {
    /// The format for the arguments of a `$display`. Values without a format take the conversion `default`.
    /// There is one operand for each item.
    pub fn new(items: &[Item], default: u8, unit: i8) -> Result<Format, String> {
        Format::default().then(items, 0, Spec { conversion: default, unit, ..Spec::default() })
    }

    /// The format for a format string that is not among the items.
    pub fn with_text(text: &[u8], items: &[Item], unit: i8) -> Result<Format, String> {
        let (mut format, mut next) = (Format::default(), 0);
        format.parse(text, items, &mut next, unit)?;
        format.then(items, next, Spec { conversion: b'd', unit, ..Spec::default() })
    }

    /// Adds text at the end.
    pub fn push(&mut self, text: &str) {
        self.tail.extend(text.bytes());
    }

    /// Whether it prints a scope's name or a time, whose form only the run knows.
    pub fn depends_on_run(&self) -> bool {
        self.fields.iter().any(|field| b"mt".contains(&field.spec.conversion))
    }

    /// Whether this item is printed as a value.
    pub fn uses(&self, item: usize) -> bool {
        self.fields.iter().any(|field| field.operand == Some(item))
    }

    fn then(mut self, items: &[Item], mut next: usize, default: Spec) -> Result<Format, String> {
        while let Some(item) = items.get(next) {
            next += 1;
            match item {
                Item::Literal(text) => self.parse(text, items, &mut next, default.unit)?,
                Item::Empty => self.tail.push(b' '),
                Item::Value(kind) => {
                    let conversion = match kind {
                        Kind::Real => b'g',
                        Kind::Text => b's',
                        _ if kind.is_unpacked() => b'p',
                        _ => default.conversion,
                    };
                    self.field(Spec { conversion, ..default }, kind.clone(), Some(next - 1));
                }
            }
        }
        Ok(self)
    }

    fn field(&mut self, spec: Spec, kind: Kind, operand: Option<usize>) {
        self.fields.push(Field { before: std::mem::take(&mut self.tail), spec, kind, operand });
    }

    fn parse(&mut self, text: &[u8], items: &[Item], next: &mut usize, unit: i8) -> Result<(), String> {
        let mut bytes = text.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            if byte != b'%' {
                self.tail.push(byte);
                continue;
            }
            let mut spec = Spec { unit, ..Spec::default() };
            while let Some(flag) = bytes.next_if(|byte| b"-+".contains(byte)) {
                *(if flag == b'-' { &mut spec.left } else { &mut spec.plus }) = true;
            }
            spec.zeros = bytes.peek() == Some(&b'0');
            let count = |bytes: &mut std::iter::Peekable<_>| {
                let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_digit));
                digits.fold(None, |sum, digit| {
                    Some((sum.unwrap_or(0) * 10 + usize::from(digit - b'0')).min(1 << 20))
                })
            };
            spec.width = count(&mut bytes);
            spec.precision = bytes.next_if_eq(&b'.').map(|_| count(&mut bytes).unwrap_or(0));
            if spec.width.max(spec.precision) > Some(MAX_FIELD) {
                return Err(format!("a field of this format is wider than {MAX_FIELD} characters"));
            }
            let letter = bytes.next().ok_or("this format ends in `%`; write `%%` for a percent sign")?;
            spec.conversion = if letter | 0x20 == b'x' { b'h' } else { letter.to_ascii_lowercase() };
            let letter = letter.escape_ascii();
            match spec.conversion {
                b'%' => self.tail.push(b'%'),
                b'm' => self.field(spec, Kind::Text, None),
                b'd' | b'h' | b'o' | b'b' | b'c' | b's' | b't' | b'e' | b'f' | b'g' | b'p' | b'u' => {
                    let kind = match items.get(*next) {
                        Some(Item::Value(kind)) => kind.clone(),
                        Some(Item::Literal(text)) => Item::literal_operand(text).0,
                        _ => return Err(format!("this format has no argument for its `%{letter}`")),
                    };
                    if kind.is_unpacked() && spec.conversion != b'p' {
                        return Err(format!(
                            "`%{letter}` cannot print an unpacked array or struct; use `%p`"
                        ));
                    }
                    self.field(spec, kind, Some(*next));
                    *next += 1;
                }
                _ => return Err(format!("the format `%{letter}` is not supported")),
            }
        }
        Ok(())
    }
}

pub(super) struct Printer<'a> {
    pub out: &'a mut Vec<u8>,
    pub time: &'a TimeFormat,
}

impl Printer<'_> {
    /// Pads what was written since `start` to the width of `spec`, or else to `natural`.
    #[inline]
    fn pad(&mut self, spec: &Spec, start: usize, natural: usize) {
        let (end, wanted) = (self.out.len(), start + spec.width.unwrap_or(natural));
        if wanted <= end {
            return;
        }
        self.out.resize(wanted, b' ');
        if !spec.left {
            let zeros = spec.zeros && !b"scmp".contains(&spec.conversion);
            let start = start + usize::from(zeros && b"+-".contains(&self.out[start]));
            self.out.copy_within(start..end, start + wanted - end);
            self.out[start..start + wanted - end].fill(if zeros { b'0' } else { b' ' });
        }
    }

    pub fn text(&mut self, spec: &Spec, text: &[u8]) {
        let start = self.out.len();
        self.out.extend_from_slice(text);
        self.pad(spec, start, 0);
    }

    pub fn value(&mut self, spec: &Spec, kind: &Kind, value: &Value) {
        match (kind, spec.conversion) {
            (_, b'p') => {
                let start = self.out.len();
                self.pattern(kind, value);
                self.pad(spec, start, 0);
            }
            (Kind::Text, b's') => self.text(spec, value.text()),
            (Kind::Text, _) => {
                let width = value.size().max(1) as u32 * 8;
                self.number(
                    spec,
                    &Kind::Integer { width, signed: false },
                    Bits::from_bytes(value.text(), width).words(),
                );
            }
            _ => self.number(spec, kind, value.bits(kind.width()).words()),
        }
    }

    /// Prints an integer or a real.
    pub fn number(&mut self, spec: &Spec, kind: &Kind, words: &[u64]) {
        let start = self.out.len();
        let Some((width, signed)) = kind.integer() else { return self.real(spec, f64::from_bits(words[0])) };
        let mut natural = 0;
        match spec.conversion {
            b'd' => {
                let digits = f64::from(width - u32::from(signed)) * std::f64::consts::LOG10_2;
                natural = digits as usize + 1 + usize::from(signed);
                if signed && words[word_count(width) - 1] >> ((width - 1) % 64) == 1 {
                    self.out.push(b'-');
                    match words {
                        [word] => number::write_decimal(self.out, &[word.wrapping_neg() & low_mask(width)]),
                        _ => {
                            number::write_decimal(self.out, Bits::from_words(words, width).negated().words())
                        }
                    }
                } else {
                    self.out.extend(spec.plus.then_some(b'+'));
                    number::write_decimal(self.out, words);
                }
            }
            b'h' | b'o' | b'b' => {
                let step = match spec.conversion {
                    b'h' => 4,
                    b'o' => 3,
                    _ => 1,
                };
                let asked = spec.width.map(|asked| if spec.left { 1 } else { asked.max(1) as u32 });
                number::write_digits(self.out, words, step, asked.unwrap_or(width.div_ceil(step)));
            }
            b'c' => self.out.push(words[0] as u8),
            b'u' => {
                let bytes = words.iter().flat_map(|word| word.to_le_bytes());
                self.out.extend(bytes.take(width.div_ceil(32) as usize * 4));
            }
            b's' if !matches!(kind, Kind::Enum { .. }) => {
                natural = width.div_ceil(8) as usize;
                let bytes = number::bytes(words).skip_while(|&byte| byte == 0);
                self.out.extend(bytes.map(|byte| if byte == 0 { b' ' } else { byte }));
            }
            b's' | b'p' => self.pattern(kind, &Value::from_words(words)),
            b't' if spec.unit >= self.time.unit => {
                number::write_decimal(self.out, words);
                let zeros = |count: usize| std::iter::repeat_n(b'0', count);
                if words.iter().any(|&word| word != 0) {
                    self.out.extend(zeros(spec.unit.abs_diff(self.time.unit).into()));
                }
                self.out.extend((self.time.digits > 0).then_some(b'.'));
                self.out.extend(zeros(self.time.digits.into()));
                self.out.extend_from_slice(&self.time.suffix);
                natural = self.time.width.into();
            }
            _ => {
                let op = if signed { Unary::SignedToReal } else { Unary::UnsignedToReal };
                let real = wide::unary(op, &Bits::from_words(words, width), 64).low_u64();
                return self.real(spec, f64::from_bits(real));
            }
        }
        self.pad(spec, start, natural);
    }

    fn real(&mut self, spec: &Spec, real: f64) {
        let start = self.out.len();
        match spec.conversion {
            b'e' | b'f' | b'g' | b's' | b'p' => {
                let conversion = if spec.conversion > b'g' { b'g' } else { spec.conversion };
                self.out.extend((spec.plus && real.is_sign_positive()).then_some(b'+'));
                number::write_real(self.out, real, conversion, spec.precision.unwrap_or(6));
                self.pad(spec, start, 0);
            }
            b't' => {
                let scale = 10f64.powi(spec.unit.abs_diff(self.time.unit).into());
                let scaled = if spec.unit > self.time.unit { real * scale } else { real / scale };
                number::write_real(self.out, scaled, b'f', self.time.digits.into());
                self.out.extend_from_slice(&self.time.suffix);
                self.pad(spec, start, self.time.width.into());
            }
            _ => {
                let rounded = narrow::unary(Unary::RealToInteger, real.to_bits(), 64, 64);
                let spec = Spec { width: spec.width.or(Some(0)), ..*spec };
                self.number(&spec, &Kind::Integer { width: 64, signed: true }, &[rounded]);
            }
        }
    }

    /// Prints as an assignment pattern.
    fn pattern(&mut self, kind: &Kind, value: &Value) {
        let plain = |conversion| Spec { conversion, width: Some(0), ..Spec::default() };
        let member = |printer: &mut Self, name: &str, kind: &Kind, value: &Value| {
            printer.out.extend(name.bytes().chain((!name.is_empty()).then_some(b':')));
            printer.pattern(kind, value);
        };
        match kind {
            Kind::Enum { members, .. }
                if let Some((name, _)) = members.iter().find(|(_, known)| known == value) =>
            {
                self.out.extend(name.bytes());
            }
            Kind::Integer { .. } | Kind::Enum { .. } => self.value(&plain(b'd'), kind, value),
            Kind::Real => self.value(&plain(b'g'), kind, value),
            Kind::Text => self.out.extend([b"\"", value.text(), b"\""].concat()),
            Kind::Packed { width, parts, .. } => {
                let bits = value.bits(*width);
                self.braces(parts, |printer, (name, offset, kind)| {
                    member(
                        printer,
                        name,
                        kind,
                        &Value::from_words(bits.slice(*offset, kind.width()).words()),
                    );
                });
            }
            Kind::Record(members) => self.braces((0..).zip(members), |printer, (at, (name, kind))| {
                member(printer, name, kind, value.item(at));
            }),
            Kind::List(kind) => self.braces(value.items(), |printer, item| printer.pattern(kind, item)),
            Kind::Map(key_kind, kind) => self.braces(value.map().keys(), |printer, key| {
                let (item, mut key) = (value.map().get(key), key.clone());
                if let Some((width, true)) = key_kind.integer() {
                    let mut bits = key.bits(width);
                    bits.insert((width - 1).into(), &Bits::from_u64((!bits.is_negative()).into(), 1));
                    key = Value::from_words(bits.words());
                }
                printer.pattern(key_kind, &key);
                printer.out.push(b':');
                printer.pattern(kind, item);
            }),
        }
    }

    fn braces<T>(&mut self, items: impl IntoIterator<Item = T>, print: impl Fn(&mut Self, T)) {
        self.out.extend(b"'{");
        for (at, item) in items.into_iter().enumerate() {
            self.out.extend(if at > 0 { &b", "[..] } else { b"" });
            print(self, item);
        }
        self.out.push(b'}');
    }
}
