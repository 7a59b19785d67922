//! The words of the imaginary shop.
//!
//! In a phrase, `<thing>` is settled once for each service, which makes the phrase a pattern. `{name}` is a variable,
//! drawn anew for each line.

/// Each service, busiest first, and the things it handles.
pub const SERVICES: &[(&str, &[&str])] = &[
    ("api-gateway", &["route", "upstream", "quota", "credential"]),
    ("catalog", &["product", "category", "listing", "variant"]),
    ("checkout", &["order", "basket", "voucher", "quote"]),
    ("identity", &["session", "token", "account", "device"]),
    ("search", &["query", "facet", "synonym", "suggestion"]),
    ("payments", &["payment", "refund", "mandate", "payout"]),
    ("inventory", &["reservation", "warehouse", "pallet", "allocation"]),
    ("recommendations", &["profile", "candidate", "ranking", "experiment"]),
    ("shipping", &["shipment", "label", "carrier", "parcel"]),
    ("notifications", &["email", "template", "digest", "subscription"]),
    ("media", &["image", "thumbnail", "upload", "manifest"]),
    ("billing", &["invoice", "ledger", "statement", "receipt"]),
];

/// Each level, its share of the lines, and its phrases.
pub const LEVELS: &[(&str, f64, &[&str])] =
    &[("INFO", 0.72, INFO), ("DEBUG", 0.19, DEBUG), ("WARN", 0.07, WARN), ("ERROR", 0.02, ERROR)];

const INFO: &[&str] = &[
    "finished handling the <thing> request in {ms}ms, response sent to the caller",
    "loaded <thing> {id} from the {store} and refreshed the local copy",
    "accepted a request to {action} the <thing>, passing it on to the handler",
    "validation of the <thing> passed with no findings, continuing with the next step",
    "<thing> moved from state {state} to state {state} on behalf of the customer",
    "published <thing> change event to topic shop.<thing>.changes partition={small}",
    "fetched {count} <thing> records from the {store} in {ms}ms",
    "permission to {action} the <thing> was granted by the default access policy",
    "committed the transaction for <thing> {id} rows={count} elapsed_ms={ms}",
    "call to the <thing> backend at {address} returned successfully after {ms}ms",
    "served the <thing> from the shared cache, no call to the database was needed",
    "created a new <thing> with reference {uuid} for the {channel} channel",
    "scheduled background job to {action} the <thing> queue={queue} depth={count}",
    "applied {small} business rules to the <thing> for market {country}, none objected",
    "wrote an audit record for the <thing> action={action} channel={channel}",
    "stored a snapshot of the <thing> under key {hex} size_bytes={size}",
    "recalculated the totals of the <thing> amount={amount} currency={currency}",
    "consumer acknowledged the <thing> message and advanced its position in the queue",
    "feature flag \"{flag}\" is enabled for this <thing>, taking the new code path",
    "delivered the <thing> webhook to the partner endpoint on attempt {attempt}",
];

const DEBUG: &[&str] = &[
    "cache lookup for the <thing> missed, falling through to the {store}",
    "borrowed a connection from the <thing> pool active={small} idle={small}",
    "executing statement: select * from <thing> where id = $1 and deleted_at is null",
    "resolved the <thing> backend to {address} through service discovery",
    "serialized the <thing> response to {size} bytes using the compact encoding",
    "acquired the lock on <thing> {id} after waiting {ms}ms",
    "opened span {hex} for the <thing> operation, sampling decision inherited",
    "rate limiter allowed the <thing> call, {count} permits remain in this window",
    "configuration for the <thing> handler is unchanged since the last check",
];

const WARN: &[&str] = &[
    "slow query on the <thing> table took {slow}ms, which is above the configured threshold",
    "retrying the <thing> call to {address} after a transient failure attempt={attempt}",
    "the <thing> was modified by another writer, reloading it and trying again",
    "connection pool for <thing> is nearly exhausted, {count} callers are waiting",
    "client used the deprecated parameter \"{parameter}\" in a <thing> request",
    "serving a stale <thing> because the {store} did not answer in time",
    "<thing> {id} was not found, answering with an empty result",
];

const ERROR: &[&str] = &[
    "failed to {action} the <thing>: connection reset by peer at {address}",
    "timed out after {slow}ms while waiting for the <thing> backend to respond",
    "could not save <thing> {id}: duplicate key violates a unique constraint",
    "unhandled exception in the <thing> handler, incident reference {uuid}",
    "rejected the <thing> payload: field \"{parameter}\" has an unexpected type",
    "circuit breaker for the <thing> backend opened after {small} consecutive failures",
];

/// Errors that come once in about 100,000 lines each: what people search for.
pub const RARE: &[&str] = &[
    "deadlock detected while updating <thing> {id}, the transaction was rolled back",
    "checksum of <thing> snapshot {hex} is wrong, the object has been quarantined",
    "certificate presented by {address} has been revoked, refusing the handshake",
    "allocator reports heavy fragmentation, the <thing> worker will be restarted",
];

/// The values of each variable that is a word, likeliest first.
pub const WORDS: &[(&str, &[&str])] = &[
    ("action", &["read", "update", "create", "list", "verify", "cancel", "archive", "export"]),
    ("channel", &["web", "android", "ios", "partner", "kiosk"]),
    ("country", &["US", "DE", "GB", "FR", "NL", "CA", "SE", "ES", "IT", "JP", "BR", "AU"]),
    ("currency", &["USD", "EUR", "GBP", "CAD", "SEK", "JPY"]),
    ("flag", &["batched-writes", "new-pricing", "async-audit", "regional-reads", "strict-limits"]),
    ("parameter", &["page_size", "sort_by", "locale", "include_all", "legacy_id"]),
    ("queue", &["default", "bulk", "urgent", "nightly"]),
    ("state", &["pending", "active", "confirmed", "completed", "suspended", "expired"]),
    ("store", &["read replica", "primary database", "regional cache", "object store"]),
];
