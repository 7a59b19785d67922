//! Knows every request that was sent and what its sender was told, and judges what searches see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::{Error, ErrorKind};
use kerf_segment::EventId;

use crate::bucket::Bucket;
use crate::world::{MILLISECOND, World};

/// An event, as the number of its request and its line there.
pub type Line = (usize, usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It may be stored, now or later.
    Open,
    /// It was acknowledged, or a search has seen it.
    Stored,
    /// It was aborted, or its sender was told that nothing was stored.
    Refused,
}

struct Request {
    sent: i64,
    times: Vec<i64>,
    fate: Fate,
}

/// Which events a search asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    Request(usize),
    Since(i64),
}

/// What a search that begins now must see: for each request, whether it is stored.
pub struct Promise(Vec<bool>);

/// What a search gave.
#[derive(Debug)]
pub enum Sight {
    Count(u64),
    Events(Vec<(Line, EventId)>),
}

pub struct Oracle {
    world: World,
    bucket: Rc<Bucket>,
    /// The retention that the repository has, or will be given.
    retention: Option<i64>,
    requests: RefCell<Vec<Request>>,
    ids: RefCell<BTreeMap<Line, EventId>>,
}

/// Reads an event of a [body](Oracle::body).
pub fn parse_line(event: &str) -> Line {
    let mut numbers = event.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
    (numbers.nth(1).unwrap(), numbers.next().unwrap())
}

/// No fault damages anything, and no actor asks for anything wrong.
pub fn judge_error(job: &str, error: &Error) {
    use ErrorKind::*;
    let may_pass =
        matches!(error.kind(), NoRepository | Busy | Conflict | Unconfirmed | Unavailable);
    require!(may_pass, "{job} failed as {:?}: {error}", error.kind());
}

impl Oracle {
    pub fn new(world: World, bucket: Rc<Bucket>, retention: Option<i64>) -> Self {
        Self { world, bucket, retention, requests: RefCell::default(), ids: RefCell::default() }
    }

    /// Numbers a request that is about to be sent, with events of these times.
    pub fn announce(&self, times: impl Iterator<Item = i64>) -> usize {
        let times = times.map(|time| time - time % MILLISECOND).collect();
        self.requests.borrow_mut().push(Request {
            sent: self.world.now(),
            times,
            fate: Fate::Open,
        });
        self.requests() - 1
    }

    pub fn requests(&self) -> usize {
        self.requests.borrow().len()
    }

    pub fn body(&self, request: usize) -> String {
        let event = |(line, time): (usize, &i64)| {
            format!(
                "{{\"timestamp\":{},\"request\":{request},\"line\":{line}}}\n",
                time / MILLISECOND
            )
        };
        self.requests.borrow()[request].times.iter().enumerate().map(event).collect()
    }

    pub fn settle(&self, request: usize, fate: Fate) {
        let old = std::mem::replace(&mut self.requests.borrow_mut()[request].fate, fate);
        require!(
            old == Fate::Open || old == fate,
            "request {request} was {old:?}, and is {fate:?}"
        );
    }

    pub fn promise(&self) -> Promise {
        Promise(self.requests.borrow().iter().map(|it| it.fate == Fate::Stored).collect())
    }

    fn may_have_expired(&self, request: &Request, time: i64) -> bool {
        self.retention.is_some_and(|kept| time.max(request.sent) + kept < self.world.now())
            || self.bucket.last_oversize.get().is_some_and(|over| request.sent <= over)
    }

    /// Judges a search that has just ended, and that saw the events up to `last_sequence`.
    pub fn judge(
        &self,
        promise: &Promise,
        scope: Scope,
        last_sequence: Option<u64>,
        sight: &Sight,
    ) {
        let (count, seen) = match sight {
            Sight::Count(count) => (*count, None),
            Sight::Events(events) => {
                (events.len() as u64, Some(self.identify(events, last_sequence)))
            }
        };
        let (mut least, mut most, mut is_all_kept) = (0, 0, true);
        for (number, request) in self.requests.borrow().iter().enumerate() {
            let is_seen_in_part = match &seen {
                Some(seen) => seen.range((number, 0)..(number + 1, 0)).next().is_some(),
                None => count > 0 && scope == Scope::Request(number),
            };
            let is_due = is_seen_in_part || promise.0.get(number) == Some(&true);
            for (line, &time) in request.times.iter().enumerate() {
                let is_asked = match scope {
                    Scope::All => true,
                    Scope::Request(asked) => asked == number,
                    Scope::Since(start) => start <= time,
                };
                let is_kept = !self.may_have_expired(request, time);
                let (must, may) =
                    (is_asked && is_due && is_kept, is_asked && request.fate != Fate::Refused);
                if let Some(is_seen) = seen.as_ref().map(|seen| seen.contains(&(number, line))) {
                    require!(is_seen || !must, "{scope:?} lacks line {line} of request {number}");
                    require!(may || !is_seen, "{scope:?} has line {line} of request {number}");
                }
                (least, most) = (least + u64::from(must), most + u64::from(may));
                is_all_kept &= is_kept;
            }
        }
        require!((least..=most).contains(&count), "{scope:?} counts {count}, not {least}..={most}");
        // Sequence numbers have no gaps, so this also holds a snapshot to one answer for ever.
        if let Some(last) = last_sequence.filter(|_| scope == Scope::All && is_all_kept) {
            require!(count == last, "a snapshot of {last} events has {count}");
        }
        seen.iter().flatten().for_each(|&(request, _)| self.settle(request, Fate::Stored));
    }

    /// Requires each event to come once, with its own time and the id that it has always had.
    fn identify(&self, events: &[(Line, EventId)], last_sequence: Option<u64>) -> BTreeSet<Line> {
        let (mut seen, mut sequences) = (BTreeSet::new(), BTreeSet::new());
        for &(line, id) in events {
            require!(seen.insert(line), "{line:?} is seen twice");
            require!(sequences.insert(id.sequence), "{line:?} shares the number of {id}");
            require!(Some(id.sequence) <= last_sequence, "{id} is after the snapshot");
            require!(
                id.time == self.requests.borrow()[line.0].times[line.1],
                "{line:?} is at {id}"
            );
            let first = *self.ids.borrow_mut().entry(line).or_insert(id);
            require!(id == first, "{line:?} was {first}, and is {id}");
        }
        seen
    }
}
