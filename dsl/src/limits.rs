//! The limits on source text. Each is far above what real designs need, and input past one is
//! refused before it can exhaust the stack or memory.

/// Brackets, blocks and statements inside one another.
pub const NESTING: usize = 1_000;
/// Operators and selects on one path down an expression, such as a chain `a + b + c + ...`.
pub const EXPRESSION_DEPTH: usize = 20_000;
/// Files that include one another.
pub const INCLUDE_DEPTH: usize = 100;
/// Macros that expand inside one another.
pub const MACRO_DEPTH: usize = 256;
/// Macro uses and includes in all.
pub const EXPANSIONS: usize = 2_000_000;
/// One source file.
pub const FILE_BYTES: usize = 64 << 20;
/// Text after preprocessing, counting macro bodies and included files at each use.
pub const SOURCE_BYTES: usize = 128 << 20;
/// The stack of a thread that builds, walks or drops a syntax tree. Only what is used is touched.
pub const STACK_BYTES: usize = 512 << 20;
