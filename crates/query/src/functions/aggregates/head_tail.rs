//! `head` and `tail`

use super::sort::{MAX_ROWS, ranked};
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
    build: Build::Steps(|arguments, scope| build(false, arguments, scope)),
};

pub(super) const TAIL: Function = Function {
    name: "tail",
    help: "keeps the newest events",
    example: "tail(10)",
    parameters: &["limit=200"],
    build: Build::Steps(|arguments, scope| build(true, arguments, scope)),
};

fn build(is_newest: bool, arguments: &Arguments, scope: &mut Scope) -> Checked<Vec<Step>> {
    let timestamp = scope.column(TIMESTAMP);
    if is_newest && scope.is_aggregated && timestamp.kind == Kind::Dropped {
        let message =
            "`tail` goes by `@timestamp`, which these rows lack; use `sort` with a `limit`";
        return Err(arguments.span.mistake(message));
    }
    let is_retimed = scope.is_early && matches!(timestamp.kind, Kind::Text | Kind::Number);
    // In a block, events that tie are in order of their ids already.
    let columns = [timestamp].into_iter().chain((!scope.is_early).then(|| scope.column(ID)));
    let key = |column| SortKey { column, sort_as: SortAs::NumberOrText, is_descending: is_newest };
    let limit = arguments.count("limit", 1..=MAX_ROWS)?;
    let order = ranked(Order { keys: columns.map(key).collect(), limit, reports_as: None }, scope);
    // The engine finds the ends only by the time that events are stored under.
    Ok(vec![if is_retimed { Step::Sort(order) } else { Step::End { is_newest, order } }])
}
