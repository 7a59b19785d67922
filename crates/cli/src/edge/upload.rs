//! Sends inputs as request bodies that each end between two events, and are each one commit.

use kerf_engine::Tag;
use kerf_intake::Framer;
use serde::Deserialize;

use super::client::Client;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::progress::Progress;
use crate::repository::Ingested;

const BODY_BYTES: usize = 64 << 20;
/// A body grows up to this to keep the parts of one huge event together. Cloudflare takes 100 MB.
const MAX_BODY_BYTES: usize = 88 << 20;
/// The edge's limit, so that this side frames events as that side will.
const MAX_EVENT_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct Accepted {
    accepted: u64,
    #[serde(default)]
    warnings: Vec<String>,
}

struct Upload<'a> {
    client: &'a Client,
    tags: &'a [Tag],
    progress: &'a Progress,
    ingested: Ingested,
    /// How many bytes of the current input are stored.
    sent_bytes: u64,
    /// The last request failed in a way that leaves its fate unknown.
    is_in_doubt: bool,
}

pub fn upload(
    client: &Client,
    inputs: &[Input],
    tags: &[Tag],
    progress: &Progress,
) -> Result<Ingested> {
    let mut upload = Upload {
        client,
        tags,
        progress,
        ingested: Ingested::default(),
        sent_bytes: 0,
        is_in_doubt: false,
    };
    if inputs.is_empty() {
        // An empty body still creates the repository.
        upload.send(&Input::Stdin, &[])?;
    }
    for input in inputs {
        let sent = upload.send_input(input);
        sent.map_err(|failure| failure.with_line(upload.describe_stored(input)))?;
    }
    Ok(upload.ingested)
}

impl Upload<'_> {
    fn send_input(&mut self, input: &Input) -> Result<()> {
        self.sent_bytes = 0;
        let mut framer = Framer::new(MAX_EVENT_BYTES);
        let mut unsent = Vec::new();
        input.read(self.progress, |piece| {
            framer.push(piece, |_| {}).map_err(|error| Failure::of(input, error))?;
            unsent.extend_from_slice(piece);
            let settled = (framer.settled_bytes() - self.sent_bytes) as usize;
            if settled >= if framer.is_splitting() { MAX_BODY_BYTES } else { BODY_BYTES } {
                self.send(input, &unsent[..settled])?;
                unsent.drain(..settled);
            }
            Ok(())
        })?;
        framer.finish(|_| {}).map_err(|error| Failure::of(input, error))?;
        self.send(input, &unsent)
    }

    fn send(&mut self, input: &Input, body: &[u8]) -> Result<()> {
        let tags = self.tags.iter().map(|tag| ("tag", tag.to_string()));
        let parameters: Vec<_> = tags.chain(input.source().map(|name| ("source", name))).collect();
        let posted = self.client.store(&parameters, body, self.progress);
        self.is_in_doubt = posted.as_ref().err().is_none_or(|unanswered| unanswered.may_have_run);
        let reply = posted.map_err(|unanswered| unanswered.failure)?;
        let Accepted { accepted, warnings } = self.client.decode(&reply.body)?;
        self.is_in_doubt = false;
        self.sent_bytes += body.len() as u64;
        self.ingested.events += accepted;
        self.ingested.warnings.extend(warnings.iter().map(|warning| format!("{input}: {warning}")));
        Ok(())
    }

    fn describe_stored(&self, input: &Input) -> String {
        let Self { ingested: Ingested { events, .. }, sent_bytes, .. } = self;
        let stored =
            format!("{events} events were stored: everything before byte {sent_bytes} of {input}.");
        match (events, self.is_in_doubt) {
            (0, false) => "Nothing was stored.".into(),
            (0, true) => "The request may have been stored; search before sending it again.".into(),
            (_, false) => stored,
            (_, true) => {
                stored + " The next request may have been too; search before resending it."
            }
        }
    }
}
