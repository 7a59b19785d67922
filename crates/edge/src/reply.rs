//! A response being written. Its body moves to JavaScript in parts, so that a large one takes no WASM memory.

use std::io;

use futures::future::LocalBoxFuture;
use js_sys::{Array, Object, Reflect, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use worker::web_sys::{Blob, ReadableStream, Response, ResponseInit};

const PART_BYTES: usize = 256 << 10;

/// A status, headers and a body.
pub struct Reply {
    status: u16,
    headers: Object,
    parts: Vec<Uint8Array>,
    moved_bytes: u64,
    tail: Vec<u8>,
    /// The body, if it is still to be written, and the work of writing it.
    stream: Option<ReadableStream>,
    writing: Option<LocalBoxFuture<'static, ()>>,
}

impl Reply {
    /// An empty 200.
    pub fn new(content_type: &str) -> Self {
        let mut reply = Self {
            status: 200,
            headers: Object::new(),
            parts: Vec::new(),
            moved_bytes: 0,
            tail: Vec::new(),
            stream: None,
            writing: None,
        };
        reply.header("content-type", content_type);
        reply.header("x-content-type-options", "nosniff");
        reply
    }

    /// A 200 that holds this value and a newline.
    pub fn json(value: &impl Serialize) -> Self {
        let mut reply = Self::new("application/json");
        reply.push_json(value);
        reply.push(b"\n");
        reply
    }

    /// A 200 whose body `writing` has yet to write.
    pub fn streamed(
        content_type: &str,
        body: ReadableStream,
        writing: LocalBoxFuture<'static, ()>,
    ) -> Self {
        let mut reply =
            Self { stream: Some(body), writing: Some(writing), ..Self::new(content_type) };
        // Compression on the way would hold records back.
        reply.header("cache-control", "no-store, no-transform");
        reply
    }

    /// The work that must go on after the response has been handed over.
    pub fn take_writing(&mut self) -> Option<LocalBoxFuture<'static, ()>> {
        self.writing.take()
    }

    /// The JSON reply that a Durable Object gave.
    pub fn relayed(status: u16, json: &[u8]) -> Self {
        let mut reply = Self::new("application/json").with_status(status);
        reply.push(json);
        if status == 429 {
            reply.header("retry-after", "1");
        }
        reply
    }

    /// Replaces the status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// The status.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Sets a header.
    pub fn header(&mut self, name: &str, value: &str) {
        Reflect::set(&self.headers, &name.into(), &value.into())
            .expect("a plain object takes any property");
    }

    /// Appends to the body.
    pub fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() >= PART_BYTES {
            self.move_tail();
        }
    }

    /// Appends bytes that JavaScript holds, and copies none of them into WASM.
    pub fn push_array(&mut self, bytes: Uint8Array) {
        self.move_tail();
        self.moved_bytes += u64::from(bytes.length());
        self.parts.push(bytes);
    }

    /// Appends a value to the body as JSON.
    pub fn push_json(&mut self, value: &impl Serialize) {
        serde_json::to_writer(self, value)
            .expect("a reply's values have string keys, and writing cannot fail");
    }

    /// The length of the body so far.
    pub fn body_bytes(&self) -> u64 {
        self.moved_bytes + self.tail.len() as u64
    }

    /// The body alone.
    pub fn into_parts(mut self) -> Vec<Uint8Array> {
        self.move_tail();
        self.parts
    }

    /// Hands the reply to the runtime.
    pub fn into_response(mut self) -> Result<Response, JsValue> {
        self.move_tail();
        let init = ResponseInit::new();
        init.set_status(self.status);
        init.set_headers(&self.headers);
        match self.parts.as_slice() {
            _ if self.stream.is_some() => {
                Response::new_with_opt_readable_stream_and_init(self.stream.as_ref(), &init)
            }
            _ if self.status == 204 => Response::new_with_opt_str_and_init(None, &init),
            [whole] => Response::new_with_opt_buffer_source_and_init(Some(whole), &init),
            parts => {
                let body = Blob::new_with_u8_array_sequence(&parts.iter().collect::<Array>())?;
                Response::new_with_opt_blob_and_init(Some(&body), &init)
            }
        }
    }

    fn move_tail(&mut self) {
        self.parts.push(Uint8Array::from(self.tail.as_slice()));
        self.moved_bytes += self.tail.len() as u64;
        self.tail.clear();
    }
}

impl io::Write for Reply {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
