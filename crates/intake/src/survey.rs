//! Looks ahead in a stream, for its layout and for the order of its dates.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::extract::Extractor;
use crate::frame::{Framer, HEAD_BYTES, Layout};
use crate::time::{Day, Numeric, Orders};
use crate::{Choice, DateOrder, Expectation, Frame, Header, NotText, Rules, Stream};

/// If none of this many events, or of those in the first [`HEAD_BYTES`], has a date of three numbers, the survey ends.
const SAMPLE_EVENTS: u64 = 32;
/// What the names that it has met may take.
const NAME_BYTES: usize = 1 << 20;
const SHOWN_BYTES: usize = 120;
/// Framing goes on to the end of a piece, though the survey may have ended.
const PIECE_BYTES: usize = 8 << 10;

/// A stream has dates whose day and month could be either way round.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the day and the month could be either way round in `{}`, and no other date settles it", event.escape_debug())]
pub struct Unsettled {
    event: String,
}

#[derive(Default)]
struct Dates {
    extractor: Extractor,
    events: u64,
    bytes: usize,
    /// Each date of three numbers, and the start of the first event that has it.
    seen: BTreeMap<Numeric, String>,
    orders: Option<Orders>,
}

impl Dates {
    fn is_done(&self) -> bool {
        self.orders.map_or(self.events >= SAMPLE_EVENTS || self.bytes >= HEAD_BYTES, |orders| {
            orders.only().is_some()
        })
    }

    fn add(&mut self, frame: &Frame) {
        if self.is_done() {
            return;
        }
        self.events += 1;
        self.bytes = self.bytes.saturating_add(frame.raw.len());
        if let Some((_, stamp)) = self.extractor.extract(frame).time
            && let Some(Day::Numeric(date)) = stamp.day
        {
            self.orders = Some(self.orders.unwrap_or(Orders::of(None)).reading(date));
            let shown = || {
                String::from_utf8_lossy(&frame.raw[..frame.raw.len().min(SHOWN_BYTES)]).into_owned()
            };
            self.seen.entry(date).or_insert_with(shown);
        }
        self.extractor.draft.clear();
        if self.extractor.draft.builder.held_bytes() > NAME_BYTES {
            self.extractor = Extractor::default();
        }
    }
}

/// Reads UTF-8 text until it knows enough.
pub struct Survey {
    rules: Rules,
    source: Option<String>,
    max_event_bytes: usize,
    head: Vec<u8>,
    framer: Option<Framer>,
    dates: Dates,
}

impl Survey {
    /// A survey of a stream that is to be read by these rules. `source` is its file.
    pub fn new(rules: Rules, source: Option<String>, max_event_bytes: usize) -> Self {
        Self {
            rules,
            source,
            max_event_bytes,
            head: Vec::new(),
            framer: None,
            dates: Dates::default(),
        }
    }

    /// Takes the next piece. Returns whether it has seen enough.
    pub fn push(&mut self, piece: &[u8]) -> Result<bool, NotText> {
        let (head, rest) = piece.split_at(piece.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        if self.head.len() == HEAD_BYTES {
            self.start()?;
            self.look_at(rest);
        }
        Ok(self.framer.is_some() && self.is_done())
    }

    fn is_done(&self) -> bool {
        self.dates.is_done()
            || self.rules.date_order.is_some()
            || matches!(self.rules.parser, Choice::Program(_))
    }

    fn stream(&self) -> Result<(Layout, Stream), NotText> {
        let (layout, table) = Layout::of(&self.head, &self.rules, self.source.as_deref())?;
        let stream = Stream::new(self.rules.clone(), self.source.clone());
        Ok((layout, Stream { table, orders: self.dates.orders.unwrap_or(stream.orders), ..stream }))
    }

    fn start(&mut self) -> Result<(), NotText> {
        if self.framer.is_none() {
            let (layout, stream) = self.stream()?;
            self.framer = Some(Framer::new(stream.into(), layout, self.max_event_bytes));
            let head = std::mem::take(&mut self.head);
            self.look_at(&head);
            self.head = head;
        }
        Ok(())
    }

    fn look_at(&mut self, text: &[u8]) {
        for piece in text.chunks(PIECE_BYTES) {
            if !self.is_done()
                && let Some(framer) = &mut self.framer
            {
                framer.push(piece, &mut |frame| self.dates.add(frame));
            }
        }
    }

    /// Looks at what it holds, as if the stream ended here.
    fn end(&mut self) -> Result<(), NotText> {
        self.start()?;
        if !self.is_done()
            && let Some(framer) = &mut self.framer
        {
            framer.drain(&mut |frame| self.dates.add(frame));
        }
        Ok(())
    }

    /// The order that the stream's dates have shown, if they needed to.
    pub fn date_order(mut self) -> Result<Result<Option<DateOrder>, Unsettled>, NotText> {
        self.end()?;
        let Some(orders) = self.dates.orders else { return Ok(Ok(None)) };
        let unsettled = self.dates.seen.into_iter().find(|(date, _)| date.date(orders).is_none());
        Ok(unsettled.map_or(Ok(orders.only()), |(_, event)| Err(Unsettled { event })))
    }

    /// Whether it has one line, which only the next can show to be a header or an event.
    pub(crate) fn awaits_row(&self) -> bool {
        let line = self.head.trim_ascii();
        !line.iter().any(|byte| b" \n".contains(byte))
            && Header::find(line, Expectation::Likely).is_some()
    }

    /// A framer for the stream, from its start.
    pub(crate) fn framer(&mut self) -> Result<Framer, NotText> {
        self.end()?;
        let (layout, stream) = self.stream()?;
        Ok(Framer::new(Arc::new(stream), layout, self.max_event_bytes))
    }
}
