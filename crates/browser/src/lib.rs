//! Kerf's engine for a Web Worker. It only adapts I/O: `www/src/engine` calls it and supplies the objects.
//!
//! An instance keeps nothing between calls, so any worker of the pool can take any job. Requests, replies and
//! errors are the JSON of the HTTP API.

mod editor;
mod host;
mod ingest;
mod search;
mod store;

use kerf_engine::{Error, Fault};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsValue;

/// An error as JavaScript catches it: an object with a `code` and a `message`.
struct Thrown(Fault);

impl Thrown {
    fn new(code: &'static str, message: impl ToString) -> Self {
        Self(Fault::new(code, message))
    }
}

impl<E: Into<Error>> From<E> for Thrown {
    fn from(error: E) -> Self {
        Self(error.into().into())
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(fault): Thrown) -> Self {
        js_sys::JSON::parse(&to_json(&fault)).unwrap_or_else(|exception| exception)
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("its keys are strings")
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Thrown> {
    serde_json::from_slice(json).map_err(|error| Thrown::new("bad_request", error))
}
