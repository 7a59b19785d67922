//! From what a sender asks for, and what the repository has set, to the rules by which text is read.

use jiff::tz::TimeZone;
use kerf_catalog::{Asset, AssetKind, Head, Store, read_head};
use kerf_intake::{Choice, Format, Rules};
use kerf_query::hint;
use serde::{Deserialize, Serialize};

use super::program;
use crate::assets::query_text;
use crate::{Error, Result};

/// What a sender may choose, as it was written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Asked {
    /// The name of a built-in parser, or of one in the repository.
    pub parser: Option<String>,
    /// The zone of a time that says none.
    pub timezone: Option<String>,
    /// `dmy`, `mdy` or `ymd`.
    pub date_order: Option<String>,
    /// Whether its first line is known to be no header.
    #[serde(skip)]
    pub is_no_table: bool,
}

/// What a repository says of how its text is read.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    timezone: Option<String>,
    parsers: Vec<Asset>,
}

pub(crate) fn zone(name: &str) -> Result<TimeZone> {
    let advice = "write it like Europe/Berlin, UTC or +05:30";
    kerf_intake::parse_zone(name).ok_or_else(|| {
        Error::BadRequest(format!("`{}` is no time zone; {advice}", name.escape_debug()))
    })
}

/// The choice that a name stands for without a repository.
pub(super) fn built_in(name: &str) -> Option<Choice> {
    if name.eq_ignore_ascii_case("auto") {
        Some(Choice::Auto)
    } else {
        Format::named(name).map(Choice::Format)
    }
}

impl Asked {
    /// The rules as far as they go without the repository: its parsers frame text as `auto` does.
    pub fn framing_rules(&self) -> Result<Rules> {
        let date_order = self.date_order.as_deref().map(str::parse).transpose();
        Ok(Rules {
            parser: self.parser.as_deref().and_then(built_in).unwrap_or_default(),
            zone: self.timezone.as_deref().map_or(Ok(TimeZone::UTC), zone)?,
            is_no_table: self.is_no_table,
            date_order: date_order.map_err(|reason: &str| Error::BadRequest(reason.into()))?,
        })
    }

    /// The parser's name, unless it is built in.
    pub fn custom_parser(&self) -> Option<&str> {
        self.parser.as_deref().filter(|name| built_in(name).is_none())
    }
}

impl Defaults {
    /// Those of the repository in `store`, which need not exist yet.
    pub async fn read(store: &impl Store) -> Result<Self> {
        Ok(read_head(store).await?.map(|(head, ..)| Self::of(head)).unwrap_or_default())
    }

    /// Those that `head` has.
    pub fn of(head: Head) -> Self {
        let parsers =
            head.assets.into_iter().filter(|asset| asset.kind == AssetKind::Parser).collect();
        Self { timezone: head.settings.timezone, parsers }
    }

    /// Whether the repository has a parser of this name.
    pub fn has_parser(&self, name: &str) -> bool {
        self.parsers.iter().any(|parser| parser.name == name)
    }

    /// The rules, with the parser fetched and compiled if it is the repository's own.
    pub async fn rules(&self, store: &impl Store, asked: &Asked, now: i64) -> Result<Rules> {
        let timezone = asked.timezone.clone().or_else(|| self.timezone.clone());
        let mut rules = Asked { timezone, ..asked.clone() }.framing_rules()?;
        if let Some(name) = asked.custom_parser() {
            let asset =
                self.parsers.iter().find(|parser| parser.name == name).ok_or_else(|| {
                    let built_in = Format::ALL.map(Format::name);
                    let hint = hint(
                        name,
                        self.parsers.iter().map(|parser| parser.name.as_str()).chain(built_in),
                    );
                    let built_in = built_in.join(", ");
                    Error::BadRequest(format!(
                        "there is no parser `{}`{hint} Built in are {built_in}.",
                        name.escape_debug()
                    ))
                })?;
            let text = asset.read(store).await?;
            rules.parser = program::compile(store, name, query_text(&text)?, &rules, now).await?;
        }
        Ok(rules)
    }
}
