//! Every fast path gives what a plain scan gives, and no filter prunes a match.

mod common;

use std::cell::Cell;
use std::collections::BTreeSet;

use common::*;
use fastrand::Rng;
use kerf_segment::*;

fn holds(text: &[u8], needle: &[u8], case: Case) -> bool {
    let fold = |text: &[u8]| -> Vec<u8> {
        let chunk = |chunk: std::str::Utf8Chunk| {
            [
                chunk
                    .valid()
                    .replace('\u{17f}', "s")
                    .replace('\u{212a}', "k")
                    .to_ascii_lowercase()
                    .as_bytes(),
                chunk.invalid(),
            ]
            .concat()
        };
        if case == Case::Any { text.utf8_chunks().flat_map(chunk).collect() } else { text.to_vec() }
    };
    let (text, needle) = (fold(text), fold(needle));
    needle.is_empty() || text.windows(needle.len()).any(|window| window == needle)
}

/// A piece of `text` from anywhere, so that most lie across the edge of a field, a number or a word.
fn needle_from(rng: &mut Rng, text: &[u8]) -> (Vec<u8>, Case) {
    let start = rng.usize(0..=text.len());
    let longest = [3, 8, 20, 120][rng.usize(0..4)];
    let mut needle = text[start..text.len().min(start + rng.usize(1..=longest))].to_vec();
    if rng.u8(0..8) == 0 && !needle.is_empty() {
        let at = rng.usize(0..needle.len());
        needle[at] = b"0 aK"[rng.usize(0..4)];
    }
    if rng.u8(0..3) == 0 && str::from_utf8(&needle).is_ok() {
        return (needle.to_ascii_uppercase(), Case::Any);
    }
    (needle, Case::Exact)
}

#[test]
fn free_text_agrees_with_a_plain_scan() {
    for seed in seeds(250) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(events(&mut rng)).compacted(some_setting(&mut rng));
        let texts: Vec<_> = stored.rows.iter().map(|(_, event)| event.texts()).collect();
        for round in 0..25 {
            let own = &texts[rng.usize(0..texts.len())];
            let source = if rng.bool() { &own[0] } else { &own[rng.usize(0..own.len())] };
            let (bytes, case) = if round == 0 {
                (b"only-in-a-tag".to_vec(), Case::Exact)
            } else {
                needle_from(&mut rng, source)
            };
            let context = format!("seed {seed}, {case:?} `{}`", bytes.escape_ascii());
            let (needle, within) = (Needle::new(&bytes, case), some_rows(&mut rng, texts.len()));
            let right = Mask::from_fn(texts.len(), |row| {
                within.get(row) && texts[row].iter().any(|text| holds(text, &bytes, case))
            });

            let planned =
                stored.open(&Needs { text: vec![needle.clone()], ..Needs::default() }).unwrap();
            let found = match planned.containing(&needle, &within) {
                Err(Error::NotFetched) => stored.whole().unwrap().containing(&needle, &within),
                found => found,
            };
            assert_eq!(found.as_ref(), Ok(&right), "{context}");
            assert!(!right.any() || stored.may_match(Probe::Text(needle.clone())), "{context}");
            if round < 3 {
                assert_eq!(
                    stored
                        .whole()
                        .unwrap()
                        .text_matching(&within, round == 1, &|text: &[u8]| needle.is_in(text)),
                    Ok(right),
                    "{context}"
                );
            }
        }
    }
}

/// Tests for some ASCII, and counts the texts that it has to see whole.
struct Holding(Vec<u8>, Automaton, Cell<usize>);

impl Holding {
    fn new(wanted: &[u8]) -> Self {
        let state = |matched: usize| {
            let next = |byte: usize| {
                let read = [&wanted[..matched], &[byte as u8]].concat();
                match (0..=read.len()).rfind(|&len| read.ends_with(&wanted[..len])).unwrap() {
                    len if len == wanted.len() => Automaton::PASSED,
                    len => Automaton::START + len as State,
                }
            };
            (std::array::from_fn(next), Automaton::FAILED)
        };
        Self(wanted.into(), Automaton::new((0..wanted.len()).map(state)), Cell::new(0))
    }
}

impl TextTest for Holding {
    fn accepts(&self, text: &[u8]) -> bool {
        self.2.update(|seen| seen + 1);
        holds(text, &self.0, Case::Exact)
    }

    fn automaton(&self) -> Option<&Automaton> {
        Some(&self.1)
    }
}

#[test]
fn an_automaton_agrees_with_a_plain_scan_and_spares_most_texts() {
    let (mut tested, mut seen_whole) = (0, 0);
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(events(&mut rng)).compacted(some_setting(&mut rng));
        for _ in 0..8 {
            let fields = stored.rows[rng.usize(0..stored.rows.len())].1.fields();
            let (name, example) = &fields[rng.usize(0..fields.len())];
            let (wanted, _) = needle_from(&mut rng, example);
            if wanted.is_empty() || !wanted.is_ascii() {
                continue;
            }
            let (test, within) = (Holding::new(&wanted), some_rows(&mut rng, stored.rows.len()));
            let rows_with = |text: &dyn Fn(usize) -> Option<Vec<u8>>| {
                let has = |row| text(row).is_some_and(|text| holds(&text, &wanted, Case::Exact));
                Ok(Mask::from_fn(within.len(), |row| within.get(row) && has(row)))
            };
            let context = format!("seed {seed}, {name}, `{}`", wanted.escape_ascii());
            let (block, event) = (stored.whole().unwrap(), |row: usize| &stored.rows[row].1);
            let in_field = block.field(name).unwrap().passing(&within, &test);
            assert_eq!(in_field, rows_with(&|row| event(row).field(name)), "{context}");
            test.2.set(0);
            let in_raw = block.raw_matching(&within, &test);
            assert_eq!(in_raw, rows_with(&|row| event(row).texts().first().cloned()), "{context}");
            (tested, seen_whole) = (tested + within.count(), seen_whole + test.2.get());
        }
    }
    assert!(seen_whole * 2 < tested, "{seen_whole} of {tested}");
}

#[test]
fn fields_agree_with_a_plain_scan() {
    for seed in seeds(250) {
        let mut rng = Rng::with_seed(seed);
        let stored = Stored::new(events(&mut rng)).compacted(some_setting(&mut rng));
        for _ in 0..6 {
            let fields = stored.rows[rng.usize(0..stored.rows.len())].1.fields();
            let (name, example) = &fields[rng.usize(0..fields.len())];
            let context = format!("seed {seed}, {name} = `{}`", example.escape_ascii());
            let values: Vec<_> = stored.rows.iter().map(|(_, event)| event.field(name)).collect();
            let within = some_rows(&mut rng, values.len());
            let rows_where = |test: &dyn Fn(&[u8]) -> bool| {
                Ok(Mask::from_fn(values.len(), |row| {
                    within.get(row) && values[row].as_deref().is_some_and(test)
                }))
            };
            let block =
                stored.open(&Needs { fields: vec![name.clone()], ..Needs::default() }).unwrap();
            let field = block.field(name).unwrap();

            assert_eq!(
                field.equal_to(example, &within),
                rows_where(&|value| value == example),
                "{context}"
            );
            assert!(
                stored.may_match(Probe::All(vec![
                    Probe::Has(name.clone()),
                    Probe::Equals(name.clone(), example.clone())
                ])),
                "{context}"
            );
            let (bytes, case) = needle_from(&mut rng, example);
            let needle = Needle::new(&bytes, case);
            assert_eq!(
                field.containing(&needle, &within),
                rows_where(&|value| holds(value, &bytes, case)),
                "{context}"
            );
            assert!(
                !holds(example, &bytes, case) || stored.may_match(Probe::Text(needle)),
                "{context}"
            );
            let is_even = |value: &[u8]| value.len().is_multiple_of(2);
            assert_eq!(field.matching(&within, &is_even), rows_where(&is_even), "{context}");

            let wanted: Vec<Vec<u8>> =
                within.iter().filter_map(|row| values[row].clone()).collect();
            assert_eq!(spell(field.keys(&within).unwrap()), wanted, "{context}");
            let set =
                |texts: Vec<Vec<u8>>| texts.into_iter().collect::<std::collections::BTreeSet<_>>();
            assert_eq!(
                set(spell(field.distinct(&within).unwrap())),
                set(wanted.clone()),
                "{context}"
            );

            let bound = Number::parse(example).unwrap_or(Number::Float(12.5));
            for order in
                [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater]
            {
                let right = rows_where(&|value| {
                    Number::parse(value).is_some_and(|number| number.compare(&bound) == order)
                });
                assert_eq!(
                    field.comparing(&within, bound, &|own| own == order),
                    right,
                    "{context}"
                );
            }
            let (numeric, numbers) = field.numbers(&within).unwrap();
            let numbers = match numbers {
                Numbers::Mixed(numbers) => numbers,
                Numbers::Scaled { mantissas, scale } => {
                    mantissas.iter().map(|&mantissa| Number::Scaled { mantissa, scale }).collect()
                }
            };
            assert_eq!(
                Ok(numeric),
                rows_where(&|value| Number::parse(value).is_some()),
                "{context}"
            );
            assert!(
                numbers
                    .iter()
                    .zip(wanted.iter().filter_map(|value| Number::parse(value)))
                    .all(|(a, b)| a.compare(&b).is_eq()),
                "{context}"
            );

            if let Some(cardinality) = block.info().cardinality(name).unwrap() {
                let distinct = values.iter().flatten().collect::<BTreeSet<_>>().len() as u64;
                let bounds = cardinality.at_least()..=cardinality.at_most();
                assert!(bounds.contains(&distinct), "{context}");
                // Only a field in several columns, which has no summary, is not counted exactly.
                let is_one_column = block.info().summary(name).unwrap().is_some();
                assert!(!is_one_column || bounds == (distinct..=distinct), "{context}");
            }
            if let Some(summary) = block.info().summary(name).unwrap() {
                assert_summarises(summary, values.into_iter().flatten().collect(), &context);
            }
        }
    }
}

fn assert_summarises(summary: Summary, values: Vec<Vec<u8>>, context: &str) {
    assert_eq!(summary.count as usize, values.len(), "{context}");
    let mut numbers: Vec<f64> =
        values.iter().filter_map(|value| Number::parse(value)).map(Number::to_f64).collect();
    numbers.sort_by(f64::total_cmp);
    let bounds = numbers.first().zip(numbers.last()).map(|(min, max)| (numbers.len(), *min, *max));
    assert_eq!(
        summary.numbers.map(|own| (own.count as usize, own.min.to_f64(), own.max.to_f64())),
        bounds,
        "{context}"
    );
    for (value, count) in summary.value_counts.into_iter().flatten() {
        assert_eq!(values.iter().filter(|own| **own == value).count(), count as usize, "{context}");
    }
}

#[test]
fn filters_prune_absent_ids_words_and_values() {
    assert_filters_prune(None, 30);
    assert_filters_prune(Some(Compression::High), 45);
}

fn assert_filters_prune(setting: Option<Compression>, short_needles_per_mille: usize) {
    let mut rng = Rng::with_seed(7);
    let mut id = || format!("{:032x}", rng.u128(..));
    let event = |index| {
        let raw = format!("u{index} request {} served", id()).into_bytes();
        let user_len = raw.iter().position(|&byte| byte == b' ').unwrap();
        Plain {
            raw,
            time: index,
            spans: vec![("user".into(), 0, user_len, false)],
            added: Vec::new(),
        }
    };
    let stored = Stored::new((0..5000).map(event).collect()).compacted(setting);
    let mut passed = |probe: &dyn Fn(String, usize) -> Probe| {
        (0..1000).filter(|&index| stored.may_match(probe(id(), index))).count()
    };
    let text = |text: &str| Probe::Text(Needle::new(text.as_bytes(), Case::Any));
    assert!(passed(&|id, _| text(&id)) <= 1);
    assert!(passed(&|id, _| text(&id[..13])) <= short_needles_per_mille);
    assert!(passed(&|_, index| Probe::Equals("user".into(), format!("x{index}").into())) <= 5);
    assert!(passed(&|_, index| Probe::Has(format!("field{index}"))) <= 5);
    assert!(!stored.may_match(text("deadlock")));
    assert!(stored.may_match(Probe::Any(vec![text("deadlock"), text("REQUEST")])));
}
