//! Rows as people and programs are given them, whichever host does the giving.

mod csv;
mod escapes;
mod marks;
mod serial;

pub use csv::Csv;
pub use escapes::{LAYOUT, neutralise};
pub use marks::Marker;
