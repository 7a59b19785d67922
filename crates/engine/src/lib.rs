//! Kerf's jobs, each generic over a [`Store`](kerf_catalog::Store).
//!
//! The Worker and the CLI run this same code and only adapt I/O: [`Ingest`] turns log text into
//! committed segments, [`Search`] answers queries from them, and [`check`] verifies them.

mod check;
mod error;
mod ingest;
mod search;

pub use check::{CheckReport, Problem, check};
pub use error::{Error, Result};
pub use ingest::{Ingest, IngestOptions, IngestReport};
pub use kerf_intake::Tag;
pub use search::{Order, Page, Resources, Search, SearchRequest, Stats};
