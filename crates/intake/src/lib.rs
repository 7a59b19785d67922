//! Log text to events.
//!
//! ```text
//! bytes ─► Inflater ─► Reader ─► frames ─► Parser ─► blocks
//!                   a shipper's Record ─┘
//! ```
//!
//! A [`Reader`] cuts a stream into events: lines with their continuations, JSON values, or a table's rows.
//! A [`Parser`] finds each event's time and fields and gathers events into blocks. Fields are spans of the
//! event's own bytes wherever they can be, so nothing is normalised or allocated per event. Framing is
//! serial and cheap; any number of parsers can share the work that follows.

mod draft;
mod extract;
mod formats;
mod frame;
mod inflate;
mod names;
mod parser;
mod program;
mod reader;
mod record;
mod rules;
mod sniff;
mod span;
mod survey;
mod tally;
mod time;
mod transcode;
mod words;

pub use formats::Format;
pub use formats::table::{Cell, Cells, Expectation, Header};
pub use frame::{Frame, Framing};
pub use inflate::{Archive, InflateError, Inflater};
pub use names::{Tag, TagError};
pub use parser::Parser;
pub use program::Program;
pub use reader::Reader;
pub use record::{Fields, Record};
pub use rules::{Choice, Rules, Stream};
pub use sniff::NotText;
pub use survey::{Survey, Unsettled};
pub use tally::Tally;
pub use time::{DateOrder, nanos_of, parse_zone};
pub use transcode::{Transcoder, from_utf16};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
