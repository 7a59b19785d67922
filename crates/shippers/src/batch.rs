//! A body that is held whole, because what its events share may come after them.

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::{Output, Sink};
use crate::{bulk, hec, humio, loki, otlp, tail};

/// What a body holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// One Elasticsearch document.
    Document,
    /// Groups of events with their times and attributes.
    HumioEvents,
    /// Groups of lines.
    HumioMessages,
    /// One event.
    HumioRaw,
    /// An object, or an array of them.
    HumioJson,
    /// Envelopes, back to back.
    HecEvents,
    /// Lines.
    HecLines,
    /// An export request, in protobuf or JSON.
    Otlp,
    /// A push, in protobuf and snappy or in JSON.
    Loki,
    /// What a Tail Worker is given: a JSON array of items.
    Tail,
}

/// A whole body, ready to be read once for each turn.
pub struct Batch {
    format: Format,
    body: Vec<u8>,
    is_json: bool,
    parameters: Vec<(String, String)>,
}

impl Batch {
    /// `claims_json` is what the `Content-Type` says, which counts only where the body leaves a doubt.
    /// `parameters` are those of the query string.
    pub fn new(
        format: Format,
        body: Vec<u8>,
        claims_json: bool,
        parameters: Vec<(String, String)>,
    ) -> Result<Self, Failure> {
        let is_json = match format {
            Format::Otlp => otlp::is_json(&body, claims_json),
            Format::Loki => loki::is_json(&body),
            _ => true,
        };
        let body = if format == Format::Loki && !is_json { loki::decompress(&body)? } else { body };
        Ok(Self { format, body, is_json, parameters })
    }

    /// The parser that the sender names for all of its events. It may be one that Kerf does not have.
    pub fn parser(&self) -> Option<String> {
        match self.format {
            Format::HumioMessages => humio::common_type(&self.body),
            Format::HecEvents | Format::HecLines => hec::source_type(&self.parameters),
            _ => None,
        }
    }

    /// Gives every event to `out`. Returns the reply to send once they are stored.
    pub async fn read(&self, out: &mut Output<'_, impl Sink>) -> Result<Answer, Failure> {
        let body = self.body.as_slice();
        match self.format {
            Format::Document => bulk::document(body, out).await,
            Format::HumioEvents => humio::events(body, out).await,
            Format::HumioMessages => humio::messages(body, out).await,
            Format::HumioRaw => humio::raw(body, out).await,
            Format::HumioJson => humio::json(body, out).await,
            Format::HecEvents => hec::events(body, &self.parameters, out).await,
            Format::HecLines => hec::lines(body, &self.parameters, out).await,
            Format::Otlp if self.is_json => otlp::json::read(body, out).await,
            Format::Otlp => otlp::binary::read(body, out).await,
            Format::Loki if self.is_json => loki::json(body, out).await,
            Format::Loki => loki::binary(body, out).await,
            Format::Tail => tail::read(body, out).await,
        }
    }
}
