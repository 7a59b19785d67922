//! The runtime's clock, timer and random source.

use js_sys::futures::JsFuture;
use js_sys::{ArrayBuffer, Promise, WebAssembly};
use kerf_catalog::Host;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    // Unlike `worker::Delay`, this leaves no timer to cancel when it is dropped. Timer ids are per
    // request, and a lapsed job is dropped by another request.
    #[wasm_bindgen(js_namespace = scheduler)]
    fn wait(millis: f64) -> Promise;

    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_random(buffer: &mut [u8]);
}

/// A promise of `undefined` after this long.
pub fn timer(millis: u64) -> Promise {
    wait(millis as f64)
}

/// What the engine may ask of workerd.
pub struct WorkerHost;

impl Host for WorkerHost {
    fn now(&self) -> i64 {
        js_sys::Date::now() as i64 * 1_000_000
    }

    fn random(&self) -> u64 {
        let mut bytes = [0; 8];
        fill_random(&mut bytes);
        u64::from_le_bytes(bytes)
    }

    async fn sleep(&self, millis: u64) {
        // The promise is rejected only through an abort signal, and none is given.
        let _ = JsFuture::from(timer(millis)).await;
    }

    async fn reserve(&self, bytes: u64) -> bool {
        crate::memory::resize_lease(self, bytes).await.is_ok()
    }
}

/// The size of the WASM memory. It never shrinks, so this is the isolate's peak.
pub fn memory_bytes() -> u64 {
    let memory: WebAssembly::Memory = wasm_bindgen::memory().unchecked_into();
    memory.buffer().unchecked_into::<ArrayBuffer>().byte_length() as u64
}
