//! The `tail` handler, which the runtime calls after each invocation of a Worker that names Kerf in
//! its `tail_consumers`. Only Workers of the same account can, so it needs no token.

use js_sys::futures::future_to_promise;
use js_sys::{Array, JSON, JsString, Promise, Reflect};
use kerf_catalog::Host;
use kerf_shippers::limits::BATCH_BYTES;
use kerf_shippers::{Batch, Failure, Format, Router};
use wasm_bindgen::prelude::*;
use worker::{Env, console_error};

use super::bodies::HeldBody;
use super::delivery::{Delivery, lease_bytes};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::run_leased;

/// The variable that names the repository, and its default.
const REPOSITORY_BINDING: &str = "KERF_TAIL_REPOSITORY";
const DEFAULT_REPOSITORY: &str = "workers";
/// The runtime does not call again after a failure, so the handler waits this long and retries itself.
const PAUSES_MILLIS: [u64; 3] = [250, 1_000, 4_000];
/// A UTF-16 unit takes up to this much in UTF-8.
const BYTES_PER_UNIT: usize = 3;

/// `worker-build` makes this a method of the entry point, which has the `env`.
#[wasm_bindgen(this)]
pub fn tail(entry_point: JsValue, items: Array) -> Promise {
    future_to_promise(async move {
        deliver_all(Reflect::get(&entry_point, &"env".into())?.unchecked_into(), items).await;
        Ok(JsValue::UNDEFINED)
    })
}

/// Gathers items into batches that are within the limit.
async fn deliver_all(env: Env, items: Array) {
    let (mut batch, mut bytes) = (Array::new(), 0);
    for item in items.iter() {
        let Ok(json) = JSON::stringify(&item).inspect_err(|error| report(&format!("{error:?}")))
        else {
            continue;
        };
        let own_bytes = (json.length() as usize + 1) * BYTES_PER_UNIT;
        if bytes + own_bytes > BATCH_BYTES {
            deliver(&env, std::mem::take(&mut batch), std::mem::take(&mut bytes)).await;
        }
        batch.push(&json);
        bytes += own_bytes;
    }
    deliver(&env, batch, bytes).await;
}

/// Stores items whose JSON takes at most `bytes`. Each try has the same key.
async fn deliver(env: &Env, items: Array, bytes: usize) {
    if bytes > BATCH_BYTES {
        return report(&ApiError::too_large(BATCH_BYTES as u64).to_string());
    }
    let json = JsString::from("[").concat(&items.join(",")).concat(&"]".into());
    let key = [WorkerHost.random(), WorkerHost.random()].map(u64::to_le_bytes).concat();
    let mut pauses = PAUSES_MILLIS.into_iter();
    loop {
        let (env, json, key) = (env.clone(), json.clone(), key.clone());
        let job = async move { Ok(Box::pin(store(env, json, key)).await) };
        let stored = run_leased(&WorkerHost, lease_bytes(bytes as u64), job).await;
        let Err(failure) = stored.unwrap_or_else(|error| Err(error.into())) else { return };
        match pauses.next().filter(|_| failure.is_passing()) {
            Some(millis) => WorkerHost.sleep(millis).await,
            None => return report(&failure.message),
        }
    }
}

async fn store(env: Env, json: JsString, key: Vec<u8>) -> Result<(), Failure> {
    let named = env.var(REPOSITORY_BINDING).map(|name| name.to_string());
    let router = Router::to(named.unwrap_or_else(|_| DEFAULT_REPOSITORY.into()));
    let batch = Batch::new(Format::Tail, String::from(json).into(), true, Vec::new())?;
    let delivery = Delivery { env, key: Some(key), tags: Vec::new(), reading: Default::default() };
    delivery.store(HeldBody::new(batch), router).await.map(drop)
}

fn report(reason: &str) {
    console_error!("a Worker's logs were not stored: {reason}");
}
