//! What generated logs take to store, and what searches of them read. `scripts/bench` measures the
//! same on 1 GB; here smaller blocks give a repository as many of them.

use kerf_catalog::MemoryStore;
use kerf_engine::*;
use kerf_loggen::{Generator, Kind, Options};

use crate::common::*;

fn generate(kind: Kind, bytes: u64) -> String {
    Generator::new(&Options::new(kind, bytes, 2)).map(|line| line + "\n").collect()
}

#[test]
fn each_kind_of_log_takes_at_most_a_twelfth() {
    for kind in [Kind::Json, Kind::Access, Kind::Text] {
        let text = generate(kind, 20_000_000);
        let report =
            ingest(&MemoryStore::new(), IngestOptions::default(), &text, usize::MAX).unwrap();
        assert!(report.stored_bytes * 12 <= text.len() as u64, "{kind:?}: {report:?}");
    }
}

#[test]
fn searches_read_little_in_few_trips() {
    let (store, text) = (Bucket::default(), generate(Kind::Json, 60_000_000));
    ingest(&store, sized(1 << 20, 512 << 10), &text, usize::MAX).unwrap();
    let run = |request: SearchRequest| {
        let Answer { stats, rows, .. } = search(&store, request.clone(), AMPLE).unwrap();
        assert!(stats.round_trips <= 6, "{request:?}: {stats:?}");
        (stats.bytes_read as f64 / stats.stored_bytes as f64, stats, rows.len())
    };

    let (share, stats, rows) = run(request("0123456789abcdef0123456789abcdef"));
    assert!(share <= 0.01 && rows == 0 && stats.blocks_pruned == stats.blocks, "{stats:?}");
    for line in text.lines().step_by(9973) {
        let id = &line.split(r#""trace_id":""#).nth(1).unwrap()[..32];
        for query in [
            id.to_string(),
            id[7..23].to_string(),
            format!("/{}/i", id.to_uppercase()),
            format!("trace_id={id}"),
        ] {
            let (share, stats, rows) = run(request(&query));
            assert!(share <= 0.05 && rows > 0, "{query}: {stats:?}");
        }
    }

    let (share, stats, _) = run(request("groupBy(pod)"));
    assert!(share <= 0.25 && stats.object_reads <= 1 + 2 * stats.segments, "{stats:?}");
    let (share, stats, rows) = run(request("level=ERROR | tail(5)"));
    assert!(share <= 0.06 && rows == 5, "{stats:?}");

    let scan = request(r#""ich is abo" | count()"#);
    let start = kerf_query::parse_time("2026-01-08T12:00:00Z", 0).unwrap();
    let hour = run(SearchRequest {
        start: Some(start),
        end: Some(start + 3_600_000_000_000),
        ..scan.clone()
    });
    assert!(hour.0 <= 0.05 * run(scan).0, "{:?}", hour.1);
}
