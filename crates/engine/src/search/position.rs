//! Snapshots and cursors. Both are plain values that the client keeps, so a search has no state.

use std::fmt;

use kerf_segment::EventId;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::prune::Candidate;
use super::scope::MAX_REPOSITORIES;
use crate::{Error, Result};

/// A place keeps its repository's number in the low bits of its sequence number.
const MEMBER_BITS: u32 = MAX_REPOSITORIES.ilog2() + 1;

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

    /// The place of an event of the search's repository number `member`.
    pub(super) fn place(self, id: EventId, member: usize) -> Place {
        Place(self.flip(EventId { sequence: id.sequence << MEMBER_BITS | member as u64, ..id }))
    }

    pub(super) fn time_at(self, place: Place) -> i64 {
        self.flip(place.0).time
    }

    /// The first and the last place that an event of the block could have.
    pub(super) fn places(self, Candidate { bounds, segment, .. }: &Candidate) -> (Place, Place) {
        let place = |time, sequence| self.place(EventId { time, sequence }, segment.member);
        let oldest = place(bounds.min_time, bounds.sequences.start);
        let newest = place(bounds.max_time, bounds.sequences.end.saturating_sub(1));
        (oldest.min(newest), oldest.max(newest))
    }
}

/// Names a repository in a snapshot. Copies share an incarnation, so among several the name counts too.
pub(super) fn member_id(incarnation: u64, name: &str) -> u64 {
    if name.is_empty() { incarnation } else { incarnation ^ xxh3_64(name.as_bytes()) }
}

/// Repositories as they were when each had numbered so many events.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Snapshot(Vec<(u64, u64)>);

impl Snapshot {
    /// Of each repository's id and last sequence number.
    pub fn of(members: impl Iterator<Item = (u64, u64)>) -> Self {
        Self(members.collect())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let member = |text: &str| {
            let (id, last_sequence) = text.split_once('-')?;
            Some((u64::from_str_radix(id, 16).ok()?, last_sequence.parse().ok()?))
        };
        text.split('_')
            .map(member)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(|| not_ours("snapshot"))
    }

    pub fn last_sequence(&self, id: u64) -> Option<u64> {
        self.0.iter().find(|(own, _)| *own == id).map(|(_, last_sequence)| *last_sequence)
    }

    /// Fails unless the repositories, which are now at `present`, have been in this state.
    pub fn check(&self, present: &Self) -> Result<()> {
        if self
            .0
            .iter()
            .all(|&(id, last_sequence)| present.last_sequence(id) >= Some(last_sequence))
        {
            return Ok(());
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
        let members: Vec<_> =
            self.0.iter().map(|(id, last_sequence)| format!("{id:016x}-{last_sequence}")).collect();
        f.write_str(&members.join("_"))
    }
}

/// The last event that a walk over a snapshot has given.
#[derive(Debug, Clone)]
pub(super) struct Cursor {
    pub snapshot: Snapshot,
    pub order: Order,
    pub last: Place,
    /// When the walk began.
    pub now: i64,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (snapshot, rest) = text.split_once('.')?;
            let (rest, now) = rest.split_once('.')?;
            let (order, last) = match rest.split_at_checked(1)? {
                ("n", last) => (Order::Newest, last),
                ("o", last) => (Order::Oldest, last),
                _ => return None,
            };
            Some(Self {
                snapshot: Snapshot::parse(snapshot).ok()?,
                order,
                last: Place(order.flip(last.parse().ok()?)),
                now: now.parse().ok()?,
            })
        };
        parse().ok_or_else(|| not_ours("cursor"))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::Newest { 'n' } else { 'o' };
        write!(f, "{}.{order}{}.{}", self.snapshot, self.order.flip(self.last.0), self.now)
    }
}

fn not_ours(what: &str) -> Error {
    Error::BadRequest(format!("the {what} is not one that a search gave. Send it back unchanged."))
}
