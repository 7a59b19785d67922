//! Blocks that are long enough to be split in many batches, whose formats change on the way.

mod common;

use common::*;
use fastrand::Rng;
use kerf_segment::*;

/// Several formats after one another, with times that overlap, and events that repeat in bursts.
fn changing_events(rng: &mut Rng) -> Vec<Plain> {
    let mut events = Vec::new();
    for _ in 0..3 {
        let (most_copies, delay) =
            ([1, 6][rng.usize(0..2)], (events.len() as i64) << [0, 30][rng.usize(0..2)]);
        for mut event in so_many_events(rng, 7000 / most_copies) {
            event.time += delay;
            events.extend(std::iter::repeat_n(event, rng.usize(1..=most_copies)));
        }
    }
    events
}

#[test]
fn every_event_and_field_comes_back_and_no_filter_prunes_it() {
    for seed in seeds(12) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(changing_events(&mut rng));
        let block = stored.whole().unwrap();
        let rebuilt = block.events(&Mask::all(block.rows())).unwrap();
        assert_eq!(rebuilt.len(), stored.rows.len());
        for (event, (sequence, plain)) in rebuilt.into_iter().zip(&stored.rows) {
            let mut fields: Vec<_> =
                event.fields.into_iter().map(|(name, value)| (name.to_string(), value)).collect();
            fields.sort();
            assert_eq!(
                (event.id.sequence, &event.raw, fields),
                (*sequence, &plain.raw, plain.fields()),
                "seed {seed}"
            );
        }
        for _ in 0..150 {
            let plain = &stored.rows[rng.usize(..stored.rows.len())].1;
            for text in plain.texts() {
                // So short that each gram is tested.
                for piece in text.windows(8).chain(text.windows(5)) {
                    let probe = Probe::Text(Needle::new(piece, Case::Exact));
                    assert!(stored.may_match(probe), "seed {seed}, `{}`", piece.escape_ascii());
                }
            }
        }
    }
}

#[test]
fn a_name_keeps_its_column_when_rare_ones_come_later() {
    let event = |index: usize| {
        let name = if index < 9000 { "early".into() } else { format!("late{}", index % 1000) };
        let raw =
            format!("a line that is long enough to fill a batch, number {index}").into_bytes();
        Plain { spans: vec![(name, 2, 6, false)], raw, time: 0, added: Vec::new() }
    };
    let block = Stored::new((0..12_000).map(event).collect()).whole().unwrap();
    assert_eq!(block.info().summary("early").unwrap().unwrap().count, 9000);
    assert!(block.info().field_names().has_rare);
    assert_eq!(block.field("late999").unwrap().present().rows(), [9999, 10_999, 11_999]);
}

#[test]
fn a_backslash_means_what_each_event_says_whichever_comes_first() {
    for escaped in [[false, true], [true, false]] {
        let event = |index: usize| {
            let (raw, is_escaped) = match index {
                0 | 1 => (br"a\nb".to_vec(), escaped[index]),
                9000 | 9001 => (br"a\nb".to_vec(), escaped[index - 9000]),
                _ => (format!("{index:040}").into_bytes(), false),
            };
            Plain {
                spans: vec![("path".into(), 0, raw.len(), is_escaped)],
                raw,
                time: 0,
                added: Vec::new(),
            }
        };
        for first in [0, 1, 2] {
            let stored = Stored::new((first..10_000).map(event).collect());
            let (field, all) =
                (stored.whole().unwrap().field("path").unwrap(), Mask::all(stored.rows.len()));
            let right: Strings =
                stored.rows.iter().filter_map(|(_, it)| it.field("path")).collect();
            assert!(field.texts(&all).unwrap() == right, "{escaped:?} from {first}");
        }
    }
}

#[test]
fn runs_spell_the_values_of_their_rows() {
    let mut checked = 0;
    for seed in seeds(6) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(changing_events(&mut rng)).compacted(some_setting(&mut rng));
        let block = stored.whole().unwrap();
        for name in block.info().field_names().counts.into_keys() {
            let field = block.field(name).unwrap();
            let Some((starts, keys)) = field.runs().unwrap() else { continue };
            let (mut keys, mut key) = (spell(keys).into_iter(), None);
            for (at, text) in field.texts(field.present()).unwrap().iter().enumerate() {
                key = if starts.get(at) { keys.next() } else { key };
                assert_eq!(key.as_deref(), Some(text), "seed {seed}, {name}");
            }
            assert_eq!(keys.next(), None);
            checked += 1;
        }
    }
    assert!(checked > 0);
}
