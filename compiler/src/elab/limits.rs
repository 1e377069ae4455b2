//! The limits on a design. Each is far above what real designs need, and `docs/language.md` lists them.

/// Bits in one vector.
pub const WIDTH: u64 = 1 << 24;
/// Bits in the exponent of `**`, each of which costs a multiplication.
pub const EXPONENT_WIDTH: u32 = 8192;
/// Bits in one unpacked array: 16 GiB. Only the part that is touched takes memory.
pub const ARRAY_BITS: u128 = 1 << 37;
/// The magnitude of a bound of a range.
pub const BOUND: u64 = 1 << 40;
/// Elements of a constant array, or of a pattern that is not a plain `default`.
pub const LISTED_ELEMENTS: u64 = 1 << 20;
/// Instances inside one another.
pub const HIERARCHY_DEPTH: usize = 500;
/// Instances in the whole design.
pub const INSTANCES: u64 = 1 << 20;
/// Generate blocks, instances and distinct modules that are elaborated.
pub const SCOPES: u64 = 500_000;
/// Names that are defined in terms of one another.
pub const DEFINITION_DEPTH: usize = 5_000;
/// Loop passes and calls in one evaluation of a constant function.
pub const CONSTANT_STEPS: u64 = 4_000_000;
