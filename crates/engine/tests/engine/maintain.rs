//! Compaction, retention and collection, one writer at a time. The simulation has them race.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use futures::executor::block_on;
use kerf_catalog::{Entry, Name, Store};
use kerf_engine::*;
use kerf_segment::Compression;

use crate::common::*;

const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// About 130 events to a block, and a few blocks to a segment.
const SMALL: Limits = Limits {
    block_bytes: 24 << 10,
    segment_bytes: 16 << 10,
    merge_bytes: 64 << 10,
    pack_part_bytes: 4 << 10,
    page_entries: 8,
    grace: 0,
    ..Limits::NATIVE
};

struct World {
    store: Bucket,
    host: TestHost,
    limits: Limits,
    rng: Rng,
    lines: Vec<String>,
}

impl World {
    fn new(limits: Limits, seed: u64) -> Self {
        Self {
            store: Bucket::default(),
            host: host(),
            limits,
            rng: Rng::with_seed(seed),
            lines: Vec::new(),
        }
    }

    /// Ingests events whose times are the present plus each of `offsets`.
    fn ingest(&mut self, offsets: impl IntoIterator<Item = i64>, tags: &[&str]) {
        let first = self.lines.len();
        for offset in offsets {
            let (millis, n, id) =
                ((self.host.now.get() + offset) / 1_000_000, self.lines.len(), self.rng.u64(..));
            self.lines.push(format!(
                r#"{{"ts":{millis},"n":{n},"msg":"request {id:016x} was served from the cache"}}"#
            ));
        }
        let tags = tags.iter().map(|tag| tag.parse().unwrap()).collect();
        let options = IngestOptions { tags, limits: self.limits, ..IngestOptions::default() };
        ingest_with(&self.store, &self.host, options, &self.lines[first..].join("\n"), usize::MAX)
            .unwrap();
    }

    fn ingest_now(&mut self, events: usize) {
        self.ingest(vec![0; events], &[]);
    }

    fn wait(&self, span: i64) {
        self.host.now.set(self.host.now.get() + span);
    }

    fn set(&self, name: &str, value: &str) {
        let setting = parse_setting(name, Some(value)).unwrap();
        block_on(configure((&self.store).into(), &self.host, vec![setting])).unwrap();
    }

    fn tidy(&self, pace: Pace) -> Vec<Step> {
        tidy(&self.store, &self.host, self.limits, pace)
    }

    fn search(&self, request: SearchRequest) -> Answer {
        search(&self.store, request, AMPLE).unwrap()
    }

    /// The numbers of the events that are there.
    fn numbers(&self) -> Vec<usize> {
        let mut numbers: Vec<usize> =
            self.search(request("")).column("n").iter().map(|n| n.parse().unwrap()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn assert_holds(&self, numbers: Range<usize>) {
        assert_eq!(self.numbers(), numbers.collect::<Vec<_>>());
    }

    fn info(&self) -> Info {
        block_on(info((&self.store).into(), &self.host)).unwrap()
    }

    fn assert_whole_and_bare(&self) {
        assert_eq!(block_on(check(&self.store, 0, u64::MAX, &|_, _| {})).unwrap().problems, []);
        let entries = entries(&self.store);
        let packs = entries.iter().filter_map(Entry::pack_object).flat_map(|pack| pack.keys());
        let pages = head(&self.store).pages.into_iter().map(|page| page.name.page_key());
        let listed: BTreeSet<String> = entries
            .iter()
            .map(Entry::key)
            .chain(packs)
            .chain(pages)
            .chain(["head".into()])
            .collect();
        assert_eq!(listed, self.store.objects.keys().into_iter().collect());
    }
}

#[test]
fn no_answer_changes_and_a_cursor_goes_on() {
    for seed in 0..12 {
        let mut world = World::new(SMALL, seed);
        let mut rng = Rng::with_seed(seed);
        for _ in 0..12 {
            for _ in 0..rng.usize(1..10) {
                let spread = [1, MINUTE, 30 * DAY][rng.usize(..3)];
                let count = [1, 20, 400][rng.usize(..3)];
                let offsets: Vec<i64> =
                    (0..count).map(|_| rng.i64(-spread..spread / 4 + 1)).collect();
                world.ingest(offsets, &[["host=a", "host=b", "zone=1"][rng.usize(..3)]]);
                world.wait([SECOND, HOUR, 3 * DAY][rng.usize(..3)]);
            }
            if rng.u8(..8) == 0 {
                world.set("compression", ["fast", "high"][rng.usize(..2)]);
            }
            let id = &world.lines[rng.usize(..world.lines.len())].split("request ").nth(1).unwrap()
                [..16];
            let queries =
                ["", id, "#host=b | count()", "groupBy([#host, #zone])", "sort(msg, limit=7)"];
            let answers = |world: &World| queries.map(|query| world.search(request(query)).rows);
            let before = answers(&world);
            let page = world.search(SearchRequest {
                limit: Some(before[0].len() as u64 / 2 + 1),
                ..request("")
            });

            world.tidy(if rng.bool() { BY_HAND } else { Pace::Scheduled });
            assert!(answers(&world) == before, "seed {seed}");
            if page.cursor.is_some() {
                let rest = world.search(SearchRequest { cursor: page.cursor, ..request("") });
                assert!([page.rows, rest.rows].concat() == before[0], "seed {seed}");
            }
            world.assert_whole_and_bare();
        }
        assert!(!head(&world.store).pages.is_empty(), "seed {seed}");
    }
}

#[test]
fn a_walk_goes_on_when_compaction_removes_its_segments() {
    let mut world = World::new(SMALL, 1);
    (0..30).for_each(|_| world.ingest(0..300, &[]));
    let resources = Resources { threads: 1, memory_bytes: 1 << 20, is_guarded: false };
    let mut walk =
        block_on(Search::start(&world.store, request(""), resources, &|_, _| {})).unwrap();
    let mut numbers = Vec::new();
    while let Some(Page::Rows(rows)) = block_on(walk.next_page()).unwrap() {
        numbers.extend(
            rows.iter().map(|row| row.get("n").unwrap().to_string().parse::<usize>().unwrap()),
        );
        world.tidy(BY_HAND);
    }
    assert_eq!((numbers, walk.stats().restarts), ((0..9000).rev().collect(), 1));
}

#[test]
fn no_event_is_rewritten_more_than_four_times() {
    for (pace, events, interval) in
        [(Pace::Scheduled, 1, 30 * SECOND), (Pace::Scheduled, 5, HOUR), (BY_HAND, 2, MINUTE)]
    {
        let mut world =
            World::new(Limits { block_bytes: 256 << 10, segment_bytes: 128 << 10, ..SMALL }, 1);
        let (mut most_segments, mut rewritten_bytes) = (0, 0);
        for _ in 0..1500 {
            world.ingest_now(events);
            world.wait(interval);
            rewritten_bytes +=
                world.tidy(pace).iter().map(|step| step.compacted_raw_bytes).sum::<u64>();
            most_segments = most_segments.max(world.info().segments);
        }
        world.wait(8 * DAY);
        rewritten_bytes +=
            world.tidy(pace).iter().map(|step| step.compacted_raw_bytes).sum::<u64>();
        let (info, weeks) = (world.info(), (1500 * interval / (7 * DAY)) as u64);
        assert!(entries(&world.store).iter().all(|entry| entry.history.rewrites <= 4));
        assert!(rewritten_bytes <= 4 * info.raw_bytes, "{pace:?}: {rewritten_bytes} of {info:?}");
        assert!(
            most_segments <= 60 && info.segments <= 16 + weeks,
            "{pace:?}: {most_segments}, {info:?}"
        );
        world.assert_holds(0..1500 * events);
    }
}

#[test]
fn stragglers_and_backfills_do_not_widen_every_segment() {
    let mut world = World::new(SMALL, 1);
    for _ in 0..200 {
        world.ingest((0..60).map(|second| -second * SECOND).chain([-400 * DAY, 400 * DAY]), &[]);
        world.wait(MINUTE);
        world.tidy(Pace::Scheduled);
    }
    // Ten hosts' files of one earlier day, each from its first hour to its last.
    (0..10).for_each(|_| world.ingest((0..240).map(|step| step * 6 * MINUTE - 30 * DAY), &[]));
    world.tidy(BY_HAND);

    let blocks_read = |start: i64, span: i64| {
        let ranged =
            SearchRequest { start: Some(start), end: Some(start + span), ..request("count()") };
        let Answer { stats, .. } = world.search(ranged);
        (stats.events_matched, stats.blocks - stats.blocks_pruned)
    };
    let (events, blocks) = blocks_read(START + HOUR, MINUTE);
    assert!(events == 60 && blocks <= 3, "{events} in {blocks}");
    let (events, blocks) = blocks_read(world.host.now.get() - 30 * DAY + 5 * HOUR, HOUR);
    assert!(events == 100 && blocks <= 3, "{events} in {blocks}");
    assert!(world.info().segments <= 40, "{:?}", world.info());
}

#[test]
fn tags_prune_in_the_catalog_before_and_after_compaction() {
    let mut world = World::new(SMALL, 1);
    (0..40).for_each(|round| {
        world.ingest(vec![0; 100], &[["host=a", "host=b", "host=c", "host=d"][round % 4]])
    });
    for _ in 0..2 {
        let Answer { stats, .. } = world.search(request("#host=b | count()"));
        assert_eq!(stats.events_matched, 1000);
        assert!(stats.segments_pruned * 2 > stats.segments, "{stats:?}");
        let Answer { stats, .. } = world.search(request("#host=e | count()"));
        assert_eq!(stats.object_reads, 1 + head(&world.store).pages.len() as u64);
        world.tidy(BY_HAND);
    }
}

#[test]
fn a_tag_with_very_many_values_makes_no_more_segments() {
    let segments = [false, true].map(|is_tagged| {
        let mut world = World::new(SMALL, 1);
        for request in 0..400 {
            world.ingest([0; 3], &[&format!("request={}", if is_tagged { request } else { 0 })]);
            world.tidy(Pace::Scheduled);
        }
        world.tidy(BY_HAND);
        assert_eq!(
            world.search(request("#request=0 | count()")).stats.events_matched,
            if is_tagged { 3 } else { 1200 }
        );
        world.info().segments
    });
    assert!(segments[1] <= segments[0] + 1, "{segments:?}");
}

#[test]
fn nothing_expires_by_default() {
    let mut world = World::new(SMALL, 1);
    world.ingest([-9000 * DAY, 0], &[]);
    world.wait(9000 * DAY);
    world.tidy(BY_HAND);
    world.assert_holds(0..2);
}

#[test]
fn retention_counts_from_the_later_of_time_and_arrival() {
    let mut world = World::new(SMALL, 1);
    world.set("retention", "8d");
    world.ingest([-400 * DAY, 0, 20 * DAY], &[]);
    let holds_after = |span, numbers| {
        world.wait(span);
        world.tidy(Pace::Scheduled);
        world.assert_holds(numbers);
        world.assert_whole_and_bare();
    };
    holds_after(8 * DAY - SECOND, 0..3);
    holds_after(DAY + 2 * SECOND, 2..3);
    holds_after(19 * DAY - 2 * SECOND, 2..3);
    holds_after(2 * SECOND, 0..0);
}

#[test]
fn events_go_within_an_eighth_of_the_retention_after_their_time_from_pages_too() {
    let mut world = World::new(SMALL, 1);
    world.set("retention", "80h");
    let mut has_paged = false;
    for hour in 1..=200usize {
        world.ingest_now(if hour < 120 { 300 } else { 1 });
        world.wait(HOUR);
        world.tidy(Pace::Scheduled);
        has_paged |= !head(&world.store).pages.is_empty();
        let oldest = world.info().first_time.unwrap() * 1_000_000;
        let age = world.host.now.get() - oldest;
        assert!((80.min(hour as i64) * HOUR..=90 * HOUR).contains(&age), "{age} at {hour}");
    }
    assert!(has_paged && head(&world.store).pages.len() <= 1);
    world.assert_holds(world.numbers()[0]..world.lines.len());
    world.assert_whole_and_bare();
}

#[test]
fn a_size_limit_keeps_the_newest_and_most_of_what_it_may() {
    for is_set_first in [true, false] {
        let mut world =
            World::new(if is_set_first { SMALL } else { Limits { grace: 0, ..Limits::NATIVE } }, 1);
        world.set("retention_size", if is_set_first { "100KB" } else { "off" });
        for _ in 0..50 {
            world.ingest_now(300);
            world.wait(MINUTE);
            world.tidy(Pace::Scheduled);
        }
        world.tidy(BY_HAND);
        world.set("retention_size", "100KB");
        world.tidy(Pace::Scheduled);
        assert!((50_000..=100_000).contains(&world.info().stored_bytes), "{:?}", world.info());
        world.assert_holds(world.numbers()[0]..15_000);
        world.assert_whole_and_bare();
    }
}

#[test]
fn a_size_limit_drops_nothing_that_fits_once_compacted() {
    for pace in [Pace::Scheduled, BY_HAND] {
        let mut world = World::new(Limits { grace: 0, ..Limits::NATIVE }, 1);
        (0..600).for_each(|_| world.ingest_now(2));
        assert!(world.info().stored_bytes > 4 * 64_000);
        world.set("retention_size", "64KB");
        world.tidy(pace);
        world.assert_holds(0..1200);
    }
}

#[test]
fn very_many_broken_segments_hold_up_no_other() {
    let mut world = World::new(Limits { grace: 0, ..Limits::NATIVE }, 1);
    (0..300).for_each(|_| world.ingest_now(1));
    entries(&world.store)
        .iter()
        .step_by(2)
        .for_each(|entry| block_on(world.store.delete(&entry.key())).unwrap());
    world.tidy(BY_HAND);
    assert_eq!(world.info().segments, 151);
}

#[test]
fn a_check_in_steps_skips_nothing_while_compaction_reorders_the_catalog() {
    let mut world = World::new(SMALL, 1);
    (0..12).for_each(|_| world.ingest_now(3));
    let key = entries(&world.store)[8].key();
    block_on(world.store.delete(&key)).unwrap();
    let (mut next, mut broken) = (Some(0), Vec::new());
    while let Some(from) = next {
        let report = block_on(check(&world.store, from, 1, &|_, _| {})).unwrap();
        broken.extend(report.problems.into_iter().map(|problem| problem.object));
        next = report.next;
        world.tidy(BY_HAND);
    }
    assert_eq!(broken, [key]);
}

#[test]
fn a_change_of_compression_reaches_every_segment() {
    let mut world = World::new(SMALL, 1);
    (0..30).for_each(|_| world.ingest_now(500));
    for (name, compression) in [("high", Compression::High), ("fast", Compression::Fast)] {
        world.set("compression", name);
        world.tidy(BY_HAND);
        assert!(
            entries(&world.store).iter().all(|entry| entry.meta.compression == Some(compression))
        );
    }
    assert!(!head(&world.store).pages.is_empty());
    world.assert_holds(0..15_000);
    world.assert_whole_and_bare();
}

#[test]
fn a_broken_segment_is_reported_and_holds_up_no_other() {
    let mut world = World::new(SMALL, 1);
    (0..20).for_each(|_| world.ingest_now(3));
    let keys = [3, 11].map(|index| entries(&world.store)[index].key());
    let bodies = keys.clone().map(|key| block_on(world.store.load(&key)).unwrap().unwrap().0);
    let mut flipped = bodies[0].to_vec();
    flipped[20] ^= 1;
    block_on(world.store.create(&keys[0], flipped.into())).unwrap();
    block_on(world.store.delete(&keys[1])).unwrap();

    let problems = world.tidy(BY_HAND).pop().unwrap().problems;
    let broken: BTreeSet<String> = problems.into_iter().map(|problem| problem.object).collect();
    assert_eq!((broken, world.info().segments), (keys.clone().into(), 3));
    let error = world.info().last_maintenance.unwrap().error.unwrap();
    assert!(keys.iter().any(|key| error.contains(key)), "{error}");

    keys.iter()
        .zip(bodies)
        .for_each(|(key, body)| block_on(world.store.create(key, body)).unwrap());
    world.tidy(BY_HAND);
    assert_eq!((world.info().segments, world.info().last_maintenance.unwrap().error), (1, None));
    world.assert_holds(0..60);
}

#[test]
fn check_names_a_broken_pack_and_a_broken_page() {
    let mut world = World::new(SMALL, 1);
    (0..30).for_each(|_| world.ingest_now(500));
    world.tidy(BY_HAND);
    for key in [entries(&world.store)[0].filter_key(1), head(&world.store).pages[0].name.page_key()]
    {
        let whole = block_on(world.store.load(&key)).unwrap().unwrap().0;
        let mut flipped = whole.to_vec();
        flipped[30] ^= 1;
        for broken in [flipped.into(), whole.slice(..whole.len() - 1)] {
            block_on(world.store.create(&key, broken)).unwrap();
            let report = block_on(check(&world.store, 0, u64::MAX, &|_, _| {})).unwrap();
            assert!(
                matches!(&report.problems[..], [only] if only.message.contains(&key)),
                "{report:?}"
            );
        }
        block_on(world.store.create(&key, whole)).unwrap();
    }
}

#[test]
fn replaced_objects_outlive_the_grace_and_orphans_a_day() {
    let mut world = World::new(Limits { grace: 15 * MINUTE, ..SMALL }, 1);
    (0..3).for_each(|_| world.ingest_now(1));
    let orphan = Name::fresh(&world.host).segment_key();
    for key in [&orphan, "objects/notes.txt"] {
        block_on(world.store.create(key, "left behind".into())).unwrap();
    }
    let replaced = entries(&world.store)[0].key();
    let are_left_after = |span| {
        world.wait(span);
        world.tidy(BY_HAND);
        [&replaced, &orphan, "objects/notes.txt"]
            .map(|key| block_on(world.store.load(key)).unwrap().is_some())
    };
    assert_eq!(are_left_after(2 * HOUR), [true, true, true]);
    assert_eq!(are_left_after(14 * MINUTE), [true, true, true]);
    assert_eq!(are_left_after(21 * HOUR), [false, true, true]);
    assert_eq!(are_left_after(HOUR), [false, false, true]);
    world.assert_holds(0..3);
}

#[test]
fn a_setting_that_could_erase_by_mistake_is_refused() {
    let wrong = [
        ("retention", "30"),
        ("retention", "0d"),
        ("retention", "6M"),
        ("retention", "-1d"),
        ("retention", "2026-01-01"),
        ("retention", "9999y"),
        ("retention_size", "100"),
        ("retention_size", "lots"),
        ("batch_age", "2h"),
        ("retension", "30d"),
    ];
    for (name, value) in wrong {
        assert!(
            matches!(parse_setting(name, Some(value)), Err(Error::BadRequest(_))),
            "{name}={value}"
        );
    }
}
