//! Functions that read and write times.

mod duration;
pub(super) mod format_time;
mod parse_time;

use super::{Arguments, Build, Function};

pub(super) const ALL: &[&Function] = &[
    &parse_time::FIND_TIMESTAMP,
    &duration::FORMAT_DURATION,
    &format_time::FORMAT_TIME,
    &format_time::NOW,
    &parse_time::PARSE_TIMESTAMP,
    &format_time::DAY_OF_WEEK,
    &format_time::DAY_OF_WEEK_NAME,
    &format_time::HOUR,
];
