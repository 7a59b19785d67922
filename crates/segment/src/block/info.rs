//! What the footer says of a block: its bounds, its summaries, and which bytes a scan will read.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::alphabet::Alphabet;
use crate::cardinality::{Cardinality, Sketch};
use crate::codec::Reader;
use crate::directory::{
    Column, Directory, Part, Role, STRIPES, Summary, TIME_PAGE_ROWS, TIME_STRIPE, ValueSummary,
    is_derived,
};
use crate::error::{MALFORMED, Result, ensure};
use crate::footer::BlockBounds;
use crate::{Needle, TIME_TEXT};

/// No writer comes near this. It bounds what a malformed footer can make a reader allocate.
const MAX_ROWS: u32 = 1 << 20;

/// What a scan expects to ask of a block. If it asks for more, it gets [`NotFetched`](crate::Error::NotFetched).
#[derive(Debug, Clone, Default)]
pub struct Needs {
    /// These fields.
    pub fields: Vec<String>,
    /// Free-text searches for these.
    pub text: Vec<Needle>,
    /// The rows' times.
    pub times: bool,
    /// The rows' ids.
    pub ids: bool,
    /// Whole events.
    pub everything: bool,
}

/// Bytes to read from a segment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extent {
    /// The stripe that they are in. One block's part of a stripe is followed by the next block's.
    pub stripe: u8,
    /// Their offsets.
    pub range: Range<u64>,
}

/// The names of a block's fields, as far as its footer lists them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldNames<'a> {
    /// Each name, and how many rows have the field.
    pub counts: BTreeMap<&'a str, u32>,
    /// Whether there are others, which [`Block::each_rare_field`](crate::Block::each_rare_field)
    /// gives.
    pub has_rare: bool,
}

/// A block as its footer describes it.
#[derive(Debug, Clone)]
pub struct BlockInfo {
    bounds: BlockBounds,
    pub(crate) directory: Directory,
    stripes: [Range<u64>; STRIPES],
}

impl Part {
    pub(crate) fn head(&self) -> Range<u64> {
        self.start..self.start + u64::from(self.head_bytes)
    }

    pub(crate) fn body(&self) -> Range<u64> {
        self.head().end..self.head().end + u64::from(self.body_bytes)
    }

    fn extent(&self) -> Extent {
        Extent { stripe: self.stripe, range: self.start..self.body().end }
    }
}

impl BlockInfo {
    pub(crate) fn new(
        bounds: BlockBounds,
        starts: [u32; STRIPES],
        directory: &[u8],
    ) -> Result<Self> {
        let mut directory: Directory = Reader::new(directory).record()?;
        ensure((1..=MAX_ROWS).contains(&bounds.rows))?;
        ensure(directory.time_pages.len() == (bounds.rows as usize).div_ceil(TIME_PAGE_ROWS))?;
        let mut stripes = starts.map(|start| u64::from(start)..u64::from(start));
        let time_bytes: u64 = directory.time_pages.iter().map(|page| u64::from(page.bytes)).sum();
        stripes[usize::from(TIME_STRIPE)].end += time_bytes + u64::from(directory.sequence_bytes);
        for part in directory.parts_mut() {
            let stripe = stripes.get_mut(usize::from(part.stripe)).ok_or(MALFORMED)?;
            part.start = stripe.end;
            stripe.end = part.body().end;
        }
        Ok(Self { bounds, directory, stripes })
    }

    /// The number of events.
    pub fn rows(&self) -> usize {
        self.bounds.rows as usize
    }

    /// The most that the bytes of any `events` of its events could come to.
    pub fn raw_bytes_of(&self, events: usize) -> u64 {
        self.directory.lengths.bound(events as u64).min(self.bounds.raw_bytes)
    }

    /// How many rows to take at a time, so that the texts which `needs` names come to about `bytes` at most.
    pub fn rows_within(&self, needs: &Needs, bytes: u64) -> usize {
        let longest = |name: &String| {
            let longest = self.columns_of(name).map(|(_, column)| column.spelled_bytes()).max();
            longest.or(self.rare_column().map(|(_, column)| column.spelled_bytes())).unwrap_or(0)
        };
        let row_bytes =
            if needs.everything { u64::MAX } else { needs.fields.iter().map(longest).sum() };
        let other_bytes = self.other_field_bytes();
        let bytes_of = |rows: usize| {
            let by_events = self.raw_bytes_of(rows) + rows as u64 * other_bytes;
            by_events.min(row_bytes.saturating_mul(rows as u64))
        };
        let mut rows = self.rows();
        // Past a point, smaller slices save nothing: a few long events are most of such a block.
        while rows > 256 && bytes_of(rows) > bytes {
            rows = rows.div_ceil(2);
        }
        rows
    }

    /// The most that an event's added and rare fields could come to.
    pub fn other_field_bytes(&self) -> u64 {
        let others = self.directory.columns.iter().filter(|column| column.role != Role::Spanned);
        // Taken apart, a list of short rare fields is many times its own size.
        others
            .map(|column| {
                u64::from(column.longest_bytes) * if column.role == Role::Rare { 20 } else { 1 }
            })
            .sum()
    }

    /// How many fields an event has, on average.
    pub fn mean_fields(&self) -> u64 {
        let fields: u64 = self.directory.columns.iter().map(|column| u64::from(column.count)).sum();
        fields.div_ceil(u64::from(self.bounds.rows))
    }

    /// The time of the first row.
    pub fn min_time(&self) -> i64 {
        self.bounds.min_time
    }

    /// The time of the last row.
    pub fn max_time(&self) -> i64 {
        self.bounds.max_time
    }

    /// The range that the rows' sequence numbers lie in.
    pub fn sequences(&self) -> Range<u64> {
        self.bounds.sequences.clone()
    }

    /// The columns that hold the field `name`, with their numbers. Nearly always there is at most one.
    pub(super) fn columns_of(&self, name: &str) -> impl Iterator<Item = (usize, &Column)> {
        let columns = self.directory.columns.iter().enumerate();
        columns.filter(move |(_, column)| &*column.name == name && column.is_field())
    }

    pub(super) fn rare_column(&self) -> Option<(usize, &Column)> {
        self.directory.columns.iter().enumerate().find(|(_, column)| column.role == Role::Rare)
    }

    /// What is known of a field without reading it, if anything is.
    pub fn summary(&self, name: &str) -> Result<Option<Summary>> {
        let mut columns = self.columns_of(name);
        Ok(match (columns.next(), columns.next()) {
            (Some((_, column)), None) => {
                let (count, numbers) = (column.count, column.numbers);
                Some(Summary { count, numbers, value_counts: column.values.listed()? })
            }
            (None, _) if self.lacks(name) => {
                Some(Summary { count: 0, numbers: None, value_counts: Some(Vec::new()) })
            }
            _ => None,
        })
    }

    /// Whether it is certain that no row has the field.
    fn lacks(&self, name: &str) -> bool {
        self.columns_of(name).next().is_none() && self.rare_column().is_none() && !is_derived(name)
    }

    /// A field's distinct values, unless it is derived or may be among the block's rare fields.
    pub fn cardinality(&self, name: &str) -> Result<Option<Cardinality>> {
        let mut all = self.lacks(name).then(Cardinality::default);
        for (_, column) in self.columns_of(name) {
            all.get_or_insert_default().merge(&match &column.values {
                ValueSummary::Sketched { distinct, sketch } => {
                    Cardinality::sketched(Sketch::read(sketch)?, (*distinct).into())
                }
                values => {
                    let listed = values.listed()?.ok_or(MALFORMED)?;
                    Cardinality::of(listed.iter().map(|(value, _)| &value[..]))
                }
            });
        }
        Ok(all)
    }

    /// The fields that have columns.
    pub fn field_names(&self) -> FieldNames<'_> {
        let mut counts = BTreeMap::new();
        for column in self.directory.columns.iter().filter(|column| column.is_field()) {
            let count: &mut u32 = counts.entry(&*column.name).or_default();
            *count = count.saturating_add(column.count);
        }
        FieldNames { counts, has_rare: self.rare_column().is_some() }
    }

    /// What [`Block::each_rare_field`](crate::Block::each_rare_field) reads.
    pub fn rare_field_extents(&self) -> Vec<Extent> {
        // Any name without a column is looked for among the rare fields, and this never has one.
        self.extents(&Needs { fields: vec![TIME_TEXT.into()], ..Needs::default() })
    }

    /// The alphabet of the events' bytes and of all their fields.
    pub(super) fn alphabet(&self) -> Alphabet {
        let Directory { templates, variables, columns, .. } = &self.directory;
        columns
            .iter()
            .map(|column| column.part.alphabet | column.escapes)
            .chain([templates.alphabet, variables.alphabet])
            .sum()
    }

    /// The columns in which one value could hold `needle`, for free text.
    pub(super) fn columns_for(&self, needle: &Needle) -> impl Iterator<Item = (usize, &Column)> {
        self.directory.columns.iter().enumerate().filter(|(_, column)| {
            (column.role != Role::Added || column.is_searched())
                && column.longest_bytes as usize >= needle.bytes().len()
                && needle.fits(column.part.alphabet | column.escapes)
        })
    }

    /// The time page in which `time` would stand, if it falls after the first row and not after the last.
    pub(super) fn page_around(&self, time: i64) -> Option<usize> {
        let later = self.directory.time_pages.partition_point(|page| page.first_time < time);
        later.checked_sub(1).filter(|_| time <= self.max_time())
    }

    pub(super) fn time_page_range(&self, page: usize) -> Range<u64> {
        let sizes = self.directory.time_pages.iter().map(|page| u64::from(page.bytes));
        let start = self.stripes[usize::from(TIME_STRIPE)].start + sizes.take(page).sum::<u64>();
        start..start + u64::from(self.directory.time_pages[page].bytes)
    }

    pub(super) fn sequence_range(&self) -> Range<u64> {
        let start = self.time_page_range(self.directory.time_pages.len() - 1).end;
        start..start + u64::from(self.directory.sequence_bytes)
    }

    /// What [`Block::first_row_at`](crate::Block::first_row_at) reads for `time`.
    pub fn extent_at(&self, time: i64) -> Option<Extent> {
        self.page_around(time)
            .map(|page| Extent { stripe: TIME_STRIPE, range: self.time_page_range(page) })
    }

    /// All of the block, in at most eight extents.
    pub fn whole(&self) -> Vec<Extent> {
        let extents =
            (0..).zip(self.stripes.clone()).map(|(stripe, range)| Extent { stripe, range });
        extents.filter(|extent| !extent.range.is_empty()).collect()
    }

    /// What a scan with these needs reads. The extents are in no order, and may repeat.
    pub fn extents(&self, needs: &Needs) -> Vec<Extent> {
        let Directory { templates, variables, .. } = &self.directory;
        if needs.everything
            || needs.text.iter().any(|needle| !needle.matches_bytewise(self.alphabet()))
        {
            return self.whole();
        }
        let mut columns: Vec<&Column> = Vec::new();
        for name in &needs.fields {
            let before = columns.len();
            columns.extend(self.columns_of(name).map(|(_, column)| column));
            columns.extend(
                self.rare_column().filter(|_| columns.len() == before).map(|(_, column)| column),
            );
        }
        for needle in &needs.text {
            columns.extend(self.columns_for(needle).map(|(_, column)| column));
        }
        let mut parts: Vec<&Part> = columns.iter().map(|column| &column.part).collect();
        // The templates say which rows have a column that not all do.
        if !needs.text.is_empty() || columns.iter().any(|column| column.count < self.bounds.rows) {
            parts.push(templates);
        }
        if needs.text.iter().any(|needle| needle.fits(variables.alphabet)) {
            parts.push(variables);
        }
        let mut extents: Vec<Extent> = parts
            .iter()
            .map(|part| part.extent())
            .filter(|extent| !extent.range.is_empty())
            .collect();
        if needs.times || needs.ids || parts.iter().any(|part| part.timed) {
            let sequences = self.sequence_range();
            let end = if needs.ids { sequences.end } else { sequences.start };
            extents.push(Extent { stripe: TIME_STRIPE, range: self.time_page_range(0).start..end });
        }
        extents
    }
}
