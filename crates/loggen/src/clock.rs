//! Spells times in the three formats.

use jiff::{Timestamp, tz::Offset};

use crate::random::push_padded;

/// Spells epoch milliseconds. The calendar is consulted only when the minute changes.
pub struct Clock {
    up_to_minute: &'static str,
    fraction_mark: Option<char>,
    zone: &'static str,
    minute: Option<i64>,
    spelled_minute: String,
}

impl Clock {
    /// `2026-01-05T09:41:07.250Z`
    pub fn rfc3339() -> Self {
        Self::new("%Y-%m-%dT%H:%M:", Some('.'), "Z")
    }

    /// `2026-01-05 09:41:07,250`
    pub fn plain() -> Self {
        Self::new("%Y-%m-%d %H:%M:", Some(','), "")
    }

    /// `05/Jan/2026:09:41:07 +0000`
    pub fn access() -> Self {
        Self::new("%d/%b/%Y:%H:%M:", None, " +0000")
    }

    fn new(up_to_minute: &'static str, fraction_mark: Option<char>, zone: &'static str) -> Self {
        Self { up_to_minute, fraction_mark, zone, minute: None, spelled_minute: String::new() }
    }

    pub fn push(&mut self, out: &mut String, time_ms: i64) {
        let minute = time_ms.div_euclid(60_000);
        if self.minute.replace(minute) != Some(minute) {
            let time = Timestamp::from_millisecond(time_ms).unwrap_or(Timestamp::MIN);
            self.spelled_minute =
                Offset::UTC.to_datetime(time).strftime(self.up_to_minute).to_string();
        }
        out.push_str(&self.spelled_minute);
        let millis = time_ms.rem_euclid(60_000).unsigned_abs();
        push_padded(out, millis / 1000, 2);
        if let Some(mark) = self.fraction_mark {
            out.push(mark);
            push_padded(out, millis % 1000, 3);
        }
        out.push_str(self.zone);
    }
}
