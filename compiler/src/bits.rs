//! A two-state bit vector of any width. The bits of its last word above that width are always zero.

use std::fmt;

use smallvec::{SmallVec, smallvec};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bits {
    width: u32,
    words: SmallVec<[u64; 2]>,
}

/// How many 64-bit words hold `width` bits.
#[inline]
pub fn word_count(width: u32) -> usize {
    width.div_ceil(64) as usize
}

/// The lowest `width` bits of a word, or all of it.
#[inline]
pub fn low_mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// The 64 bits from `offset` up; those outside `words` are 0.
#[inline]
pub(crate) fn word_at(words: &[u64], offset: i64) -> u64 {
    let word = |index: i64| words.get(index as usize).copied().unwrap_or(0);
    match offset & 63 {
        0 => word(offset >> 6),
        shift => word(offset >> 6) >> shift | word((offset >> 6) + 1) << (64 - shift),
    }
}

impl Bits {
    /// Takes each word from `word`, lowest first, and drops the bits beyond `width`.
    pub fn from_fn(width: u32, word: impl FnMut(usize) -> u64) -> Bits {
        let mut words: SmallVec<[u64; 2]> = (0..word_count(width)).map(word).collect();
        if let Some(last) = words.last_mut() {
            *last &= low_mask((width - 1) % 64 + 1);
        }
        Bits { width, words }
    }

    /// Truncated or zero-extended.
    #[inline]
    pub fn from_u64(value: u64, width: u32) -> Bits {
        match width {
            1..=64 => Bits { width, words: SmallVec::from_buf_and_len([value & low_mask(width), 0], 1) },
            _ => Bits::from_words(&[value], width),
        }
    }

    /// Truncated or sign-extended.
    pub fn from_i64(value: i64, width: u32) -> Bits {
        Bits::from_fn(width, |index| if index == 0 { value } else { value >> 63 } as u64)
    }

    /// Lowest word first; truncated or zero-extended.
    pub fn from_words(words: &[u64], width: u32) -> Bits {
        Bits::from_fn(width, |index| words.get(index).copied().unwrap_or(0))
    }

    /// Most significant byte first, as in a string literal; truncated or zero-extended.
    pub fn from_bytes(bytes: &[u8], width: u32) -> Bits {
        let mut chunks = bytes.rchunks(8);
        Bits::from_fn(width, |_| {
            chunks.next().unwrap_or_default().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
        })
    }

    pub fn zero(width: u32) -> Bits {
        Bits { width, words: smallvec![0; word_count(width)] }
    }

    pub fn ones(width: u32) -> Bits {
        Bits::from_i64(-1, width)
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Lowest first.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The unsigned value, if it fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.words.iter().skip(1).all(|&word| word == 0).then(|| self.low_u64())
    }

    /// The value as a signed number, if it fits.
    pub fn to_i64(&self) -> Option<i64> {
        let low = self.resize(64, true).low_u64() as i64;
        (Bits::from_i64(low, self.width) == *self).then_some(low)
    }

    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.words.first().copied().unwrap_or(0)
    }

    pub fn is_zero(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn is_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    pub fn count_ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// The index of the lowest set bit, or the width if there is none.
    pub fn lowest_set(&self) -> u32 {
        let index = self.words.iter().position(|&word| word != 0);
        index.map_or(self.width, |index| index as u32 * 64 + self.words[index].trailing_zeros())
    }

    /// One more than the index of the highest set bit, or 0 if there is none.
    pub fn bit_length(&self) -> u32 {
        let index = self.words.iter().rposition(|&word| word != 0);
        index.map_or(0, |index| index as u32 * 64 + 64 - self.words[index].leading_zeros())
    }

    /// False out of range.
    pub fn bit(&self, index: u32) -> bool {
        word_at(&self.words, index.into()) & 1 == 1
    }

    /// The highest bit.
    pub fn is_negative(&self) -> bool {
        self.bit(self.width.wrapping_sub(1))
    }

    /// Bits out of range are 0.
    pub fn slice(&self, low: u32, width: u32) -> Bits {
        self.select(low.into(), width)
    }

    /// Bits out of range are 0.
    pub fn select(&self, offset: i64, width: u32) -> Bits {
        Bits::from_fn(width, |index| word_at(&self.words, offset.saturating_add(index as i64 * 64)))
    }

    /// Overwrites the bits from `offset` up, as far as they are in range.
    pub fn insert(&mut self, offset: i64, value: &Bits) {
        let end = offset.saturating_add(value.width.into()).min(self.width.into());
        let mut at = offset.max(0);
        while at < end {
            let shift = at & 63;
            let count = (64 - shift).min(end - at);
            let mask = low_mask(count as u32) << shift;
            let word = &mut self.words[(at >> 6) as usize];
            *word = *word & !mask | word_at(&value.words, at - offset) << shift & mask;
            at += count;
        }
    }

    /// Truncates or extends.
    pub fn resize(&self, width: u32, signed: bool) -> Bits {
        if !(signed && self.is_negative()) {
            return Bits::from_words(&self.words, width);
        }
        let mut result = Bits::ones(width);
        result.insert(0, self);
        result
    }

    /// The two's complement.
    pub fn negated(&self) -> Bits {
        let mut carry = true;
        Bits::from_fn(self.width, |index| {
            let word;
            (word, carry) = (!self.words[index]).overflowing_add(carry.into());
            word
        })
    }

    /// Compares the unsigned values of two vectors of one width.
    pub fn compare(&self, other: &Bits) -> std::cmp::Ordering {
        self.words.iter().rev().cmp(other.words.iter().rev())
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut words = self.words.iter().rev().skip_while(|&&word| word == 0);
        write!(f, "{}'h{:x}", self.width, words.next().unwrap_or(&0))?;
        words.try_for_each(|word| write!(f, "{word:016x}"))
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
