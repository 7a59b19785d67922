//! Tables that a query looks values up in: files, and the rows of subqueries.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use kerf_segment::Strings;

use crate::batch::{Column, Kind};
use crate::error::shortened;
use crate::row::{Row, Value};

/// The largest lookup file.
pub const MAX_LOOKUP_BYTES: usize = 8 << 20;
const MAX_COLUMNS: usize = 1000;
/// A cell takes memory even when it is empty.
const MAX_CELLS: usize = 2_000_000;

/// A file that cannot serve as a table.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("this is not a usable lookup file: {0}")]
pub struct LookupError(String);

/// A table of texts with named columns.
#[derive(Debug, Clone, Default)]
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
        let text = decoded(bytes);
        if text.contains('\0') {
            return refuse("it is not text; save it as CSV".into());
        }
        if text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok()
        {
            return refuse("it is JSON; save it as CSV".into());
        }
        let (delimiter, text) = delimiter(&text);
        let mut builder = csv::ReaderBuilder::new();
        let mut reader = builder
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(text.as_bytes());
        let (mut lookup, mut record) = (Lookup::default(), csv::StringRecord::new());
        while reader.read_record(&mut record).map_err(|error| LookupError(error.to_string()))? {
            // Spreadsheets pad rows with empty cells, and leave rows of nothing else.
            let used = record.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty());
            let Some((last, _)) = used.last() else { continue };
            let width = lookup.columns.len();
            if width == 0 {
                lookup.columns = header(record.iter().take(last + 1))?;
            } else if last >= width {
                let line = record.position().map_or(0, csv::Position::line);
                return refuse(format!(
                    "line {line} has {} values and the header has {width}; quote values that hold `{}`",
                    last + 1,
                    char::from(delimiter).escape_default()
                ));
            } else if lookup.cells.len() + width > MAX_CELLS {
                return refuse(format!("it has more than {MAX_CELLS} cells"));
            } else {
                (0..width).for_each(|at| lookup.push(record.get(at).map(str::as_bytes)));
            }
        }
        if lookup.columns.is_empty() { refuse("it has no header row".into()) } else { Ok(lookup) }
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

fn header<'a>(names: impl Iterator<Item = &'a str>) -> Result<Vec<Column>, LookupError> {
    let mut columns = Vec::new();
    for (name, number) in names.zip(1..) {
        let column = match name.trim() {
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

/// UTF-8, UTF-16 with a byte order mark, or else Latin-1.
fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes).into(),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes).into(),
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest),
        _ => str::from_utf8(bytes).map_or_else(|_| latin1(bytes).into(), Cow::Borrowed),
    }
}

pub(crate) fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

pub(crate) fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// The delimiter that Excel's `sep=;` line names, or that the header uses most outside quotes; and the table.
fn delimiter(text: &str) -> (u8, &str) {
    let header = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    if let (Some(&[named]), Some(rest)) =
        (header.strip_prefix("sep=").map(str::as_bytes), text.strip_prefix(header))
    {
        return (named, rest);
    }
    let unquoted: String = header.split('"').step_by(2).collect();
    let uses = |delimiter: &u8| unquoted.bytes().filter(|byte| byte == delimiter).count();
    ([b'\t', b';', b','].into_iter().max_by_key(uses).unwrap_or(b','), text)
}
