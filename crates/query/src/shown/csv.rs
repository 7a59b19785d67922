//! CSV that a spreadsheet shows as text and never runs.
//!
//! Whole events have no fixed columns, and the header must name them all. So their rows wait in a
//! file, which the host supplies, until the last one is known.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use csv::{ByteRecord, ReaderBuilder, Writer, WriterBuilder};

use super::neutralise;
use crate::row::{Row, Value};

/// Every row has a cell for every column, so keys that never repeat would make the output grow
/// with the square of the input. Fields past this many share one column, as a JSON object.
const MAX_FIELD_COLUMNS: usize = 2_000;
const OVERFLOW_COLUMN: &str = "@other_fields";
const RECORDS_PER_WRITE: usize = 1_000;

/// Takes whole records.
type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// Writes the pages of one answer.
pub struct Csv<F: Write> {
    has_header: bool,
    new_file: fn() -> io::Result<F>,
    events: Option<Spool<F>>,
}

/// Rows of whole events, each as wide as the header was when it came.
struct Spool<F: Write> {
    file: Writer<F>,
    names: Vec<Arc<str>>,
    positions: HashMap<Arc<str>, usize>,
}

impl<F: Read + Write + Seek> Csv<F> {
    /// `new_file` is called only if the rows are whole events.
    pub fn new(new_file: fn() -> io::Result<F>) -> Self {
        Self { has_header: false, new_file, events: None }
    }

    /// Takes rows that have these `columns`, or with `None` are whole events.
    pub fn write(
        &mut self,
        columns: Option<&[Arc<str>]>,
        rows: &[Row],
        sink: Sink,
    ) -> io::Result<()> {
        let Some(names) = columns else {
            if self.events.is_none() && !rows.is_empty() {
                self.events = Some(Spool::new((self.new_file)()?));
            }
            return self.events.iter_mut().try_for_each(|spool| spool.add(rows));
        };
        let header = (!std::mem::replace(&mut self.has_header, true)).then(|| header(names));
        let record = |row: &Row| {
            names
                .iter()
                .map(|name| row.get(name).map(cell).unwrap_or_default().into_owned())
                .collect()
        };
        write_records(header.into_iter().chain(rows.iter().map(record)).map(Ok), sink)
    }

    /// Writes what was held back.
    pub fn finish(&mut self, sink: Sink) -> io::Result<()> {
        let Some(Spool { file, names, .. }) = self.events.take() else { return Ok(()) };
        let mut file = file.into_inner().map_err(|error| error.into_error())?;
        file.rewind()?;
        let reader = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(file);
        let padded = reader.into_byte_records().map(|record| {
            let mut record = record?;
            record.extend(std::iter::repeat_n(b"", names.len() - record.len()));
            Ok(record)
        });
        write_records([Ok(header(&names))].into_iter().chain(padded), sink)
    }
}

impl<F: Write> Spool<F> {
    fn new(file: F) -> Self {
        let file = WriterBuilder::new().flexible(true).from_writer(file);
        Self { file, names: Vec::new(), positions: HashMap::new() }
    }

    fn add(&mut self, rows: &[Row]) -> io::Result<()> {
        for Row(fields) in rows {
            let mut cells = vec![Cow::Borrowed(""); self.names.len()];
            let mut overflow = Row::default();
            for (name, value) in fields {
                match self.position(name) {
                    Some(position) => place(&mut cells, position, cell(value)),
                    None => overflow.0.push((name.clone(), value.clone())),
                }
            }
            if !overflow.0.is_empty() {
                self.names.resize(MAX_FIELD_COLUMNS + 1, OVERFLOW_COLUMN.into());
                place(&mut cells, MAX_FIELD_COLUMNS, serde_json::to_string(&overflow)?.into());
            }
            self.file.write_record(cells.iter().map(|cell| cell.as_bytes()))?;
        }
        Ok(())
    }

    fn position(&mut self, name: &Arc<str>) -> Option<usize> {
        if self.names.len() < MAX_FIELD_COLUMNS && !self.positions.contains_key(name) {
            self.positions.insert(name.clone(), self.names.len());
            self.names.push(name.clone());
        }
        self.positions.get(name).copied()
    }
}

fn place<'a>(cells: &mut Vec<Cow<'a, str>>, position: usize, cell: Cow<'a, str>) {
    cells.resize(cells.len().max(position + 1), Cow::Borrowed(""));
    cells[position] = cell;
}

fn write_records(
    records: impl Iterator<Item = io::Result<ByteRecord>>,
    sink: Sink,
) -> io::Result<()> {
    let mut records = records.peekable();
    while records.peek().is_some() {
        let mut writer = Writer::from_writer(Vec::new());
        for record in records.by_ref().take(RECORDS_PER_WRITE) {
            writer.write_byte_record(&record?)?;
        }
        sink(&writer.into_inner().map_err(|error| error.into_error())?)?;
    }
    Ok(())
}

fn header(names: &[Arc<str>]) -> ByteRecord {
    // `@timestamp` and its like can call nothing, and scripts look them up by name.
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "@_.".contains(c));
    let title = |name: &str| {
        if is_plain(name) { name.into() } else { defuse(name.as_bytes()).into_owned() }
    };
    names.iter().map(|name| title(name)).collect()
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Text(text) => defuse(text),
        number => number.to_string().into(),
    }
}

/// Puts `'` before text that a spreadsheet would take for a formula. A number or a lone `-` is none.
/// Escapes are spelled out too, for whoever prints the file.
fn defuse(text: &[u8]) -> Cow<'_, str> {
    let text = neutralise(text, &['\n', '\r', '\t']);
    let starts_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if starts_formula && text != "-" && !text.parse().is_ok_and(f64::is_finite) {
        return format!("'{text}").into();
    }
    text
}
