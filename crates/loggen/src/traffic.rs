//! When things happen: requests arrive with a daily rhythm, overlap, and reach the log almost in order.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use fastrand::Rng;

use crate::Options;
use crate::random::exponential;

const DAY_MS: f64 = 86_400_000.0;
const BUSIEST_MS: f64 = 15.0 * 3_600_000.0;
/// How far the load swings above and below its mean.
const SWING: f64 = 0.6;
/// The share of lines that a shipper holds back, and for how long on average.
const LATE_SHARE: f64 = 0.02;
const LATE_MEAN_MS: f64 = 1500.0;

/// What a kind of log writes for one request.
pub trait Log {
    /// All that a line needs to know about its request.
    type Event: Send;

    /// Plans one request: calls `emit` for each of its events, with the milliseconds since the request began.
    fn plan(&self, rng: &mut Rng, emit: impl FnMut(f64, Self::Event));

    /// Appends an event's line.
    fn push(&mut self, out: &mut String, rng: &mut Rng, time_ms: i64, event: &Self::Event);
}

pub struct Traffic<L: Log> {
    log: L,
    rng: Rng,
    next_request_ms: f64,
    end_ms: i64,
    wanted_bytes: u64,
    written_bytes: u64,
    written_events: u64,
    planned_events: u64,
    requests: u64,
    /// Events and their times, by when they reach the log and then by when they were planned.
    pending: BTreeMap<(i64, u64), (i64, L::Event)>,
}

impl<L: Log> Traffic<L> {
    pub fn new(log: L, options: &Options) -> Self {
        let end_ms = options.end.as_millisecond();
        Self {
            log,
            rng: Rng::with_seed(options.seed),
            next_request_ms: end_ms as f64 - f64::from(options.days) * DAY_MS,
            end_ms,
            wanted_bytes: options.bytes,
            written_bytes: 0,
            written_events: 0,
            planned_events: 0,
            requests: 0,
            pending: BTreeMap::new(),
        }
    }

    /// Appends the next line, without its line end. False when the log is complete.
    pub fn push_line(&mut self, out: &mut String) -> bool {
        while self.written_bytes < self.wanted_bytes {
            let horizon_ms =
                if self.requests_left() < 1.0 { i64::MAX } else { self.next_request_ms as i64 };
            let Some(due) = self.pending.first_entry().filter(|first| first.key().0 <= horizon_ms)
            else {
                self.start_request();
                continue;
            };
            let (time_ms, event) = due.remove();
            let start = out.len();
            self.log.push(out, &mut self.rng, time_ms, &event);
            self.written_bytes += (out.len() - start) as u64 + 1;
            self.written_events += 1;
            return true;
        }
        false
    }

    fn start_request(&mut self) {
        let now_ms = self.next_request_ms;
        let mut shipper = self.rng.fork();
        self.log.plan(&mut self.rng, |offset_ms, event| {
            let time_ms = ((now_ms + offset_ms) as i64).min(self.end_ms - 1);
            let lag_ms = if shipper.f64() < LATE_SHARE {
                exponential(&mut shipper, LATE_MEAN_MS)
            } else {
                0.0
            };
            self.pending.insert((time_ms + lag_ms as i64, self.planned_events), (time_ms, event));
            self.planned_events += 1;
        });
        self.requests += 1;

        // Spread the requests still to come over the load still to come, so that bytes and days run out together.
        let load_left = load_until(self.end_ms as f64) - load_until(now_ms);
        let mean_gap_ms = load_left / (self.requests_left().max(0.0) + 1.0) / load_at(now_ms);
        self.next_request_ms =
            (now_ms + exponential(&mut self.rng, mean_gap_ms)).min(self.end_ms as f64);
    }

    /// How many more requests it will take to reach the wanted size, judging by those so far.
    fn requests_left(&self) -> f64 {
        const FIRST_GUESS_LINE_BYTES: u64 = 200;
        let line_bytes =
            (self.written_bytes + FIRST_GUESS_LINE_BYTES) as f64 / (self.written_events + 1) as f64;
        let events_left = self.wanted_bytes as f64 / line_bytes - self.planned_events as f64;
        events_left * (self.requests + 1) as f64 / (self.planned_events + 1) as f64
    }
}

fn phase(time_ms: f64) -> f64 {
    TAU * (time_ms - BUSIEST_MS).rem_euclid(DAY_MS) / DAY_MS
}

/// The rate of requests, as a multiple of its mean.
fn load_at(time_ms: f64) -> f64 {
    1.0 + SWING * phase(time_ms).cos()
}

/// The integral of [`load_at`].
fn load_until(time_ms: f64) -> f64 {
    time_ms + SWING * DAY_MS / TAU * phase(time_ms).sin()
}
