//! Queries run on real blocks, through the calls that the engine makes.

mod aggregates;
mod charts;
mod edit;
mod environment;
mod errors;
mod explain;
mod filters;
mod functions;
mod harness;
mod language;
mod limits;
mod ordering;
mod pipelines;
mod properties;
mod syntax;
