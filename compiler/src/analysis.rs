//! Facts about blocks of the IR that lowering, the optimiser and code generation share.

mod bounds;
mod cost;
mod footprint;
mod regions;
mod vectors;

pub use bounds::Bounds;
pub use cost::{expr_cost, own_cost, own_steps, size, typical_cost};
pub use footprint::{Footprint, bits_of_place, for_each_read};
pub use regions::{Ranges, RegionIndex, Regions};
pub use vectors::{VECTOR_BYTES, VectorLoop};
