//! Finds a table's separator and its header, below any title.

use std::borrow::Cow;
use std::ops::Range;

use super::Cells;
use crate::formats::text::is_level;
use crate::time::{self, Rank};

const SEPARATORS: [u8; 4] = *b"|\t;,";
const MAX_TITLE_ROWS: usize = 20;
const SAMPLE_ROWS: usize = 100;
const MAX_NAME_BYTES: usize = 128;
/// One of these shows a header in a table that has only text.
const USUAL_NAMES: [&str; 16] = [
    "id",
    "name",
    "user",
    "host",
    "service",
    "level",
    "severity",
    "status",
    "message",
    "msg",
    "event",
    "action",
    "type",
    "source",
    "key",
    "description",
];

/// How sure the caller is that a text is a table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expectation {
    /// It may be any log.
    Unknown,
    /// Its file's name says so.
    Likely,
    /// The user has said so.
    Certain,
}

/// A table's header.
pub struct Header {
    /// What stands between cells.
    pub separator: u8,
    /// Without the empty cells that a spreadsheet pads the row with.
    pub names: Vec<String>,
    /// Where its record is, with its line end.
    pub range: Range<usize>,
    /// The first column that holds times.
    pub(crate) time_column: Option<usize>,
}

/// A record that has a value.
struct Row<'a> {
    range: Range<usize>,
    /// Up to the last that has a value.
    cells: Vec<Cow<'a, [u8]>>,
    width: usize,
}

fn rows(text: &[u8], mut at: usize, separator: u8) -> impl Iterator<Item = Row<'_>> + Clone {
    let next_record = move || {
        let (start, record) = (at, text.get(at..).filter(|rest| !rest.is_empty())?);
        let mut all = Cells::new(record, separator);
        let mut cells: Vec<_> = all.by_ref().map(|cell| cell.text(record)).collect();
        let width = cells.len();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        at = text.len().min(at + all.end() + 1);
        Some(Row { range: start..at, cells, width })
    };
    std::iter::from_fn(next_record).filter(|row| !row.cells.is_empty())
}

impl Header {
    /// The header of the table that starts `text`, if it is one.
    pub fn find(text: &[u8], expectation: Expectation) -> Option<Header> {
        let start = text.len() - text.trim_ascii_start().len();
        let (separators, start, expectation) = match &text[start..] {
            // Excel's way to name it.
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => {
                (std::slice::from_ref(separator), start + 5, Expectation::Certain)
            }
            _ => (&SEPARATORS[..], 0, expectation),
        };
        let found = separators
            .iter()
            .filter_map(|&separator| below_title(text, start, separator, expectation));
        let first_row = |&separator: &u8| {
            Some(Header::new(&rows(text, start, separator).next()?, separator, &[]))
        };
        let by_force = || {
            separators.iter().filter(|_| expectation == Expectation::Certain).filter_map(first_row)
        };
        let width = |header: &Header| header.names.len();
        found.max_by_key(width).or_else(|| by_force().max_by_key(width))
    }

    fn new(row: &Row, separator: u8, body: &[Row]) -> Self {
        let names =
            row.cells.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
        let is_date = |cell: &[u8]| {
            time::moment(cell)
                .or_else(|| time::date_alone(cell).filter(|_| !is_number(cell)))
                .is_some()
        };
        let time_column = (0..row.cells.len()).find(|&column| holds(body, column, is_date));
        Header { separator, names, range: row.range.clone(), time_column }
    }
}

fn below_title(
    text: &[u8],
    start: usize,
    separator: u8,
    expectation: Expectation,
) -> Option<Header> {
    let mut rows = rows(text, start, separator);
    let mut fullest_title = 0;
    for _ in 0..=MAX_TITLE_ROWS {
        let row = rows.next()?;
        let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
        // An index column, which comes first, may have no name.
        let names = &row.cells[usize::from(row.cells[0].is_empty())..];
        if filled > fullest_title.max(1) && names.iter().all(|name| is_name(name)) {
            let mut body: Vec<Row> = rows.clone().take(SAMPLE_ROWS).collect();
            let count = body.len();
            body.retain(|own| own.cells.len() <= row.cells.len() && own.width >= row.cells.len());
            let is_shown =
                expectation > Expectation::Unknown || (count > 0 && looks_like_header(&row, &body));
            if is_most(body.len(), count) && is_shown {
                return Some(Header::new(&row, separator, &body));
            }
        }
        fullest_title = fullest_title.max(filled);
    }
    None
}

/// Taking a log's first line for a header would lose it, so something must set this row apart from the others.
fn looks_like_header(row: &Row, body: &[Row]) -> bool {
    let is_value = |cell: &[u8]| is_number(cell) || time::moment(cell).is_some();
    let is_usual = |name: &[u8]| {
        Rank::of(name).is_some()
            || USUAL_NAMES.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name))
    };
    let recurs = |column: usize| {
        body.iter()
            .any(|own| own.cells != row.cells && own.cells.get(column) == Some(&row.cells[column]))
    };
    let mut columns = 0..row.cells.len();
    !columns.clone().any(|column| !row.cells[column].is_empty() && recurs(column))
        && columns.any(|column| is_usual(&row.cells[column]) || holds(body, column, is_value))
}

/// Whether most of a column's values pass `test`.
fn holds(body: &[Row], column: usize, test: impl Fn(&[u8]) -> bool) -> bool {
    let values =
        || body.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty());
    let passing = values().filter(|cell| test(cell)).count();
    passing > 0 && is_most(passing, values().count())
}

/// Two thirds, so that a short table may have one row of units or totals.
fn is_most(part: usize, all: usize) -> bool {
    part * 3 >= all * 2
}

fn is_name(cell: &[u8]) -> bool {
    let first_word = cell
        .split(|byte| !byte.is_ascii_alphabetic())
        .find(|word| !word.is_empty())
        .unwrap_or_default();
    cell.len() <= MAX_NAME_BYTES
        && cell.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
        && !cell.iter().any(|byte| b"={\"".contains(byte))
        && !(is_level(first_word)
            && first_word.iter().all(u8::is_ascii_uppercase)
            && first_word != b"LOG"
            && first_word != b"TRACE")
        && time::leading(cell).or_else(|| time::date_alone(cell)).is_none()
}

fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
        && cell.iter().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(byte))
}
