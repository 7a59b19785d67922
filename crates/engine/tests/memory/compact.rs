//! A merge with the Worker's limits stays within the memory that it reserves, whatever the events.

use fastrand::Rng;
use futures::executor::block_on;
use kerf_engine::*;
use kerf_loggen::{Generator, Kind, Options};

use crate::common::*;
use crate::{HEAP, alone};

const MIB: usize = 1 << 20;

fn repeat(count: usize, mut piece: impl FnMut() -> String) -> String {
    (0..count).map(|_| piece()).collect()
}

/// The peak and the reservation, in MiB, of a merge of `requests` segments of about `bytes` each.
fn merge(
    requests: usize,
    bytes: usize,
    mut line: impl FnMut(&mut Rng) -> String,
) -> (usize, usize) {
    let (store, host, mut rng) = (Bucket::default(), host(), Rng::with_seed(1));
    for _ in 0..requests {
        let mut text = String::new();
        while text.len() < bytes {
            text += &(line(&mut rng) + "\n");
        }
        let options = IngestOptions { limits: Limits::WORKER, ..IngestOptions::default() };
        ingest_with(&store, &host, options, &text, usize::MAX).unwrap();
    }
    store.forgets.set(true);
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let step = block_on(maintain((&store).into(), &host, Limits::WORKER, BY_HAND)).unwrap();
    assert!(step.compacted_segments > 0, "{step:?}");
    ((HEAP.peak_usage() - before).div_ceil(MIB), host.reserved_bytes.get() as usize / MIB)
}

#[test]
fn no_merge_takes_more_than_it_reserves() {
    let _alone = alone();
    let mut logs = Generator::new(&Options::new(Kind::Json, u64::MAX >> 20, 1));
    let peaks = [
        merge(2, 75 * MIB, |_| logs.next().unwrap()),
        merge(500, 3000, |_| logs.next().unwrap()),
        merge(2, 3 * MIB, |rng| (0..200).map(|_| rng.alphanumeric()).collect()),
        merge(2, 6 * MIB, |rng| repeat(300_000, || format!("{} ", rng.u8(..)))),
        merge(3, MIB, |rng| {
            format!("{{{}\"z\":1}}", repeat(60_000, || format!("\"{:x}\":1,", rng.u32(..))))
        }),
        merge(2, 2 * MIB, |rng| {
            format!("{{\"a\":[{}1]}}", repeat(100_000, || format!("{},", rng.u8(..10))))
        }),
        merge(4, MIB, |rng| {
            format!("{{{}\"z\":1}}", repeat(4, || format!("\"k{}\":1,", rng.u16(..4000))))
        }),
        merge(4, 100_000, |_| "a".into()),
    ];
    println!("{peaks:?}");
    assert!(peaks.iter().all(|&(peak, reserved)| peak <= reserved && reserved <= 44), "{peaks:?}");
}
