//! `sort` and `table`

use std::sync::Arc;

use super::{Arguments, Build, Function};
use crate::compile::{Scope, Step};
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::functions::fields::select::selection;
use crate::ranking::{Order, SortAs, SortKey};
use crate::syntax::Text;

/// The most rows that `sort`, `head` and `tail` keep.
pub(crate) const MAX_ROWS: usize = 200_000;
/// A batch of every key is held at once.
const MAX_KEYS: usize = 16;

pub(super) const SORT: Function = Function {
    name: "sort",
    help: "puts rows in order of some fields",
    example: "sort([level, duration_ms], order=[asc, desc], limit=20)",
    parameters: &["field=_count", "order=desc", "type=any", "limit=200", "reverse"],
    build: Build::Steps(|arguments, scope| {
        Ok(vec![Step::Sort(ranked(order(arguments, "field", scope)?, scope))])
    }),
};

pub(super) const TABLE: Function = Function {
    name: "table",
    help: "shows some fields of the newest rows, or of the first in another order",
    example: "table([@timestamp, level, url], sortby=duration_ms, limit=20)",
    parameters: &["fields!", "sortby=@timestamp", "order=desc", "type=any", "limit=200", "reverse"],
    build: Build::Steps(|arguments, scope| {
        let order = ranked(order(arguments, "sortby", scope)?, scope);
        Ok(vec![Step::Sort(order), Step::Transform(selection(&arguments.texts("fields")?, scope))])
    }),
};

/// Notes that rows are put in `order` here, after which they are no longer in their blocks.
pub(crate) fn ranked(order: Order, scope: &mut Scope) -> Arc<Order> {
    scope.demand(|demand| demand.order = true);
    (scope.is_aggregated, scope.is_early) = (true, false);
    Arc::new(order)
}

fn order(arguments: &Arguments, parameter: &str, scope: &Scope) -> Checked<Order> {
    let fields = arguments.texts(parameter)?;
    if let Some(extra) = fields.get(MAX_KEYS) {
        return Err(extra.span.mistake(format!("rows can be sorted by at most {MAX_KEYS} fields")));
    }
    arguments.at_most_one_of("order", "reverse")?;
    let reverse = arguments.given("reverse").map(|_| arguments.flag("reverse")).transpose()?;
    let orders = for_each_field(arguments, "order", fields.len())?;
    let types = for_each_field(arguments, "type", fields.len())?;
    let mut keys = Vec::new();
    for ((field, order), sort_as) in fields.iter().zip(&orders).zip(&types) {
        if fields[..keys.len()].iter().any(|earlier| earlier.node == field.node) {
            return Err(field.span.mistake(format!("`{}` is listed twice", field.node)));
        }
        let is_descending = reverse.unwrap_or(is_descending(order)?);
        keys.push(SortKey {
            column: scope.column(&field.node),
            sort_as: sort_type(sort_as)?,
            is_descending,
        });
    }
    let limit = arguments.count("limit", 1..=MAX_ROWS)?;
    Ok(Order { keys, limit, reports_as: Some(arguments.function_name()) })
}

/// A list that has one value for all fields, or one for each.
fn for_each_field(arguments: &Arguments, name: &str, fields: usize) -> Checked<Vec<Text>> {
    match &arguments.texts(name)?[..] {
        [one] => Ok(vec![one.clone(); fields]),
        each if each.len() == fields => Ok(each.to_vec()),
        other => {
            let message = format!("expected one `{name}`, or one for each of the {fields} fields");
            Err(other.first().map_or(arguments.span, |first| first.span).mistake(message))
        }
    }
}

fn is_descending(order: &Text) -> Checked<bool> {
    let written = order.node.to_ascii_lowercase();
    match ["ascending", "descending"].map(|word| word.starts_with(&written)) {
        [ascending, descending] if ascending != descending => Ok(descending),
        _ => Err(expected("asc or desc", order)),
    }
}

fn sort_type(name: &Text) -> Checked<SortAs> {
    match &*name.node.to_ascii_lowercase() {
        "any" => Ok(SortAs::NumberOrText),
        "number" => Ok(SortAs::Number),
        "string" => Ok(SortAs::Text),
        "hex" => Ok(SortAs::Hex),
        _ => Err(expected("number, string, hex or any", name)),
    }
}
