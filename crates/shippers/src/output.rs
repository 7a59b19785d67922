//! The one way by which every protocol's events leave this crate.

use std::borrow::Cow;

use kerf_intake::Record;

use crate::draft::{Draft, Mark};
use crate::failure::{Failure, Flaw};
use crate::json::Value;
use crate::limits::{EXPANDED_BYTES, MIB};
use crate::router::Router;

/// An event is as much work as this many bytes of text, however short it is.
const EVENT_OVERHEAD_BYTES: usize = 128;

/// Takes the records of one turn.
#[expect(async_fn_in_trait, reason = "JavaScript handles are not Send, so the futures cannot be")]
pub trait Sink {
    /// Takes a record. `repository` is the same throughout a turn.
    async fn take(&mut self, repository: &str, record: Record<'_>) -> Result<(), Failure>;
}

/// An event, but for its fields, which are in the [`Draft`].
#[derive(Default)]
pub(crate) struct Event<'a> {
    pub raw: Cow<'a, [u8]>,
    pub time: Option<i64>,
    pub seen: Option<i64>,
    pub index: Option<Cow<'a, [u8]>>,
}

impl<'a> Event<'a> {
    pub fn of(raw: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { raw: raw.into(), ..Self::default() }
    }
}

/// Passes on the events of the repository whose turn it is. It counts the others too, so a request
/// that is past a limit fails in the first turn, before anything is committed.
pub struct Output<'a, S> {
    sink: &'a mut S,
    router: &'a mut Router,
    pub(crate) draft: Draft,
    expanded_bytes: usize,
}

impl<'a, S: Sink> Output<'a, S> {
    /// For one turn.
    pub fn new(sink: &'a mut S, router: &'a mut Router) -> Self {
        Self { sink, router, draft: Draft::default(), expanded_bytes: 0 }
    }

    /// Gives an event with the draft's fields, and takes the draft back to `shared`. Returns whether
    /// it was its repository's turn.
    pub(crate) async fn emit(&mut self, event: &Event<'_>, shared: Mark) -> Result<bool, Failure> {
        let index = event.index.as_deref().filter(|index| !index.is_empty());
        if let Some(index) = index.or(self.router.default_index.as_deref().map(str::as_bytes)) {
            self.draft.push_tag(b"index", index)?;
        }
        self.charge(event.raw.len())?;
        let due = self.router.due(index)?;
        if let Some(repository) = due {
            let Event { raw, time, seen, .. } = event;
            let record = Record { raw, time: *time, seen: *seen, fields: &self.draft.fields };
            self.sink.take(repository, record).await?;
        }
        self.draft.go_back(shared);
        Ok(due.is_some())
    }

    /// For protocols that cannot refuse one event of a request: what could not be read is stored as it
    /// came, with `@error` and the reason.
    pub(crate) async fn emit_or_keep(
        &mut self,
        read: Result<Event<'_>, (Flaw, Value<'_>)>,
        shared: Mark,
    ) -> Result<(), Failure> {
        let event = match read {
            Ok(event) => event,
            Err((flaw, Value(text))) => {
                self.pass_over(shared)?;
                self.draft.push(b"@error", b"true")?;
                self.draft.push(b"@error_msg", flaw.to_string().as_bytes())?;
                Event::of(text)
            }
        };
        self.emit(&event, shared).await.map(drop)
    }

    /// Leaves out an event that could not be read. The work that went into it still counts.
    pub(crate) fn pass_over(&mut self, shared: Mark) -> Result<(), Failure> {
        self.charge(0)?;
        self.draft.go_back(shared);
        Ok(())
    }

    fn charge(&mut self, text_bytes: usize) -> Result<(), Failure> {
        self.expanded_bytes += EVENT_OVERHEAD_BYTES + text_bytes + self.draft.bytes;
        if self.expanded_bytes > EXPANDED_BYTES {
            return Err(Failure::too_large(format_args!(
                "the events come to more than {} MiB once each has the fields that they share",
                EXPANDED_BYTES / MIB
            )));
        }
        Ok(())
    }
}
