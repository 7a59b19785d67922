//! `POST events`: streams log text into segments, and commits them once all of it has come.

use kerf_engine::{Ingest, IngestOptions};

use crate::body::Body;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::MIB;
use crate::reply::Reply;
use crate::store::R2Store;

/// The longest body.
pub const BODY_BYTES: u64 = 100 * MIB;
const EVENT_BYTES: u64 = MIB;
const BLOCK_BYTES: u64 = 10 * MIB;
const SEGMENT_BYTES: u64 = 6 * MIB;

/// A block as it is encoded, beside a segment that is nearly full.
const MAX_LEASE_BYTES: u64 = 44 * MIB;
/// The buffers of an empty ingest, and `head` while it is rewritten.
const MIN_LEASE_BYTES: u64 = 4 * MIB;
/// What a byte of the body costs at worst, when every second one starts a field or a row.
const BYTES_PER_BODY_BYTE: u64 = 256;

/// The memory to reserve. The query string's tags and source are added to every row.
pub fn lease_bytes(body_bytes: u64, query_bytes: u64) -> u64 {
    (MIN_LEASE_BYTES + body_bytes * (BYTES_PER_BODY_BYTE + 2 * query_bytes)).min(MAX_LEASE_BYTES)
}

/// Stores the whole body or none of it.
pub async fn ingest(store: &R2Store, query: &str, mut body: Body) -> Result<Reply, ApiError> {
    let mut ingest = Ingest::new(store, &WorkerHost, options(query)?)?;
    let written = async {
        while let Some(piece) = body.next().await? {
            ingest.write(piece).await?;
        }
        Ok(())
    };
    match written.await {
        Ok(()) => Ok(Reply::json(&ingest.commit().await?)),
        Err(error) => {
            ingest.abort().await;
            Err(error)
        }
    }
}

fn options(query: &str) -> Result<IngestOptions, ApiError> {
    let mut options = IngestOptions {
        block_bytes: BLOCK_BYTES as usize,
        segment_bytes: SEGMENT_BYTES,
        max_event_bytes: EVENT_BYTES as usize,
        ..IngestOptions::default()
    };
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*name {
            "source" => options.source = Some(value.into_owned()),
            "tag" => options.tags.push(value.parse().map_err(ApiError::bad_request)?),
            _ => {
                return Err(ApiError::bad_request(format!(
                    "unknown parameter `{name}`; expected `source` or `tag`"
                )));
            }
        }
    }
    Ok(options)
}
