//! What one request may hold. Each limit is above what shippers send by default.

pub(crate) const MIB: usize = 1 << 20;

/// A body that is held whole, as sent and once decompressed.
pub const BATCH_BYTES: usize = 16 * MIB;
/// A line of a bulk request, or an event's text that has to be copied to be decoded.
pub const TEXT_BYTES: usize = 6 * MIB;
/// The fields that are added to one event, the shared ones included.
pub const FIELD_BYTES: usize = MIB;
/// All of a request's events, each with its fields. Shared fields count once for each event, so this
/// bounds the work that a small body can ask for.
pub const EXPANDED_BYTES: usize = 160 * MIB;
/// Levels of an OTLP value that are decoded. What is deeper is kept as text.
pub const DEPTH: usize = 32;
/// The items of a bulk request, each of which has its place in the reply.
pub const BULK_ITEMS: usize = 200_000;
/// The documents of a bulk request that wait for their repository's turn.
pub const WAITING_BYTES: usize = 20 * MIB;
/// The repositories that one request writes to.
pub const REPOSITORIES: usize = 64;
