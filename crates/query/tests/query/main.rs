//! Queries run on real blocks, through the calls that the engine makes.

mod aggregates;
mod charts;
mod errors;
mod filters;
mod harness;
mod limits;
mod ordering;
mod properties;
mod syntax;
