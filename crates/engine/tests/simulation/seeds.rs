//! Runs seeds on every core, with all the guards and without each.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Mutex;
use std::thread;

use kerf_catalog::{GUARD_OFF, Guard};

use crate::executor::failure_of;
use crate::scenario;
use crate::world::{MILESTONES, Milestone, Record};

const CI_SEEDS: u64 = 400;
/// A guard is tried on this many seeds at a time, until some fail.
const GUARD_SEEDS: u64 = 100;
const FAILURES_SHOWN: usize = 20;

struct Outcome {
    failure: Option<String>,
    trace: String,
    reached: BTreeSet<Milestone>,
}

fn run(seed: u64, is_traced: bool) -> Outcome {
    let record = Rc::new(Record { trace: is_traced.then(String::new).into(), ..Record::default() });
    Outcome {
        failure: failure_of(|| scenario::run(seed, record.clone())),
        trace: record.trace.take().unwrap_or_default(),
        reached: record.reached.take(),
    }
}

/// The seeds that fail, each with its reason, and what any seed reached.
fn run_all(seeds: Range<u64>, off: Option<Guard>) -> (Vec<(u64, String)>, BTreeSet<Milestone>) {
    let (seeds, found) = (Mutex::new(seeds), Mutex::new((Vec::new(), BTreeSet::new())));
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        GUARD_OFF.set(off);
        while let Some(seed) = next_seed() {
            let Outcome { failure, reached, .. } = run(seed, false);
            let mut found = found.lock().unwrap();
            found.0.extend(failure.map(|reason| (seed, reason)));
            found.1.extend(reached);
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    let (mut failures, reached) = found.into_inner().unwrap();
    failures.sort();
    (failures, reached)
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

#[test]
fn every_seed_keeps_the_promises() {
    if let Some(seed) = variable("KERF_SEED") {
        let Outcome { failure, trace, .. } = run(seed, true);
        println!("{trace}");
        return assert_eq!(failure, None);
    }
    let count = variable("KERF_SEEDS").unwrap_or(CI_SEEDS);
    let (failures, reached) = run_all(0..count, None);
    for (seed, reason) in failures.iter().take(FAILURES_SHOWN) {
        println!("seed {seed}: {reason}");
    }
    if let Some((seed, _)) = failures.first() {
        panic!(
            "{} of {count} seeds failed. For the trace of the first, run\n  \
             KERF_SEED={seed} cargo test -p kerf-engine --test simulation every_seed",
            failures.len()
        );
    }
    let missed: Vec<_> = MILESTONES.iter().filter(|it| !reached.contains(it)).collect();
    assert!(missed.is_empty() || count < CI_SEEDS, "no seed reached {missed:?}");
}

#[test]
fn a_seed_always_gives_the_same_trace() {
    for seed in 0..12 {
        let trace = run(seed, true).trace;
        assert!(trace == run(seed, true).trace, "seed {seed} has two traces");
        assert!(trace != run(seed + 1, true).trace, "seed {seed} has the trace of the next");
    }
}

/// The `match` stops compiling when a guard is added and not listed.
macro_rules! every_guard {
    ($($name:ident),+) => {{
        let _ = |guard| match guard { $(Guard::$name)|+ => () };
        [$(Guard::$name),+]
    }};
}

#[test]
fn some_seed_fails_without_each_guard() {
    let guards = every_guard![
        Watermark,
        Receipt,
        LiveInputs,
        Floor,
        QueuedUploads,
        Grace,
        Reread,
        TrimmedTail
    ];
    for guard in guards {
        let some_fail = |first: u64| {
            let (failures, _) = run_all(first..first + GUARD_SEEDS, Some(guard));
            let (seed, reason) = failures.first()?;
            let (red, tried) = (failures.len(), first + GUARD_SEEDS);
            Some(format!(
                "without {guard:?}, {red} of {tried} seeds fail. Seed {seed}: {reason:.90}"
            ))
        };
        let report = (0..CI_SEEDS).step_by(GUARD_SEEDS as usize).find_map(some_fail);
        let report = report.unwrap_or_else(|| panic!("no seed fails without {guard:?}"));
        // The harness would hide `eprintln!`.
        writeln!(std::io::stderr(), "{report}").unwrap();
    }
}
