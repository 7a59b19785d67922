//! Which time an event gets.

use kerf_intake::{DateOrder, Rules, parse_zone};

use crate::{ARRIVAL, T, one, parse, parse_by};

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

fn times_by(rules: Rules, text: &str) -> Vec<i64> {
    parse_by(rules, text, 1 << 20).0.iter().map(|event| event.time).collect()
}

#[test]
fn one_instant_as_programs_and_spreadsheets_spell_it() {
    let spellings = [
        "2026.03.04 05:06:07",
        "2026-3-4\u{a0}5:06:07",
        "2026-03-04_05-06-07",
        "20260304T050607Z",
        "20260304050607",
        "20260304-05:06:07:000",
        "2026-Mar-04 05:06:07",
        "04-Mar-2026 05:06:07.000",
        "4 MARCH 2026 05:06:07",
        "04-mar-26 05:06:07",
        "Wed, 04 Mar 2026 06:06:07 +0100",
        "Wed Mar  4 05:06:07 2026",
        "Wed Mar 4 00:06:07 EST 2026",
        "Mar 4, 2026 5:06:07 AM",
        "March 3rd, 2026 at 9:06:07\u{202f}pm PST",
        "Mar  4 05:06:07",
        "03-04 05:06:07.000",
        "04.03.2026 05:06:07",
        "2026-03-04 06:06:07 Europe/Berlin",
        "2026-03-04T06:06:07[Europe/Berlin]",
    ];
    for time in spellings {
        assert_times(&[
            (&format!("{time} up"), T),
            (&format!("INFO [{time}] up"), T),
            (&format!(r#"{{"Event-Time":"{time}"}}"#), T),
        ]);
    }
    assert_times(&[
        ("I0304 05:06:07.000000 1 a.go:1] up", T),
        ("1:M 04 Mar 2026 05:06:07.000 * Ready", T),
        ("I, [2026-03-04T05:06:07.000000 #1]  INFO -- : up", T),
        (r#"{"t":{"$date":"2026-03-04T05:06:07.000+00:00"}}"#, T),
        ("date=2026-03-04 time=05:06:07 action=deny", T),
        (r#"{"date":"2026-03-04"}"#, T - 18_367_000_000_000),
        (r#"{"time":250000000,"created_at":"2026-03-04T05:06:07Z"}"#, T),
        (r#"{"timestamp":202603040506}"#, T - 7_000_000_000),
        ("2026-03-04 05:06:07,000-1234-INFO-x", T),
        ("2026-03-04\t05:06:07\tLHR", T),
        ("# Time: 2026-03-04T05:06:07.000000Z", T),
        ("<189>52: r1: *Mar  4 05:06:07.000: %SYS-5: up", T),
        ("type=SYSCALL msg=audit(1772600767.000:45): a=1", T),
        ("Certificate expires 2030-01-01 00:00:00", ARRIVAL),
    ]);
}

#[test]
fn a_time_without_a_year_is_the_latest_that_is_not_in_the_future() {
    let times = times_by(
        Rules::default(),
        "Dec 31 23:59:58 w cron: a\nJan  1 00:00:03 w cron: b\nFeb 29 00:00:00 w cron: c",
    );
    assert_eq!(
        times,
        [1_798_761_598, 1_798_761_603, 1_709_164_800].map(|seconds| seconds * 1_000_000_000)
    );
}

#[test]
fn a_zone_in_the_line_wins_over_the_senders() {
    let within =
        |zone, text| times_by(Rules { zone: parse_zone(zone).unwrap(), ..Rules::default() }, text);
    assert_eq!(
        within("Europe/Berlin", "2026-03-04 06:06:07 a\n2026-03-04 05:06:07Z b\nts=1772600767"),
        [T; 3]
    );
    assert_eq!(within("-05:00", "2026-03-04 00:06:07 a"), [T]);
    // The skipped hour and the repeated one.
    let changes = within("Europe/Berlin", "2026-03-29 02:30:00 a\n2026-10-25 02:30:00 b");
    assert_eq!(changes, [1_774_747_800_000_000_000, 1_792_888_200_000_000_000]);
    let rules = Rules { zone: parse_zone("America/Chicago").unwrap(), ..Rules::default() };
    let (events, tally) = parse_by(rules, "2026-03-03 23:06:07 CST a", 100);
    assert_eq!((events[0].time, tally.ambiguous_zones), (T, 0));
}

#[test]
fn a_later_date_settles_day_and_month_and_else_none_is_guessed() {
    let (first, day) = ("{\"date\":\"04/03/2026 05:06:07\"}\n".repeat(5_000), 24 * HOUR);
    assert_eq!(times_by(Rules::default(), &format!("{first}14/03/2026 05:06:07 a"))[0], T);
    assert_eq!(
        times_by(Rules::default(), &format!("{first}4/14/2026 05:06:07 a"))[0],
        T + 30 * day
    );
    assert_eq!(times_by(Rules::default(), "03/03/2026 05:06:07 a"), [T - day]);
    let (events, tally) = parse(&first);
    assert_eq!((events[0].time, tally.unsettled), (ARRIVAL, 5_000));
    assert!(tally.warnings(0)[0].contains("--date-order"));
    let given = |order, text| times_by(Rules { date_order: Some(order), ..Rules::default() }, text);
    assert_eq!(
        [given(DateOrder::Mdy, "3/4/26 5:06:07 a"), given(DateOrder::Ymd, "26/03/04 05:06:07 a")],
        [[T]; 2]
    );
}
