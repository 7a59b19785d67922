//! Says how many queries of a corpus parse and how many could run, and why the others do not.
//!
//! `cargo run -p kerf-query --example corpus FILE`, where each line of the file is `{"query": "…"}`. It fails
//! unless 99% parse and 80% could run.

use std::collections::BTreeMap;
use std::error::Error;

use kerf_query::{Environment, Plan, syntax};

#[derive(serde::Deserialize)]
struct Line {
    query: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let corpus = std::fs::read_to_string(std::env::args().nth(1).ok_or("name the corpus")?)?;
    let (mut total, mut parsing, mut running) = (0, 0, 0);
    let mut refusals = BTreeMap::<String, Vec<usize>>::new();
    for line in corpus.lines() {
        let Line { query } = serde_json::from_str(line)?;
        total += 1;
        parsing += usize::from(syntax::parse(&query).is_ok());
        match Plan::outline(&query, &Environment::default()) {
            Ok(_) => running += 1,
            Err(error) => refusals.entry(error.message().into()).or_default().push(total),
        }
    }
    for (message, lines) in refusals {
        println!("{:4}  {message} (first on line {})", lines.len(), lines[0]);
    }
    println!("of {total} queries, {parsing} parse and {running} could run");
    if parsing * 100 >= total * 99 && running * 100 >= total * 80 {
        Ok(())
    } else {
        Err("too few".into())
    }
}
