//! How long to wait before sending a request again, and when to give up.

use std::time::{Duration, Instant};

use kerf_catalog::Host;

use crate::host::SystemHost;

/// For a server that was never reached, whose address is more likely wrong than down.
pub const BRIEF_PATIENCE: Duration = Duration::from_secs(2);
const FIRST_PAUSE_MILLIS: u64 = 200;
const MAX_PAUSE_MILLIS: u64 = 8_000;

/// One request's run of failures.
#[derive(Default)]
pub struct Backoff {
    first_failure: Option<Instant>,
    ceiling_millis: u64,
}

impl Backoff {
    /// The pause after one more failure, or `None` once they have gone on for `patience`.
    pub fn next_pause(&mut self, patience: Duration) -> Option<Duration> {
        let left =
            patience.checked_sub(self.first_failure.get_or_insert_with(Instant::now).elapsed())?;
        self.ceiling_millis = (self.ceiling_millis * 2).clamp(FIRST_PAUSE_MILLIS, MAX_PAUSE_MILLIS);
        // Jitter keeps the clients of a restarted server from all coming back at once.
        let millis = self.ceiling_millis - SystemHost.random() % (self.ceiling_millis / 2);
        Some(Duration::from_millis(millis).min(left))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_with_jitter_up_to_a_cap() {
        let mut backoff = Backoff::default();
        let pauses =
            [200, 400, 800, 1_600, 3_200, 6_400, 8_000, 8_000, 8_000, 8_000].map(|ceiling| {
                let millis = backoff.next_pause(Duration::MAX).unwrap().as_millis();
                assert!(ceiling / 2 < millis && millis <= ceiling, "{millis} of {ceiling}");
                millis
            });
        assert!(pauses[7..].iter().any(|millis| *millis != pauses[6]));
    }
}
