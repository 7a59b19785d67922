//! Functions that use lookup files and subqueries.

mod index;
mod matching;
mod sources;
mod subqueries;

use std::sync::Arc;

use super::{Arguments, Build, Function};
use crate::batch::Column;
use crate::compile::Scope;
use crate::environment::Need;
use crate::error::{Checked, nearest};
use crate::lookup::{Lookup, MAX_TABLE_ROWS};
use crate::syntax::Text;
use crate::transform::Transform;

pub(super) const ALL: &[&Function] = &[
    &sources::CREATE_EVENTS,
    &subqueries::DEFINE_TABLE,
    &subqueries::JOIN,
    &matching::MATCH,
    &sources::READ_FILE,
];

/// The table of a `defineTable`, or else the file, with this name. `None` until it has been supplied.
pub(super) fn find(name: &Text, scope: &mut Scope) -> Checked<Option<Arc<Lookup>>> {
    let defined = scope.shared.tables.get(&name.node).cloned();
    let file = || scope.shared.environment.files.get(&name.node).cloned().map(Some);
    let table = defined.or_else(file);
    match &table {
        Some(Some(table)) => scope.shared.table_rows += table.row_count(),
        Some(None) => scope.shared.misses += 1,
        None => scope.need(Need::File(name.node.clone()), name.span),
    }
    if scope.shared.table_rows > MAX_TABLE_ROWS {
        return Err(name.span.mistake(format!(
            "the steps of a query may look into at most {MAX_TABLE_ROWS} rows of tables"
        )));
    }
    Ok(table.flatten())
}

pub(super) fn position(table: &Lookup, column: &Text) -> Checked<usize> {
    table.column_names().position(|name| name == column.node).ok_or_else(|| {
        let advice = match nearest(&column.node, table.column_names()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("it has {}", table.column_names().collect::<Vec<_>>().join(", ")),
        };
        column.span.mistake(format!("the table has no column `{}`; {advice}", column.node))
    })
}

/// The event's `field`s, and the table's name for each, which is the same unless `parameter` says otherwise.
fn paired(
    arguments: &Arguments,
    parameter: &str,
    scope: &Scope,
) -> Checked<(Vec<Column>, Vec<Text>)> {
    let fields = arguments.texts("field")?;
    let names =
        arguments.texts(if arguments.given(parameter).is_some() { parameter } else { "field" })?;
    if names.len() != fields.len() {
        return Err(arguments.span.mistake(format!("expected one `{parameter}` for each `field`")));
    }
    Ok((fields.iter().map(|field| scope.column(&field.node)).collect(), names))
}

/// What stands for a step whose table has yet to be supplied, in a plan that is only checked or described.
fn unknown(scope: &mut Scope) -> Transform {
    scope.fields.open("");
    Transform::new(|_, rows| Ok(rows))
}
