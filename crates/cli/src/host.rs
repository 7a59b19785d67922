//! This machine's clock and randomness.

use std::time::Duration;

use kerf_catalog::Host;

pub struct SystemHost;

impl Host for SystemHost {
    fn now(&self) -> i64 {
        jiff::Timestamp::now().as_nanosecond() as i64
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the system gives random bytes")
    }

    async fn sleep(&self, millis: u64) {
        // On another thread, so that this one's other futures go on.
        blocking::unblock(move || std::thread::sleep(Duration::from_millis(millis))).await;
    }
}
