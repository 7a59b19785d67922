//! Which failed requests to the edge are sent again, and for how long.

use std::time::Duration;

use crate::backoff::{BRIEF_PATIENCE, Backoff};

/// How long one request may be put off by 429 replies.
const BUSY_PATIENCE: Duration = Duration::from_secs(600);
/// Outlasts a restart or a deployment.
const FAILURE_PATIENCE: Duration = Duration::from_secs(90);
const MAX_RETRY_AFTER_SECONDS: u64 = 60;

/// What a failure says about the next try.
#[derive(Clone, Copy)]
pub enum Prospect {
    /// It would end the same way.
    Hopeless,
    /// The server asks for this pause.
    Busy(Duration),
    /// The server is there, or was, and may recover.
    Failing,
    /// Nothing has been seen at the address.
    Unreached,
}

impl Prospect {
    pub fn of_refusal(status: u16, code: &str, retry_after: Option<&str>) -> Self {
        match (status, code) {
            (429, _) => {
                let seconds = retry_after.and_then(|text| text.parse().ok()).unwrap_or(1);
                Self::Busy(Duration::from_secs(seconds.clamp(1, MAX_RETRY_AFTER_SECONDS)))
            }
            (_, "damaged" | "newer_version") => Self::Hopeless,
            (408 | 500.., _) => Self::Failing,
            _ => Self::Hopeless,
        }
    }
}

/// One request's tries so far.
#[derive(Default)]
pub struct Retries {
    put_off: Duration,
    failures: Backoff,
}

impl Retries {
    /// The pause before the next try, or `None` to give up.
    pub fn next_pause(&mut self, prospect: Prospect) -> Option<Duration> {
        match prospect {
            Prospect::Hopeless => None,
            Prospect::Busy(pause) => {
                // A busy server is up, so waiting for it does not count against its failures.
                self.failures = Backoff::default();
                self.put_off += pause;
                (self.put_off <= BUSY_PATIENCE).then_some(pause)
            }
            Prospect::Failing => self.failures.next_pause(FAILURE_PATIENCE),
            Prospect::Unreached => self.failures.next_pause(BRIEF_PATIENCE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_server_gets_ten_minutes_a_minute_at_a_time() {
        let (mut retries, busy) = (Retries::default(), Prospect::of_refusal(429, "", Some("9999")));
        let pauses: Vec<_> = (0..99).map_while(|_| retries.next_pause(busy)).collect();
        assert_eq!(pauses, [Duration::from_secs(60); 10]);
    }
}
