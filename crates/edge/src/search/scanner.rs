//! The Durable Object that scans one part of a large search for each call.
//!
//! It stores nothing. It gives the part limits of its own on CPU time, subrequests and connections, and often an isolate too. No
//! route leads to it: only a search that has been authorised calls it, through the Worker's binding.

use js_sys::futures::JsFuture;
use js_sys::{Reflect, Uint8Array};
use kerf_engine::{Resources, SECOND, scan_part};
use worker::{DurableObject, Env, Request, Response, State, durable_object};

use super::pacer::Pacer;
use super::room::Room;
use super::status::Status;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{Lane, MIB, run_in_first};
use crate::reply::Reply;
use crate::store::R2Store;
use crate::stub::addressee;

/// The caller holds six parts and their outcomes in JavaScript's memory. A part is this large only with a lookup table in it.
pub const MAX_PART_BYTES: u64 = MIB;
const MAX_OUTCOME_BYTES: u64 = 3 * MIB;
const SCAN_BYTES: u64 = 18 * MIB;
/// For the part itself, and its tables once they are parsed and indexed.
const HELD_BYTES_A_PART_BYTE: u64 = 6;
/// The caller may be in this isolate, and hold the very memory that is waited for. Refused, it scans the part itself.
const PATIENCE: i64 = SECOND;

const VERSION_BINDING: &str = "VERSION";

/// Names the deployed code. During a deployment two may meet, whose aggregates' states mean different things.
pub fn version(env: &Env) -> String {
    let id = Reflect::get(env, &VERSION_BINDING.into())
        .and_then(|metadata| Reflect::get(&metadata, &"id".into()));
    id.ok().and_then(|id| id.as_string()).unwrap_or_default()
}

/// One of the Worker's Scanners.
#[durable_object(fetch)]
pub struct Scanner {
    env: Env,
}

impl DurableObject for Scanner {
    fn new(_: State, env: Env) -> Self {
        Self { env }
    }

    async fn fetch(&self, request: Request) -> worker::Result<Response> {
        let reply = self.scan(&request).await.unwrap_or_else(ApiError::into_reply);
        Ok(reply.into_response()?.into())
    }
}

impl Scanner {
    async fn scan(&self, request: &Request) -> Result<Reply, ApiError> {
        let (repository, callers_version) = addressee(request)?;
        let part = Uint8Array::new(&JsFuture::from(request.inner().array_buffer()?).await?);
        if callers_version != version(&self.env) {
            return Err(ApiError::bad_request("the part is from another version of the Worker"));
        }
        let store = R2Store::open(&self.env, &repository)?;
        let wish = (Lane::Main, SCAN_BYTES + u64::from(part.length()) * HELD_BYTES_A_PART_BYTE);
        let job = async move {
            let resources = Resources { memory_bytes: SCAN_BYTES, ..Room::Usual.resources() };
            let unfollowed = Status::default();
            let pacer = Pacer::new(u64::MAX, &unfollowed);
            let outcome =
                Box::pin(scan_part(&store, &part.to_vec(), resources, Some(&pacer))).await?;
            if outcome.len() as u64 > MAX_OUTCOME_BYTES {
                return Err(ApiError::too_large(MAX_OUTCOME_BYTES));
            }
            let mut reply = Reply::new("application/octet-stream");
            reply.push_array(outcome[..].into());
            Ok(reply)
        };
        run_in_first(&WorkerHost, &[wish], PATIENCE, job).await
    }
}
