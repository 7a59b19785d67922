//! Merges keep every event with its id and fields, and packs keep every filter.

mod common;

use std::sync::Arc;

use bytes::Bytes;
use common::*;
use fastrand::Rng;
use kerf_segment::*;

fn read_blocks(object: Bytes, meta: &SegmentMeta, first_sequence: u64) -> Vec<Vec<Event>> {
    let footer = object.slice(meta.footer_range().start as usize..);
    let footer = Footer::read(&footer, meta, first_sequence).unwrap();
    let read = |block| {
        let block =
            Block::new(Arc::new(footer.block(block).unwrap()), Pieces::whole(object.clone()));
        let mut events = block.events(&Mask::all(block.rows())).unwrap();
        assert!(events.iter().all(|event| block.info().sequences().contains(&event.id.sequence)));
        events.iter_mut().for_each(|event| event.fields.sort());
        events
    };
    (0..meta.blocks as usize).map(read).collect()
}

fn read_back(writer: SegmentWriter) -> Vec<Vec<Event>> {
    if writer.is_empty() {
        return Vec::new();
    }
    let first_sequence = writer.first_sequence();
    let (object, meta) = writer.finish();
    assert_eq!(verify(object.clone().into(), &meta), Ok(()));
    read_blocks(object.into(), &meta, first_sequence)
}

#[test]
fn passes_that_divide_the_events_give_each_once() {
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let (mut merge, mut expected) = (Merge::default(), Vec::new());
        for input in 0..rng.u64(1..6) {
            let mut events = events(&mut rng);
            for event in events.iter_mut().filter(|_| input % 2 == 0) {
                event.added.push(("#host".into(), vec![rng.u8(b'a'..b'd')]));
            }
            let Stored { bytes, meta, .. } = Stored::new(events);
            let first_sequence = (7 - input) << rng.u32(10..12) << (input * 8);
            expected.extend(read_blocks(bytes.clone(), &meta, first_sequence).concat());
            merge.add(bytes, &meta, first_sequence).unwrap();
        }
        expected.sort_by_key(|event| event.id);

        let cut = expected[rng.usize(..expected.len())].id.time;
        let host = |is_among| {
            Some(TagTest { name: "#host".into(), values: vec![b"a".into(), b"c".into()], is_among })
        };
        let selections = [
            (i64::MIN..=cut - 1, None),
            (cut..=i64::MAX, host(true)),
            (cut..=i64::MAX, host(false)),
        ];
        let block_bytes = [2_000, 30_000, BLOCK_BYTES][rng.usize(..3)];
        let compression = [Compression::Fast, Compression::High][rng.usize(..2)];
        let passes = selections.map(|(times, tag)| {
            read_back(write(&merge, Selection { times, tag }, block_bytes, compression)).concat()
        });
        assert!(passes[0].iter().all(|event| event.id.time < cut), "seed {seed}");
        let has_host = |event: &Event| {
            event.fields.iter().any(|(name, value)| &**name == "#host" && value != b"b")
        };
        assert!(passes[1].iter().all(has_host) && !passes[2].iter().any(has_host), "seed {seed}");
        let mut merged = passes.concat();
        merged.sort_by_key(|event| event.id);
        assert!(merged == expected, "seed {seed}");
    }
}

fn line(time: i64, raw: String) -> Plain {
    Plain { raw: raw.into(), time, spans: Vec::new(), added: Vec::new() }
}

#[test]
fn inputs_that_all_overlap_become_full_blocks_that_do_not() {
    let (mut rng, mut merge) = (Rng::with_seed(1), Merge::default());
    for input in 0..20 {
        let events = (0..1000)
            .map(|_| line(rng.i64(0..500), "the same forty bytes, again and again...".into()));
        let Stored { bytes, meta, .. } = Stored::new(events.collect());
        merge.add(bytes, &meta, input * 1000).unwrap();
    }
    let blocks = read_back(write(&merge, Selection::ALL, 100_000, Compression::Fast));
    assert_eq!(blocks.len(), 9);
    assert!(blocks.concat().is_sorted_by_key(|event| event.id));
}

#[test]
fn interleaved_sources_cost_few_bits_of_sequence_numbers() {
    let mut rng = Rng::with_seed(1);
    let mut times: Vec<Vec<i64>> = vec![Vec::new(); 4];
    (0..8000).for_each(|time| times[rng.usize(..4)].push(time));
    let mut merge = Merge::default();
    for (input, times) in (0..).zip(times) {
        let events = times.into_iter().map(|time| line(time, "tick".into()));
        let Stored { bytes, meta, .. } = Stored::new(events.collect());
        merge.add(bytes, &meta, input * 1_000_003).unwrap();
    }
    for (compression, bits_each) in [(Compression::Fast, 6), (Compression::High, 4)] {
        let bytes = write(&merge, Selection::ALL, BLOCK_BYTES, compression).stored_bytes();
        assert!(bytes < 1000 * bits_each + 500, "{compression:?}: {bytes}");
    }
}

#[test]
fn high_compression_shrinks_prose() {
    let mut rng = Rng::with_seed(1);
    let words: Vec<String> =
        (0..300).map(|_| (0..rng.usize(2..9)).map(|_| rng.lowercase()).collect()).collect();
    let mut sentence = |time| {
        let picked: Vec<&str> = (0..rng.usize(5..40)).map(|_| &*words[rng.usize(..300)]).collect();
        line(time, picked.join(" "))
    };
    let fast = Stored::new((0..2000).map(&mut sentence).collect()).compacted(SETTINGS[1]);
    let fast_bytes = fast.bytes.len();
    assert!(fast.compacted(SETTINGS[2]).bytes.len() < fast_bytes * 3 / 4);
}

#[test]
fn fields_that_were_rare_in_each_input_are_stored_once() {
    let mut rng = Rng::with_seed(1);
    let wide = |time| {
        let mut event = line(time, String::new());
        for key in 0..300 {
            event.raw.extend(format!(" k{key}=").bytes());
            let start = event.raw.len();
            event.raw.extend(rng.u32(..).to_string().bytes());
            event.spans.push((format!("k{key}"), start, event.raw.len(), false));
        }
        event
    };
    let mut events: Vec<Plain> = (0..400).map(wide).collect();
    let mut at_once = SegmentWriter::new();
    at_once.push(encode(&events));
    let mut merge = Merge::default();
    while !events.is_empty() {
        let Stored { bytes, meta, .. } = Stored::new(events.split_off(events.len() - 4));
        merge.add(bytes, &meta, events.len() as u64).unwrap();
    }
    let merged = write(&merge, Selection::ALL, BLOCK_BYTES, Compression::Fast);
    assert!(merged.stored_bytes() <= at_once.stored_bytes() * 21 / 20);
}

/// Each filter's layout, and the parts of the object that it is in.
type Placed = (FilterLayout, Vec<Pieces>);

fn pack(filters: &[Placed], part_bytes: u64) -> Vec<Placed> {
    let pack =
        Pack::plan(&filters.iter().map(|(layout, _)| layout).collect::<Vec<_>>(), part_bytes);
    let fill = |mut part: PackPart| {
        for (slot, (from, parts)) in filters.iter().enumerate() {
            for FilterRange { part: source, range } in part.reads(from).collect::<Vec<_>>() {
                let mut read = Pieces::default();
                read.add(range.start, parts[source].slice(range).unwrap());
                part.copy(slot, from, source, &read).unwrap();
            }
        }
        Pieces::whole(part.finish().into())
    };
    let parts: Vec<Pieces> = pack.parts().map(fill).collect();
    let bytes: u64 = pack.layouts().iter().map(FilterLayout::stored_bytes).sum();
    assert_eq!(parts.iter().map(Pieces::held_bytes).sum::<u64>(), bytes);
    pack.layouts().iter().map(|layout| (layout.clone(), parts.clone())).collect()
}

#[test]
fn a_filter_answers_the_same_from_any_pack() {
    for seed in seeds(20) {
        let mut rng = Rng::with_seed(seed);
        let mut ids = Vec::new();
        let segment = |_| {
            let mut writer = SegmentWriter::new();
            for _ in 0..rng.usize(1..4) {
                let count = [1, 30, 3000][rng.usize(..3)];
                let own: Vec<String> =
                    (0..count).map(|_| format!("{:032x}", rng.u128(..))).collect();
                writer.push(encode(&own.iter().map(|id| line(0, id.clone())).collect::<Vec<_>>()));
                ids.push(own[0].clone());
            }
            let (object, meta) = writer.finish();
            (meta.filters, vec![Pieces::whole(object.into())])
        };
        let inline: Vec<Placed> = (0..6).map(segment).collect();
        let sizes = [5_000, 40_000, 1 << 30];
        let once = [
            pack(&inline[..2], sizes[rng.usize(..3)]),
            pack(&inline[2..5], sizes[rng.usize(..3)]),
            inline[5..].to_vec(),
        ]
        .concat();
        let twice = pack(&once, sizes[rng.usize(..3)]);

        for id in ids {
            let sieve = Sieve::new(&Probe::Text(Needle::new(id.as_bytes(), Case::Exact)));
            let answer = |(layout, parts): &Placed| {
                sieve.may_match(layout, parts).unwrap().iter().collect::<Vec<_>>()
            };
            let right: Vec<_> = inline.iter().map(answer).collect();
            assert!(right.iter().any(|blocks| !blocks.is_empty()));
            assert_eq!(once.iter().map(answer).collect::<Vec<_>>(), right, "seed {seed}");
            assert_eq!(twice.iter().map(answer).collect::<Vec<_>>(), right, "seed {seed}");
        }
    }
}
