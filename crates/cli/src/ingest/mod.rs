//! `kerf ingest`.
//!
//! Each [`Input`] becomes [`text`], less what the repository has already ([`resume`]). A [`Job`] frames it here
//! for every kind of repository, and hands the events to that repository's [`Sink`].

mod input;
mod job;
mod live;
mod resume;
mod text;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Instant;

use indicatif::{HumanBytes, HumanCount};
use kerf_engine::{IngestReport, Pace};

pub use self::input::{Input, expand};
pub use self::job::{Fate, Job, Options, Sink};
pub use self::text::first_lines;
use crate::commands::counted;
use crate::failure::{Failure, Result};
use crate::output::note;
use crate::progress::Progress;
use crate::{args, repository};

pub fn ingest(args: args::Ingest) -> Result<()> {
    let started = Instant::now();
    let repository = repository::open(&args.repo)?;
    let inputs = expand(&args.inputs, &args.repo)?;
    let (asked, threads) = (args.reading.asked()?, args.threads.count());
    let options =
        Options { asked, tags: args.tags, threads, is_forced: args.force, is_scratch: false };
    let progress = Progress::in_bytes(inputs.iter().map(Input::size_bytes).sum());
    let tidier = Tidier::default();
    let on_commit = || {
        if !repository.maintains_itself() {
            tidier.count_commit(&args.repo);
        }
    };
    let outcome = Job::run(&*repository, &inputs, &options, &progress, &on_commit)?;
    progress.hide();

    let report = outcome.report;
    note(format_args!(
        "Ingested {} ({}, stored in {}) in {:.1} s",
        counted(report.accepted, "event"),
        HumanBytes(report.raw_bytes),
        HumanBytes(report.stored_bytes),
        started.elapsed().as_secs_f64(),
    ));
    note_reading(&report);
    if outcome.cuts.is_empty() {
        Ok(())
    } else {
        Err(Failure::Failed(outcome.cuts.join("\n"))
            .with_line("Every whole line before the cut was stored."))
    }
}

/// Says which formats, times and zones the events were read with.
pub fn note_reading(report: &IngestReport) {
    let list = |counts: &BTreeMap<String, u64>| {
        let item = |(name, &count): (&String, &u64)| match counts.len() {
            1 => name.clone(),
            _ => format!("{name} ({})", HumanCount(count)),
        };
        counts.iter().map(item).collect::<Vec<_>>().join(", ")
    };
    let parts =
        [("Format", &report.formats), ("Time from", &report.times), ("Zone", &report.zones)];
    let parts = parts.iter().filter(|(_, counts)| !counts.is_empty());
    let sentences: Vec<String> =
        parts.map(|(what, counts)| format!("{what}: {}.", list(counts))).collect();
    if !sentences.is_empty() {
        note(sentences.join(" "));
    }
}

/// Merges the small segments that a pipe leaves when it stays open for days.
#[derive(Default)]
struct Tidier {
    commits: Cell<u32>,
    running: RefCell<Option<JoinHandle<()>>>,
}

impl Tidier {
    const COMMITS: u32 = 60;

    fn count_commit(&self, location: &Path) {
        self.commits.update(|commits| commits + 1);
        let mut running = self.running.borrow_mut();
        if self.commits.get() >= Self::COMMITS
            && running.as_ref().is_none_or(JoinHandle::is_finished)
        {
            self.commits.set(0);
            let location = location.to_owned();
            // Beside the ingest, whose lines must not wait. A step that dies with the process does no harm.
            *running = Some(std::thread::spawn(move || {
                if let Err(failure) = tidy(&location) {
                    note(format_args!("warning: compaction failed: {}", failure.into_message()));
                }
            }));
        }
    }
}

fn tidy(location: &Path) -> Result<()> {
    let repository = repository::open(location)?;
    while !repository.compact(Pace::Scheduled)?.done {}
    Ok(())
}
