//! `tokens`: issues, lists and revokes a Worker's ingest tokens.

use std::sync::Arc;

use clap::Subcommand;
use kerf_query::{Row, Value};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use ureq::http::Method;

use crate::args::Report;
use crate::edge::Client;
use crate::failure::{Failure, Result};
use crate::output::{Format, Output, note, one_line, print_bytes, print_json, rfc3339};
use crate::progress::Progress;

#[derive(Subcommand)]
pub enum Tokens {
    /// Issue a token for one repository, and print it. It cannot be shown again
    Create {
        /// http(s)://HOST/NAME, with the admin token in KERF_TOKEN
        repo: String,
        /// What the token may do
        #[arg(long, default_value = "ingest")]
        role: String,
        /// The parser for the events that come with it
        #[arg(long, value_name = "NAME")]
        parser: Option<String>,
        /// When it stops working: RFC 3339, a date, or a span from now such as 90d [default: never]
        #[arg(long, value_name = "TIME")]
        expires: Option<String>,
    },
    /// List a Worker's tokens, or one repository's
    List {
        /// http(s)://HOST or http(s)://HOST/NAME
        url: String,
        #[command(flatten)]
        output: Report,
    },
    /// Revoke a token; it stops working within ten seconds
    #[command(alias = "delete")]
    Revoke {
        /// http(s)://HOST
        url: String,
        /// As `create` and `list` show it
        id: String,
    },
}

#[derive(Deserialize)]
struct Issued {
    id: String,
    token: String,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Listed>,
    next: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    id: String,
    repository: String,
    role: String,
    parser: Option<String>,
    created: i64,
    expires: Option<i64>,
}

pub fn run(command: Tokens) -> Result<()> {
    match command {
        Tokens::Create { repo, role, parser, expires } => {
            let (client, repository) = connect(&repo)?;
            let repository = repository.ok_or(Failure::Usage(
                "a token is for one repository: http(s)://HOST/NAME".into(),
            ))?;
            let body = json!({
                "repository": repository, "role": role, "parser": parser, "expires": expires,
            });
            let Issued { id, token } =
                client.decode(&client.call(Method::POST, "", body.to_string())?.body)?;
            note(format_args!("Issued the token {id} for `{repository}`. It is shown only now."));
            print_bytes(format!("{}\n", one_line(&token)).as_bytes())
        }
        Tokens::List { url, output } => {
            let tokens = list(&url)?;
            if output.is_json() { print_json(&tokens) } else { print_table(tokens) }
        }
        Tokens::Revoke { url, id } => {
            let path = format!("/{}", utf8_percent_encode(&id, NON_ALPHANUMERIC));
            connect(&url)?.0.call(Method::DELETE, &path, "")?;
            note(format_args!("Revoked the token {id}"));
            Ok(())
        }
    }
}

/// A client for the Worker's tokens, and the repository that the URL names, if it does.
fn connect(url: &str) -> Result<(Client, Option<&str>)> {
    let Some((scheme @ ("http" | "https"), address)) = url.split_once("://") else {
        return Err(Failure::Usage("only a Worker has tokens; give its http(s):// URL".into()));
    };
    let address = address.trim_end_matches('/');
    let (host, name) = address.split_once('/').map_or((address, None), |it| (it.0, Some(it.1)));
    Ok((Client::for_tokens(scheme, host)?, name))
}

/// Oldest first.
fn list(url: &str) -> Result<Vec<Listed>> {
    let (client, repository) = connect(url)?;
    let (mut tokens, mut query) = (Vec::new(), Some(String::new()));
    while let Some(own) = query {
        let page: Page = client.decode(&client.call(Method::GET, &own, "")?.body)?;
        tokens.extend(page.items);
        query =
            page.next.map(|id| format!("?after={}", utf8_percent_encode(&id, NON_ALPHANUMERIC)));
    }
    tokens.retain(|token| repository.is_none_or(|name| name == token.repository));
    tokens.sort_by_key(|token| token.created);
    Ok(tokens)
}

fn print_table(tokens: Vec<Listed>) -> Result<()> {
    let columns = ["id", "repository", "role", "parser", "created", "expires"].map(Arc::from);
    let time = |millis: i64| rfc3339(millis.saturating_mul(1_000_000));
    let row = |Listed { id, repository, role, parser, created, expires }| {
        let expires = expires.map_or("never".into(), time);
        let cells = [id, repository, role, parser.unwrap_or_default(), time(created), expires];
        Row(columns.iter().cloned().zip(cells.map(|text| Value::Text(text.into()))).collect())
    };
    let rows: Vec<Row> = tokens.into_iter().map(row).collect();
    let progress = Progress::in_steps();
    let mut output = Output::new(Format::Table, None, &progress)?;
    output.rows(Some(&columns), &rows)?;
    output.finish().map(drop)
}
