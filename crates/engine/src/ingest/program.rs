//! A query as a parser: it runs on each event as that comes in, and what it sets is stored.

use std::sync::Arc;

use kerf_catalog::{AssetKind, Store};
use kerf_intake::{Choice, Program, Rules};
use kerf_query::{Context, Environment, Lookup, Need, Plan, Prepared, Row, Source, Value};
use kerf_segment::{Event, EventId};

use super::rules::built_in;
use crate::assets::query_text;
use crate::{Error, Limits, Result, read_asset};

/// What the steps may make of one batch of events.
const MEMORY_BYTES: u64 = 9 << 20;
/// They are read again for each request.
const MAX_FILE_BYTES: usize = 1 << 20;
/// Where `parseTimestamp` looks for the zone of a time that says none.
const TIMEZONE: &str = "@timezone";
const NANOS_A_MILLI: i64 = 1_000_000;

fn environment(now: i64) -> Environment {
    let mut environment = Environment::default();
    (environment.is_parser, environment.now) = (true, now);
    environment
}

fn require_each_event(plan: &Plan) -> Result<()> {
    let message =
        "a parser works on one event at a time, so it cannot aggregate, sort or run a subquery";
    if plan.source() == Source::Events { Ok(()) } else { Err(Error::BadRequest(message.into())) }
}

/// Refuses what could not be a parser, given its saved queries and lookup files.
pub fn check(name: &str, query: &str) -> Result<()> {
    if built_in(name).is_some() {
        return Err(Error::BadRequest(format!(
            "`{name}` is a built-in parser; choose another name"
        )));
    }
    let environment = environment(0);
    match Plan::prepare(query, &environment)? {
        Prepared::Needs(needs) => needs.iter().try_for_each(|need| asset_of(need).map(drop))?,
        Prepared::Ready(_) => {}
    }
    require_each_event(&Plan::outline(query, &environment)?)
}

fn asset_of(need: &Need) -> Result<(AssetKind, &str)> {
    match need {
        Need::SavedQuery(name) => Ok((AssetKind::Query, name)),
        Need::File(name) => Ok((AssetKind::File, name)),
        Need::Subquery(_) => Err(Error::BadRequest("a parser cannot run a subquery".into())),
    }
}

pub async fn compile(
    store: &impl Store,
    name: &str,
    query: &str,
    rules: &Rules,
    now: i64,
) -> Result<Choice> {
    let (mut environment, mut file_bytes) = (environment(now), 0);
    let plan = loop {
        let needs = match Plan::prepare(query, &environment)? {
            Prepared::Ready(plan) => break plan,
            Prepared::Needs(needs) => needs,
        };
        for need in &needs {
            let (kind, name) = asset_of(need)?;
            let body = read_asset(store, kind, name).await?;
            if kind == AssetKind::Query {
                environment.saved_queries.insert(name.into(), query_text(&body)?.into());
                continue;
            }
            file_bytes += body.len();
            if file_bytes > MAX_FILE_BYTES {
                let most = MAX_FILE_BYTES >> 20;
                return Err(Error::BadRequest(format!(
                    "a parser's lookup files may have {most} MiB in all"
                )));
            }
            let lookup =
                Lookup::parse(&body).map_err(|error| Error::BadRequest(error.to_string()))?;
            environment.files.insert(name.into(), lookup.into());
        }
    };
    require_each_event(&plan)?;
    Ok(Choice::Program(Arc::new(Query { name: name.into(), plan, zone: rules.zone_name() })))
}

struct Query {
    name: String,
    plan: Plan,
    zone: String,
}

impl Program for Query {
    fn name(&self) -> &str {
        &self.name
    }

    fn run(&self, events: &[Event]) -> Vec<Result<Event, String>> {
        let context =
            Context { first_time: i64::MIN, last_time: i64::MAX, memory_bytes: MEMORY_BYTES };
        let zone: (Arc<str>, Vec<u8>) = (TIMEZONE.into(), self.zone.clone().into());
        let mut inputs = events.to_vec();
        inputs.iter_mut().for_each(|event| event.fields.push(zone.clone()));
        match (self.plan.projector(&context).rows_of_events(inputs), events) {
            (Ok(made), _) => {
                made.into_iter().zip(events).map(|(rows, event)| parsed(rows, event)).collect()
            }
            (Err(_), [_]) => vec![Err("the parser made more of it than fits in memory".into())],
            (Err(_), _) => {
                events.chunks(events.len().div_ceil(2)).flat_map(|half| self.run(half)).collect()
            }
        }
    }
}

fn parsed(rows: Vec<Row>, given: &Event) -> Result<Event, String> {
    let Row(cells) = match <[Row; 1]>::try_from(rows) {
        Ok([row]) => row,
        Err(rows) if rows.is_empty() => return Err("it did not pass a filter of the parser".into()),
        Err(_) => return Err("the parser made several events of it".into()),
    };
    let (mut time, mut raw, mut fields) = (given.id.time, None, Vec::with_capacity(cells.len()));
    for (name, value) in cells {
        match &*name {
            "@timestamp" => {
                let millis =
                    value.to_string().parse::<f64>().map(|millis| millis.floor() as i64).ok();
                // A query has only milliseconds, so a time that it has left alone keeps its finer digits.
                if millis != Some(time.div_euclid(NANOS_A_MILLI)) {
                    let nanos = millis.and_then(|millis| millis.checked_mul(NANOS_A_MILLI));
                    time =
                        nanos.ok_or("the parser's @timestamp is no time in epoch milliseconds")?;
                }
            }
            "@rawstring" => raw = Some(value.into_bytes()),
            "@id" | TIMEZONE => {}
            _ => fields.push((name, value.into_bytes())),
        }
    }
    let raw = raw.unwrap_or_else(|| as_json(&fields));
    if raw.len() > given.raw.len().max(Limits::WORKER.event_bytes) {
        return Err("the parser made its @rawstring too long".into());
    }
    Ok(Event { id: EventId { time, sequence: 0 }, raw, fields })
}

/// The text of an event whose parser has dropped `@rawstring`, perhaps for a secret that it held.
fn as_json(fields: &[(Arc<str>, Vec<u8>)]) -> Vec<u8> {
    let own = fields.iter().filter(|(name, _)| !name.starts_with(['#', '@']));
    let row = Row(own.map(|(name, value)| (name.clone(), Value::Text(value.clone()))).collect());
    serde_json::to_vec(&row).expect("a row is an object")
}
