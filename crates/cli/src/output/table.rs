//! Results for people to read. Nothing is cut short, and times are spelled out in UTC.

use std::borrow::Cow;
use std::io;
use std::iter::repeat_n;
use std::sync::Arc;

use jiff::Timestamp;
use kerf_query::{LAYOUT, Row, Value, neutralise};
use unicode_width::UnicodeWidthStr;

type WriteLine<'a> = &'a mut dyn FnMut(&str) -> io::Result<()>;

const GAP: &str = "  ";
/// A longer cell pushes the rest of its own line out, rather than widening every line.
const MAX_PADDED_WIDTH: usize = 80;
/// Sets an event's later lines under its first, where they cannot pass for events.
const CONTINUATION: &str = "\n                          ";

#[derive(Default)]
pub struct Table {
    /// Empty until the header is out. A column only grows from page to page.
    columns: Vec<Column>,
}

struct Column {
    width: usize,
    is_numeric: bool,
}

impl Table {
    pub(super) fn write(
        &mut self,
        columns: Option<&[Arc<str>]>,
        rows: &[Row],
        write_line: WriteLine,
    ) -> io::Result<()> {
        let Some(names) = columns else {
            return rows.iter().try_for_each(|row| write_event(row, write_line));
        };
        let mut lines: Vec<Vec<Cow<str>>> = Vec::with_capacity(rows.len() + 1);
        if let (Some(first), []) = (rows.first(), &self.columns[..]) {
            lines.push(names.iter().map(|name| neutralise(name.as_bytes(), &[])).collect());
            let is_numeric = |name| {
                !is_time(name) && matches!(first.get(name), Some(Value::Int(_) | Value::Float(_)))
            };
            self.columns
                .extend(names.iter().map(|name| Column { width: 0, is_numeric: is_numeric(name) }));
        }
        lines.extend(rows.iter().map(|row| names.iter().map(|name| cell(row, name)).collect()));
        for cells in &lines {
            for (column, cell) in self.columns.iter_mut().zip(cells) {
                column.width = column.width.max(cell.width().min(MAX_PADDED_WIDTH));
            }
        }
        let mut line = String::new();
        for cells in &lines {
            line.clear();
            for (column, cell) in self.columns.iter().zip(cells) {
                let padding = column.width.saturating_sub(cell.width());
                let (before, after) = if column.is_numeric { (padding, 0) } else { (0, padding) };
                line.extend(
                    repeat_n(" ", before).chain([&**cell, GAP]).chain(repeat_n(" ", after)),
                );
            }
            write_line(line.trim_end_matches(' '))?;
        }
        Ok(())
    }
}

fn write_event(row: &Row, write_line: WriteLine) -> io::Result<()> {
    let raw = row.get("@rawstring").map(Value::as_bytes).unwrap_or_default();
    let text = neutralise(&raw, LAYOUT).replace('\n', CONTINUATION);
    write_line(&[&cell(row, "@timestamp"), GAP, &text].concat())
}

fn is_time(name: &str) -> bool {
    matches!(name, "@timestamp" | "_bucket")
}

fn cell<'a>(row: &'a Row, name: &str) -> Cow<'a, str> {
    let time = |millis: i128| Timestamp::from_millisecond(millis.try_into().ok()?).ok();
    match row.get(name) {
        None => "".into(),
        Some(Value::Text(text)) => neutralise(text, &[]),
        Some(&Value::Int(millis)) if is_time(name) => {
            time(millis).map_or_else(|| millis.to_string(), |time| format!("{time:.3}")).into()
        }
        Some(number) => number.to_string().into(),
    }
}
