//! Sends events as request bodies that each end between two of them, and are each one commit.

use std::sync::Arc;

use kerf_engine::{IngestReport, Mark, Rules};
use kerf_intake::{Frame, Stream};

use super::client::Client;
use crate::failure::{Failure, Result};
use crate::ingest::{Fate, Input, Options, Sink};
use crate::progress::Progress;

const BODY_BYTES: usize = 64 << 20;
/// A body grows up to this to keep the parts of one huge event together. One more may follow, and Cloudflare
/// takes 100 MB.
const MAX_BODY_BYTES: usize = 76 << 20;

pub struct Upload<'a> {
    client: &'a Client,
    options: &'a Options,
    progress: &'a Progress,
    rules: Rules,
    /// The events as lines, which the Worker frames as they were framed here.
    body: Vec<u8>,
    /// That of the events in `body`.
    stream: Option<Arc<Stream>>,
    has_sent: bool,
    /// The last request failed in a way that leaves its fate unknown.
    is_in_doubt: bool,
}

impl<'a> Upload<'a> {
    pub fn new(client: &'a Client, options: &'a Options, progress: &'a Progress) -> Result<Self> {
        let rules =
            options.asked.framing_rules().map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(Self {
            client,
            options,
            progress,
            rules,
            body: Vec::new(),
            stream: None,
            has_sent: false,
            is_in_doubt: false,
        })
    }

    fn send(&mut self, source: Option<String>, mark: Option<Mark>) -> Result<IngestReport> {
        let Options { asked, tags, .. } = self.options;
        let stream = self.stream.take();
        let date_order = stream.as_ref().and_then(|stream| stream.date_order());
        let named = [
            ("source", source),
            ("parser", asked.parser.clone()),
            ("timezone", asked.timezone.clone()),
            ("date_order", date_order.map(|order| order.name().into())),
            ("mark", mark.map(|mark| mark.to_string())),
            ("table", stream.filter(|stream| stream.table_start().is_none()).map(|_| "no".into())),
        ];
        let named = named.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let parameters: Vec<_> =
            tags.iter().map(|tag| ("tag", tag.to_string())).chain(named).collect();
        let posted = self.client.store(&parameters, &self.body, self.progress);
        self.is_in_doubt = posted.as_ref().err().is_none_or(|unanswered| unanswered.may_have_run);
        let report = self.client.decode(&posted.map_err(|unanswered| unanswered.failure)?.body)?;
        (self.has_sent, self.is_in_doubt) = (true, false);
        self.body.clear();
        Ok(report)
    }
}

impl Sink for Upload<'_> {
    fn rules(&self) -> &Rules {
        &self.rules
    }

    fn push(&mut self, frame: &Frame) {
        if self.stream.is_none() {
            self.body.extend(frame.stream.table_start().unwrap_or_default());
            self.stream = Some(frame.stream.clone());
        } else if frame.framing.is_mid_line {
            self.body.truncate(self.body.len() - 2);
        }
        self.body.extend_from_slice(frame.raw);
        // With LF alone, an event that ends with a CR would lose it.
        self.body.extend_from_slice(b"\r\n");
    }

    fn stage(&mut self, is_between_events: bool) -> Result<bool> {
        Ok(self.body.len() >= if is_between_events { BODY_BYTES } else { MAX_BODY_BYTES })
    }

    fn end_part(&mut self, input: &Input, mark: Option<Mark>) -> Result<IngestReport> {
        if self.body.is_empty() {
            return Ok(IngestReport::default());
        }
        let mut report = self.send(input.source(), mark)?;
        report.warnings.iter_mut().for_each(|warning| *warning = format!("{input}: {warning}"));
        Ok(report)
    }

    fn commit(&mut self) -> Result<IngestReport> {
        // An empty body still creates the repository.
        if self.has_sent { Ok(IngestReport::default()) } else { self.send(None, None) }
    }

    fn abort(&mut self) -> Fate {
        if self.is_in_doubt { Fate::InDoubt } else { Fate::NotStored }
    }
}
