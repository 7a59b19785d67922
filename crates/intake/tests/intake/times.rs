//! Which time an event gets.

use crate::{ARRIVAL, T, one, parse};

const HOUR: i64 = 3_600_000_000_000;

#[track_caller]
fn assert_times(cases: &[(&str, i64)]) {
    cases.iter().for_each(|&(line, time)| assert_eq!(one(line).time, time, "{line}"));
}

#[test]
fn epochs_are_exact_to_the_nanosecond() {
    assert_times(&[
        (r#"{"ts":1772600767.123456789}"#, T + 123_456_789),
        (r#"{"ts":1772600767123.456}"#, T + 123_456_000),
        (r#"{"ts":1772600767123456789}"#, T + 123_456_789),
        (r#"{"ts":1.772600767123e+09}"#, T + 123_000_000),
        ("1772600767.123 GET /", T + 123_000_000),
        ("level=info ts=1772600767", T),
    ]);
}

#[test]
fn numbers_that_are_unlikely_times_are_not_taken() {
    let lines = [
        r#"{"time":0.072}"#,
        r#"{"time":35}"#,
        r#"{"ts":1e400}"#,
        r#"{"ts":99999999999999999999}"#,
        "4155550123 called",
        "took time=12",
    ];
    assert_times(&lines.map(|line| (line, ARRIVAL)));
}

#[test]
fn the_strongest_key_that_holds_a_time_wins() {
    assert_times(&[
        (
            r#"{"date":"2020-01-01T00:00:00Z","Timestamp":"2026-03-04T05:06:07Z","ts":1600000000}"#,
            T,
        ),
        (r#"{"time":12,"ts":1772600767}"#, T),
        (r#"{"time_local":"04/Mar/2026:00:06:07 -0500"}"#, T),
        (r#"{"order":{"time":"2026-03-04T05:06:07Z"}}"#, ARRIVAL),
    ]);
}

#[test]
fn zones_are_read_and_the_message_is_not_taken_for_one() {
    assert_times(&[
        ("2026-03-04T05:06:07.123456789123z", T + 123_456_789),
        ("2026-03-04T05:06:07-0330 a", T + 7 * HOUR / 2),
        ("2026-03-04 05:06:07 +0100 CET a", T - HOUR),
        ("2026-03-04 05:06:07 GMT+02:00 a", T - 2 * HOUR),
        ("2026-03-04 05:06:07 PST a", T + 8 * HOUR),
        ("2026-03-04 05:06:07 ESTABLISHED", T),
        ("2026-03-04 05:06:07 -1234 rows", T),
        ("2026-03-04 05:06:07 -10.5 degrees", T),
        ("2026-03-04 05:06:07 -12ms", T),
    ]);
}

#[test]
fn an_ambiguous_zone_is_reported() {
    let (events, tally) = parse("2026-03-04 05:06:07 IST a\n2026-03-04 05:06:07 CST b");
    assert_eq!((events[0].time, events[1].time), (T, T));
    assert!(tally.warnings(0)[0].starts_with("2 events named an ambiguous time zone"));
}

#[test]
fn impossible_dates_are_not_times() {
    let lines = [
        "2026-02-29 05:06:07",
        "2026-13-04 05:06:07",
        "2026-03-04 24:06:07",
        "2026-03/04 05:06:07",
        "2262-04-12 00:00:00",
    ];
    assert_times(&lines.map(|line| (line, ARRIVAL)));
    assert_times(&[("2024-02-29 00:00:00", 1_709_164_800_000_000_000)]);
}
