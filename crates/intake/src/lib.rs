//! Log text to events.
//!
//! A [`Framer`] cuts a stream of bytes into events: lines, or a timestamped line and its
//! continuations. A [`Parser`] finds each event's time and fields and gathers events into blocks.
//! Fields are spans of the event's own bytes, so nothing is normalised or allocated per event.
//! Framing is serial and cheap; any number of parsers can share the work that follows.

mod access;
mod frame;
mod json;
mod names;
mod parser;
mod record;
mod sniff;
mod span;
mod tally;
mod text;
mod time;

pub use frame::{Frame, Framer, Framing};
pub use names::{Tag, TagError};
pub use parser::Parser;
pub use record::{Fields, Record};
pub use sniff::NotText;
pub use tally::Tally;
pub use time::nanos_of;
