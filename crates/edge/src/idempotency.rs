//! The header by which a sender makes a request safe to repeat.

use worker::web_sys::Request;

use crate::error::ApiError;

const MAX_KEY_BYTES: usize = 255;

/// The request's `Idempotency-Key`, if it has one.
pub fn key(request: &Request) -> Result<Option<Vec<u8>>, ApiError> {
    let key = request.headers().get("idempotency-key")?;
    if key.as_ref().is_some_and(|key| !(1..=MAX_KEY_BYTES).contains(&key.len())) {
        return Err(ApiError::bad_request(format!(
            "an Idempotency-Key has 1 to {MAX_KEY_BYTES} bytes"
        )));
    }
    Ok(key.map(String::into_bytes))
}
