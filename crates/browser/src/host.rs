//! A worker's clock and random source.

use js_sys::futures::JsFuture;
use js_sys::{Function, Promise};
use kerf_catalog::Host;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(handler: &Function, millis: f64);
}

/// Its clock stands at the start of the job, so that all the shares of an ingest have one time of arrival.
pub struct JobHost {
    now: i64,
}

impl JobHost {
    pub fn at(millis: f64) -> Self {
        Self { now: millis as i64 * 1_000_000 }
    }
}

impl Host for JobHost {
    fn now(&self) -> i64 {
        self.now
    }

    fn random(&self) -> u64 {
        let half = || (js_sys::Math::random() * (1u64 << 32) as f64) as u64;
        half() << 32 | half()
    }

    async fn sleep(&self, millis: u64) {
        let timer = Promise::new(&mut |resolve, _| set_timeout(&resolve, millis as f64));
        // Nothing rejects it.
        let _ = JsFuture::from(timer).await;
    }
}

/// The size of the WASM memory. It never shrinks, so this is the worker's peak.
pub fn memory_bytes() -> u64 {
    let memory: js_sys::WebAssembly::Memory = wasm_bindgen::memory().unchecked_into();
    memory.buffer().unchecked_into::<js_sys::ArrayBuffer>().byte_length() as u64
}
