//! Snapshots and cursors. Both are plain values that the client keeps, so a search has no state.

use std::fmt;

use kerf_segment::{BlockBounds, EventId};
use serde::Serialize;

use crate::view::View;
use crate::{Error, Result};

/// The order of events: by time, and then by arrival.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The newest first.
    #[default]
    Newest,
    /// The oldest first.
    Oldest,
}

/// An event's place in a walk. It rises along the walk, whichever way that goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(EventId);

impl Order {
    fn flip(self, id: EventId) -> EventId {
        match self {
            Self::Newest => EventId { time: !id.time, sequence: !id.sequence },
            Self::Oldest => id,
        }
    }

    pub(super) fn place(self, id: EventId) -> Place {
        Place(self.flip(id))
    }

    pub(super) fn id_at(self, place: Place) -> EventId {
        self.flip(place.0)
    }

    /// The first and the last place that an event of the block could have.
    pub(super) fn places(self, block: &BlockBounds) -> (Place, Place) {
        let oldest = self.place(EventId { time: block.min_time, sequence: block.sequences.start });
        let newest = self.place(EventId {
            time: block.max_time,
            sequence: block.sequences.end.saturating_sub(1),
        });
        (oldest.min(newest), oldest.max(newest))
    }
}

/// A repository as it was when it had numbered so many events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Snapshot {
    incarnation: u64,
    pub last_sequence: u64,
}

impl Snapshot {
    pub fn of(view: &View) -> Self {
        Self { incarnation: view.head.incarnation, last_sequence: view.last_sequence }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (incarnation, last_sequence) = text.split_once('-')?;
            Some(Self {
                incarnation: u64::from_str_radix(incarnation, 16).ok()?,
                last_sequence: last_sequence.parse().ok()?,
            })
        };
        parse().ok_or_else(|| not_ours("snapshot"))
    }

    /// Fails unless the repository has been in this state.
    pub fn check(self, view: &View) -> Result<Self> {
        if self.incarnation == view.head.incarnation && self.last_sequence <= view.last_sequence {
            return Ok(self);
        }
        Err(Error::BadRequest(
            "the cursor or snapshot is of another repository, or of one that has since been replaced. \
             Search again without it."
                .into(),
        ))
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.incarnation, self.last_sequence)
    }
}

/// The last event that a walk over a snapshot has given.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor {
    pub snapshot: Snapshot,
    pub order: Order,
    pub last: EventId,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (snapshot, rest) = text.split_once('.')?;
            let (order, last) = match rest.split_at_checked(1)? {
                ("n", last) => (Order::Newest, last),
                ("o", last) => (Order::Oldest, last),
                _ => return None,
            };
            Some(Self {
                snapshot: Snapshot::parse(snapshot).ok()?,
                order,
                last: last.parse().ok()?,
            })
        };
        parse().ok_or_else(|| not_ours("cursor"))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::Newest { 'n' } else { 'o' };
        write!(f, "{}.{order}{}", self.snapshot, self.last)
    }
}

fn not_ours(what: &str) -> Error {
    Error::BadRequest(format!("the {what} is not one that a search gave. Send it back unchanged."))
}
