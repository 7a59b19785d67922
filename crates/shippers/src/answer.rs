//! Replies, in the shapes and with the statuses that make each protocol's clients do the right thing.

use serde_json::json;

use crate::failure::Failure;
use crate::{hec, otlp};

pub(crate) const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// A reply.
#[derive(Debug, PartialEq, Eq)]
pub struct Answer {
    /// Its HTTP status.
    pub status: u16,
    /// Its `Content-Type`.
    pub content_type: &'static str,
    /// Its body. JSON is compact, since some clients search it for substrings.
    pub body: Vec<u8>,
}

impl Answer {
    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        Self { status, content_type: JSON, body: body.to_string().into() }
    }

    pub(crate) fn text(status: u16, body: impl ToString) -> Self {
        Self { status, content_type: TEXT, body: body.to_string().into() }
    }
}

/// Whose conventions a request follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// Elasticsearch's document APIs.
    Elasticsearch,
    /// Humio's, or LogScale's, ingest API.
    Humio,
    /// Splunk's HTTP Event Collector.
    Hec,
    /// OTLP over HTTP.
    Otlp,
    /// Loki's push API.
    Loki,
    /// Cloudflare's Logpush.
    Logpush,
}

impl Protocol {
    /// The reply to a request that failed. `is_json` tells what it claimed its body was.
    pub fn refuse(self, failure: &Failure, is_json: bool) -> Answer {
        // 503 is the one status that every client retries.
        let status = if failure.is_passing() { 503 } else { failure.status };
        let message = &failure.message;
        match self {
            // rsyslog ignores the status, and keeps a batch for a retry only if the reply is not JSON.
            Self::Elasticsearch if !matches!(status, 401 | 403 | 503) => {
                let error = json!({ "type": "illegal_argument_exception", "reason": message });
                Answer::json(status, json!({ "error": error, "status": status }))
            }
            Self::Hec => hec::refusal(status, failure),
            Self::Otlp => otlp::refusal(status, message, is_json),
            _ => Answer::text(status, format_args!("{message}\n")),
        }
    }

    /// The headers that a reply with this status needs.
    pub fn headers(self, status: u16) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_elastic = self == Self::Elasticsearch;
        // rsyslog sends its password only after it has been asked for one.
        let challenge = if is_elastic { "Basic realm=\"kerf\"" } else { "Bearer" };
        let headers = [
            (is_elastic, "x-elastic-product", "Elasticsearch"),
            (is_elastic, "vary", "accept"),
            (status == 401, "www-authenticate", challenge),
            (status == 405, "allow", "POST, PUT"),
            (status == 503, "retry-after", "1"),
        ];
        headers.into_iter().filter_map(|(applies, name, value)| applies.then_some((name, value)))
    }
}
