//! Which of an event's fields holds its time.

use super::{Stamp, calendar, in_value};

/// The names that a time goes by, strongest first. Letter case, `_`, `-` and spaces do not matter.
const KEYS: [&str; 36] = [
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "@t",
    "datetime",
    "event_time",
    "timeMillis",
    "timeUnixNano",
    "time_iso8601",
    "time_local",
    "asctime",
    "__REALTIME_TIMESTAMP",
    "timereported",
    "timegenerated",
    "EdgeStartTimestamp",
    "EventTimestampMs",
    "event_timestamp",
    "timestamp_ms",
    "log_time",
    "logged_at",
    "isodate",
    "t.$date",
    "timestamp.$date",
    "instant.epochSecond",
    "unixtime",
    "epoch",
    "date",
    "t",
    "StartUTC",
    "start_time",
    "SessionStartTime",
    "When",
    "created_at",
    "created",
    "first field of times",
];
/// Those up to `ts`.
const SURE_KEYS: u8 = 4;
const MAX_NAME_BYTES: usize = 24;

/// How strongly a field's name says that it is the event's time; lower is stronger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u8);

/// A name's letters and digits, in lower case and padded with zeros.
type Folded = [u8; MAX_NAME_BYTES];

const fn folded(name: &[u8]) -> Option<Folded> {
    let (mut letters, mut count, mut at) = ([0; MAX_NAME_BYTES], 0, 0);
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    while at < name.len() {
        if !matches!(name[at], b'_' | b'-' | b' ') {
            letters[count] = name[at].to_ascii_lowercase();
            count += 1;
        }
        at += 1;
    }
    Some(letters)
}

static FOLDED_KEYS: [Folded; KEYS.len()] = {
    let (mut keys, mut at) = ([[0; MAX_NAME_BYTES]; KEYS.len()], 0);
    while at < KEYS.len() {
        keys[at] = folded(KEYS[at].as_bytes()).unwrap();
        at += 1;
    }
    keys
};

impl Rank {
    /// That of a time whose name says nothing, such as a table's first column of times.
    pub const LAST: Rank = Rank(KEYS.len() as u8 - 1);

    pub fn of(name: &[u8]) -> Option<Rank> {
        let name = folded(name)?;
        FOLDED_KEYS
            .iter()
            .position(|key| key[0] == name[0] && *key == name)
            .map(|rank| Rank(rank as u8))
    }

    pub fn name(self) -> &'static str {
        KEYS[usize::from(self.0)]
    }
}

/// Picks the time among an event's fields.
#[derive(Default)]
pub struct Finder<'a> {
    moment: Option<(Rank, Stamp)>,
    date: Option<(Rank, Stamp)>,
    /// A number that is a time only if nothing else is.
    doubtful: Option<(Rank, Stamp)>,
    /// What may be the clock reading that goes with `date`.
    clock: Option<&'a [u8]>,
}

impl<'a> Finder<'a> {
    pub fn offer(&mut self, rank: Rank, value: &'a [u8]) {
        let beats =
            |best: &Option<(Rank, Stamp)>| best.as_ref().is_none_or(|(best, _)| rank <= *best);
        if !beats(&self.moment) {
            return;
        }
        if let Some(stamp) = in_value(value) {
            let best = if stamp.is_doubtful() { &mut self.doubtful } else { &mut self.moment };
            *best = if beats(best) { Some((rank, stamp)) } else { best.take() };
        } else if let Some(stamp) = calendar::date_alone(value) {
            self.date = if beats(&self.date) { Some((rank, stamp)) } else { self.date.take() };
        } else if value.contains(&b':') {
            self.clock = Some(value);
        }
    }

    /// Whether it has a time under a name that means nothing else, so that a line of pairs need be read no further.
    pub fn is_sure(&self) -> bool {
        self.moment.as_ref().is_some_and(|(rank, _)| *rank < Rank(SURE_KEYS))
    }

    /// The time, and the name that it goes by. A date with a clock reading beside it is as good as one value.
    pub fn finish(self) -> Option<(&'static str, Stamp)> {
        let Some((rank, date)) = self.date else {
            return self.moment.or(self.doubtful).map(|(rank, stamp)| (rank.name(), stamp));
        };
        let joined = self.clock.and_then(|clock| calendar::clock_on(clock, &date));
        let (rank, stamp) = match (joined, self.moment) {
            (Some(_), Some(moment)) if moment.0 < rank => moment,
            (Some(joined), _) => (rank, joined),
            (None, moment) => moment.unwrap_or((rank, date)),
        };
        Some((rank.name(), stamp))
    }
}
