//! What the recording thread hands to the writing one: a run of events, packed into words.
//!
//! A change is its channel's number followed by the limbs of its value. Any other event is a tag and one word.

use crate::scope::Channel;

const TIME: u64 = u64::MAX;
const PAUSE: u64 = u64::MAX - 1;
const BEGIN_ALL: u64 = u64::MAX - 2;
const END_ALL: u64 = u64::MAX - 3;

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
    Change(usize, &'a [u64]),
    /// Every value is unknown from here on.
    Pause,
    BeginAll(Occasion),
    EndAll,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub words: Vec<u64>,
    /// What was written so far should reach the disk.
    pub flush: bool,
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
