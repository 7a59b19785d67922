//! Parsers that users write.

use serde_json::{Value, json};

use crate::{Sandbox, T};

const PARSER: &str = r#"/^(?<at>\S+) (?<user>\w+) paid (?<sum>\d+)/ | parseTimestamp("ddMMyy'@'HHmmss", field=at) | drop(at)
    | match(teams.csv, field=user, strict=false) | @rawstring := replace("card \\d+", with="card *")"#;
const LOGS: &str = "040326@060607 ann paid 12 card 4111\nsomething else\nnever bob paid 5\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("teams.csv", "user,team\nann,pay\n");
    sandbox.write("a.log", LOGS);
    sandbox.run(&["files", "put", "repo", "teams.csv"]).success();
    sandbox.run(&["parsers", "put", "repo", "pay", PARSER]).success();
    sandbox
}

#[test]
fn what_a_parser_sets_is_stored_and_an_event_that_it_fails_on_is_kept() {
    let sandbox = sandbox();
    let said = sandbox
        .run(&["ingest", "repo", "a.log", "--parser", "pay", "--timezone", "CET", "--tag", "env=x"])
        .success()
        .stderr;
    assert!(
        said.contains("2 events failed in the parser") && said.contains("Format: pay."),
        "{said}"
    );
    let mut event = sandbox.rows("user=ann").remove(0);
    event.as_object_mut().unwrap().remove("@id");
    let expected = json!({
        "@timestamp": T, "@rawstring": "040326@060607 ann paid 12 card *", "@source": "a.log", "#type": "pay", "#env": "x",
        "user": "ann", "sum": "12", "team": "pay",
    });
    assert_eq!(event, expected);
    assert_eq!(
        sandbox.column("@error=true #env=x", "@rawstring"),
        ["never bob paid 5", "something else"]
    );
    assert_eq!(sandbox.count("4111"), 0);
}

#[test]
fn a_dry_run_shows_the_fields_and_stores_nothing() {
    let sandbox = sandbox();
    let test = |options: &[&str]| -> Vec<Value> {
        let text = sandbox
            .run(&[&["parsers", "test", "repo", "a.log"], options].concat())
            .success()
            .text();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let rows = test(&["--parser", "pay"]);
    assert_eq!([&rows[0]["team"], &rows[1]["@error"], &rows[2]["sum"]], ["pay", "true", "5"]);
    assert_eq!(test(&["--query", "else | n := 1"])[1]["n"], "1");
    let kept = test(&["--query", "/(?<user>\\w+) paid/ | select(user)"]);
    assert_eq!(kept[0]["@rawstring"], r#"{"user":"ann"}"#);
    assert_eq!(sandbox.count("*"), 0);
}

#[test]
fn what_cannot_be_a_parser_is_refused() {
    let sandbox = sandbox();
    for (name, query, reason) in [
        ("p", "count()", "one event at a time"),
        ("p", "join({a=1}, field=a)", "subquery"),
        ("JSON", "a := 1", "built-in"),
    ] {
        sandbox.run(&["parsers", "put", "repo", name, query]).failure(2, &[reason]);
    }
    sandbox
        .run(&["ingest", "repo", "a.log", "--parser", "pya"])
        .failure(2, &["no parser `pya`; did you mean `pay`?"]);
}
