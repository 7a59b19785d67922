//! Whose request it is. What they may do is for [`Access`] to say.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use subtle::ConstantTimeEq;
use worker::Env;
use worker::web_sys::Request;

use crate::access::Access;
use crate::error::ApiError;
use crate::tokens;

/// The secret that holds the admin token.
const ADMIN_TOKEN_BINDING: &str = "KERF_ADMIN_TOKEN";

/// Passes the admin token, and those that it has issued. With no admin token set, nothing passes.
pub async fn authenticate(request: &Request, env: &Env) -> Result<Access, ApiError> {
    let admin_token = js_sys::Reflect::get(env, &ADMIN_TOKEN_BINDING.into())?.as_string();
    let admin_token = usable(admin_token.as_deref())?;
    let token = request.headers().get("authorization")?.as_deref().and_then(token_in);
    let token = token
        .ok_or_else(|| ApiError::unauthorized("send the header `Authorization: Bearer TOKEN`"))?;
    if token.as_bytes().ct_eq(admin_token.as_bytes()).into() {
        return Ok(Access::Admin);
    }
    tokens::verify(env, token).await.map(Access::Granted)
}

fn usable(admin_token: Option<&str>) -> Result<&str, ApiError> {
    // A header cannot carry the newline that `echo` leaves at the end of a secret.
    admin_token.map(str::trim).filter(|token| !token.is_empty()).ok_or_else(|| {
        ApiError::unauthorized("this Worker has no admin token; set the secret KERF_ADMIN_TOKEN")
    })
}

/// The token of an `Authorization` header, in any of the ways in which shippers send one.
fn token_in(header: &str) -> Option<String> {
    let (scheme, value) = header.split_once(' ')?;
    let value = value.trim();
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" | "splunk" => Some(value.to_owned()),
        "basic" => secret_of_pair(value),
        // Some clients encode `id:key` themselves, and others send what they were given.
        "apikey" => secret_of_pair(value).or_else(|| Some(value.to_owned())),
        _ => None,
    }
}

/// Reads `name:secret` in base64. Humio's older guides put the token in the name, with no password.
fn secret_of_pair(encoded: &str) -> Option<String> {
    let pair = BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).ok()?;
    let (name, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
    Some(if secret.is_empty() { name } else { secret }.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_comes_in_any_of_four_schemes() {
        let headers = [
            "Bearer s:cret",
            "bearer  s:cret",
            "Splunk s:cret",
            "Basic dXNlcjpzOmNyZXQ=",
            "ApiKey OnM6Y3JldA==",
            "ApiKey s:cret",
        ];
        for header in headers {
            assert_eq!(token_in(header).as_deref(), Some("s:cret"), "{header}");
        }
        assert_eq!(token_in("Basic c2VjcmV0Og==").as_deref(), Some("secret"));
        for header in ["secret", "Basic secret", "Basic c2VjcmV0", "Digest secret"] {
            assert_eq!(token_in(header), None, "{header}");
        }
    }

    #[test]
    fn a_blank_admin_token_is_none() {
        assert_eq!(usable(Some("secret\n")).unwrap(), "secret");
        for unset in [None, Some(""), Some(" ")] {
            assert_eq!(usable(unset).unwrap_err().status, 401);
        }
    }
}
