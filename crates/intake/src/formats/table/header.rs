//! Finds a table's separator and its header, below any title.

use std::borrow::Cow;
use std::ops::Range;

use super::Cells;
use crate::formats::Class;
use crate::formats::text::{is_level, time_in_pairs};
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
    /// The header of the table that starts `text`, if it is one. Give it only some whole lines: it holds their cells.
    pub fn find(text: &[u8], expectation: Expectation) -> Option<Header> {
        let start = text.len() - text.trim_ascii_start().len();
        let (separators, start, expectation) = match &text[start..] {
            // Excel's way to name it.
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => {
                (std::slice::from_ref(separator), start + 5, Expectation::Certain)
            }
            _ => (&SEPARATORS[..], 0, expectation),
        };
        let found = |is_ragged| {
            separators.iter().filter_map(move |&separator| {
                below_title(text, start, separator, expectation, is_ragged)
            })
        };
        let first_row = |&separator: &u8| {
            Some(Header::new(&rows(text, start, separator).next()?, separator, &[]))
        };
        let by_force = || {
            separators.iter().filter(|_| expectation == Expectation::Certain).filter_map(first_row)
        };
        let width = |header: &Header| header.names.len();
        found(false)
            .max_by_key(width)
            .or_else(|| found(true).max_by_key(width))
            .or_else(|| by_force().max_by_key(width))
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

/// If `is_ragged`, rows may leave out their last cells or have one more, as those of Windows' Event Viewer do.
fn below_title(
    text: &[u8],
    start: usize,
    separator: u8,
    expectation: Expectation,
    is_ragged: bool,
) -> Option<Header> {
    let mut rows = rows(text, start, separator);
    let (mut fullest_title, mut title_end) = (0, None);
    for _ in 0..=MAX_TITLE_ROWS {
        let row = rows.next()?;
        let filled = row.cells.iter().filter(|cell| !cell.is_empty()).count();
        // An index column, which comes first, may have no name.
        let names = &row.cells[usize::from(row.cells[0].is_empty())..];
        if filled > fullest_title.max(1) && names.iter().all(|name| is_name(name)) {
            let mut body: Vec<Row> = rows.clone().take(SAMPLE_ROWS).collect();
            let count = body.len();
            let width = row.cells.len();
            let (least, most) =
                if is_ragged && width > 2 { (width / 2 + 1, width + 1) } else { (width, width) };
            body.retain(|own| own.cells.len() <= most && own.width >= least);
            // Lines that run straight into it may as well be a table of one column.
            let is_set_apart = title_end.is_none_or(|end| end < row.range.start);
            let is_shown = (expectation > Expectation::Unknown && is_set_apart)
                || (count > 0 && looks_like_header(&row, &body));
            if is_most(body.len(), count) && is_shown {
                return Some(Header::new(&row, separator, &body));
            }
        }
        if expectation == Expectation::Unknown && !may_be_title(&text[row.range.clone()]) {
            return None;
        }
        (fullest_title, title_end) = (fullest_title.max(filled), Some(row.range.end));
    }
    None
}

/// Whether a line above a header may be dropped: it starts neither as a row nor as a log's line does.
pub fn may_be_title(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let number = &line[..line.iter().take_while(|byte| byte.is_ascii_digit()).count()];
    let starts_as_row =
        !number.is_empty() && line.get(number.len()).is_some_and(|next| SEPARATORS.contains(next));
    !starts_as_row
        && !starts_with_level(line)
        && matches!(Class::of(line, None), Class::Other)
        && time_in_pairs(line).is_none()
}

/// `LOG` and `TRACE` are more often the names of columns.
fn starts_with_level(text: &[u8]) -> bool {
    let word = text
        .split(|byte| !byte.is_ascii_alphabetic() && *byte != b'_')
        .find(|word| !word.is_empty());
    word.is_some_and(|word| {
        is_level(word)
            && word.iter().all(u8::is_ascii_uppercase)
            && word != b"LOG"
            && word != b"TRACE"
    })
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
    cell.len() <= MAX_NAME_BYTES
        && cell.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
        && !cell.iter().any(|byte| b"={\"".contains(byte))
        && !starts_with_level(cell)
        && time::leading(cell).or_else(|| time::date_alone(cell)).is_none()
}

fn is_number(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
        && cell.iter().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(byte))
}
