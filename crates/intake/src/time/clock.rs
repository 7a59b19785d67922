//! From what a text says of a time to the instant that it means.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::day::{Day, Orders};
use super::zone::Zone;
use super::{SECOND, Stamp};

const UNIX_EPOCH: Date = Date::constant(1970, 1, 1);
/// A time without a year may be this far ahead of its arrival, since its zone and its clock may be.
const LEAD_NANOS: i64 = 2 * 86_400 * SECOND;
const YEAR_NANOS: i64 = 31_556_952 * SECOND;

/// What fills the gaps in a written time.
pub struct Clock<'a> {
    pub zone: &'a TimeZone,
    pub orders: Orders,
    pub arrival: i64,
}

/// Where an instant's zone came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zoned {
    Written,
    Assumed,
    /// It was assumed, in place of an abbreviation that has several meanings.
    Doubtful,
}

/// Why a stamp gives no instant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unusable {
    OutOfRange,
    /// Its day and month could be either way round.
    Unsettled,
}

impl Clock<'_> {
    /// Nanoseconds since the epoch.
    pub fn instant(&self, stamp: &Stamp) -> Result<(i64, Zoned), Unusable> {
        match stamp.day {
            None => Some((stamp.nanos, Zoned::Written)),
            Some(Day::Known(date)) => self.on(date, stamp),
            Some(Day::Numeric(date)) => {
                self.on(date.date(self.orders).ok_or(Unusable::Unsettled)?, stamp)
            }
            Some(Day::Yearless { month, day }) => {
                let latest = self.arrival.saturating_add(LEAD_NANOS);
                // Its year, or near a year's end the next, which is then passed over.
                let year = (1970 + latest.saturating_add(LEAD_NANOS).div_euclid(YEAR_NANOS)) as i16;
                // Leap years are at most eight apart.
                let mut instants = (year - 9..=year)
                    .rev()
                    .filter_map(|year| self.on(Date::new(year, month, day).ok()?, stamp));
                instants.find(|&(nanos, _)| nanos <= latest)
            }
        }
        .ok_or(Unusable::OutOfRange)
    }

    fn on(&self, date: Date, stamp: &Stamp) -> Option<(i64, Zoned)> {
        let midnight = date.duration_since(UNIX_EPOCH).as_secs();
        let at = |offset: i32| {
            (midnight - i64::from(offset)).checked_mul(SECOND)?.checked_add(stamp.nanos)
        };
        // An hour that a change of clocks repeats or skips is read by the earlier offset.
        let within = |zone: &TimeZone| match zone.to_fixed_offset() {
            Ok(offset) => at(offset.seconds()),
            Err(_) => {
                let local = date
                    .to_datetime(Time::MIN)
                    .checked_add(SignedDuration::from_nanos(stamp.nanos));
                zone.to_timestamp(local.ok()?).ok()?.as_nanosecond().try_into().ok()
            }
        };
        Some(match &stamp.zone {
            Zone::Offset(minutes) => (at(i32::from(*minutes) * 60)?, Zoned::Written),
            Zone::Named(zone) => (within(zone)?, Zoned::Written),
            Zone::Unsaid => (within(self.zone)?, Zoned::Assumed),
            Zone::Ambiguous(name) => {
                let nanos = within(self.zone)?;
                let own = self.zone.to_offset_info(Timestamp::from_nanosecond(nanos.into()).ok()?);
                (nanos, if own.abbreviation() == *name { Zoned::Assumed } else { Zoned::Doubtful })
            }
        })
    }
}
