//! `explain` and `fields`: what a query would do, and what there is to ask about.

use std::io::{self, Write};

use indicatif::{HumanBytes, HumanCount};
use kerf_engine::{Estimate, Explanation, FieldInfo};
use kerf_query::{Environment, Plan, Row, Value};

use crate::commands::{query_text, warn};
use crate::failure::{Failure, Result};
use crate::output::{Format, Output, one_line, print_json};
use crate::progress::Progress;
use crate::{args, repository};

pub fn explain(args: args::Explain) -> Result<()> {
    let (repo, query) = match args.query {
        Some(query) => (Some(args.repo_or_query), query),
        None => (None, args.repo_or_query.to_string_lossy().into_owned()),
    };
    let mut request = args.range.request()?;
    (request.query, request.params) = (query_text(query)?, args.params.by_name()?);
    let explanation = match repo.filter(|_| !args.parse_only) {
        Some(repo) => repository::open_for_search(
            &repo,
            &Default::default(),
            args::Threads::default().count(),
        )?
        .explain(request)?,
        None => {
            let mut environment = Environment::default();
            (environment.parameters, environment.now) = (request.params, request.now);
            let plan = Plan::outline(&request.query, &environment);
            Explanation::of(&plan.map_err(|error| Failure::Usage(error.to_string()))?)
        }
    };
    if args.output.is_json() {
        return print_json(&explanation);
    }
    warn(&explanation.warnings);
    let steps = explanation.steps.iter().map(|it| {
        format!("{}: {}", it.step.split_whitespace().collect::<Vec<_>>().join(" "), it.runs)
    });
    let sections = [
        ("Steps", steps.collect()),
        ("Pruning", explanation.pruning),
        ("Estimate", explanation.estimate.map(estimate_lines).unwrap_or_default()),
    ];
    let print = |(title, lines): (&str, Vec<String>)| {
        writeln!(io::stdout(), "{title}")?;
        lines.iter().try_for_each(|line| writeln!(io::stdout(), "  {}", one_line(line)))
    };
    sections
        .into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .try_for_each(print)
        .map_err(Failure::of_output)
}

fn estimate_lines(estimate: Estimate) -> Vec<String> {
    let Estimate {
        segments,
        segments_pruned,
        blocks,
        blocks_pruned,
        events_in_range,
        events_matched,
        ..
    } = estimate;
    let most = estimate.max_groups.map(|most| format!(", where {} are allowed", HumanCount(most)));
    let mut lines = vec![
        format!(
            "ruled out: {segments_pruned} of {segments} segments, and {blocks_pruned} of {blocks} blocks"
        ),
        format!(
            "events: about {} in range, of which about {} match",
            HumanCount(events_in_range),
            HumanCount(events_matched)
        ),
        format!("to read: up to about {}", HumanBytes(estimate.bytes)),
    ];
    lines.extend(
        estimate.groups.map(|groups| {
            format!("groups: about {}{}", HumanCount(groups), most.unwrap_or_default())
        }),
    );
    lines.extend(estimate.refusal.map(|refusal| format!("refused: {refusal}")));
    lines
}

pub fn fields(args: args::Fields) -> Result<()> {
    let request =
        kerf_engine::SearchRequest { limit: args.limit.map(Into::into), ..args.range.request()? };
    let list =
        repository::open_for_search(&args.repo, &args.reading, args::Threads::default().count())?
            .fields(request)?;
    warn(&list.warnings);
    if args.output.is_json() {
        return list.fields.iter().try_for_each(print_json);
    }
    let columns = ["field", "count", "distinct", "min", "max", "top"].map(std::sync::Arc::from);
    let row = |field: &FieldInfo| Row(columns.iter().cloned().zip(cells(field)).collect());
    let progress = Progress::in_steps();
    let mut output = Output::new(Format::Table, None, &progress)?;
    output.rows(Some(&columns), &list.fields.iter().map(row).collect::<Vec<_>>())?;
    output.finish().map(drop)
}

/// `~` marks an estimate, and `+` a count that may be low.
fn cells(field: &FieldInfo) -> [Value; 6] {
    const SHOWN_VALUES: usize = 3;
    const SHOWN_CHARS: usize = 32;
    let text = |text: String| Value::Text(text.into());
    let (about, or_more) = if field.exact { ("", "") } else { ("~", "+") };
    let shown = |top: &kerf_engine::TopValue| {
        let start: String = top.value.chars().take(SHOWN_CHARS).collect();
        format!(
            "{start}{} ({}{or_more})",
            if start.len() < top.value.len() { "…" } else { "" },
            top.count
        )
    };
    let end = |number: &Option<serde_json::Number>| {
        text(number.as_ref().map(ToString::to_string).unwrap_or_default())
    };
    [
        text(field.name.clone()),
        Value::Int(field.count.into()),
        text(format!("{about}{}", field.distinct)),
        end(&field.min),
        end(&field.max),
        text(field.top.iter().take(SHOWN_VALUES).map(shown).collect::<Vec<_>>().join(", ")),
    ]
}
