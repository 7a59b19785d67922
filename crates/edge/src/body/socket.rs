//! The JavaScript side of a request's body.
//!
//! `worker::ByteStream` is not used: it takes some aborted uploads for finished ones, and reads a
//! few KB at a time.

use js_sys::futures::JsFuture;
use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use kerf_catalog::Host;
use kerf_engine::SECOND;
use wasm_bindgen::prelude::*;
use worker::web_sys::Request;

use super::READ_BYTES;
use crate::error::ApiError;
use crate::host::{WorkerHost, timer};

const DISCARD_NANOS: i64 = 10 * SECOND;
const DISCARD_SILENCE_MILLIS: u64 = 1_000;

#[wasm_bindgen]
extern "C" {
    type Stream;
    #[wasm_bindgen(method, catch, js_name = getReader)]
    fn get_reader(this: &Stream, options: &Object) -> Result<Reader, JsValue>;

    #[derive(Clone)]
    type Reader;
    #[wasm_bindgen(method, catch, js_name = readAtLeast)]
    fn read_at_least(this: &Reader, bytes: u32, buffer: &Uint8Array) -> Result<Promise, JsValue>;

    type ReadResult;
    #[wasm_bindgen(method, getter)]
    fn value(this: &ReadResult) -> Option<Uint8Array>;
}

/// A reader of the bytes that the client sends. Clones share one position.
#[derive(Clone)]
pub struct Socket {
    /// `None` if the request has no body.
    reader: Option<Reader>,
    /// The last read's result, whose buffer the next one takes over.
    spare: Option<Uint8Array>,
}

impl Socket {
    /// Takes over the request's stream.
    pub fn of(request: &Request) -> Result<Self, JsValue> {
        let reader = request.body().map(|stream| {
            let options = Object::new();
            Reflect::set(&options, &"mode".into(), &"byob".into())?;
            stream.unchecked_ref::<Stream>().get_reader(&options)
        });
        Ok(Self { reader: reader.transpose()?, spare: None })
    }

    /// The next `bytes` bytes, which must be as many at every call. Fewer come only at the end.
    pub(super) async fn fill(
        &mut self,
        bytes: usize,
        timeout_millis: u64,
    ) -> Result<Uint8Array, ApiError> {
        if let Some(reader) = &self.reader {
            let buffer = match self.spare.take() {
                Some(view) => Uint8Array::new(&view.buffer()),
                None => Uint8Array::new_with_length(bytes as u32),
            };
            let read =
                reader.read_at_least(bytes as u32, &buffer).map_err(|_| ApiError::cut_off())?;
            // Raced in JavaScript: a `JsFuture` whose promise never settles is never freed.
            let race = Promise::race(&Array::of2(&read, &timer(timeout_millis)));
            let result = JsFuture::from(race).await.map_err(|_| ApiError::cut_off())?;
            if result.is_undefined() {
                return Err(ApiError::stalled());
            }
            self.spare = result.unchecked_ref::<ReadResult>().value();
        }
        Ok(self.spare.clone().unwrap_or_else(|| Uint8Array::new_with_length(0)))
    }

    /// Reads what is left, for as long as it comes briskly. Replying to a client that is still
    /// sending resets the connection, and it would see that in place of the reply.
    pub async fn discard_rest(mut self) {
        let deadline = WorkerHost.now() + DISCARD_NANOS;
        while let Ok(piece) = self.fill(READ_BYTES as usize, DISCARD_SILENCE_MILLIS).await
            && piece.length() > 0
            && WorkerHost.now() < deadline
        {}
    }
}
