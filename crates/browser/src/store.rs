//! A repository's objects, which the page holds or fetches.

use std::ops::Range;

use bytes::Bytes;
use js_sys::Uint8Array;
use kerf_catalog::{Store, StoreError, Version};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// The page's side of one job. When it fails or the job is cancelled, it throws, and keeps the reason itself.
    #[wasm_bindgen(typescript_type = "import('../../www/src/engine/protocol.ts').Port")]
    pub type Port;

    /// `undefined` if there is no such object, and fewer bytes if it ends early.
    #[wasm_bindgen(method, catch, js_name = read)]
    async fn read_range(this: &Port, key: &str, start: f64, end: f64) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, catch, js_name = load)]
    async fn load_whole(this: &Port, key: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, catch)]
    async fn put(this: &Port, key: &str, body: Uint8Array) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method)]
    pub fn progress(this: &Port, done: f64, total: f64);

    #[wasm_bindgen(method)]
    pub fn hands(this: &Port, scanned_rows: f64, left_rows: f64) -> usize;

    #[wasm_bindgen(method, catch)]
    pub async fn share(this: &Port, part: Uint8Array) -> Result<JsValue, JsValue>;
}

pub fn bytes_of(value: JsValue) -> Option<Vec<u8>> {
    value.dyn_into::<Uint8Array>().ok().map(|array| array.to_vec())
}

fn refused(key: &str) -> StoreError {
    StoreError::failed(key, "the page did not serve it")
}

/// Only the job that makes a repository writes to it, and what a failed one leaves goes with the page's copy.
impl Store for Port {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let read = self.read_range(key, range.start as f64, range.end as f64).await;
        match bytes_of(read.map_err(|_| refused(key))?) {
            None => Err(StoreError::Missing(key.to_owned())),
            Some(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes.into()),
            Some(_) => Err(StoreError::Truncated(key.to_owned())),
        }
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        let body = bytes_of(self.load_whole(key).await.map_err(|_| refused(key))?);
        Ok(body
            .map(|body| (Version::of_content(&body), body))
            .map(|(version, body)| (body.into(), version)))
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.put(key, body[..].into()).await.map(drop).map_err(|_| refused(key))
    }

    /// Shares that start together may each create an empty `head`, and it does not matter whose stays.
    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        if self.load(key).await?.map(|(_, version)| version).as_ref() != expected {
            return Ok(false);
        }
        self.create(key, body).await.map(|()| true)
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        Err(StoreError::failed(key, "a page removes only whole repositories"))
    }

    /// Only a first commit lists, to see whether objects have lost their `head`. Those here are other shares' work.
    async fn list(&self, _: &str, _: &str, _: usize) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    fn read_cost_bytes(&self) -> u64 {
        // About what a home connection carries in the time that a request takes to start.
        256 << 10
    }
}
