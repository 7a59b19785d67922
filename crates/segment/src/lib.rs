//! The segment format: how events are stored, pruned, searched and rebuilt.
//!
//! ```text
//! segment   stripe 0 │ stripe 1 │ … │ stripe 7 │ filter pages │ footer │ trailer
//! stripe    block 0's columns │ block 1's columns │ …
//! column    head section │ body section
//! section   checksummed chunks of at most 128 KB
//! ```
//!
//! An event is cut at its fields. What is left is its template, stored once in each block; each field
//! is a column, whose texts are cut again into templates and variables until they are integers, hex
//! digits, dictionary codes or plain text. So an event is stored once, and comes back byte for byte.
//!
//! To write, push events into a [`BlockBuilder`] and its blocks into a [`SegmentWriter`]. To read, prune
//! with a [`Sieve`], read the [`Footer`], ask each [`BlockInfo`] which bytes a scan needs, and open a
//! [`Block`] on those. A [`Merge`] makes new blocks of old segments, and a [`Pack`] gathers their
//! filters. This crate does no I/O. `docs/format.md` gives the bytes.

mod alphabet;
mod arena;
mod automaton;
mod block;
mod bloom;
mod cardinality;
mod chosen;
mod chunk;
mod codec;
mod compressor;
mod directory;
mod error;
mod escape;
mod event;
mod field;
mod footer;
mod interner;
mod kept;
mod mask;
mod merge;
mod needle;
mod number;
mod pieces;
mod sort;
mod stream;
mod strings;
mod tags;
mod verify;
mod word;
mod writer;
mod zstd;

pub use arena::{bits_where, is_ascii, same};
pub use automaton::{Automaton, State, TextTest};
pub use block::builder::{BlockBuilder, FieldSpan, NameId, NewEvent};
pub use block::info::{BlockInfo, Extent, FieldNames, Needs};
pub use block::novelty::Novelty;
pub use block::read::Block;
pub use block::{BLOCK_BYTES, BLOCK_ROWS, EncodedBlock, TIME_TEXT};
pub use bloom::layout::{FilterLayout, FilterRange};
pub use bloom::pack::{Pack, PackPart};
pub use bloom::sieve::{Probe, Sieve};
pub use cardinality::Cardinality;
pub use compressor::Compression;
pub use directory::{NumberSummary, Summary};
pub use error::{Error, Result};
pub use escape::{escapes, unescape_json};
pub use event::{Event, EventId};
pub use field::{Field, Keys};
pub use footer::{BlockBounds, Footer, SegmentMeta};
pub use interner::Interner;
pub use mask::Mask;
pub use merge::{BadInput, Merge, Pass, Selection, TagTest};
pub use needle::{Case, Needle};
pub use number::{Number, Numbers, gather};
pub use pieces::Pieces;
pub use sort::SortSmall;
pub use stream::spelling::{Spelling, utc_millis};
pub use strings::{SHORT_BYTES, Strings};
pub use tags::Tags;
pub use verify::verify;
pub use writer::{SEGMENT_BYTES, SegmentWriter};

/// The format version that this release writes.
pub const VERSION: u32 = 1;
