//! What the samples, the tests and the benchmark rely on.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use kerf_loggen::{Generator, Kind, Options};
use serde_json::Value;

const KINDS: [Kind; 3] = [Kind::Json, Kind::Access, Kind::Text];

fn written(options: &Options) -> String {
    let mut out = Vec::new();
    Generator::new(options).write_to(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_seed_decides_the_lines() {
    for kind in KINDS {
        let options = Options::new(kind, 200_000, 7);
        let text = written(&options);
        assert!(Generator::new(&options).eq(text.lines()));
        assert_ne!(text, written(&Options { seed: 8, ..options }));
    }
}

#[test]
fn the_last_line_reaches_the_size() {
    for kind in KINDS {
        assert_eq!(written(&Options::new(kind, 0, 1)), "");
        for bytes in [1, 1000, 300_000] {
            let text = written(&Options::new(kind, bytes as u64, 1));
            let last_line_bytes = text.lines().last().unwrap().len() + 1;
            assert!(
                (bytes..bytes + last_line_bytes).contains(&text.len()),
                "{kind:?}: {} of {bytes}",
                text.len()
            );
        }
    }
}

#[test]
fn json_events_fill_the_days_almost_in_order() {
    let options = Options { days: 2, ..Options::new(Kind::Json, 5_000_000, 1) };
    let events: Vec<Value> =
        Generator::new(&options).map(|line| serde_json::from_str(&line).unwrap()).collect();
    let times: Vec<Timestamp> =
        events.iter().map(|event| event["timestamp"].as_str().unwrap().parse().unwrap()).collect();

    let (first, last) = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
    assert_eq!(first, options.end - SignedDuration::from_hours(48));
    assert!((options.end - SignedDuration::from_hours(1)..options.end).contains(&last));
    let late = times.windows(2).filter(|pair| pair[1] < pair[0]).count();
    assert!((1..times.len() / 20).contains(&late), "{late} late events");

    let in_hour = |hour| times.iter().filter(|time| time.as_second() / 3600 % 24 == hour).count();
    assert!(in_hour(15) > 2 * in_hour(3));
    let traces: HashSet<_> =
        events.iter().map(|event| event["trace_id"].as_str().unwrap()).collect();
    assert_eq!(events.len() / traces.len(), 4);
}
