//! The tail: what a Digest has acknowledged and not yet trimmed, as a search receives it.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kerf_catalog::{Entry, Head, Outcome};
use serde::{Deserialize, Serialize};

use super::queue::{Claim, Item};
use super::wire::decode;
use crate::Result;
use crate::view::Listed;

/// Which part of the tail is wanted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TailRequest {
    /// The requests that have an event of these times.
    pub(crate) times: RangeInclusive<i64>,
    /// Their mini-segments too, and not only their entries.
    pub(crate) with_bodies: bool,
    /// With more mini-segments than this, the Digest says that it is busy.
    pub(crate) max_bytes: u64,
}

/// How the work that nobody waits for has gone. The Digest keeps it, since `head` may be what fails.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Health {
    pub maintenance: Option<Outcome>,
    /// Why the last flush failed, if it did.
    pub flush_error: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tail {
    pub(super) claim: Option<Claim>,
    pub(super) first_position: u64,
    pub(super) end_position: u64,
    pub health: Health,
    /// The items, end to end, which follow the rest on the wire.
    #[serde(skip)]
    pub(super) items: Bytes,
}

impl Tail {
    pub fn decode(reply: Bytes) -> Result<Self> {
        let (tail, items): (Self, _) = decode(&reply)?;
        Ok(Self { items: reply.slice_ref(items), ..tail })
    }

    /// Whether `head` has all that was trimmed from this.
    pub fn follows(&self, head: Option<&Head>) -> bool {
        self.claim.is_none_or(|claim| {
            head.is_some_and(|head| {
                head.incarnation == claim.incarnation && head.watermark >= claim.trimmed
            })
        })
    }

    /// The last sequence number given out.
    pub fn acknowledged(&self) -> u64 {
        self.sequence_before(self.end_position)
    }

    fn sequence_before(&self, position: u64) -> u64 {
        self.claim.map_or(0, |claim| claim.trimmed + (position - self.first_position))
    }

    /// The segments of the items that `head` does not list, if it has this watermark.
    pub fn above(self, watermark: u64) -> Result<Vec<Listed>> {
        let (mut listed, mut rest) = (Vec::new(), &self.items[..]);
        while !rest.is_empty() {
            let item: Item;
            (item, rest) = decode(rest)?;
            let before = self.sequence_before(item.position);
            if before >= watermark {
                let queued = (!item.body.is_empty()).then(|| self.items.slice_ref(item.body));
                let entries = Entry::number(&item.segments, before, item.arrival);
                listed.extend(entries.map(|entry| Listed { entry, queued: queued.clone() }));
            }
        }
        Ok(listed)
    }
}
