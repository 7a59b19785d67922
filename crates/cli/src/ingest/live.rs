//! When to commit what has come from a pipe that is still open, so that its lines can be searched within two seconds.

use std::time::{Duration, Instant};

/// After this long, no more of a stack trace is coming.
const SILENCE: Duration = Duration::from_millis(500);
const MAX_AGE: Duration = Duration::from_secs(1);
/// A pipe whose writer is waited for less than this is a bulk load, which is committed once.
const MIN_WAIT: Duration = Duration::from_millis(200);

#[derive(PartialEq)]
pub enum Due {
    /// The events that are known to be whole.
    Whole,
    /// The last one too.
    All,
}

/// What has come since the last commit.
#[derive(Default)]
pub struct Backlog {
    oldest: Option<Instant>,
    waited: Duration,
    /// The wait since the last text, until the event that it may have left open has been committed.
    silence: Option<Duration>,
}

impl Backlog {
    pub fn add_text(&mut self) {
        self.oldest.get_or_insert_with(Instant::now);
        self.silence = Some(Duration::ZERO);
    }

    /// What to commit now.
    pub fn add_wait(&mut self, wait: Duration) -> Option<Due> {
        let silence = self.silence.as_mut()?;
        *silence += wait;
        self.waited += wait;
        if *silence >= SILENCE {
            *self = Self::default();
            return Some(Due::All);
        }
        self.oldest.take_if(|oldest| oldest.elapsed() >= MAX_AGE && self.waited >= MIN_WAIT)?;
        self.waited = Duration::ZERO;
        Some(Due::Whole)
    }
}
