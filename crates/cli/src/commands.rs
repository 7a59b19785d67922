//! `search` and `export`, written once for every kind of repository.

use std::io::{self, IsTerminal};
use std::num::NonZeroU64;
use std::path::Path;

use indicatif::HumanCount;
use kerf_engine::{Order, Resources, SearchRequest};

use crate::failure::{Failure, Result};
use crate::output::{Format, Output, note, rfc3339};
use crate::progress::Progress;
use crate::{args, repository};

pub fn search(args: args::Search) -> Result<()> {
    scan(&args.repo, args.query, Order::Newest, args.output, args.scan)
}

pub fn export(args: args::Export) -> Result<()> {
    scan(&args.repo, args.query.unwrap_or_default(), Order::Oldest, args.output, args.scan)
}

fn scan(repo: &Path, query: String, order: Order, format: Format, args: args::Scan) -> Result<()> {
    let limit = args.limit.map(NonZeroU64::get);
    let request = SearchRequest {
        query: query_text(query)?,
        params: args.params.by_name()?,
        limit,
        snapshot: args.snapshot,
        order,
        raw_only: format == Format::Raw,
        ..args.range.request()?
    };
    let SearchRequest { start, end, .. } = request;
    let resources = Resources {
        threads: args.threads.count(),
        memory_bytes: u64::from(args.memory) << 20,
        is_guarded: false,
    };

    let repository = repository::open_for_search(repo, &args.reading, resources.threads)?;
    let progress = Progress::in_steps();
    let mut output = Output::new(format, limit, &progress)?;
    let mut searched = repository.search(request, resources, &progress, &mut output)?;
    let row_count = output.finish()?;
    progress.hide();

    warn(&searched.warnings);
    if row_count == 0 && io::stderr().is_terminal() {
        note(format_args!("No results in {}, {}.", repo.display(), describe_range(start, end)));
    }
    if args.stats {
        searched.stats.insert("snapshot".into(), searched.snapshot.into());
        note(serde_json::Value::from(searched.stats));
    }
    Ok(())
}

/// A command line has room for 128 KiB in one argument, so `-` stands for standard input.
pub fn query_text(argument: String) -> Result<String> {
    if argument == "-" {
        io::read_to_string(io::stdin()).map_err(|error| Failure::of("standard input", error))
    } else {
        Ok(argument)
    }
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn describe_range(start: Option<i64>, end: Option<i64>) -> String {
    match (start.map(rfc3339), end.map(rfc3339)) {
        (None, None) => "over all time".into(),
        (Some(start), None) => format!("from {start} on"),
        (None, Some(end)) => format!("before {end}"),
        (Some(start), Some(end)) => format!("from {start} to {end}"),
    }
}
