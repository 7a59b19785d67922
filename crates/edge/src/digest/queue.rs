//! A Digest's queue, in its Durable Object's SQLite database.

use std::cell::Cell;
use std::ops::ControlFlow;

use bytes::Bytes;
use js_sys::{Array, Uint8Array};
use kerf_engine::{Key, Queue, QueueError, Receipt, SECOND};
use wasm_bindgen::prelude::*;

/// Receipts are filed by the period in which they expire. Removing them then needs no index, whose
/// rows would be billed with every request.
const PERIOD: i64 = 6 * 3600 * SECOND;
/// How many periods ahead a receipt can be filed: enough for 30 hours.
const PERIODS: i64 = 6;
/// A busy day leaves millions to remove, and a flush must not wait for that.
const EXPIRED_AT_ONCE: u32 = 50_000;
const ITEMS_AT_ONCE: u32 = 32;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS state (repository TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS items (position INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS receipts (
        period INTEGER, key BLOB, record BLOB NOT NULL, PRIMARY KEY (period, key)) WITHOUT ROWID";

// `worker`'s own bindings let a cursor's exceptions pass through WASM, and lack `transactionSync`.
#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Storage;
    #[wasm_bindgen(method, getter)]
    fn sql(this: &Storage) -> Sql;
    #[wasm_bindgen(method, catch, js_name = transactionSync)]
    fn transaction(
        this: &Storage,
        work: &mut dyn FnMut() -> Result<(), JsValue>,
    ) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = setAlarm)]
    pub fn set_alarm(this: &Storage, epoch_millis: f64) -> Result<JsValue, JsValue>;

    type Sql;
    #[wasm_bindgen(method, catch, variadic)]
    fn exec(this: &Sql, query: &str, values: &[JsValue]) -> Result<Cursor, JsValue>;

    type Cursor;
    #[wasm_bindgen(method, catch, js_name = toArray)]
    fn rows(this: &Cursor) -> Result<Array, JsValue>;

    type Row;
    #[wasm_bindgen(method, getter)]
    fn record(this: &Row) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn position(this: &Row) -> f64;
    #[wasm_bindgen(method, getter)]
    fn repository(this: &Row) -> String;
}

impl Storage {
    fn run(&self, query: &str, values: &[JsValue]) -> Result<Vec<Row>, JsValue> {
        Ok(self.sql().exec(query, values)?.rows()?.iter().map(JsCast::unchecked_into).collect())
    }

    /// The repository whose queue this is, once anything is stored.
    pub fn repository(&self) -> Result<Option<String>, JsValue> {
        Ok(self.run("SELECT repository FROM state", &[])?.first().map(Row::repository))
    }
}

/// The queue of one repository.
pub struct SqlQueue {
    storage: Storage,
    repository: String,
    /// The first write makes them, so that asking after a repository that is not there stores nothing.
    has_tables: Cell<bool>,
}

impl SqlQueue {
    /// Touches nothing yet.
    pub fn new(storage: Storage, repository: &str) -> Self {
        Self { storage, repository: repository.to_owned(), has_tables: Cell::new(false) }
    }

    fn run_if_stored(&self, query: &str, values: &[JsValue]) -> Result<Vec<Row>, QueueError> {
        if !self.has_tables.get() {
            let tables =
                self.storage.run("SELECT 1 FROM sqlite_master WHERE name = 'receipts'", &[]);
            self.has_tables.set(!tables.map_err(queue_error)?.is_empty());
        }
        if self.has_tables.get() {
            self.storage.run(query, values).map_err(queue_error)
        } else {
            Ok(Vec::new())
        }
    }

    fn write(&self, statements: &[(&str, &[JsValue])]) -> Result<(), QueueError> {
        let schema = (!self.has_tables.get()).then_some((SCHEMA, &[][..]));
        let mut work = || {
            let mut all = schema.iter().chain(statements);
            all.try_for_each(|(query, values)| self.storage.run(query, values).map(drop))
        };
        self.storage.transaction(&mut work).map_err(queue_error)
    }
}

impl Queue for SqlQueue {
    fn state(&self) -> Result<Option<Vec<u8>>, QueueError> {
        Ok(self.run_if_stored("SELECT record FROM state", &[])?.first().map(record))
    }

    fn save(&self, state: &[u8], first_position: u64) -> Result<(), QueueError> {
        self.write(&[
            ("REPLACE INTO state VALUES (?, ?)", &[self.repository.as_str().into(), blob(state)]),
            ("DELETE FROM items WHERE position < ?", &[number(first_position)]),
        ])
    }

    fn push(&self, receipt: &Receipt, item: Option<(u64, &[u8])>) -> Result<(), QueueError> {
        let receipt = [period(receipt.expiry, 0), blob(&receipt.key), blob(&receipt.record)];
        let item = item.map(|(position, record)| [number(position), blob(record)]);
        let mut statements = vec![("INSERT INTO receipts VALUES (?, ?, ?)", &receipt[..])];
        statements.extend(item.iter().map(|item| ("INSERT INTO items VALUES (?, ?)", &item[..])));
        self.write(&statements)
    }

    fn scan(&self, each: &mut dyn FnMut(Bytes) -> ControlFlow<()>) -> Result<(), QueueError> {
        let query =
            "SELECT position, record FROM items WHERE position > ? ORDER BY position LIMIT ?";
        let mut after = -1.0;
        loop {
            let rows = self.run_if_stored(query, &[after.into(), ITEMS_AT_ONCE.into()])?;
            let goes_on = rows.iter().try_for_each(|row| each(record(row).into())).is_continue();
            match rows.get(ITEMS_AT_ONCE as usize - 1) {
                Some(last) if goes_on => after = last.position(),
                _ => return Ok(()),
            }
        }
    }

    fn receipt(&self, key: &Key, now: i64) -> Result<Option<Vec<u8>>, QueueError> {
        let query = "SELECT record FROM receipts WHERE key = ? AND period IN (?, ?, ?, ?, ?, ?)";
        let values: Vec<JsValue> =
            [blob(key)].into_iter().chain((0..PERIODS).map(|ahead| period(now, ahead))).collect();
        Ok(self.run_if_stored(query, &values)?.first().map(record))
    }

    fn expire(&self, now: i64) -> Result<(), QueueError> {
        let query = "DELETE FROM receipts WHERE (period, key) IN \
                     (SELECT period, key FROM receipts WHERE period < ? LIMIT ?)";
        self.run_if_stored(query, &[period(now, 0), EXPIRED_AT_ONCE.into()]).map(drop)
    }
}

fn period(time: i64, ahead: i64) -> JsValue {
    ((time / PERIOD + ahead) as f64).into()
}

/// Exact up to 2^53, which no repository's count of events comes near.
fn number(value: u64) -> JsValue {
    (value as f64).into()
}

fn blob(bytes: &[u8]) -> JsValue {
    Uint8Array::from(bytes).buffer().into()
}

fn record(row: &Row) -> Vec<u8> {
    Uint8Array::new(&row.record()).to_vec()
}

fn queue_error(exception: JsValue) -> QueueError {
    QueueError(worker::Error::from(exception).to_string())
}
