//! Follows a search's cursor from page to page.

use std::sync::Arc;

use kerf_engine::SearchRequest;
use kerf_query::{Environment, Plan, Row, Source};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use super::records::Partial;
use crate::failure::Result;
use crate::output::{Output, rfc3339, table_text};
use crate::progress::{PARTIAL_LINES, Progress};
use crate::repository::{Searched, Stats};

const SEARCH_PAGE_ROWS: u64 = 10_000;
const EXPORT_PAGE_ROWS: u64 = 100_000;
/// Statistics that add up over pages. Of the others, the largest value is reported.
const SUMMED_STATS: [&str; 5] =
    ["bytes_read", "object_reads", "round_trips", "read_waves", "events_matched"];

#[derive(Default, Deserialize)]
struct Page {
    rows: Vec<Row>,
    columns: Option<Vec<String>>,
    stats: Stats,
    warnings: Vec<String>,
    cursor: Option<String>,
    snapshot: Option<String>,
}

/// A request, as the edge takes it.
pub fn body_of(request: &SearchRequest) -> serde_json::Value {
    json!({
        "query": request.query,
        "start": request.start.map(rfc3339),
        "end": request.end.map(rfc3339),
        "params": request.params,
        "snapshot": request.snapshot,
        "order": request.order,
    })
}

pub fn walk(
    client: &Client,
    request: &SearchRequest,
    progress: &Progress,
    output: &mut Output,
) -> Result<Searched> {
    let mut body = body_of(request);
    // The pages of a walk must all cover one range. An aggregate has only one, so its age can go as an
    // age, which lets a chart run up to the present.
    if let Some(start) = request.start.filter(|_| request.runs_to_now)
        && Plan::outline(&request.query, &Environment::default())
            .is_ok_and(|plan| plan.source() == Source::Aggregate)
    {
        body["start"] = format!("{}ms", request.now.abs_diff(start) / 1_000_000).into();
    }
    let mut searched = Searched::default();
    loop {
        let page = if request.raw_only {
            body["limit"] = output.rows_wanted().min(EXPORT_PAGE_ROWS).into();
            print_raw_page(client, &body, output)?
        } else {
            body["limit"] = output.rows_wanted().min(SEARCH_PAGE_ROWS).into();
            print_row_page(client, &body, progress, output)?
        };
        add_stats(&mut searched.stats, page.stats);
        searched.snapshot = page.snapshot;
        for warning in page.warnings {
            if !searched.warnings.contains(&warning) {
                searched.warnings.push(warning);
            }
        }
        if page.cursor.is_none() || output.rows_wanted() == 0 {
            return Ok(searched);
        }
        body["cursor"] = page.cursor.into();
    }
}

fn print_row_page(
    client: &Client,
    body: &serde_json::Value,
    progress: &Progress,
    output: &mut Output,
) -> Result<Page> {
    let tell = |Partial { done, total, rows, columns }| {
        progress.show_elsewhere(done, total);
        if let Some(rows) = rows {
            progress.show_partial(&table_text(
                columns.as_deref(),
                &rows[..rows.len().min(PARTIAL_LINES)],
            ));
        }
    };
    let mut page: Page = client.decode(&client.search(body, &tell)?.body)?;
    let columns: Option<Vec<Arc<str>>> =
        page.columns.take().map(|names| names.into_iter().map(Arc::from).collect());
    output.rows(columns.as_deref(), &page.rows)?;
    Ok(page)
}

/// Prints the `rows` of a reply.
pub fn print_rows(client: &Client, reply: &[u8], output: &mut Output) -> Result<()> {
    #[derive(Deserialize)]
    struct Rows {
        rows: Vec<Row>,
    }
    let Rows { rows } = client.decode(reply)?;
    output.rows(None, &rows)
}

fn print_raw_page(client: &Client, body: &serde_json::Value, output: &mut Output) -> Result<Page> {
    let reply = client.ask("export", body)?;
    let json_header = |name| reply.header(name).unwrap_or_default().as_bytes();
    output.raw_lines(&reply.body, client.decode(json_header("Kerf-Events"))?)?;
    Ok(Page {
        stats: client.decode(json_header("Kerf-Stats"))?,
        warnings: client.decode(
            &percent_decode_str(reply.header("Kerf-Warnings").unwrap_or("[]")).collect::<Vec<u8>>(),
        )?,
        cursor: reply.header("Kerf-Cursor").map(str::to_owned),
        snapshot: reply.header("Kerf-Snapshot").map(str::to_owned),
        ..Page::default()
    })
}

fn add_stats(total: &mut Stats, page: Stats) {
    for (name, value) in page {
        let combined = match (total.get(&name).and_then(|total| total.as_u64()), value.as_u64()) {
            (Some(sum), Some(more)) if SUMMED_STATS.contains(&&*name) => {
                sum.saturating_add(more).into()
            }
            (Some(largest), Some(other)) => largest.max(other).into(),
            _ => value,
        };
        total.insert(name, combined);
    }
}
