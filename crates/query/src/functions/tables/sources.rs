//! `readFile` and `createEvents`, whose rows replace the input.

use kerf_segment::{Event, EventId};

use super::{Arguments, Build, Function, find, position};
use crate::compile::{Fields, Scope, Step};
use crate::error::Checked;
use crate::functions::fields::select::selection;
use crate::lookup::Lookup;
use crate::row::Row;
use crate::run::cut_warning;

pub(super) const READ_FILE: Function = Function {
    name: "readFile",
    help: "gives the rows of some files or tables in place of the events",
    example: "readFile(\"teams.csv\") | groupBy(team)",
    parameters: &["file", "table", "include", "limit"],
    build: Build::Steps(read_file),
};

pub(super) const CREATE_EVENTS: Function = Function {
    name: "createEvents",
    help: "gives an event for each of some texts, in place of the stored ones",
    example: "createEvents([\"n=1\", \"n=2\"]) | kvParse() | sum(n)",
    parameters: &["rawstring!"],
    build: Build::Steps(|arguments, scope| {
        let time = scope.shared.environment.now;
        let event = |(raw, sequence): (String, u64)| {
            Row::from(Event { id: EventId { time, sequence }, raw: raw.into(), fields: Vec::new() })
        };
        let rows: Vec<Row> =
            arguments.strings("rawstring")?.into_iter().zip(1..).map(event).collect();
        let table = Lookup::of_rows(None, &rows);
        start_anew(Fields::only(table.columns.clone()), scope);
        Ok(vec![Step::Tables(vec![(table.into(), rows.len())])])
    }),
};

fn start_anew(fields: Fields, scope: &mut Scope) {
    (scope.fields, scope.is_early, scope.is_aggregated) = (fields, false, false);
}

fn read_file(arguments: &Arguments, scope: &mut Scope) -> Checked<Vec<Step>> {
    let parameter = arguments.either("file", "table")?;
    let (files, include) = (arguments.texts(parameter)?, arguments.texts("include")?);
    if files.is_empty() {
        return Err(arguments.lacks(parameter));
    }
    let limit = arguments.optional_count("limit", 1..=i32::MAX as usize)?.unwrap_or(usize::MAX);
    let (mut fields, mut tables, mut total) = (Fields::only(Vec::new()), Vec::new(), 0usize);
    for file in &files {
        let Some(table) = find(file, scope)? else {
            fields.open("");
            continue;
        };
        if files.len() == 1 {
            include.iter().try_for_each(|column| position(&table, column).map(drop))?;
        }
        table.columns.iter().for_each(|column| fields.set(column.clone()));
        let rows = table.row_count();
        tables.push((table, rows.min(limit.saturating_sub(total))));
        total = total.saturating_add(rows);
    }
    if total > limit {
        scope.shared.warnings.push(cut_warning("readFile", "rows", (total - limit) as u64));
    }
    start_anew(fields, scope);
    let selection = (!include.is_empty()).then(|| Step::Transform(selection(&include, scope)));
    Ok([Step::Tables(tables)].into_iter().chain(selection).collect())
}
