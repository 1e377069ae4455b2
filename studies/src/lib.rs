//! Runs workloads on the GPU and judges them. All timing is in the RTL; this crate has none.
//!
//! A [`Scenario`] of described kernels or traces becomes a [`Workload`], which a [`Lab`] runs on the RTL while it checks each
//! block against the functional [`model`]. Runs alone turn that [`Run`] into a [`Measurement`], which [`report`] presents.
//!
//! ```no_run
//! use warptick_studies::{App, Kernel, Lab, Options, Scenario};
//!
//! let apps = vec![App::of_kernel(Kernel::named("stream")?), App::of_kernel(Kernel::named("compute")?)];
//! let scenario = Scenario::new("k20", apps).with_policy("dss:switch");
//! println!("STP {}", Lab::new()?.measure(&scenario, &Options::default())?.summary.stp);
//! # Ok::<(), warptick_studies::Error>(())
//! ```

mod error;
pub mod examples;
mod gpu;
mod host;
pub mod instruction;
pub mod kernel;
mod lab;
pub mod mdm;
pub mod metrics;
pub mod model;
mod place;
pub mod record;
pub mod report;
mod scenario;
pub mod study;
pub mod sweep;
mod trace;
pub mod workload;

pub use error::{Error, Result};
pub use gpu::Options;
pub use kernel::Kernel;
pub use lab::{Lab, Progress, Settings};
pub use metrics::{Measurement, Summary};
pub use place::{FORMAT_VERSION, Place};
pub use record::Run;
pub use scenario::{App, Arrivals, Launch, Scenario, Work};
pub use workload::Workload;
