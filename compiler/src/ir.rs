//! The one typed, word-level IR, from elaboration to machine code.
//!
//! Every value is a two-state bit vector of an explicit width, and signs belong to operators, so IEEE 1800's
//! sizing rules end at elaboration. Expressions are pure and total. Branches and loops are kept.

mod design;
mod expr;
mod rewrite;
mod schedule;
mod stmt;
mod system;
mod text;
mod verify;
mod walk;

pub use design::*;
pub use expr::*;
pub use rewrite::Memo;
pub use schedule::*;
pub use stmt::*;
pub use system::*;
pub use text::Text;
pub use verify::verify;
pub use walk::*;

/// Declares a 32-bit index into a dense table.
macro_rules! index {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

index! {
    /// A module with one set of parameters, an interface or a package.
    ModuleId "module";
    VarId "v";
    ExprId "e";
    FunctionId "function";
    InstanceId "instance";
    /// A generate block, named block or function inside a module.
    ScopeId "scope";
    /// The target of a `Break`. Distinct among the blocks that enclose one another.
    Label "label";
}
