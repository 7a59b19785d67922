//! Kerf's query language, a subset of LogScale's: text to [`Plan`], and the filters and mergeable aggregates
//! that a plan runs over column batches.
//!
//! The engine drives a plan. It prunes blocks with [`Plan::probe`] and [`Plan::verdict`], finds the matching
//! rows with [`Plan::filter`], and does with them what [`Plan::source`] says. The steps after the first
//! aggregate run inside this crate, through the same filters and functions, on batches of rows.
//!
//! | Module | Its job |
//! | --- | --- |
//! | [`syntax`] | Text to tree |
//! | `compile` | Tree to steps; which fields exist at each step |
//! | `filter` | Matching rows, and ruling blocks out |
//! | `functions` | A file for each function |
//! | `aggregate` | What aggregate functions share: reading columns, numbering groups |
//! | `ranking` | The best rows by some keys, for `sort`, `head` and `tail` |
//! | `pipeline` | The steps after the first aggregate |

mod aggregate;
mod batch;
mod compile;
mod error;
mod filter;
mod functions;
mod partial;
mod pipeline;
mod plan;
mod ranking;
mod row;
mod run;
pub mod syntax;
mod time;

pub use error::QueryError;
pub use filter::Verdict;
pub use partial::Partial;
pub use plan::{Plan, Source};
pub use row::{Row, Table, Value};
pub use run::{Context, RunError};
pub use time::{TimeError, is_age, parse_time};
