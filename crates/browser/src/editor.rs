//! What the app asks of the query language, with no repository.

use std::io::Cursor;
use std::sync::Arc;

use js_sys::Uint8Array;
use kerf_query::edit::{self, Draft, Origin};
use kerf_query::{Csv, Row};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::{Thrown, from_json, to_json};

/// Every function's declaration, as JSON.
#[wasm_bindgen]
pub fn functions() -> String {
    to_json(&kerf_query::functions())
}

/// The steps before a query's first aggregate. Throws if the query could not run.
#[wasm_bindgen(js_name = eventsOf)]
pub fn events_of(query: &str) -> Result<String, Thrown> {
    Ok(Draft::new(query)?.events().to_owned())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pick {
    field: String,
    value: String,
    is_excluded: bool,
    origin: Origin,
}

/// The query, for only the events or rows with the value that `pick` has as JSON, or for all the others.
#[wasm_bindgen]
pub fn narrowed(query: &str, pick: &str) -> Result<String, Thrown> {
    let Pick { field, value, is_excluded, origin } = from_json(pick.as_bytes())?;
    Ok(Draft::new(query)?.narrowed(&field, &value, is_excluded, origin))
}

/// A field's name as a query spells it.
#[wasm_bindgen]
pub fn quoted(name: &str) -> String {
    edit::quoted(name)
}

/// The CLI's CSV of some pages, each a JSON array of rows. `columns` is null for whole events.
#[wasm_bindgen]
pub fn csv(
    pages: Vec<Uint8Array>,
    columns: Option<Vec<String>>,
) -> Result<Vec<Uint8Array>, Thrown> {
    let columns: Option<Vec<Arc<str>>> =
        columns.map(|all| all.into_iter().map(Arc::from).collect());
    let (mut csv, mut parts) = (Csv::new(|| Ok(Cursor::new(Vec::new()))), Vec::new());
    let mut sink = |records: &[u8]| {
        parts.push(Uint8Array::from(records));
        Ok(())
    };
    for page in pages {
        let rows: Vec<Row> = from_json(&page.to_vec())?;
        csv.write(columns.as_deref(), &rows, &mut sink).expect("it is written to memory");
    }
    csv.finish(&mut sink).expect("it is written to memory");
    Ok(parts)
}
