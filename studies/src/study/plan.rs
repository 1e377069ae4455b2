//! What the studies run: the kernels in `plans/`, the seeds, and how mixes are drawn from them.
//!
//! None of it depends on a result.

use crate::kernel::{self, mix};
use crate::{Kernel, Result};

/// A quick study uses the first; a full one, all.
pub const SEEDS: [u64; 3] = [1, 2, 3];

fn parse(path: &str, text: &str) -> Result<Vec<Kernel>> {
    Ok(kernel::parse_file(path, text)?.into_values().collect())
}

pub fn fitting() -> Result<Vec<Kernel>> {
    parse("fitting.toml", include_str!("../../plans/fitting.toml"))
}

pub fn judging() -> Result<Vec<Kernel>> {
    parse("judging.toml", include_str!("../../plans/judging.toml"))
}

pub fn flare() -> Result<kernel::Kernels> {
    kernel::parse_file("flare.toml", include_str!("../../plans/flare.toml"))
}

pub fn gloop() -> Result<kernel::Kernels> {
    kernel::parse_file("gloop.toml", include_str!("../../plans/gloop.toml"))
}

pub const PARBOIL: &str = include_str!("../../plans/parboil.csv");

/// The `draw`th random order of `items`.
pub fn shuffled<T: Clone>(items: &[T], seed: u64, draw: u32) -> Vec<T> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|&index| mix(mix(seed as u32, draw), index as u32));
    order.into_iter().map(|index| items[index].clone()).collect()
}

/// Random groups of `size`, in which every item appears once, or twice if it is needed to fill the last group.
pub fn groups<T: Clone>(items: &[T], size: usize, seed: u64, draw: u32) -> Vec<Vec<T>> {
    if items.len() < size {
        return Vec::new();
    }
    let order = shuffled(items, seed, draw);
    let group = |first| order.iter().cycle().skip(first).take(size).cloned().collect();
    (0..order.len()).step_by(size).map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kernel_is_both_fitted_and_judged() {
        let (fitting, judging) = (fitting().unwrap(), judging().unwrap());
        assert!(fitting.iter().all(|fitted| judging.iter().all(|judged| judged.body != fitted.body)));
    }

    #[test]
    fn groups_leave_nothing_out_and_repeat_nothing_within_one() {
        let mut groups = groups(&[0, 1, 2, 3, 4], 2, 1, 0);
        assert!(groups.iter().all(|pair| pair[0] != pair[1]));
        groups.last_mut().unwrap().pop();
        let mut all = groups.concat();
        all.sort_unstable();
        assert_eq!(all, [0, 1, 2, 3, 4]);
    }
}
