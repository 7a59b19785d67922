//! An ingest with the Worker's settings must fit its share of the Worker's memory, whatever the body.

use fastrand::Rng;
use futures::executor::block_on;
use kerf_engine::{Ingest, IngestOptions, Limits};

use crate::common::*;
use crate::{HEAP, alone};

const MIB: usize = 1 << 20;
const BODY_BYTES: usize = 16 * MIB;

fn peak_bytes(text: fn(&mut Rng) -> String) -> usize {
    let options = IngestOptions { limits: Limits::WORKER, ..IngestOptions::default() };
    let (store, host) = (Bucket::default(), host());
    store.forgets.set(true);
    let (mut random, mut written) = (Rng::with_seed(1), 0);
    HEAP.reset_peak_usage();
    let mut ingest = Ingest::new(&store, &host, options).unwrap();
    while written < BODY_BYTES {
        let text = text(&mut random);
        block_on(ingest.write(text.as_bytes())).unwrap();
        written += text.len();
    }
    block_on(ingest.commit()).unwrap();
    HEAP.peak_usage()
}

fn repeat(count: usize, mut piece: impl FnMut() -> String) -> String {
    (0..count).map(|_| piece()).collect()
}

#[test]
fn no_kind_of_body_takes_more_than_44_mib() {
    let _alone = alone();
    let bodies: [fn(&mut Rng) -> String; 7] = [
        |random| format!("{{\"id\":\"{:x}\",\"m\":\"{}\"}}\n", random.u128(..), "ok ".repeat(150)),
        |random| (0..1000).map(|_| random.lowercase()).collect(),
        |random| repeat(500, || format!("{} ", random.alphanumeric())) + "\n",
        |random| {
            format!("{{{}\"z\":1}}\n", repeat(80_000, || format!("\"{:x}\":1,", random.u32(..))))
        },
        |random| format!("{{\"a\":[{}1]}}\n", repeat(100_000, || format!("{},", random.u8(..10)))),
        |_| format!("{{\"{}\":[{}1]}}\n", "long".repeat(24), "7,".repeat(20_000)),
        |random| {
            format!("{{{}\"z\":1}}\n", repeat(4, || format!("\"k{}\":1,", random.u16(..4000))))
        },
    ];
    let peaks_mib = bodies.map(|text| peak_bytes(text).div_ceil(MIB));
    assert!(peaks_mib.iter().all(|&peak| peak <= 44), "{peaks_mib:?}");
}
