//! Checks on the finished IR.

use super::context::Elaborator;

impl Elaborator<'_> {
    pub fn lint(&mut self) {}
}
