//! One consistent sight of a repository: `head`, and the tail of what its Digest has not flushed.

use std::ops::RangeInclusive;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future, stream};
use kerf_catalog::{CatalogError, Entry, Guard, Head, PageEntry, Store, Totals, read_head};

use crate::digest::tail::{Health, Tail, TailRequest};
use crate::digest::wire::{Call, call};
use crate::{Error, ErrorKind, READS_IN_FLIGHT, Repository, Result};

/// Past this many tries, `head` and the Digest do not merely race, but disagree.
const MAX_TRIES: u32 = 4;
/// A job that compaction outruns this often gives up.
const MAX_RESTARTS: usize = 100;

/// A segment to search.
#[derive(Clone)]
pub(crate) struct Listed {
    pub entry: Entry,
    /// Its bytes, if it is in the Digest's queue and not in the store.
    pub queued: Option<Bytes>,
}

/// What some reads took.
#[derive(Default, Clone, Copy)]
pub(crate) struct Cost {
    pub bytes: u64,
    pub reads: u64,
    pub round_trips: u32,
}

pub(crate) struct View {
    pub head: Head,
    /// The segments of the requests above the watermark.
    pub tail: Vec<Listed>,
    /// The last event that has been acknowledged.
    pub last_sequence: u64,
    pub health: Health,
    pub cost: Cost,
}

impl View {
    /// Holds each event that was acknowledged before the call exactly once, if `request` asks for it.
    pub async fn open<S: Store>(
        repository: Repository<'_, S>,
        request: TailRequest,
    ) -> Result<Self> {
        let mut cost = Cost::default();
        for _ in 0..MAX_TRIES {
            let read_tail = async {
                let Some(digest) = repository.digest else { return Ok(None) };
                call(digest, &Call::Tail(request.clone())).await.map(Some)
            };
            let (head, tail) = future::join(read_head(repository.store), read_tail).await;
            let (mut head, tail) = (cost.of_head(head?), tail?);
            cost.reads += u64::from(tail.is_some());
            cost.bytes += tail.as_ref().map_or(0, |tail| tail.len() as u64);
            let tail = tail.map(Tail::decode).transpose()?.unwrap_or_default();

            let is_behind = |head: &Option<Head>| !tail.follows(head.as_ref());
            if is_behind(&head) && Guard::TrimmedTail.is_on() {
                head = cost.of_head(read_head(repository.store).await?);
                if let Some(digest) = repository.digest.filter(|_| is_behind(&head)) {
                    // `head` was restored or lost, and the Digest has yet to notice.
                    call(digest, &Call::Sync).await?;
                    continue;
                }
            }
            let head = head.ok_or(CatalogError::NoHead)?;
            let last_sequence = head.watermark.max(tail.acknowledged());
            let health = tail.health.clone();
            return Ok(Self {
                tail: tail.above(head.watermark)?,
                head,
                last_sequence,
                health,
                cost,
            });
        }
        let message = "`head` keeps disagreeing with the repository's Digest. Try again.";
        Err(Error::Digest(ErrorKind::Unavailable, message.into()))
    }

    pub fn totals(&self) -> Totals {
        self.head.totals().plus(Totals::of(self.tail.iter().map(|listed| &listed.entry)))
    }

    /// Takes out the segments that could have an event in `times`, and reads the pages that list some.
    pub async fn take_within(
        &mut self,
        store: &impl Store,
        times: RangeInclusive<i64>,
    ) -> Result<Vec<Listed>> {
        let overlaps = |first: i64, last: i64| first.max(*times.start()) <= last.min(*times.end());
        let is_needed = |page: &&PageEntry| page.spans.iter().any(|span| overlaps(span.0, span.1));
        let pages: Vec<&PageEntry> = self.head.pages.iter().filter(is_needed).collect();
        self.cost.reads += pages.len() as u64;
        self.cost.bytes += pages.iter().map(|page| page.bytes).sum::<u64>();
        self.cost.round_trips += u32::from(!pages.is_empty());

        let is_within = |entry: &Entry| overlaps(entry.meta.min_time, entry.meta.max_time);
        let stored = |entries: Vec<Entry>| {
            entries.into_iter().filter(is_within).map(|entry| Listed { entry, queued: None })
        };
        let mut listed = Vec::new();
        let mut reads = stream::iter(pages).map(|page| page.read(store)).buffered(READS_IN_FLIGHT);
        while let Some(entries) = reads.try_next().await? {
            listed.extend(stored(entries));
        }
        listed.extend(stored(std::mem::take(&mut self.head.entries)));
        listed.extend(self.tail.drain(..).filter(|listed| is_within(&listed.entry)));
        Ok(listed)
    }
}

impl Cost {
    /// That of both, made at the same time.
    pub fn beside(self, other: Self) -> Self {
        let round_trips = self.round_trips.max(other.round_trips);
        Self { bytes: self.bytes + other.bytes, reads: self.reads + other.reads, round_trips }
    }

    fn of_head<V>(&mut self, read: Option<(Head, V, u64)>) -> Option<Head> {
        self.reads += 1;
        self.round_trips += 1;
        self.bytes += read.as_ref().map_or(0, |(.., bytes)| *bytes);
        read.map(|(head, ..)| head)
    }
}

/// Tells an object that compaction has removed under a job from one that is lost: after `head` is
/// read again, only the second is missed again.
#[derive(Default)]
pub(crate) struct Misses {
    keys: Vec<String>,
}

impl Misses {
    /// `Ok` if the job should start again from `head`.
    pub fn excuse(&mut self, error: Error) -> Result<()> {
        match error.missing_key() {
            Some(key) if !self.keys.iter().any(|own| own == key) && Guard::Reread.is_on() => {
                if self.keys.len() >= MAX_RESTARTS {
                    let message = "compaction keeps replacing what is being read. Try again.";
                    return Err(Error::Digest(ErrorKind::Busy, message.into()));
                }
                self.keys.push(key.to_owned());
                Ok(())
            }
            _ => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use kerf_catalog::StoreError;

    use super::*;

    #[test]
    fn a_job_that_is_outrun_is_not_told_of_damage() {
        let mut misses = Misses::default();
        let mut miss = |key: usize| misses.excuse(StoreError::Missing(key.to_string()).into());
        (0..MAX_RESTARTS).try_for_each(&mut miss).unwrap();
        assert_eq!(miss(MAX_RESTARTS).unwrap_err().kind(), ErrorKind::Busy);
        assert_eq!(miss(0).unwrap_err().kind(), ErrorKind::Damaged);
    }
}
