//! What a search and a commit cost as the segments become many.

use std::fmt::Write;

use kerf_engine::*;
use kerf_loggen::{Generator, Kind, Options};

use crate::common::*;

const HOUR: i64 = 3600 * SECOND;

/// `KERF_BYTES=1000000000` gives the documented figure.
#[test]
fn an_id_takes_few_reads_among_500_segments() {
    let bytes = std::env::var("KERF_BYTES").map_or(20_000_000, |bytes| bytes.parse().unwrap());
    let lines: Vec<String> = Generator::new(&Options::new(Kind::Json, bytes, 3)).collect();
    // Each block is a segment, and is as large as it needs to be.
    let limits = Limits { block_bytes: bytes as usize / 360, segment_bytes: 1, ..Limits::NATIVE };
    for pace in [Pace::Scheduled, BY_HAND] {
        let (store, host) = (Bucket::default(), host());
        for batch in lines.chunks(lines.len() / 500) {
            let options = IngestOptions { limits, ..IngestOptions::default() };
            ingest_with(&store, &host, options, &batch.join("\n"), usize::MAX).unwrap();
            host.now.set(host.now.get() + HOUR / 12);
            tidy(&store, &host, limits, Pace::Scheduled);
        }
        host.now.set(host.now.get() + HOUR);
        tidy(&store, &host, limits, pace);

        let present = lines
            .iter()
            .step_by(lines.len() / 60)
            .map(|line| line.split(r#""trace_id":""#).nth(1).unwrap()[..32].to_owned());
        let absent =
            (0..60).map(|seed| format!("{:032x}", fastrand::Rng::with_seed(seed).u128(..)));
        let stats: Vec<Stats> = present
            .chain(absent)
            .map(|id| search(&store, request(&id), AMPLE).unwrap().stats)
            .collect();
        assert!(stats[..60].iter().all(|stats| stats.events_matched > 0));
        let reads = stats.iter().map(|stats| stats.object_reads).max().unwrap();
        let trips = stats.iter().map(|stats| stats.round_trips).max().unwrap();
        let Info { segments, catalog_bytes, .. } =
            futures::executor::block_on(info((&store).into(), &host)).unwrap();
        println!(
            "{pace:?}: {segments} segments, a catalog of {catalog_bytes} bytes; at most {reads} reads in {trips} trips"
        );
        assert!(segments >= 500 && reads <= 60 && trips <= 6);
        // 30 GB of these logs make under 600 segments, even if each is just large enough.
        assert!(catalog_bytes / segments * 600 < 200_000);
    }
}

/// Reads, bytes read, writes and bytes written.
fn cost(store: &Bucket, job: impl FnOnce()) -> [u64; 4] {
    let counters = [&store.reads, &store.read_bytes, &store.writes, &store.written_bytes];
    counters.iter().for_each(|counter| counter.set(0));
    job();
    counters.map(|counter| counter.get())
}

/// `KERF_SEGMENTS=100000` gives the documented figure.
#[test]
fn an_hour_and_a_commit_cost_about_the_same_however_many_segments() {
    let most = std::env::var("KERF_SEGMENTS").map_or(5_000, |count| count.parse().unwrap());
    // Each event is a block and a segment, and ten of them are an hour.
    let limits = Limits { block_bytes: 1, segment_bytes: 1, grace: 0, ..Limits::NATIVE };
    let (store, host) = (Bucket::default(), host());
    let add = |segments: u64| {
        let mut text = String::new();
        for _ in 0..segments {
            host.now.set(host.now.get() + HOUR / 10);
            writeln!(text, r#"{{"ts":{},"msg":"served"}}"#, host.now.get() / SECOND).unwrap();
        }
        ingest_with(
            &store,
            &host,
            IngestOptions { limits, ..IngestOptions::default() },
            &text,
            usize::MAX,
        )
        .unwrap();
    };
    add(0);
    let [few, many] = [100, most].map(|segments| {
        while head(&store).totals().segments < segments {
            add(100);
            tidy(&store, &host, limits, BY_HAND);
        }
        let start = START + (host.now.get() - START) / 2;
        let hour =
            SearchRequest { start: Some(start), end: Some(start + HOUR), ..request("served") };
        let searched =
            cost(&store, || assert_eq!(search(&store, hour, AMPLE).unwrap().rows.len(), 10));
        let committed = cost(&store, || add(1));
        println!("{segments} segments: an hour costs {searched:?} and a commit {committed:?}");
        (searched, committed)
    });
    assert!(many.0[0] <= few.0[0] + 2 && many.0[1] <= few.0[1] * 5);
    assert!((many.1[0], many.1[2]) == (few.1[0], few.1[2]) && many.1[3] <= few.1[3] * 5);
}
