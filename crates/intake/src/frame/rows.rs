//! Frames a table's rows, and passes over what is none: its title, its header and empty rows.

use std::ops::Range;
use std::sync::Arc;

use super::{Emit, Frame, Framer, Framing};
use crate::Stream;
use crate::formats::Class;
use crate::formats::table::{Cells, Table, may_be_title};

impl Framer {
    /// Gets past the row that starts with this line, or what stands above the rows. `false` if it is some other event.
    pub(super) fn take_row(
        &mut self,
        stream: &Arc<Stream>,
        line: Range<usize>,
        mut next: usize,
        at_end: bool,
        emit: Emit,
    ) -> Option<bool> {
        let (Some(table), Some(header)) = (&stream.table, &self.layout.header) else {
            return Some(false);
        };
        let (mut raw, position) =
            (&self.buffer[line.clone()], self.settled_bytes + line.start as u64);
        let is_blank = |raw: &[u8]| {
            raw.starts_with(b"```") || Cells::new(raw, table.separator).all(|cell| cell.is_empty())
        };
        if position < header.start && !is_blank(raw) && !raw.starts_with(b"sep=") {
            if !may_be_title(raw) {
                return Some(false);
            }
            self.tally.title_lines += 1;
        } else if position >= header.end && !is_blank(raw) && raw.trim_ascii_end() != table.header {
            let mut cells = Cells::new(raw, table.separator);
            let mut width = cells.width();
            if cells.has_open_quote
                && let Some(length) = self.quoted_row(table, at_end)?
            {
                let row = &self.buffer[line.start..line.start + length];
                (raw, width) = (row.strip_suffix(b"\r").unwrap_or(row), table.width());
                next = self.buffer.len().min(line.start + length + 1);
            }
            if width * 2 <= table.width()
                || (raw.starts_with(b"{\"") && self.json.scan(raw).is_ok())
            {
                return Some(false);
            }
            let row = line.start..line.start + raw.len();
            self.close(emit);
            emit(&Frame { raw: &self.buffer[row], framing: Framing::new(Class::Row, 0), stream });
        }
        self.at = next;
        Some(true)
    }

    /// The length of a row whose quotes hold line ends. `Some(None)` if they make no proper row, so that one stray
    /// quote does not swallow its neighbours.
    fn quoted_row(&self, table: &Table, at_end: bool) -> Option<Option<usize>> {
        let rest = &self.buffer[self.at..];
        let window = &rest[..rest.len().min(self.max_event_bytes + 1)];
        let mut cells = Cells::new(window, table.separator);
        let width = cells.by_ref().take(2 * table.width() + 1).count();
        if width > 2 * table.width() {
            return Some(None);
        }
        let is_unfinished = cells.has_open_quote || cells.end() == window.len();
        if is_unfinished
            && !cells.has_stray_quote
            && !(at_end || self.is_paused)
            && window.len() <= self.max_event_bytes
        {
            return None;
        }
        let is_proper = !cells.has_open_quote && !cells.has_stray_quote && width >= table.width();
        Some((is_proper && cells.end() <= self.max_event_bytes).then_some(cells.end()))
    }
}
