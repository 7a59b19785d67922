//! What footers tell of a block's fields and of their distinct values.

mod common;

use std::collections::BTreeMap;

use common::*;
use fastrand::Rng;
use kerf_segment::*;

/// A block whose events are each one value of the field `f`.
fn block_of(values: impl Iterator<Item = String>, escaped: bool) -> Stored {
    let event = |value: String| Plain {
        spans: vec![("f".into(), 0, value.len(), escaped)],
        raw: value.into(),
        time: 0,
        added: Vec::new(),
    };
    Stored::new(values.map(event).collect())
}

fn cardinality(stored: &Stored) -> Cardinality {
    stored.whole().unwrap().info().cardinality("f").unwrap().unwrap()
}

#[test]
fn a_union_is_estimated_within_its_standard_error() {
    let mut squares = Vec::new();
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (mut union, mut start, mut end) = (Cardinality::default(), 0, 0);
        // Blocks that are listed and blocks that are sketched, each overlapping the one before.
        for len in [300, 20, rng.u32(300..4000), 50, rng.u32(100..2000)] {
            let values = (start..start + len).map(|value| format!("{seed}-{value}"));
            union.merge(&cardinality(&block_of(values, false)));
            (start, end) = (start + len / 2, end.max(start + len));
        }
        assert!((union.at_least()..=union.at_most()).contains(&end.into()), "seed {seed}");
        squares.push(((union.estimate() as f64 - f64::from(end)) / union.standard_error()).powi(2));
    }
    let errors = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!((0.5..1.3).contains(&errors), "{errors}");
}

#[test]
fn listed_values_are_counted_exactly_until_they_are_many() {
    let mut union = Cardinality::default();
    for block in 0..200 {
        let values = (block * 30..block * 30 + 60).map(|value| value.to_string());
        union.merge(&cardinality(&block_of(values, false)));
        if block == 99 {
            assert_eq!((union.estimate(), union.standard_error()), (3030, 0.0));
        }
    }
    assert!(union.standard_error() > 0.0 && union.estimate().abs_diff(6030) < 1500);
}

#[test]
fn a_value_counts_once_however_it_is_spelled_or_stored() {
    let plain = || (0..500).map(|value| format!("a{value}"));
    let escaped = (0..500).map(|value| format!(r"\u0061{value}"));
    let once = cardinality(&block_of(plain(), false));
    assert_eq!((once.estimate(), once.standard_error()), (500, 0.0));
    let twice = block_of(plain().chain(escaped), true);
    assert_eq!(cardinality(&twice), once);
    assert_eq!(cardinality(&twice.compacted(Some(Compression::High))), once);

    let mut union = once.clone();
    union.merge(&cardinality(&block_of((0..500).map(|value| value.to_string()), false)));
    // Once more, so that the estimate is not held down by the sum of the blocks' counts.
    union.merge(&once);
    let estimate = union.estimate();
    for first in (0..500).step_by(50) {
        union.merge(&cardinality(&block_of(plain().skip(first).take(50), false)));
    }
    assert_eq!(union.estimate(), estimate);
    // The hash is part of the format.
    assert_eq!(estimate, 1102);
}

#[test]
fn a_sketch_adds_little_to_a_footer() {
    let footer_bytes = |values: u32, width: usize| {
        let stored = block_of((0..values).map(|value| format!("v{value:0width$}")), false);
        stored.meta.footer_range().count()
    };
    assert!(footer_bytes(10, 200) < footer_bytes(1, 1) + 30);
    assert!(footer_bytes(4000, 8) < footer_bytes(1, 1) + 100);
}

#[test]
fn every_field_is_named_with_its_count() {
    let mut rare_blocks = 0;
    for seed in seeds(100) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(events(&mut rng)).compacted(some_setting(&mut rng));
        let mut right: BTreeMap<String, u32> = BTreeMap::new();
        for (name, _) in stored.rows.iter().flat_map(|(_, event)| event.fields()) {
            *right.entry(name).or_default() += 1;
        }
        let info = stored.whole().unwrap().info().clone();
        let pieces = stored.pieces(info.rare_field_extents().into_iter().map(|it| it.range));
        let block = Block::new(info.into(), pieces);
        let mut names = BTreeMap::new();
        let count = |name: &str, _: &[u8]| *names.entry(name.to_owned()).or_default() += 1;
        block.each_rare_field(&Mask::all(block.rows()), count).unwrap();
        let FieldNames { counts, has_rare } = block.info().field_names();
        assert!(has_rare || names.is_empty(), "seed {seed}");
        let absent = block.info().cardinality("absent").unwrap();
        assert_eq!(absent, (!has_rare).then(Cardinality::default), "seed {seed}");
        rare_blocks += u32::from(has_rare);
        names.extend(counts.into_iter().map(|(name, count)| (name.into(), count)));
        assert_eq!(names, right, "seed {seed}");
    }
    assert!(rare_blocks > 0);
}
