//! What the start of a stream shows about how the rest is to be cut.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use super::scan;
use crate::formats::container::DOCKER_LINE_END;
use crate::formats::table::{Expectation, Header, Table};
use crate::sniff::{self, NotText};
use crate::{Choice, Format, Rules, UTF8_BOM};

/// How many bytes of a stream are looked at.
pub const HEAD_BYTES: usize = 64 << 10;

/// How a stream is laid out.
#[derive(Clone, Default)]
pub struct Layout {
    /// Its lines end with a lone CR, as on old Macs.
    pub ends_lines_with_cr: bool,
    /// It has several JSON objects on a line.
    pub has_runs_of_objects: bool,
    /// Its Docker lines keep their line ends, so one without is a piece.
    pub has_docker_line_ends: bool,
    /// Where its table's header is.
    pub header: Option<Range<u64>>,
}

impl Layout {
    /// That of a stream which starts with `head`, and its table if it is one.
    pub fn of(
        head: &[u8],
        rules: &Rules,
        source: Option<&str>,
    ) -> Result<(Layout, Option<Table>), NotText> {
        sniff::require_text(head)?;
        let is_cut = head.len() >= HEAD_BYTES;
        let head = &head[..head.len().min(HEAD_BYTES)];
        let ends_lines_with_cr = memchr(b'\n', head).is_none()
            && memchr(b'\r', &head[..head.len().saturating_sub(1)]).is_some();
        let mut text = Cow::Borrowed(head.strip_prefix(UTF8_BOM).unwrap_or(head));
        if ends_lines_with_cr {
            replace_cr(text.to_mut());
        }
        let has_table_name = source.is_some_and(|name| {
            name.rsplit('.')
                .take(2)
                .any(|part| ["csv", "tsv"].iter().any(|it| part.eq_ignore_ascii_case(it)))
        });
        let expectation = match rules.parser {
            _ if rules.is_no_table => None,
            Choice::Format(Format::Csv | Format::Tsv) => Some(Expectation::Certain),
            Choice::Format(_) => None,
            _ if text.starts_with(b"{") => None,
            _ if has_table_name => Some(Expectation::Likely),
            _ => Some(Expectation::Unknown),
        };
        let lines = &text[..memrchr(b'\n', &text).filter(|_| is_cut).unwrap_or(text.len())];
        let header = expectation.and_then(|expectation| Header::find(lines, expectation));
        let place = |at: usize| (head.len() - text.len() + at) as u64;
        let layout = Layout {
            ends_lines_with_cr,
            has_runs_of_objects: scan::has_run_of_objects(&text),
            has_docker_line_ends: memmem::find(&text, DOCKER_LINE_END).is_some(),
            header: header
                .as_ref()
                .map(|header| place(header.range.start)..place(header.range.end)),
        };
        Ok((layout, header.map(|header| Table::new(&header, lines))))
    }
}

pub fn replace_cr(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}
