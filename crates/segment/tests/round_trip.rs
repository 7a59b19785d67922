//! What is written comes back, or reading it is an error.

mod common;

use common::*;
use fastrand::Rng;
use kerf_segment::*;

fn assert_round_trips(stored: &Stored, within: &Mask, seed: u64) {
    let events = stored.whole().unwrap().events(within).unwrap();
    assert_eq!(events.len(), within.count());
    for (event, row) in events.into_iter().zip(within.iter()) {
        let (sequence, plain) = &stored.rows[row];
        assert_eq!(
            event.raw.escape_ascii().to_string(),
            plain.raw.escape_ascii().to_string(),
            "seed {seed}"
        );
        assert_eq!(event.id, EventId { time: plain.time, sequence: *sequence }, "seed {seed}");
        let mut fields: Vec<_> =
            event.fields.into_iter().map(|(name, value)| (name.to_string(), value)).collect();
        fields.sort();
        assert_eq!(fields, plain.fields(), "seed {seed}");
    }
}

fn bare(raw: Vec<u8>, time: i64) -> Plain {
    Plain { raw, time, spans: Vec::new(), added: Vec::new() }
}

#[test]
fn events_come_back_byte_for_byte() {
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(events(&mut rng)).compacted(some_setting(&mut rng));
        assert_eq!(verify(stored.bytes.clone(), &stored.meta), Ok(()));
        assert_round_trips(&stored, &some_rows(&mut rng, stored.rows.len()), seed);
    }
}

#[test]
fn any_bytes_at_any_time_come_back() {
    for seed in seeds(300) {
        let mut rng = Rng::with_seed(seed);
        let alphabet: Vec<u8> = match seed % 3 {
            0 => (0..=255).collect(),
            1 => b"0019.-\0 ".to_vec(),
            _ => b"01afAF- x".to_vec(),
        };
        let longest = rng.usize(1..40);
        let event = |_| {
            let raw = (0..rng.usize(0..longest))
                .map(|_| alphabet[rng.usize(0..alphabet.len())])
                .collect();
            bare(raw, [i64::MIN, i64::MAX, 0, rng.i64(..)][rng.usize(0..4)])
        };
        let stored = Stored::new((0..1 + seed * 7 % 500).map(event).collect())
            .compacted(some_setting(&mut rng));
        assert_round_trips(&stored, &Mask::all(stored.rows.len()), seed);
    }
}

#[test]
fn events_larger_than_a_chunk_come_back() {
    let mut rng = Rng::with_seed(1);
    let numbers = |rng: &mut Rng| {
        (0..100_000).flat_map(|_| format!("{} ", rng.u16(..)).into_bytes()).collect()
    };
    let noise = (0..400_000).map(|_| rng.u8(..)).collect();
    let mut stored =
        Stored::new(vec![bare(numbers(&mut rng), 2), bare(noise, 1), bare(numbers(&mut rng), 3)]);
    for setting in SETTINGS {
        stored = stored.compacted(setting);
        assert_round_trips(&stored, &Mask::all(3), 1);
    }
}

#[test]
fn a_moment_is_found_from_one_page_of_times() {
    let stored =
        Stored::new((0..20_000).map(|index| bare(b"tick".to_vec(), index / 3 * 10)).collect());
    let info = stored.whole().unwrap().info().clone();
    for time in [-5, 0, 1, 13_650, 13_651, 27_300, 66_660, 66_661] {
        let pieces = stored.pieces(info.extent_at(time).map(|extent| extent.range));
        let row = Block::new(info.clone().into(), pieces).first_row_at(time);
        assert_eq!(row, Ok(stored.rows.partition_point(|(_, event)| event.time < time)), "{time}");
    }
}

#[test]
fn every_changed_byte_is_noticed_and_never_misread() {
    let samples = (0..).map(|seed| events(&mut Rng::with_seed(seed)));
    for setting in SETTINGS {
        let events = samples.clone().find(|events| events.len() == 300).unwrap();
        assert_notices_changes(Stored::new(events).compacted(setting));
    }
}

fn assert_notices_changes(mut stored: Stored) {
    let (original, all) = (stored.bytes.clone(), Mask::all(stored.rows.len()));
    let right = stored.whole().unwrap().events(&all).unwrap();
    for at in 0..original.len() {
        let mut damaged = original.to_vec();
        damaged[at] ^= 1 << (at % 8);
        stored.bytes = damaged.into();
        assert!(verify(stored.bytes.clone(), &stored.meta).is_err(), "byte {at}");
        if let Ok(events) = stored.whole().and_then(|block| block.events(&all)) {
            assert_eq!(events, right, "byte {at}");
        }
    }
    assert!(verify(original.slice(..original.len() - 1), &stored.meta).is_err());
}

#[test]
fn a_newer_version_is_refused() {
    let mut stored = Stored::new(vec![bare(b"one".to_vec(), 0)]);
    let mut newer = stored.bytes.to_vec();
    let version_at = newer.len() - 8;
    newer[version_at] += 1;
    stored.bytes = newer.into();
    assert_eq!(stored.whole().err(), Some(Error::NewerVersion(VERSION + 1)));
}
