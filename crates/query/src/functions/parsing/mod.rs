//! Functions that take a text apart into fields.

mod csv;
mod json;
mod json_leaves;
mod pairs;
mod url;

use super::{Arguments, Build, Function};

pub(super) const ALL: &[&Function] =
    &[&pairs::KV_PARSE, &csv::PARSE_CSV, &json::PARSE_JSON, &url::PARSE_URL];
