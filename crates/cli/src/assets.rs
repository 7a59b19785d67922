//! `files`, `queries` and `parsers`: what a repository keeps beside its events.

use std::fs::File;
use std::io::{self, Read};

use indicatif::HumanBytes;
use kerf_catalog::AssetKind;
use kerf_engine::DryRun;
use kerf_query::{MAX_LOOKUP_BYTES, Row, Value};

use crate::args::{AssetCommand, Files, ParserTest, Parsers, Queries};
use crate::commands::{query_text, warn};
use crate::failure::{Failure, Result};
use crate::output::{Format, Output, note, print_bytes, rfc3339};
use crate::progress::Progress;
use crate::{ingest, repository};

pub fn files(command: Files) -> Result<()> {
    let (repo, path, name) = match command {
        Files::Put { repo, file, name } => (repo, file, name),
        Files::Other(command) => return other(AssetKind::File, command),
    };
    let mut body = Vec::new();
    // One byte past the limit is enough to be refused.
    let read = File::open(&path)
        .and_then(|file| file.take(MAX_LOOKUP_BYTES as u64 + 1).read_to_end(&mut body));
    read.map_err(|error: io::Error| Failure::of(path.display(), error))?;
    let name =
        name.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into());
    repository::open(&repo)?.set_asset(AssetKind::File, &name, Some(body))?;
    note(format_args!("Stored the lookup file `{name}`"));
    Ok(())
}

pub fn queries(command: Queries) -> Result<()> {
    let (repo, name, query) = match command {
        Queries::Put { repo, name, query } => (repo, name, query),
        Queries::Other(command) => return other(AssetKind::Query, command),
    };
    repository::open(&repo)?.set_asset(AssetKind::Query, &name, Some(query_text(query)?.into()))?;
    note(format_args!("Saved the query `{name}`"));
    Ok(())
}

pub fn parsers(command: Parsers) -> Result<()> {
    let (repo, name, query) = match command {
        Parsers::Put { repo, name, query } => (repo, name, query),
        Parsers::Test(args) => return test_parser(args),
        Parsers::Other(command) => return other(AssetKind::Parser, command),
    };
    repository::open(&repo)?.set_asset(
        AssetKind::Parser,
        &name,
        Some(query_text(query)?.into()),
    )?;
    note(format_args!("Stored the parser `{name}`"));
    Ok(())
}

fn test_parser(args: ParserTest) -> Result<()> {
    let mut text = String::new();
    for input in ingest::expand(args.file.as_slice(), &args.repo)?.iter().take(1) {
        text = ingest::first_lines(input, DryRun::MAX_BYTES)?;
    }
    let request = DryRun { text, query: args.query, asked: args.reading.asked()? };
    let progress = Progress::in_steps();
    let mut output = Output::new(args.output, None, &progress)?;
    let report = repository::open(&args.repo)?.dry_run(&request, &mut output)?;
    output.finish()?;
    warn(&report.warnings);
    ingest::note_reading(&report);
    Ok(())
}

fn other(kind: AssetKind, command: AssetCommand) -> Result<()> {
    let repo = match command {
        AssetCommand::Get { repo, name } => {
            return print_bytes(&repository::open(&repo)?.asset(kind, &name)?);
        }
        AssetCommand::Delete { repo, name } => {
            return repository::open(&repo)?.set_asset(kind, &name, None);
        }
        AssetCommand::List { repo } => repo,
    };
    let columns = ["name", "size", "stored"].map(std::sync::Arc::from);
    let row = |asset: kerf_engine::AssetInfo| {
        let cells = [
            asset.name,
            HumanBytes(asset.bytes).to_string(),
            rfc3339(asset.time.saturating_mul(1_000_000)),
        ];
        Row(columns.iter().cloned().zip(cells.map(|text| Value::Text(text.into()))).collect())
    };
    let rows: Vec<Row> = repository::open(&repo)?.assets(kind)?.into_iter().map(row).collect();
    let progress = Progress::in_steps();
    let mut output = Output::new(Format::Table, None, &progress)?;
    output.rows(Some(&columns), &rows)?;
    output.finish().map(drop)
}
