//! A search with the Worker's settings stays within its share of the Worker's memory, whether it is
//! answered or refused.

use fastrand::Rng;
use futures::executor::block_on;
use kerf_catalog::MemoryStore;
use kerf_engine::*;

use crate::common::*;
use crate::{HEAP, alone};

type Line = fn(&mut Rng) -> String;

const MIB: usize = 1 << 20;

fn peak_mib(store: &MemoryStore, query: &str) -> usize {
    let request = SearchRequest { limit: Some(10_000), ..request(query) };
    let resources = Resources { threads: 1, memory_bytes: 36 << 20, is_guarded: false };
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    match block_on(Search::start(store, request, resources, &|_, _| {})) {
        Ok(mut search) => while block_on(search.next_page()).unwrap().is_some() {},
        Err(error) => assert!(matches!(error, Error::Refused(_)), "{error}"),
    }
    (HEAP.peak_usage() - before).div_ceil(MIB)
}

#[test]
fn no_search_takes_more_than_36_mib() {
    let _alone = alone();
    let shapes: [(usize, Line); 4] = [
        (40 * MIB, |rng| format!(r#"{{"m":"{} \"{:x}\""}}"#, "long ".repeat(120), rng.u64(..))),
        (4 * MIB, |rng| format!(r#"{{"m":"{:x}"}}"#, rng.u64(..))),
        (2 * MIB, |rng| format!(r#"{{"m":{},"a":[{}1]}}"#, rng.u8(..), "7,".repeat(60_000))),
        (2 * MIB, |rng| {
            format!(
                r#"{{"m":{},"k{}":1,"k{}":2}}"#,
                rng.u32(..),
                rng.u16(..2000),
                rng.u16(2000..4000)
            )
        }),
    ];
    let queries = [
        "",
        "groupBy(m)",
        "top(@rawstring)",
        "sort(m, limit=max)",
        "tail(200000)",
        r"@rawstring=/\d{9}/ | count()",
    ];
    let peaks = shapes.map(|(bytes, line)| {
        let (mut rng, mut text, store) = (Rng::with_seed(1), String::new(), MemoryStore::new());
        while text.len() < bytes {
            text += &(line(&mut rng) + "\n");
        }
        let options = IngestOptions { limits: Limits::WORKER, ..IngestOptions::default() };
        ingest(&store, options, &text, usize::MAX).unwrap();
        queries.map(|query| peak_mib(&store, query))
    });
    assert!(peaks.as_flattened().iter().all(|&peak| peak <= 36), "{peaks:?}");
}
