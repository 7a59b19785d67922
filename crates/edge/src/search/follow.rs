//! Stays with a search: stops it if the client leaves, and streams its progress to a client that takes that.
//!
//! The stream is a JSON text sequence (RFC 7464), so that its last record can be the plain reply, line ends and all. A search
//! that ends before the first tick gets just that reply, and its status.

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Either, select};
use js_sys::futures::JsFuture;
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use worker::Delay;
use worker::web_sys::{AbortSignal, ReadableStream, Request};

use super::status::Status;
use crate::error::ApiError;
use crate::reply::Reply;

const SEQUENCE_TYPE: &str = "application/json-seq";
const RECORD_SEPARATOR: &[u8] = b"\x1e";
const TICK: Duration = Duration::from_millis(250);

#[wasm_bindgen]
extern "C" {
    type IdentityTransformStream;
    #[wasm_bindgen(constructor)]
    fn new() -> IdentityTransformStream;
    #[wasm_bindgen(method, getter)]
    fn readable(this: &IdentityTransformStream) -> ReadableStream;
    #[wasm_bindgen(method, getter)]
    fn writable(this: &IdentityTransformStream) -> Writable;

    type Writable;
    #[wasm_bindgen(method, js_name = getWriter)]
    fn writer(this: &Writable) -> Writer;

    type Writer;
    #[wasm_bindgen(method)]
    fn write(this: &Writer, bytes: &Uint8Array) -> Promise;
    #[wasm_bindgen(method)]
    fn close(this: &Writer) -> Promise;
}

/// Runs `search`, which writes `status`.
pub async fn follow(
    request: &Request,
    may_stream: bool,
    status: Rc<Status>,
    search: impl Future<Output = Result<Reply, ApiError>> + 'static,
) -> Result<Reply, ApiError> {
    let mut search = Box::pin(search);
    loop {
        if let Either::Left((outcome, _)) = select(&mut search, pin!(Delay::from(TICK))).await {
            return outcome;
        }
        if request.signal().aborted() {
            return Err(ApiError::abandoned());
        }
        let accepted = request.headers().get("accept")?.unwrap_or_default().to_ascii_lowercase();
        if may_stream && status.is_scanning() && accepted.contains(SEQUENCE_TYPE) {
            break;
        }
    }
    let (pipe, signal) = (IdentityTransformStream::new(), request.signal());
    let writer = pipe.writable().writer();
    let rest = async move {
        // Either way the search is dropped here, and its lease with it.
        let outcome = match select(search, pin!(narrate(&status, &writer, &signal))).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(ApiError::abandoned()),
        };
        send(&writer, outcome.unwrap_or_else(ApiError::into_record)).await?;
        JsFuture::from(writer.close()).await
    };
    // A write fails only if nobody is left to tell.
    Ok(Reply::streamed(SEQUENCE_TYPE, pipe.readable(), rest.map(drop).boxed_local()))
}

/// Sends a record at each tick, until the client has left. A slow one gets fewer, and does not hold up the search.
async fn narrate(status: &Status, writer: &Writer, signal: &AbortSignal) {
    while !signal.aborted() && send(writer, status.take_record()).await.is_ok() {
        Delay::from(TICK).await;
    }
}

/// The whole record is queued at once, so dropping this cannot leave half of one.
async fn send(writer: &Writer, record: Reply) -> Result<JsValue, JsValue> {
    let parts = [RECORD_SEPARATOR.into()].into_iter().chain(record.into_parts());
    let writes: js_sys::Array = parts.map(|part| writer.write(&part)).collect();
    JsFuture::from(Promise::all(&writes)).await
}
