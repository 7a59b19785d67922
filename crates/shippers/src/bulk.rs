//! Elasticsearch's `_bulk`: lines of an action and a document, each pair with a status of its own.

use std::io::{self, Write};
use std::iter::repeat_n;

use serde::de::IgnoredAny;

use crate::answer::Answer;
use crate::draft::Mark;
use crate::failure::{Failure, Flaw};
use crate::json::{Cursor, text_of};
use crate::limits::{BULK_ITEMS, MIB, TEXT_BYTES, WAITING_BYTES};
use crate::output::{Event, Output, Sink};

const VERBS: [&str; 4] = ["index", "create", "update", "delete"];
/// As in Elasticsearch.
const MAX_INDEX_BYTES: usize = 255;
/// What the allocator and the list spend on a document that waits, and less than its action took.
const WAITING_OVERHEAD_BYTES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Stored,
    BadAction,
    NotAnAppend,
    NotAnObject,
    TooLong,
}

/// An action whose document is due.
struct Action {
    verb: &'static str,
    index: Vec<u8>,
    /// Unless the document is at fault too.
    outcome: Outcome,
}

/// A bulk request that is being read.
#[derive(Default)]
pub struct Bulk {
    /// The start of a line whose end has not come. Past the limit, the rest is left out.
    partial: Vec<u8>,
    action: Option<Action>,
    /// Each verb and outcome, and how many items in a row had them.
    runs: Vec<((&'static str, Outcome), usize)>,
    items: usize,
    /// For each item whose repository has a later turn: its index and then its document, and where they meet.
    waiting: Vec<(Box<[u8]>, usize)>,
    waiting_bytes: usize,
}

impl Bulk {
    /// Takes the next bytes of the body, which may end anywhere.
    pub async fn write(
        &mut self,
        mut piece: &[u8],
        out: &mut Output<'_, impl Sink>,
    ) -> Result<(), Failure> {
        while let Some(end) = memchr::memchr(b'\n', piece) {
            if self.partial.is_empty() {
                self.line(&piece[..end], out).await?;
            } else {
                self.hold(&piece[..end]);
                let line = std::mem::take(&mut self.partial);
                self.line(&line, out).await?;
            }
            piece = &piece[end + 1..];
        }
        self.hold(piece);
        Ok(())
    }

    /// Ends the body, and with it the first turn.
    pub async fn finish(&mut self, out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
        self.write(b"\n", out).await?;
        match self.action.take() {
            Some(action) => self.refuse(&action, Outcome::NotAnObject),
            None if self.items == 0 => Err(Flaw::Expected("an action and a document").into()),
            None => Ok(()),
        }
    }

    /// Does for a later turn what reading the body did for the first.
    pub async fn resume(&self, out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
        for (item, index_bytes) in &self.waiting {
            let (index, document) = item.split_at(*index_bytes);
            emit(index, document, out).await?;
        }
        Ok(())
    }

    /// Writes the JSON to send once every turn is stored.
    pub fn answer(self, json: &mut impl Write) -> io::Result<()> {
        let has_errors = self.runs.iter().any(|((_, outcome), _)| *outcome != Outcome::Stored);
        write!(json, r#"{{"took":0,"errors":{has_errors},"items":["#)?;
        let mut skipped = 1;
        for ((verb, outcome), count) in self.runs {
            let item = format!(r#",{{"{verb}":{{{}}}}}"#, outcome.members());
            for item in repeat_n(item.as_bytes(), count) {
                json.write_all(&item[std::mem::take(&mut skipped)..])?;
            }
        }
        json.write_all(b"]}")
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = TEXT_BYTES + 1 - self.partial.len();
        self.partial.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    async fn line(&mut self, line: &[u8], out: &mut Output<'_, impl Sink>) -> Result<(), Failure> {
        let is_too_long = line.len() > TEXT_BYTES;
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let Some(action) = self.action.take() else { return self.start(line) };
        if action.outcome == Outcome::BadAction && parse_action(line).is_some() {
            // What was taken for an action had no document, so the pairs are in step again.
            self.note(action.verb, action.outcome)?;
            return self.start(line);
        }
        if is_too_long {
            return self.refuse(&action, Outcome::TooLong);
        }
        if action.outcome != Outcome::Stored || !is_object(line) {
            return self.refuse(&action, Outcome::NotAnObject);
        }
        if !emit(&action.index, line, out).await? {
            self.waiting_bytes += action.index.len() + line.len() + WAITING_OVERHEAD_BYTES;
            if self.waiting_bytes > WAITING_BYTES {
                return Err(Failure::too_large(format_args!(
                    "more than {} MiB are for other repositories than the first document's",
                    WAITING_BYTES / MIB
                )));
            }
            self.waiting.push(([&action.index, line].concat().into(), action.index.len()));
        }
        self.note(action.verb, Outcome::Stored)
    }

    fn start(&mut self, line: &[u8]) -> Result<(), Failure> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let bad = || Action { verb: "index", index: Vec::new(), outcome: Outcome::BadAction };
        let action = parse_action(line).unwrap_or_else(bad);
        if action.verb == "delete" {
            return self.note(action.verb, action.outcome);
        }
        self.action = Some(action);
        Ok(())
    }

    /// The action's own fault comes before its document's.
    fn refuse(&mut self, action: &Action, fault: Outcome) -> Result<(), Failure> {
        self.note(
            action.verb,
            if action.outcome == Outcome::Stored { fault } else { action.outcome },
        )
    }

    fn note(&mut self, verb: &'static str, outcome: Outcome) -> Result<(), Failure> {
        self.items += 1;
        if self.items > BULK_ITEMS {
            return Err(Failure::too_large(format!(
                "the request has more than {BULK_ITEMS} items"
            )));
        }
        match self.runs.last_mut() {
            Some((last, count)) if *last == (verb, outcome) => *count += 1,
            _ => self.runs.push(((verb, outcome), 1)),
        }
        Ok(())
    }
}

impl Outcome {
    /// 400 is the one status of an item that no client retries.
    fn members(self) -> String {
        let (kind, reason) = match self {
            Self::Stored => return r#""status":201"#.into(),
            Self::BadAction => ("illegal_argument", "expected an action".into()),
            Self::NotAnAppend => ("illegal_argument", "only index and create are supported".into()),
            Self::NotAnObject => ("document_parsing", NOT_AN_OBJECT.to_string()),
            Self::TooLong => ("document_parsing", Flaw::TooLong.to_string()),
        };
        format!(r#""status":400,"error":{{"type":"{kind}_exception","reason":"{reason}"}}"#)
    }
}

const NOT_AN_OBJECT: Flaw = Flaw::Expected("a JSON object");

/// Reads a document that is posted alone.
pub(crate) async fn document(
    body: &[u8],
    out: &mut Output<'_, impl Sink>,
) -> Result<Answer, Failure> {
    if !is_object(body) {
        return Err(NOT_AN_OBJECT.into());
    }
    emit(b"", body.trim_ascii(), out).await?;
    Ok(Answer::json(201, r#"{"result":"created"}"#))
}

async fn emit(
    index: &[u8],
    document: &[u8],
    out: &mut Output<'_, impl Sink>,
) -> Result<bool, Failure> {
    out.emit(&Event { index: Some(index.into()), ..Event::of(document) }, Mark::default()).await
}

fn is_object(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

fn parse_action(line: &[u8]) -> Option<Action> {
    let mut json = Cursor::new(line);
    json.open_object().ok()?;
    let key = json.key().ok()??;
    let verb = VERBS.into_iter().find(|verb| verb.as_bytes() == key)?;
    let [index] = json.pick(["_index"]).ok()?;
    let index = text_of(index).ok()?.unwrap_or_default();
    let is_append = matches!(verb, "index" | "create");
    let outcome = if is_append { Outcome::Stored } else { Outcome::NotAnAppend };
    let is_sound = json.eat(b'}') && json.end().is_ok() && index.len() <= MAX_INDEX_BYTES;
    is_sound.then(|| Action { verb, index: index.into_owned(), outcome })
}
