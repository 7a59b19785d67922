//! `sort`

use std::sync::Arc;

use super::arguments::expected;
use super::{Arguments, Build, Function};
use crate::compile::{Scope, Step};
use crate::error::Checked;
use crate::ranking::{Order, SortAs, SortKey};
use crate::syntax::Text;

/// The most rows that `sort`, `head` and `tail` keep.
pub(super) const MAX_ROWS: usize = 200_000;
/// A batch of every key is held at once.
const MAX_KEYS: usize = 16;

pub(super) const SORT: Function = Function {
    name: "sort",
    help: "puts rows in order of some fields",
    example: "sort([level, duration_ms], order=[asc, desc], limit=20)",
    parameters: &["field=_count", "order=desc", "type=any", "limit=200", "reverse"],
    build: Build::Step(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Step> {
    let fields = arguments.texts("field")?;
    if let Some(extra) = fields.get(MAX_KEYS) {
        return Err(extra.span.mistake(format!("`sort` takes at most {MAX_KEYS} fields")));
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
            column: scope.column(field)?,
            sort_as: sort_type(sort_as)?,
            is_descending,
        });
    }
    let limit = arguments.count("limit", 1..=MAX_ROWS)?;
    // `max` asks for every row, so it too is a limit that the user did not choose.
    let warns_of_cut = arguments.given("limit").is_none() || arguments.text("limit")?.node == "max";
    Ok(Step::Sort(Arc::new(Order { keys, limit, warns_of_cut })))
}

/// A list that has one value for all fields, or one for each.
fn for_each_field(arguments: &Arguments, name: &str, fields: usize) -> Checked<Vec<Text>> {
    match &arguments.texts(name)?[..] {
        [one] => Ok(vec![one.clone(); fields]),
        each if each.len() == fields => Ok(each.to_vec()),
        other => {
            let message = format!("expected one `{name}`, or one for each of the {fields} fields");
            Err(other[0].span.mistake(message))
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
