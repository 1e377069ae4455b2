//! Random numbers. A seed gives the same ones on every machine and in every release.

/// The output function of SplitMix64: every bit of the result depends on every bit of `value`.
#[inline]
pub fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

fn next(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    mix(*state)
}

pub fn hash_name(seed: u64, name: &str) -> u64 {
    name.bytes().fold(mix(seed), |hash, byte| next(&mut (hash ^ u64::from(byte))))
}

/// A number between two bounds in either order, both included.
pub(super) fn uniform(state: &mut u64, a: u32, b: u32) -> u32 {
    let count = u128::from(a.abs_diff(b)) + 1;
    a.min(b) + ((u128::from(next(state)) * count) >> 64) as u32
}

/// `$random`, by the algorithm of IEEE 1800's annex N, so that other simulators give the same numbers.
pub(super) fn standard(seed: &mut u32) -> u32 {
    *seed = if *seed == 0 { 259_341_593 } else { *seed }.wrapping_mul(69_069).wrapping_add(1);
    let one_to_two = f64::from(f32::from_bits(*seed >> 9 | 0x3f80_0000));
    let fraction = one_to_two + one_to_two * f64::from(f32::EPSILON) - 1.0;
    let (low, span) = (f64::from(i32::MIN), f64::from(u32::MAX));
    let spread = (span * fraction + low - low) / span * (span + 1.0) + low;
    (if spread < 0.0 { spread - 1.0 } else { spread }) as i64 as u32
}
