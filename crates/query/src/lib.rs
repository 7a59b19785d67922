//! Kerf's query language, which is LogScale's: text to [`Plan`], and the filters, steps and mergeable
//! aggregates that a plan runs over column batches.
//!
//! The engine drives a plan. It supplies what [`Plan::prepare`] asks for, prunes blocks with [`Plan::probe`] and
//! [`Plan::verdict`], finds the matching rows with [`Plan::filter`], and hands them to a [`Projector`] or a
//! [`Partial`] as [`Plan::source`] says. The steps after the first aggregate run inside this crate, through the
//! same filters and functions, on batches of rows.
//!
//! | Module | Its job |
//! | --- | --- |
//! | [`syntax`] | Text to tree |
//! | `compile` | Tree to steps; which fields exist at each step, and which filters move to the start |
//! | `batch` | A block or some rows, beneath the columns that steps have computed |
//! | `filter` | Matching rows, and ruling blocks out |
//! | `transform` | Steps on single rows: expressions, branches, and functions run once for each distinct input |
//! | `functions` | A file for each function or small family, and the list of them |
//! | `aggregate` | What aggregate functions share: reading columns, numbering groups |
//! | `ranking` | The best rows by some keys, for `sort`, `table`, `head` and `tail` |
//! | `pipeline` | The steps after the first aggregate |
//! | `shown` | Rows as JSON and CSV, and the places where filters match |
//! | [`edit`] | Query text for a page's clicks |

mod aggregate;
mod batch;
mod compile;
pub mod edit;
mod environment;
mod error;
mod explain;
mod filter;
mod functions;
mod lookup;
mod partial;
mod pipeline;
mod plan;
mod projector;
mod ranking;
mod row;
mod run;
mod shown;
pub mod syntax;
mod time;
mod transform;
mod wire;

pub use environment::{Environment, Need, Prepared, Subquery};
pub use error::{QueryError, hint};
pub use explain::Placement;
pub use filter::Verdict;
pub use functions::catalog::{FunctionInfo, ParameterInfo, functions, functions_markdown};
pub use lookup::{Lookup, LookupError, MAX_LOOKUP_BYTES};
pub use partial::Partial;
pub use plan::{Plan, Source};
pub use projector::Projector;
pub use row::{Row, Table, Value};
pub use run::{Context, GroupLimit, RunError};
pub use shown::{Csv, LAYOUT, Marker, neutralise};
pub use time::{TimeError, is_age, parse_time};
