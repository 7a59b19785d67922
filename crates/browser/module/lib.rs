//! Links `kerf-browser` as a WASM module.
//!
//! LTO vectorises loops only if the last crate is optimised for speed. `kerf-browser` holds the engine's generic code
//! and is optimised for size, so it cannot be the last.

extern crate kerf_browser;
