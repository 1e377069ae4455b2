//! What the recording thread hands to the writing one: a run of events, packed into words.
//!
//! Every word that crosses to the other core costs time, so most changes take one: the channel's number in the low
//! bits and the value above. A wider value follows the number as limbs. Any other event is a tag and one word.

use crate::scope::Channel;
use crate::vcd::Text;

/// The low bits of a word hold a channel's number or a tag, and then the bit that says its value is above.
const NUMBER_BITS: u32 = 24;
const HAS_VALUE: u64 = 1 << NUMBER_BITS;
const VALUE_SHIFT: u32 = NUMBER_BITS + 1;
/// The widest value that fits there.
pub(crate) const NARROW_BITS: u32 = 64 - VALUE_SHIFT;

const TIME: u64 = HAS_VALUE - 1;
const PAUSE: u64 = HAS_VALUE - 2;
const BEGIN_ALL: u64 = HAS_VALUE - 3;
const END_ALL: u64 = HAS_VALUE - 4;
pub(crate) const MOST_CHANNELS: usize = END_ALL as usize;

#[inline(always)]
pub(crate) fn narrow_change(channel: u32, value: u64) -> u64 {
    value << VALUE_SHIFT | HAS_VALUE | u64::from(channel)
}

/// Why every value is written, changed or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occasion {
    Start,
    Resume,
    Checkpoint,
}

pub(crate) enum Event<'a> {
    /// Later than the one before.
    Time(u64),
    Narrow(usize, u64),
    Change(usize, &'a [u64]),
    /// Every value is unknown from here on.
    Pause,
    BeginAll(Occasion),
    EndAll,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub words: Vec<u64>,
    /// The events as VCD, in place of `words`, if the recording thread has formatted them.
    pub text: Text,
    /// The size of file at which writing ends.
    pub limit: Option<u64>,
}

impl Batch {
    pub fn push_time(&mut self, time: u64) {
        self.words.extend([TIME, time]);
    }

    pub fn push_pause(&mut self) {
        self.words.extend([PAUSE, 0]);
    }

    pub fn begin_all(&mut self, occasion: Occasion) {
        self.words.extend([BEGIN_ALL, occasion as u64]);
    }

    pub fn end_all(&mut self) {
        self.words.extend([END_ALL, 0]);
    }

    #[inline]
    pub fn events<'a>(&'a self, channels: &'a [Channel]) -> impl Iterator<Item = Event<'a>> {
        let mut rest = self.words.as_slice();
        std::iter::from_fn(move || {
            let (&tag, words) = rest.split_first()?;
            if tag & HAS_VALUE != 0 {
                rest = words;
                return Some(Event::Narrow((tag % HAS_VALUE) as usize, tag >> VALUE_SHIFT));
            }
            let channel = channels.get(tag as usize);
            let (value, after) = words.split_at(channel.map_or(1, |channel| channel.limbs()));
            rest = after;
            Some(match tag {
                _ if channel.is_some() => Event::Change(tag as usize, value),
                TIME => Event::Time(value[0]),
                PAUSE => Event::Pause,
                END_ALL => Event::EndAll,
                _ => Event::BeginAll(
                    [Occasion::Start, Occasion::Resume, Occasion::Checkpoint][value[0] as usize],
                ),
            })
        })
    }
}

/// The binary digits of each byte, the highest first.
pub(crate) static DIGITS: [[u8; 8]; 256] = {
    let mut table = [[b'0'; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        table[index / 8][index % 8] += (index / 8) as u8 >> (7 - index % 8) & 1;
        index += 1;
    }
    table
};

/// Writes all 64 digits of each limb, the highest limb first.
#[inline]
pub(crate) fn write_digits(limbs: &[u64], out: &mut [u8]) {
    for (limb, out) in limbs.iter().rev().zip(out.as_chunks_mut::<64>().0) {
        for (byte, out) in limb.to_be_bytes().into_iter().zip(out.as_chunks_mut::<8>().0) {
            *out = DIGITS[byte as usize];
        }
    }
}
