//! Requests to one repository's routes.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, HeaderValue, StatusCode};

use crate::failure::{Failure, Result};

/// How long one request may be put off by 429 replies.
const PATIENCE: Duration = Duration::from_secs(600);
const MAX_RETRY_AFTER_SECONDS: u64 = 60;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Above the longest that a Worker computes or waits to commit.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(360);
/// More than a Worker has memory for.
const MAX_REPLY_BYTES: u64 = 256 << 20;

pub struct Client {
    agent: ureq::Agent,
    origin: String,
    name: String,
    authorization: HeaderValue,
}

pub struct Reply {
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A request that did not succeed.
pub struct Unanswered {
    pub failure: Failure,
    /// The server may have done the work all the same.
    pub may_have_run: bool,
}

impl From<Unanswered> for Failure {
    fn from(unanswered: Unanswered) -> Self {
        unanswered.failure
    }
}

#[derive(Deserialize)]
struct ErrorReply {
    error: ErrorDetail,
}

#[derive(Deserialize)]
struct ErrorDetail {
    code: String,
    message: String,
}

impl Client {
    /// A client for `scheme://address`, where `address` is `HOST/NAME`.
    pub fn new(scheme: &str, address: &str) -> Result<Self> {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        // The address is not repeated in the message, since it may hold a password.
        let (host, name) = address
            .trim_end_matches('/')
            .split_once('/')
            .filter(|(host, _)| !host.is_empty() && !host.contains(['@', '?', '#']))
            .filter(|(_, name)| name.bytes().all(is_name_byte))
            .ok_or(Failure::Usage(
                "a repository at the edge is http(s)://HOST/NAME, with a NAME of letters, digits, \
                 `-`, `_` and `.`, and its token in KERF_TOKEN"
                    .into(),
            ))?;
        let config = ureq::Agent::config_builder()
            .user_agent(concat!("kerf/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // The token and the logs go to the address that was given, and to no other.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            .timeout_per_write(Some(SILENCE_TIMEOUT));
        Ok(Self {
            agent: config.build().new_agent(),
            origin: format!("{scheme}://{host}"),
            name: name.to_owned(),
            authorization: authorization()?,
        })
    }

    /// Posts `body` to a route, waiting and trying again for as long as the server is busy.
    pub fn post(
        &self,
        route: &str,
        parameters: &[(&str, String)],
        content_type: &str,
        body: &[u8],
    ) -> std::result::Result<Reply, Unanswered> {
        let url = format!("{}/api/v1/repositories/{}/{route}", self.origin, self.name);
        let mut waited = Duration::ZERO;
        loop {
            let (parts, mut reply_body) = (self.agent.post(&url))
                .query_pairs(parameters.iter().map(|(name, value)| (*name, value.as_str())))
                .header("Authorization", &self.authorization)
                .content_type(content_type)
                .send(body)
                .map_err(|error| self.no_reply(error))?
                .into_parts();
            let body = reply_body.with_config().limit(MAX_REPLY_BYTES).read_to_vec();
            let reply = Reply { headers: parts.headers, body: body.map_err(|e| self.no_reply(e))? };
            if parts.status.is_success() {
                return Ok(reply);
            }
            if parts.status != StatusCode::TOO_MANY_REQUESTS || waited >= PATIENCE {
                return Err(self.refusal(parts.status, &reply));
            }
            let seconds = reply.header("Retry-After").and_then(|text| text.parse().ok());
            let pause = Duration::from_secs(seconds.unwrap_or(1).clamp(1, MAX_RETRY_AFTER_SECONDS));
            std::thread::sleep(pause);
            waited += pause;
        }
    }

    /// Posts a JSON request that changes nothing.
    pub fn ask(&self, route: &str, request: &serde_json::Value) -> Result<Reply> {
        Ok(self.post(route, &[], "application/json", request.to_string().as_bytes())?)
    }

    /// Reads JSON that the server sent.
    pub fn decode<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json)
            .map_err(|error| Failure::of(self, format!("the reply is not Kerf's ({error})")))
    }

    fn no_reply(&self, error: ureq::Error) -> Unanswered {
        let never_connected = match &error {
            ureq::Error::Io(error) => error.kind() == std::io::ErrorKind::ConnectionRefused,
            other => matches!(other, ureq::Error::HostNotFound | ureq::Error::ConnectionFailed),
        };
        let failure = Failure::of(self, format!("the request failed ({error})"));
        Unanswered { failure, may_have_run: !never_connected }
    }

    fn refusal(&self, status: StatusCode, reply: &Reply) -> Unanswered {
        let failure = match serde_json::from_slice(&reply.body) {
            _ if status == StatusCode::UNAUTHORIZED => {
                Failure::of(self, "the token in KERF_TOKEN was refused (401)")
            }
            _ if status.is_redirection() => {
                let target = reply.header("Location").unwrap_or("another address");
                Failure::of(
                    self,
                    format!("the server redirects to {target}, which is not followed"),
                )
            }
            Ok(ErrorReply { error }) if status == StatusCode::BAD_REQUEST => {
                Failure::Usage(error.message)
            }
            Ok(ErrorReply { error }) => {
                Failure::of(self, format!("{} ({} {})", error.message, status.as_u16(), error.code))
            }
            Err(_) => Failure::of(self, format!("the server answered {status}")),
        };
        Unanswered { failure, may_have_run: status.is_server_error() }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.origin, self.name)
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

fn authorization() -> Result<HeaderValue> {
    let token = std::env::var("KERF_TOKEN").unwrap_or_default();
    if token.trim().is_empty() {
        return Err(Failure::Failed("set KERF_TOKEN to the repository's token".into()));
    }
    let mut value = HeaderValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| Failure::Failed("KERF_TOKEN holds characters that no token has".into()))?;
    value.set_sensitive(true);
    Ok(value)
}
