//! Settings as users read and write them.

use bytesize::ByteSize;
use kerf_catalog::{Change, Host, Setting, Settings, Store};
use kerf_segment::Compression;
use serde::{Deserialize, Serialize};

use crate::{DAY, Error, HOUR, MINUTE, Repository, Result, SECOND};

/// Below this, a repository could not keep one small segment.
const MIN_RETENTION_BYTES: u64 = 64_000;
const MAX_BATCH_AGE: i64 = HOUR;

/// Each setting, as [`parse_setting`] takes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingsText {
    /// How long events are kept.
    pub retention: Option<String>,
    /// The most bytes that are kept.
    pub retention_size: Option<u64>,
    /// Which way compaction leans.
    pub compression: Compression,
    /// How long an event may wait in the Digest's queue.
    pub batch_age: String,
    /// The most groups that a `groupBy` may have at the edge.
    pub max_groups: u64,
    /// The zone of a time that says none.
    pub timezone: String,
}

impl From<&Settings> for SettingsText {
    fn from(settings: &Settings) -> Self {
        Self {
            retention: settings.retention.map(span_text),
            retention_size: settings.retention_bytes,
            compression: settings.compression,
            batch_age: span_text(settings.batch_age),
            max_groups: settings.max_groups,
            timezone: settings.timezone.clone().unwrap_or_else(|| "UTC".into()),
        }
    }
}

/// Changes some settings, and creates the repository if there is none.
pub async fn configure<S: Store>(
    repository: Repository<'_, S>,
    host: &impl Host,
    settings: Vec<Setting>,
) -> Result<()> {
    repository.create(host).await?;
    if settings.is_empty() {
        Ok(())
    } else {
        repository.commit(host, Change::Configure(settings)).await
    }
}

/// Reads one setting. No value, or `default`, puts it back to its default, as `off` does for retention.
pub fn parse_setting(name: &str, value: Option<&str>) -> Result<Setting> {
    // Elsewhere `6M` is six months, and taking it for minutes would erase a repository.
    let is_ambiguous = value.is_some_and(|text| text.trim().ends_with('M'));
    if is_ambiguous && name == "retention" {
        return Err(Error::BadRequest(
            "`M` could be minutes or months; write `min` or `mon`".into(),
        ));
    }
    let as_written = value.map(str::trim);
    let value = as_written.map(str::to_ascii_lowercase);
    let is_reset =
        |text: &&str| *text == "default" || (*text == "off" && name.starts_with("retention"));
    let value = value.as_deref().filter(|text| !is_reset(text));
    let wrong = |right: &str| Error::BadRequest(format!("`{name}` must be {right}"));
    let default = Settings::default();
    Ok(match name {
        "retention" => {
            let read = |text| {
                span(text, i64::MAX)
                    .ok_or_else(|| wrong("a span of at least 1s, such as 30d, or off"))
            };
            Setting::Retention(value.map(read).transpose()?)
        }
        "retention_size" => {
            let read = |text: &str| {
                let bytes = text.parse().ok().map(|ByteSize(bytes)| bytes);
                bytes
                    .filter(|&bytes| bytes >= MIN_RETENTION_BYTES)
                    .ok_or_else(|| wrong("a size of at least 64KB, such as 500GB, or off"))
            };
            Setting::RetentionBytes(value.map(read).transpose()?)
        }
        "compression" => Setting::Compression(match value {
            None => default.compression,
            Some("fast") => Compression::Fast,
            Some("high") => Compression::High,
            Some(_) => return Err(wrong("fast or high")),
        }),
        "batch_age" => {
            let age = value.map_or(Some(default.batch_age), |text| span(text, MAX_BATCH_AGE));
            Setting::BatchAge(age.ok_or_else(|| wrong("a span from 1s to 1h, such as 30s"))?)
        }
        "max_groups" => {
            let most = value.map_or(Some(default.max_groups), |text| {
                text.parse().ok().filter(|&most| most > 0)
            });
            Setting::MaxGroups(most.ok_or_else(|| wrong("a whole number above 0, such as 50000"))?)
        }
        "timezone" => {
            let name = value.and(as_written);
            name.map(crate::ingest::zone).transpose()?;
            Setting::Timezone(name.map(str::to_owned))
        }
        _ => {
            let known =
                "retention, retention_size, compression, batch_age, max_groups and timezone";
            return Err(Error::BadRequest(format!(
                "there is no setting `{name}`; there are {known}"
            )));
        }
    })
}

fn span(text: &str, most: i64) -> Option<i64> {
    let ago = kerf_query::parse_time(text, 0).ok().filter(|_| kerf_query::is_age(text))?;
    ago.checked_neg().filter(|span| (SECOND..=most).contains(span))
}

fn span_text(span: i64) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let (unit, symbol) =
        units.into_iter().find(|(unit, _)| span % unit == 0).unwrap_or((SECOND / 1000, "ms"));
    format!("{}{symbol}", span / unit)
}
