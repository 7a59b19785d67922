//! The admin token.

use subtle::ConstantTimeEq;

use crate::error::ApiError;

/// The secret that holds the token.
pub const ADMIN_TOKEN_BINDING: &str = "KERF_ADMIN_TOKEN";

/// Passes only an `Authorization` header that bears the admin token. With no token set, nothing passes.
pub fn authorize(admin_token: Option<&str>, header: Option<&str>) -> Result<(), ApiError> {
    let refuse = |message: &str| Err(ApiError::unauthorized(message));
    // A header cannot carry the newline that `echo` leaves at the end of a secret.
    let Some(admin_token) = admin_token.map(str::trim).filter(|token| !token.is_empty()) else {
        return refuse("this Worker has no admin token; set the secret KERF_ADMIN_TOKEN");
    };
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            let is_admin: bool = token.trim().as_bytes().ct_eq(admin_token.as_bytes()).into();
            if is_admin { Ok(()) } else { refuse("the token is not valid") }
        }
        _ => refuse("send the header `Authorization: Bearer TOKEN`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_token_passes() {
        assert!(authorize(Some("secret"), Some("Bearer secret")).is_ok());
        assert!(authorize(Some("secret\n"), Some("bearer  secret")).is_ok());
        for header in
            ["secret", "Bearer ", "Bearer secre", "Bearer secrets", "Bearer SECRET", "Basic secret"]
        {
            assert!(authorize(Some("secret"), Some(header)).is_err(), "{header}");
        }
        assert!(authorize(Some("secret"), None).is_err());
    }

    #[test]
    fn with_no_token_set_everything_is_refused() {
        for unset in [None, Some(""), Some(" ")] {
            for header in [None, Some("Bearer "), Some("Bearer  "), Some("Bearer undefined")] {
                assert_eq!(authorize(unset, header).unwrap_err().status, 401);
            }
        }
    }
}
