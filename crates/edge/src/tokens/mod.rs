//! Tokens that the admin issues.
//!
//! A token is `kerf_`, an id and a secret, both random and in hexadecimal. The bucket holds its hash
//! and its [`Grant`], as JSON under `tokens/ID`. That object is never changed, and revoking deletes it.

pub mod api;
mod cache;

use kerf_catalog::{Host, Store};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use worker::Env;

use crate::access::Grant;
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::store::R2Store;

const FOLDER: &str = "tokens";
const PREFIX: &str = "kerf_";
const ID_DIGITS: usize = 16;
const SECRET_DIGITS: usize = 48;

/// What may be shown of a token. Times are epoch milliseconds.
#[derive(Clone, Serialize, Deserialize)]
struct Description {
    id: String,
    #[serde(flatten)]
    grant: Grant,
    created: i64,
    expires: Option<i64>,
}

/// A token's object.
#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    /// The secret is too long to guess, so a slow hash would add nothing.
    sha256: String,
    #[serde(flatten)]
    description: Description,
}

/// What `token` grants, unless it is unknown, revoked or expired.
pub async fn verify(env: &Env, token: String) -> Result<Grant, ApiError> {
    let invalid = || ApiError::unauthorized("the token is not valid");
    let digits = token.strip_prefix(PREFIX).filter(|it| is_hex(it, ID_DIGITS + SECRET_DIGITS));
    let id = &digits.ok_or_else(invalid)?[..ID_DIGITS];
    let now = WorkerHost.now();
    let stored = match cache::get(id, now) {
        Some(stored) => stored,
        None => {
            let stored = load(&R2Store::root(env)?, id).await?;
            cache::put(id, now, stored.clone());
            stored
        }
    };
    let is_own = |stored: &Stored| stored.sha256.as_bytes().ct_eq(hash(&token).as_bytes()).into();
    let Description { grant, expires, .. } = stored.filter(is_own).ok_or_else(invalid)?.description;
    if expires.is_some_and(|expires| expires <= millis(now)) {
        return Err(ApiError::unauthorized("the token has expired"));
    }
    Ok(grant)
}

/// A new id, and a token that has it.
fn generate() -> (String, String) {
    let digits = |count| (0..count / 16).map(|_| format!("{:016x}", WorkerHost.random())).collect();
    let (id, secret): (String, String) = (digits(ID_DIGITS), digits(SECRET_DIGITS));
    let token = format!("{PREFIX}{id}{secret}");
    (id, token)
}

async fn load(store: &R2Store, id: &str) -> Result<Option<Stored>, ApiError> {
    let Some((json, _)) = store.load(&key(id)).await? else { return Ok(None) };
    let unreadable = |error| ApiError::internal(format!("`{}` cannot be read: {error}", key(id)));
    serde_json::from_slice(&json).map_err(unreadable)
}

fn key(id: &str) -> String {
    format!("{FOLDER}/{id}")
}

fn hash(token: &str) -> String {
    const_hex::encode(Sha256::digest(token))
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn millis(nanos: i64) -> i64 {
    nanos.div_euclid(1_000_000)
}
