//! CSV and TSV with a header row.

mod cells;
mod header;

pub use cells::{Cell, Cells};
pub use header::{Expectation, Header, may_be_title};
use kerf_segment::NameId;

use crate::draft::Draft;
use crate::time::{Finder, Rank, Stamp};
use crate::{Format, Tally, names};

/// Bounds the memory that one row's names can take. Later cells stay searchable as text.
const MAX_COLUMNS: usize = 65_536;

/// What a stream's header says of its rows.
pub struct Table {
    pub separator: u8,
    /// Each column's field, and how strongly that says that it is the time.
    columns: Vec<(String, Option<Rank>)>,
    /// The header's record, without its line end.
    pub header: Vec<u8>,
}

fn unnamed(column: usize) -> String {
    format!("column{}", column + 1)
}

impl Table {
    pub fn new(header: &Header, text: &[u8]) -> Self {
        let mut seen = hashbrown::HashSet::new();
        let column = |(at, name): (usize, &String)| {
            let rank = Rank::of(name.as_bytes())
                .or((header.time_column == Some(at)).then_some(Rank::LAST));
            let is_named = !name.is_empty() && seen.insert(name.clone());
            (if is_named { names::unreserved(name).into_owned() } else { unnamed(at) }, rank)
        };
        let columns = header.names.iter().enumerate().map(column).collect();
        Self {
            separator: header.separator,
            columns,
            header: text[header.range.clone()].trim_ascii_end().to_vec(),
        }
    }

    pub fn format(&self) -> Format {
        if self.separator == b'\t' { Format::Tsv } else { Format::Csv }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Gives `draft` the cells of `row`, whose names' ids are kept in `ids`. Returns its time, and the name that it goes by.
    pub fn add_fields(
        &self,
        row: &[u8],
        ids: &mut Vec<NameId>,
        draft: &mut Draft,
        tally: &mut Tally,
    ) -> Option<(&'static str, Stamp)> {
        ids.extend(self.columns[ids.len()..].iter().map(|(name, _)| draft.name(name)));
        let (mut finder, mut cells) = (Finder::default(), Cells::new(row, self.separator));
        let (mut count, mut first, mut is_ragged, mut has_comma_number) = (0, None, false, false);
        // Where commas part the cells, only a quoted one can hold any.
        let comma = if self.separator == b',' { b'"' } else { b',' };
        let may_have_marks = memchr::memchr2(comma, 0xa0, row).is_some();
        while count < MAX_COLUMNS
            && let Some(cell) = cells.next()
        {
            let at = count;
            count += 1;
            first.get_or_insert(cell.span.of(row));
            let name = match ids.get(at) {
                Some(&name) => name,
                None if cell.is_empty() => continue,
                None => {
                    is_ragged = true;
                    draft.name(&unnamed(at))
                }
            };
            if cell.has_doubled_quotes {
                draft.value(name, &cell.text(row));
            } else {
                draft.span(name, cell.span);
            }
            match self.columns.get(at) {
                Some(&(_, Some(rank))) => finder.offer(rank, cell.span.of(row)),
                _ => has_comma_number |= may_have_marks && is_comma_number(cell.span.of(row)),
            }
        }
        tally.ragged += u64::from(is_ragged || count < self.width() || cells.has_open_quote);
        tally.totals += u64::from(
            ["total", "totals", "grand total"]
                .iter()
                .any(|it| it.as_bytes().eq_ignore_ascii_case(first.unwrap_or(row))),
        );
        tally.comma_numbers += u64::from(has_comma_number);
        finder.finish()
    }
}

/// A number such as `12,5` or `1,234.5`, as a spreadsheet shows it.
fn is_comma_number(cell: &[u8]) -> bool {
    let is_number_byte = |byte: &u8| byte.is_ascii_digit() || b"-.,\xc2\xa0".contains(byte);
    cell.last().is_some_and(u8::is_ascii_digit)
        && cell.iter().all(is_number_byte)
        && cell.iter().any(|byte| b",\xa0".contains(byte))
}
