//! Tables that a query looks values up in: files, and the rows of subqueries.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use kerf_intake::{Cell, Cells, Expectation, Header, Transcoder};
use kerf_segment::Strings;
use serde::{Deserialize, Serialize};

use crate::batch::{Column, Kind};
use crate::error::shortened;
use crate::row::{Row, Value};

/// The largest lookup file.
pub const MAX_LOOKUP_BYTES: usize = 8 << 20;
/// Each step that uses a table builds its own index of it.
pub(crate) const MAX_TABLE_ROWS: usize = 500_000;
/// How much of a file is searched for its header.
const HEAD_BYTES: usize = 128 << 10;
const MAX_COLUMNS: usize = 1000;
/// A cell takes memory even when it is empty.
const MAX_CELLS: usize = 2_000_000;

/// A file that cannot serve as a table.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("this is not a usable lookup file: {0}")]
pub struct LookupError(String);

/// A table of texts with named columns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lookup {
    pub(crate) columns: Vec<Column>,
    /// Row after row.
    cells: Strings,
    is_present: Vec<bool>,
}

impl Lookup {
    /// Reads CSV with a header row, as spreadsheets save it. Call it on upload to refuse a bad file early.
    pub fn parse(bytes: &[u8]) -> Result<Lookup, LookupError> {
        let refuse = |reason: String| Err(LookupError(reason));
        if bytes.len() > MAX_LOOKUP_BYTES {
            return refuse(format!("it is larger than {} MiB", MAX_LOOKUP_BYTES >> 20));
        }
        let text = Transcoder::default().push(bytes, true);
        let Ok(text) = str::from_utf8(&text) else {
            return refuse("it is not UTF-8; save it as `CSV UTF-8`".into());
        };
        let text = text.trim_start_matches('\u{feff}');
        if text.contains('\0') {
            return refuse("it is not text; save it as CSV".into());
        }
        if text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        {
            return refuse("it is JSON; save it as CSV".into());
        }
        let text: Cow<str> =
            if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() };
        let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
        let Some(end) = (if head.len() < text.len() { head.rfind('\n') } else { Some(head.len()) })
        else {
            return refuse(format!("its first line is longer than {} KiB", HEAD_BYTES >> 10));
        };
        let Some(Header { separator, names, range, .. }) =
            Header::find(&head.as_bytes()[..end], Expectation::Certain)
        else {
            return refuse("it has no header row".into());
        };
        let mut lookup = Lookup { columns: columns(&names)?, ..Lookup::default() };
        let mut at = range.end;
        while let Some(record) = text.as_bytes().get(at..) {
            at += 1 + lookup.push_row(record, separator).map_err(|fault| {
                LookupError(format!("line {} {fault}", text[..at].matches('\n').count() + 1))
            })?;
            if lookup.cells.len() > MAX_CELLS || lookup.row_count() > MAX_TABLE_ROWS {
                return refuse(format!(
                    "it has more than {MAX_TABLE_ROWS} rows or {MAX_CELLS} cells"
                ));
            }
        }
        Ok(lookup)
    }

    /// Adds the record that starts `text`, and returns its length.
    fn push_row(&mut self, text: &[u8], separator: u8) -> Result<usize, String> {
        let (mut cells, width) = (Cells::new(text, separator), self.columns.len());
        let own: Vec<Cell> = cells.by_ref().take(width).collect();
        // Spreadsheets pad rows with empty cells, and leave rows of nothing else.
        if !cells.all(Cell::is_empty) {
            let separator = char::from(separator).escape_default();
            return Err(format!(
                "has more values than the header's {width}; quote values that hold `{separator}`"
            ));
        }
        if cells.has_open_quote {
            return Err("opens a quote that is never closed".into());
        }
        if !own.iter().all(|cell| cell.is_empty()) && !text.starts_with(b"```") {
            (0..width).for_each(|at| self.push(own.get(at).map(|cell| cell.text(text)).as_deref()));
        }
        Ok(cells.end())
    }

    pub(crate) fn of_rows(names: Option<Vec<Arc<str>>>, rows: &[Row]) -> Lookup {
        let names = names.unwrap_or_else(|| {
            let names: BTreeSet<_> =
                rows.iter().flat_map(|row| &row.0).map(|cell| &cell.0).collect();
            names.into_iter().cloned().collect()
        });
        let mut lookup = Lookup::default();
        for row in rows {
            names
                .iter()
                .for_each(|name| lookup.push(row.get(name).map(Value::as_bytes).as_deref()));
        }
        let column = |name: Arc<str>| {
            let has_text = rows.iter().any(|row| matches!(row.get(&name), Some(Value::Text(_))));
            Column { name, kind: if has_text { Kind::Text } else { Kind::Number } }
        };
        Lookup { columns: names.into_iter().map(column).collect(), ..lookup }
    }

    fn push(&mut self, cell: Option<&[u8]>) {
        self.cells.push(cell.unwrap_or_default());
        self.is_present.push(cell.is_some());
    }

    /// The names of its columns.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| &*column.name)
    }

    /// The number of rows, without the header.
    pub fn row_count(&self) -> usize {
        self.cells.len() / self.columns.len().max(1)
    }

    pub(crate) fn cell(&self, row: usize, column: usize) -> Option<&[u8]> {
        let at = row * self.columns.len() + column;
        self.is_present[at].then(|| self.cells.get(at))
    }

    pub(crate) fn row(&self, row: usize) -> Row {
        let cell = |(at, column): (usize, &Column)| {
            Some((column.name.clone(), Value::shown(self.cell(row, at)?, column.is_number())))
        };
        Row(self.columns.iter().enumerate().filter_map(cell).collect())
    }
}

fn columns(names: &[String]) -> Result<Vec<Column>, LookupError> {
    let mut columns = Vec::new();
    for (name, number) in names.iter().zip(1..) {
        let column = match name.as_str() {
            "" => Column::text(&format!("column{number}")),
            name => Column::text(name),
        };
        if columns.contains(&column) {
            return Err(LookupError(format!("two columns are named `{}`", shortened(name, 60))));
        }
        if columns.len() == MAX_COLUMNS {
            return Err(LookupError(format!("it has more than {MAX_COLUMNS} columns")));
        }
        columns.push(column);
    }
    Ok(columns)
}
