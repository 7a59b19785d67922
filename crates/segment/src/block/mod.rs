//! Blocks: up to [`BLOCK_ROWS`] events in (time, sequence) order, as columns.

pub(crate) mod builder;
mod column;
mod copy;
mod encode;
pub(crate) mod info;
mod layout;
pub(crate) mod novelty;
mod order;
mod rare;
pub(crate) mod read;
mod sequences;
mod split;
mod text;
pub(crate) mod times;
mod unseen;

pub use self::encode::EncodedBlock;

/// A block is full at this many events.
pub const BLOCK_ROWS: usize = 65_536;

/// A block is full when its builder holds this many bytes.
pub const BLOCK_BYTES: usize = 13 << 20;

/// The name for the span in which a line of text spells its own time. It is no field, but as a column
/// of its own it costs next to nothing.
pub const TIME_TEXT: &str = "@\0time";
