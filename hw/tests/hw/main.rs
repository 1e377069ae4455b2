//! The tests of the GPU's RTL: a module for each block, on one harness.

mod cache;
mod cells;
mod context;
mod counters;
mod crossbar;
mod dram;
mod harness;
mod memory;
mod mshr;
mod outside;
mod partition;
mod sm;
mod testbenches;
