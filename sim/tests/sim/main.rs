//! The simulator through its Rust API.

mod random;
mod system_tasks;
mod tuning;
