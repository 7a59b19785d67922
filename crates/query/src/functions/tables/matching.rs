//! `match`

use super::index::{Finder, Index, Joining};
use super::{Arguments, Build, Function, find, paired, position, unknown};
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::{Filter, Patterns};
use crate::functions::filters::subnets::Subnets;
use crate::syntax::Spanned;
use crate::transform::Transform;

const MAX_ROWS: usize = 500;
/// The time to build one automaton for them grows with the square of their number.
const MAX_WILDCARDS: usize = 20_000;

pub(super) const MATCH: Function = Function {
    name: "match",
    help: "adds the columns of the last row of a file or table that matches, as a `string`, `glob` or `cidr`",
    example: "match(\"teams.csv\", field=service, include=[team])",
    parameters: &[
        "file",
        "table",
        "field!",
        "column",
        "include",
        "strict=true",
        "mode=string",
        "ignoreCase=false",
        "nrows=1",
        "glob=false",
    ],
    build: Build::Test(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let file = arguments.text(arguments.either("file", "table")?)?;
    let (fields, columns) = paired(arguments, "column", scope)?;
    let mode = if arguments.flag("glob")? {
        "glob"
    } else {
        arguments.choice("mode", &["string", "glob", "cidr"])?
    };
    let (ignores_case, keeps_misses) = (arguments.flag("ignoreCase")?, !arguments.flag("strict")?);
    let (most_rows, include) =
        (arguments.count("nrows", 1..=MAX_ROWS)?, arguments.texts("include")?);
    let Some(table) = find(&file, scope)? else { return Ok(unknown(scope)) };

    // A subquery that keeps every field has no columns when it has no rows.
    if table.columns.is_empty() {
        return Ok(scope.filtered(Filter::constant(keeps_misses)));
    }
    let keys =
        columns.iter().map(|column| position(&table, column)).collect::<Checked<Vec<_>>>()?;
    // A pattern or a subnet must not take the place of the value that matched it.
    let is_field = |column: &usize| {
        keys.iter()
            .zip(&fields)
            .any(|(key, field)| key == column && field.name == table.columns[*key].name)
    };
    let included: Vec<usize> = match arguments.given("include") {
        Some(_) => include.iter().map(|column| position(&table, column)).collect::<Checked<_>>()?,
        None => (0..table.columns.len()).filter(|column| !is_field(column)).collect(),
    };
    let output = |&column: &usize| {
        let column = &table.columns[column];
        scope.set(&Spanned { node: column.name.to_string(), span: file.span }, column.kind)
    };
    let outputs = included.iter().map(output).collect::<Checked<_>>()?;
    let rows = 0..table.row_count();
    let finder = match mode {
        "glob" => {
            let patterns = rows.map(|row| table.cell(row, keys[0]).unwrap_or_default());
            if patterns.clone().filter(|pattern| pattern.contains(&b'*')).count() > MAX_WILDCARDS {
                return Err(file.span.mistake(format!(
                    "a table may have at most {MAX_WILDCARDS} patterns with `*`"
                )));
            }
            Finder::Glob(Patterns::new(patterns, ignores_case))
        }
        "cidr" => Finder::Subnet(Subnets::default().of_column(&table, keys[0], &file)?),
        _ => Finder::exact(&table, &keys, ignores_case, rows),
    };
    let included = included.into_iter().map(Some).collect();
    let joining = Joining { included, outputs, keeps_misses, fills_gaps: false, most_rows };
    Ok(Index { table, keys, ignores_case, finder }.step(fields, joining, scope))
}
