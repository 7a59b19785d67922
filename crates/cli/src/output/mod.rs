//! Results on standard output, in the format asked for.

mod table;
mod terminal;

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use jiff::Timestamp;
use kerf_query::{Csv, LAYOUT, Row, neutralise};

use crate::failure::{Failure, Result};
use crate::progress::Progress;
pub use terminal::{note, one_line};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns, or each event after its time
    Table,
    /// One object a line
    Json,
    /// A header and a line for each row
    Csv,
    /// Each event as it arrived
    Raw,
}

/// A time in nanoseconds, exactly.
pub fn rfc3339(nanos: i64) -> String {
    (Timestamp::UNIX_EPOCH + jiff::SignedDuration::from_nanos(nanos)).to_string()
}

/// Prints a report as one line of JSON.
pub fn print_json(report: &impl serde::Serialize) -> Result<()> {
    print_bytes((serde_json::to_string(report).expect("its keys are strings") + "\n").as_bytes())
}

/// Prints bytes as they are, except on a terminal.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let progress = Progress::in_steps();
    let mut output = Output::new(Format::Raw, None, &progress)?;
    output.raw_lines(bytes, 1)?;
    output.finish().map(drop)
}

/// Rows as a table that is safe to show on a terminal.
pub fn table_text(columns: Option<&[Arc<str>]>, rows: &[Row]) -> String {
    let mut text = String::new();
    let mut add = |line: &str| {
        text.extend([line, "\n"]);
        Ok(())
    };
    table::Table::default().write(columns, rows, &mut add).expect("a String takes any length");
    text
}

/// Standard output. On a terminal, what is written to it cannot act as a command.
struct Sink {
    writer: BufWriter<File>,
    is_terminal: bool,
}

impl Sink {
    /// `text` must not end inside a character.
    fn write(&mut self, text: &[u8]) -> io::Result<()> {
        if self.is_terminal {
            self.writer.write_all(neutralise(text, LAYOUT).as_bytes())
        } else {
            self.writer.write_all(text)
        }
    }

    fn write_line(&mut self, text: &[u8]) -> io::Result<()> {
        self.write(text)?;
        self.writer.write_all(b"\n")
    }
}

/// Prints pages of results as they come.
pub struct Output<'a> {
    format: Format,
    sink: Sink,
    table: table::Table,
    csv: Csv<File>,
    limit: u64,
    row_count: u64,
    /// The bar, unless results go to a file: otherwise they may end up on its terminal.
    competing_progress: Option<&'a Progress>,
}

impl<'a> Output<'a> {
    pub fn new(format: Format, limit: Option<u64>, progress: &'a Progress) -> Result<Self> {
        // `Stdout` itself would look for line ends in every write.
        let file =
            File::from(io::stdout().as_fd().try_clone_to_owned().map_err(Failure::of_output)?);
        let is_file = file.metadata().map_err(Failure::of_output)?.is_file();
        let is_terminal = file.is_terminal();
        Ok(Self {
            format,
            sink: Sink { writer: BufWriter::with_capacity(BUFFER_BYTES, file), is_terminal },
            table: table::Table::default(),
            csv: Csv::new(tempfile::tempfile),
            limit: limit.unwrap_or(u64::MAX),
            row_count: 0,
            competing_progress: (!is_file).then_some(progress),
        })
    }

    /// How many more rows will be printed.
    pub fn rows_wanted(&self) -> u64 {
        self.limit.saturating_sub(self.row_count)
    }

    /// Prints rows that have these `columns`, or with `None` are whole events.
    pub fn rows(&mut self, columns: Option<&[Arc<str>]>, rows: &[Row]) -> Result<()> {
        let rows = &rows[..self.rows_wanted().min(rows.len() as u64) as usize];
        if self.format == Format::Raw {
            let events: Option<Vec<_>> = rows.iter().map(|row| row.get("@rawstring")).collect();
            let events = events.ok_or(Failure::Usage(
                "this query's rows have no @rawstring; print them with -o json, csv or table"
                    .into(),
            ))?;
            return self.raw_events(events.into_iter().map(|event| event.as_bytes()));
        }
        self.print_page(|output| {
            let Self { sink, .. } = output;
            match output.format {
                Format::Table => output
                    .table
                    .write(columns, rows, &mut |line| sink.write_line(line.as_bytes()))?,
                Format::Csv => output.csv.write(columns, rows, &mut |text| sink.write(text))?,
                _ => write_json(rows, sink)?,
            }
            Ok(rows.len() as u64)
        })
    }

    /// Prints each event and a newline.
    pub fn raw_events(&mut self, events: impl Iterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        let mut wanted = events.take(self.rows_wanted().try_into().unwrap_or(usize::MAX));
        self.print_page(|output| {
            wanted.try_fold(0, |count, event| {
                output.sink.write_line(event.as_ref()).map(|()| count + 1)
            })
        })
    }

    /// Prints `count` events that already have their newlines.
    pub fn raw_lines(&mut self, lines: &[u8], count: u64) -> Result<()> {
        self.print_page(|output| output.sink.write(lines).map(|()| count))
    }

    /// Prints what was held back, and returns how many rows there were.
    pub fn finish(mut self) -> Result<u64> {
        self.print_page(|output| {
            output.csv.finish(&mut |text| output.sink.write(text)).map(|()| 0)
        })?;
        Ok(self.row_count)
    }

    /// Runs `print`, which returns its count of rows, and shows them without waiting for more.
    fn print_page(&mut self, print: impl FnOnce(&mut Self) -> io::Result<u64>) -> Result<()> {
        if let Some(progress) = self.competing_progress.take() {
            progress.hide();
        }
        self.row_count += print(self).map_err(Failure::of_output)?;
        self.sink.writer.flush().map_err(Failure::of_output)
    }
}

fn write_json(rows: &[Row], sink: &mut Sink) -> io::Result<()> {
    let mut line = Vec::new();
    rows.iter().try_for_each(|row| {
        line.clear();
        serde_json::to_writer(&mut line, row)?;
        sink.write_line(&line)
    })
}
