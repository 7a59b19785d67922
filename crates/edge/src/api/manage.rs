//! `GET R`, `PUT R` and `POST check`: a repository's state and settings.

use kerf_catalog::Host;
use kerf_engine::{Pace, configure, parse_setting};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{MIB, cache};
use crate::reply::Reply;
use crate::repository::Handle;

/// One step of a check reads about this much.
const CHECK_STEP_BYTES: u64 = 128 * MIB;

pub async fn info(handle: &Handle) -> Result<Reply, ApiError> {
    Ok(Reply::json(&kerf_engine::info(handle.repository(), &WorkerHost).await?))
}

/// Changes the settings that the body names, and no others.
pub async fn put(handle: &Handle, body: Map<String, Value>) -> Result<Reply, ApiError> {
    let setting = |(name, value): (String, Value)| match value {
        Value::Null => parse_setting(&name, None),
        Value::String(text) => parse_setting(&name, Some(&text)),
        other => parse_setting(&name, Some(&other.to_string())),
    };
    let settings = body.into_iter().map(setting).collect::<Result<_, _>>()?;
    configure(handle.repository(), &WorkerHost, settings).await?;
    crate::rules::forget(handle);
    info(handle).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompactBody {
    arrived_by: Option<i64>,
}

impl CompactBody {
    pub fn pace(self) -> Pace {
        Pace::ByHand {
            arrived_by: self
                .arrived_by
                .map_or(WorkerHost.now(), |millis| millis.saturating_mul(1_000_000)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckBody {
    from: Option<u64>,
}

/// A check loads whole objects, which are never cached.
pub async fn check(handle: &Handle, body: CheckBody) -> Result<Reply, ApiError> {
    let store = handle.repository().store;
    let report =
        kerf_engine::check(store, body.from.unwrap_or(0), CHECK_STEP_BYTES, &|_, _| {}).await?;
    if !report.problems.is_empty() {
        cache::clear();
    }
    Ok(Reply::json(&report))
}
