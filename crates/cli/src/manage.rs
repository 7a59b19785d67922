//! The commands that look after a repository, written once for every kind.

use std::io::{self, Write};
use std::time::Instant;

use indicatif::{HumanBytes, HumanCount};
use kerf_catalog::Host;
use kerf_engine::{Info, LastMaintenance, Pace, Problem, Step};

use crate::commands::counted;
use crate::failure::{Failure, Result};
use crate::host::SystemHost;
use crate::output::{note, one_line, print_json, rfc3339};
use crate::progress::Progress;
use crate::{args, repository};

pub fn check(args: args::Repo) -> Result<()> {
    let repository = repository::open(&args.repo)?;
    let progress = Progress::in_steps();
    let (mut segments, mut events, mut stored_bytes, mut problems) = (0, 0, 0, Vec::new());
    let mut next = Some(0);
    while let Some(from) = next {
        let step = repository.check(from, &progress)?;
        segments += step.segments;
        events += step.events;
        stored_bytes += step.stored_bytes;
        problems.extend(step.problems);
        progress.set(segments, step.total_segments);
        next = step.next;
    }
    progress.hide();

    let segments = counted(segments, "segment");
    if !problems.is_empty() {
        problems.iter().for_each(|problem| note(&problem.message));
        let summary = format!("{} of {segments} failed the check", problems.len());
        return Err(Failure::of(args.repo.display(), summary));
    }
    let (events, size) = (counted(events, "event"), HumanBytes(stored_bytes));
    writeln!(io::stdout(), "OK: {segments}, {events}, {size}").map_err(Failure::of_output)
}

pub fn info(args: args::Info) -> Result<()> {
    let info = repository::open(&args.repo)?.info()?;
    if args.output.is_json() {
        return print_json(&info);
    }
    print_lines(&[state_lines(&info), setting_lines(&info)].concat())
}

pub fn config(args: args::Config) -> Result<()> {
    let split = |text: &'_ String| match text.split_once('=') {
        Some((name, value)) => Ok((name.trim().replace('-', "_"), value.to_owned())),
        None => Err(Failure::Usage(format!("a setting is NAME=VALUE, which `{text}` is not"))),
    };
    let settings = args.settings.iter().map(split).collect::<Result<Vec<_>>>()?;
    print_lines(&setting_lines(&repository::open(&args.repo)?.configure(settings)?))
}

pub fn compact(args: args::Compact) -> Result<()> {
    let started = Instant::now();
    let repository = repository::open(&args.repo)?;
    let pace = if args.scheduled {
        Pace::Scheduled
    } else {
        Pace::ByHand { arrived_by: SystemHost.now() }
    };
    let before = repository.info()?;
    let progress = Progress::in_steps();
    progress.show_wait();
    let (mut expired_events, mut problems) = (0, Vec::<Problem>::new());
    loop {
        let Step { done, expired_events: expired, problems: found, .. } =
            repository.compact(pace)?;
        expired_events += expired;
        let is_new =
            |problem: &Problem| problems.iter().all(|known| known.object != problem.object);
        problems.extend(found.into_iter().filter(is_new).collect::<Vec<_>>());
        if done {
            break;
        }
    }
    let after = repository.info()?;
    progress.hide();

    let size = |info: &Info| {
        let queue = if info.queue.events > 0 { " and a queue" } else { "" };
        format!("{}{queue} ({})", counted(info.segments, "segment"), HumanBytes(info.stored_bytes))
    };
    let expired = (expired_events > 0)
        .then(|| format!("; retention removed {}", counted(expired_events, "event")));
    let seconds = started.elapsed().as_secs_f64();
    note(format_args!(
        "Compacted {} to {} in {seconds:.1} s{}",
        size(&before),
        size(&after),
        expired.unwrap_or_default()
    ));
    problems.iter().for_each(|problem| note(&problem.message));
    match problems.len() as u64 {
        0 => Ok(()),
        count => Err(Failure::of(
            args.repo.display(),
            format!("{} had to be left alone", counted(count, "broken object")),
        )),
    }
}

pub fn adopt(args: args::Repo) -> Result<()> {
    repository::open(&args.repo)?.adopt()?;
    note(format_args!(
        "{} is now a repository of its own. Earlier cursors and snapshots do not apply to it.",
        args.repo.display()
    ));
    Ok(())
}

type Line = (&'static str, String);

fn print_lines(lines: &[Line]) -> Result<()> {
    let print = |(label, value): &Line| writeln!(io::stdout(), "{label:<18}{}", one_line(value));
    lines.iter().try_for_each(print).map_err(Failure::of_output)
}

fn state_lines(info: &Info) -> Vec<Line> {
    let time = |millis: i64| rfc3339(millis.saturating_mul(1_000_000));
    let ratio = (info.stored_bytes > 0)
        .then(|| format!(" ({:.1}:1)", info.raw_bytes as f64 / info.stored_bytes as f64));
    let range = info
        .first_time
        .zip(info.last_time)
        .map(|(first, last)| format!("{} to {}", time(first), time(last)));
    let failed = |error: &Option<String>| {
        error.as_ref().map(|error| format!(", failed: {error}")).unwrap_or_default()
    };
    let queue = match info.queue.events {
        0 => "empty".into(),
        events => {
            format!("{}, for {:.1} s", counted(events, "event"), info.queue.lag_ms as f64 / 1000.0)
        }
    };
    let maintenance = |last: &LastMaintenance| time(last.time) + &failed(&last.error);
    vec![
        ("Events", HumanCount(info.events).to_string()),
        ("Raw size", HumanBytes(info.raw_bytes).to_string()),
        ("Stored size", format!("{}{}", HumanBytes(info.stored_bytes), ratio.unwrap_or_default())),
        ("Segments", HumanCount(info.segments).to_string()),
        ("Time range", range.unwrap_or("none".into())),
        ("Queue", queue + &failed(&info.queue.error)),
        ("Last maintenance", info.last_maintenance.as_ref().map_or("never".into(), maintenance)),
    ]
}

fn setting_lines(Info { settings, .. }: &Info) -> Vec<Line> {
    let off = || "off".to_owned();
    vec![
        ("retention", settings.retention.clone().unwrap_or_else(off)),
        (
            "retention_size",
            settings.retention_size.map_or_else(off, |bytes| HumanBytes(bytes).to_string()),
        ),
        ("compression", format!("{:?}", settings.compression).to_lowercase()),
        ("batch_age", settings.batch_age.clone()),
        ("max_groups", settings.max_groups.to_string()),
        ("timezone", settings.timezone.clone()),
    ]
}
