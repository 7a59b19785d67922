//! Kerf's query language, a subset of LogScale's.

mod error;
mod row;
pub mod syntax;
mod time;

pub use error::QueryError;
pub use row::{Row, Value};
pub use time::{TimeError, parse_time};
