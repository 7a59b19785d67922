//! Requests to one repository's routes.

use std::cell::Cell;
use std::fmt;
use std::io::BufReader;
use std::time::Duration;

use kerf_catalog::Host;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::RequestBuilder;
use ureq::http::{HeaderMap, HeaderValue, Method, StatusCode};
use ureq::typestate::WithBody;

use super::records::{self, Partial, SEQUENCE_TYPE};
use super::retry::{Prospect, Retries};
use crate::failure::{Failure, Result};
use crate::host::SystemHost;
use crate::http;
use crate::progress::Progress;

/// Above the longest that a Worker computes or waits to commit.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(360);
/// More than a Worker has memory for.
const MAX_REPLY_BYTES: u64 = 256 << 20;

pub struct Client {
    agent: ureq::Agent,
    origin: String,
    name: String,
    /// What the path of each request starts with.
    base: String,
    authorization: HeaderValue,
    /// Something has been seen to listen at the address.
    was_reached: Cell<bool>,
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
    prospect: Prospect,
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
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.,*".contains(&byte);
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
        Ok(Self {
            agent: http::agent(SILENCE_TIMEOUT),
            origin: format!("{scheme}://{host}"),
            name: name.to_owned(),
            base: format!("/api/v1/repositories/{name}"),
            authorization: authorization()?,
            was_reached: Cell::new(false),
        })
    }

    /// A client for the tokens of the Worker at `scheme://host`.
    pub fn for_tokens(scheme: &str, host: &str) -> Result<Self> {
        let client = Self::new(scheme, &format!("{host}/*"))?;
        Ok(Self { name: String::new(), base: "/api/v1/tokens".into(), ..client })
    }

    /// Posts events until they are stored or patience runs out. Every try has the same key, so the
    /// server stores them once.
    pub fn store(
        &self,
        parameters: &[(&str, String)],
        body: &[u8],
        progress: &Progress,
    ) -> std::result::Result<Reply, Unanswered> {
        let key = format!("{:016x}{:016x}", SystemHost.random(), SystemHost.random());
        let request = || {
            (self.request(&Method::POST, "/events"))
                .query_pairs(parameters.iter().map(|(name, value)| (*name, value.as_str())))
                .header("Idempotency-Key", &key)
                .content_type("application/octet-stream")
        };
        self.retry(request, body, progress)
    }

    /// Gets what an ingest needs, with the same patience.
    pub fn insist(&self, path: &str) -> Result<Reply> {
        self.retry(|| self.request(&Method::GET, path), &[], &Progress::in_steps())
            .map_err(|unanswered| unanswered.failure)
    }

    fn retry(
        &self,
        request: impl Fn() -> RequestBuilder<WithBody>,
        body: &[u8],
        progress: &Progress,
    ) -> std::result::Result<Reply, Unanswered> {
        let mut retries = Retries::default();
        let mut may_have_run = false;
        loop {
            let unanswered = match self.send(request(), body, &drop) {
                Ok(reply) => return Ok(reply),
                Err(unanswered) => unanswered,
            };
            // A later refusal says nothing of what became of an earlier try.
            may_have_run |= unanswered.may_have_run;
            let Some(pause) = retries.next_pause(unanswered.prospect) else {
                return Err(Unanswered { may_have_run, ..unanswered });
            };
            if let Failure::Failed(reason) = unanswered.failure {
                let seconds = pause.as_secs_f64();
                progress.note(format_args!("warning: {reason}; retrying in {seconds:.1} s"));
            }
            std::thread::sleep(pause);
        }
    }

    /// Posts a JSON request that changes nothing.
    pub fn ask(&self, route: &str, request: &serde_json::Value) -> Result<Reply> {
        self.call(Method::POST, &format!("/{route}"), request.to_string())
    }

    /// Sends JSON to the repository's URL and `path`. It waits only for a busy server: a query that
    /// broke one would break it again.
    pub fn call(&self, method: Method, path: &str, body: impl AsRef<[u8]>) -> Result<Reply> {
        self.outwait(|| self.request(&method, path), body.as_ref(), &drop)
    }

    /// Asks for a page of a search. A long one tells how far it has come, and stops if this process does.
    pub fn search(&self, search: &serde_json::Value, tell: &dyn Fn(Partial)) -> Result<Reply> {
        let accepted = format!("{SEQUENCE_TYPE}, application/json");
        let request = || self.request(&Method::POST, "/search").header("Accept", &accepted);
        self.outwait(request, search.to_string().as_bytes(), tell)
    }

    fn outwait(
        &self,
        request: impl Fn() -> RequestBuilder<WithBody>,
        json: &[u8],
        tell: &dyn Fn(Partial),
    ) -> Result<Reply> {
        let mut retries = Retries::default();
        loop {
            match self.send(request().content_type("application/json"), json, tell) {
                Err(Unanswered { prospect: busy @ Prospect::Busy(_), failure, .. }) => {
                    std::thread::sleep(retries.next_pause(busy).ok_or(failure)?);
                }
                outcome => return outcome.map_err(|unanswered| unanswered.failure),
            }
        }
    }

    /// Reads JSON that the server sent.
    pub fn decode<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json)
            .map_err(|error| Failure::of(self, format!("the reply is not Kerf's ({error})")))
    }

    fn request(&self, method: &Method, path: &str) -> RequestBuilder<WithBody> {
        let url = format!("{}{}{path}", self.origin, self.base);
        let request = match *method {
            Method::GET => self.agent.get(url).force_send_body(),
            Method::DELETE => self.agent.delete(url).force_send_body(),
            Method::PUT => self.agent.put(url),
            _ => self.agent.post(url),
        };
        request.header("Authorization", &self.authorization)
    }

    fn send(
        &self,
        request: RequestBuilder<WithBody>,
        body: &[u8],
        tell: &dyn Fn(Partial),
    ) -> std::result::Result<Reply, Unanswered> {
        let (parts, mut body) = request.send(body).map_err(|e| self.no_reply(e))?.into_parts();
        self.was_reached.set(true);
        let is_sequence = body.mime_type() == Some(SEQUENCE_TYPE);
        let body = if is_sequence {
            records::last(BufReader::new(body.as_reader()), MAX_REPLY_BYTES, tell)
                .map_err(Into::into)
        } else {
            body.with_config().limit(MAX_REPLY_BYTES).read_to_vec()
        };
        let reply = Reply { headers: parts.headers, body: body.map_err(|e| self.no_reply(e))? };
        let late_status = is_sequence.then(|| records::failed_status(&reply.body)).flatten();
        let status = late_status.and_then(|code| code.try_into().ok()).unwrap_or(parts.status);
        if status.is_success() { Ok(reply) } else { Err(self.refusal(status, &reply)) }
    }

    fn no_reply(&self, error: ureq::Error) -> Unanswered {
        self.was_reached.set(self.was_reached.get() || http::was_interrupted(&error));
        Unanswered {
            failure: Failure::of(self, format!("the request failed ({error})")),
            may_have_run: !http::was_never_sent(&error),
            prospect: if self.was_reached.get() { Prospect::Failing } else { Prospect::Unreached },
        }
    }

    fn refusal(&self, status: StatusCode, reply: &Reply) -> Unanswered {
        let detail = serde_json::from_slice::<ErrorReply>(&reply.body);
        let code = detail.as_ref().map_or("", |it| &it.error.code);
        let prospect = Prospect::of_refusal(status.as_u16(), code, reply.header("Retry-After"));
        let failure = match detail {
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
        Unanswered { failure, may_have_run: status.is_server_error(), prospect }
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
