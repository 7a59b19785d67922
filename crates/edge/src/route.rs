//! From a method and a URL to what is asked for.

use crate::error::ApiError;
use crate::page::{self, Asset};

const REPOSITORIES: &str = "/api/v1/repositories/";
const MAX_NAME_BYTES: usize = 64;

/// What can be asked of a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Ingest,
    Search,
    Export,
    Check,
}

/// What anyone may fetch, without a token.
pub enum Public {
    Health,
    Asset(&'static Asset),
}

/// A name that is safe as one part of an object key.
#[derive(Debug, PartialEq, Eq)]
pub struct RepositoryName(String);

impl RepositoryName {
    /// Checks a name as it stands in a URL.
    pub fn parse(name: &str) -> Result<Self, ApiError> {
        let valid = name.len() <= MAX_NAME_BYTES
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if !valid {
            return Err(ApiError::bad_request(format!(
                "a repository's name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, `-`, `_` or `.`, and starts with a letter or digit"
            )));
        }
        Ok(Self(name.to_owned()))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The path and the query string of an absolute URL, which the runtime has normalised.
pub fn path_and_query(url: &str) -> (&str, &str) {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let path = url.match_indices('/').nth(2).map_or("/", |(start, _)| &url[start..]);
    (path, query)
}

/// The public route at this path, if there is one.
pub fn public(method: &str, path: &str) -> Result<Option<Public>, ApiError> {
    let route =
        if path == "/health" { Some(Public::Health) } else { page::find(path).map(Public::Asset) };
    if route.is_some() && !matches!(method, "GET" | "HEAD") {
        return Err(ApiError::method_not_allowed("GET, HEAD"));
    }
    Ok(route)
}

/// The route at this path that needs a token.
pub fn protected(method: &str, path: &str) -> Result<(RepositoryName, Action), ApiError> {
    let (name, action) = match path.strip_prefix(REPOSITORIES).and_then(|rest| rest.split_once('/'))
    {
        Some((name, "events")) => (name, Action::Ingest),
        Some((name, "search")) => (name, Action::Search),
        Some((name, "export")) => (name, Action::Export),
        Some((name, "check")) => (name, Action::Check),
        _ => {
            let routes = format!("{REPOSITORIES}NAME/ and then events, search, export or check");
            return Err(ApiError::new(404, "not_found", format!("no such route; try {routes}")));
        }
    };
    if method != "POST" {
        return Err(ApiError::method_not_allowed("POST"));
    }
    Ok((RepositoryName::parse(name)?, action))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_splits_into_path_and_query() {
        assert_eq!(path_and_query("http://host:1/a/b?x=/y?z"), ("/a/b", "x=/y?z"));
        assert_eq!(path_and_query("https://host/"), ("/", ""));
    }

    #[test]
    fn a_name_cannot_leave_its_prefix() {
        for name in ["", ".", "..", ".a", "a/b", "a%2Fb", "a b", "é", "-a", &"a".repeat(65)] {
            assert_eq!(RepositoryName::parse(name).unwrap_err().status, 400, "{name:?}");
        }
        for name in ["a", "Web-2_prod.eu", &"a".repeat(64)] {
            assert_eq!(RepositoryName::parse(name).unwrap().as_str(), name);
        }
    }
}
