//! From a method and a URL to what is asked for.

use kerf_catalog::AssetKind;
use percent_encoding::percent_decode_str;

use crate::error::ApiError;
use crate::page::{self, Asset};

const REPOSITORIES: &str = "/api/v1/repositories/";
const MAX_NAME_BYTES: usize = 64;

/// What can be asked of a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Ingest,
    Search,
    Export,
    Check,
    Flush,
    Compact,
    Info,
    Configure,
    Explain,
    Fields,
    Parse,
    Sources,
    Asset(AssetKind, AssetAction),
}

/// What can be asked of its lookup files, its saved queries or its parsers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssetAction {
    List,
    Get(String),
    Put(String),
    Delete(String),
}

/// What is posted to a path under a repository's.
const JOBS: [(&str, Action); 8] = [
    ("events", Action::Ingest),
    ("parse", Action::Parse),
    ("search", Action::Search),
    ("export", Action::Export),
    ("explain", Action::Explain),
    ("check", Action::Check),
    ("flush", Action::Flush),
    ("compact", Action::Compact),
];

/// What anyone may fetch, without a token.
pub enum Public {
    Health,
    Asset(Asset),
    /// A browser asks whether a page may call the API.
    Preflight,
}

/// A name that is safe as one part of an object key.
#[derive(Debug, PartialEq, Eq)]
pub struct RepositoryName(String);

impl RepositoryName {
    /// Checks a name as it stands in a URL.
    pub fn parse(name: &str) -> Result<Self, ApiError> {
        if !Self::is_valid(name) {
            return Err(ApiError::bad_request(format!(
                "a repository's name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, `-`, `_` or `.`, and starts with a letter or digit"
            )));
        }
        Ok(Self(name.to_owned()))
    }

    /// Whether [`parse`](Self::parse) would take it.
    pub fn is_valid(name: &str) -> bool {
        name.len() <= MAX_NAME_BYTES
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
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
    if method == "OPTIONS" && path.starts_with("/api/v1/") {
        return Ok(Some(Public::Preflight));
    }
    let route =
        if path == "/health" { Some(Public::Health) } else { page::find(path).map(Public::Asset) };
    if route.is_some() && !matches!(method, "GET" | "HEAD") {
        return Err(ApiError::method_not_allowed("GET, HEAD"));
    }
    Ok(route)
}

/// Whether this asks for the repositories' names.
pub fn is_listing(method: &str, path: &str) -> bool {
    method == "GET" && path.trim_end_matches('/') == REPOSITORIES.trim_end_matches('/')
}

/// The route at this path that needs a token, with the repository's name, or the pattern, that is in it.
pub fn protected(method: &str, path: &str) -> Result<(String, Action), ApiError> {
    let not_found = || {
        let jobs = JOBS.map(|(job, _)| job).join(", ");
        let message = format!(
            "no such route; try {REPOSITORIES}NAME/ and one of {jobs}, fields, sources, files, queries, parsers"
        );
        ApiError::new(404, "not_found", message)
    };
    let rest =
        path.strip_prefix(REPOSITORIES).filter(|rest| !rest.is_empty()).ok_or_else(not_found)?;
    let (name, rest) = rest.split_once('/').unwrap_or((rest, ""));
    let (job, asset) = rest.split_once('/').unwrap_or((rest, ""));
    let action = match (job, asset, method) {
        ("", "", "GET") => Action::Info,
        ("", "", "PUT") => Action::Configure,
        ("", "", _) => return Err(ApiError::method_not_allowed("GET, PUT")),
        ("fields", "", "GET") => Action::Fields,
        ("sources", "", "GET") => Action::Sources,
        ("fields" | "sources", "", _) => return Err(ApiError::method_not_allowed("GET")),
        ("files", ..) => Action::Asset(AssetKind::File, asset_action(method, decoded(asset)?)?),
        ("queries", ..) => Action::Asset(AssetKind::Query, asset_action(method, decoded(asset)?)?),
        ("parsers", ..) => Action::Asset(AssetKind::Parser, asset_action(method, decoded(asset)?)?),
        _ => match JOBS.into_iter().find(|(own, _)| *own == rest).ok_or_else(not_found)? {
            (_, action) if method == "POST" => action,
            _ => return Err(ApiError::method_not_allowed("POST")),
        },
    };
    Ok((decoded(name)?, action))
}

fn asset_action(method: &str, name: String) -> Result<AssetAction, ApiError> {
    match (method, name.is_empty()) {
        ("GET", true) => Ok(AssetAction::List),
        (_, true) => Err(ApiError::method_not_allowed("GET")),
        ("GET", _) => Ok(AssetAction::Get(name)),
        ("PUT", _) => Ok(AssetAction::Put(name)),
        ("DELETE", _) => Ok(AssetAction::Delete(name)),
        _ => Err(ApiError::method_not_allowed("GET, PUT, DELETE")),
    }
}

/// A part of a path, without its percent-encoding.
pub fn decoded(part: &str) -> Result<String, ApiError> {
    let text = percent_decode_str(part)
        .decode_utf8()
        .map_err(|_| ApiError::bad_request("the path is not UTF-8"))?;
    Ok(text.into_owned())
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
