//! `head` and `tail`

use std::sync::Arc;

use super::sort::MAX_ROWS;
use super::{Arguments, Build, Function};
use crate::batch::{ID, Kind, TIMESTAMP};
use crate::compile::{Scope, Step};
use crate::error::Checked;
use crate::ranking::{Order, SortAs, SortKey};

pub(super) const HEAD: Function = Function {
    name: "head",
    help: "keeps the oldest events, or the first rows of a table",
    example: "head(10)",
    parameters: &["limit=200"],
    build: Build::Step(|arguments, scope| build(false, arguments, scope)),
};

pub(super) const TAIL: Function = Function {
    name: "tail",
    help: "keeps the newest events",
    example: "tail(10)",
    parameters: &["limit=200"],
    build: Build::Step(|arguments, scope| build(true, arguments, scope)),
};

fn build(is_newest: bool, arguments: &Arguments, scope: &Scope) -> Checked<Step> {
    let columns = [TIMESTAMP, ID].map(|name| scope.column_named(name));
    if is_newest && scope.is_aggregated && columns[0].kind == Kind::Dropped {
        let message =
            "`tail` goes by `@timestamp`, which these rows lack; use `sort` with a `limit`";
        return Err(arguments.span.mistake(message));
    }
    let key = |column| SortKey { column, sort_as: SortAs::NumberOrText, is_descending: is_newest };
    let order = Order {
        keys: columns.map(key).into(),
        limit: arguments.count("limit", 1..=MAX_ROWS)?,
        warns_of_cut: false,
    };
    Ok(Step::End { is_newest, order: Arc::new(order) })
}
