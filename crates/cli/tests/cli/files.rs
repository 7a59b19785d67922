//! Files that are taken again, searched where they lie, or still being written.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::{Outcome, Sandbox, T, gzip, numbered, zstd};

fn take(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>) -> String {
    sandbox.write(name, content);
    sandbox.run(&["ingest", "repo", name]).success().stderr
}

#[test]
fn a_file_is_taken_once_whatever_becomes_of_it() {
    let sandbox = Sandbox::new();
    take(&sandbox, "app.log", numbered(0..2));
    assert!(
        take(&sandbox, "app.log", numbered(0..2))
            .contains("app.log: taken before, and nothing is new")
    );
    let said = take(&sandbox, "app.log", numbered(0..9_000));
    assert!(
        said.contains("only what was appended") && said.contains("Ingested 8,998 events"),
        "{said}"
    );

    sandbox.write("logs/app.log", numbered(10_000..10_010));
    sandbox.write("logs/app.log.1.gz", gzip(numbered(0..10_000)));
    sandbox.write("logs/copy.zst", zstd(numbered(0..10_000)));
    sandbox.write("logs/older", numbered(0..9_000));
    sandbox.run(&["ingest", "repo", "logs"]).success();
    sandbox.run(&["compact", "repo"]).success();
    sandbox.run(&["ingest", "repo", "logs", "app.log"]).success();
    sandbox.run(&["check", "repo"]).success();
    assert!(sandbox.run(&["export", "repo"]).text() == numbered(0..10_010));

    sandbox.run(&["ingest", "repo", "logs/app.log", "--force"]).success();
    sandbox.ingest(numbered(0..2));
    assert_eq!(sandbox.count("*"), 10_022);
}

#[test]
fn files_that_only_start_alike_are_taken_whole() {
    let (sandbox, header) = (
        Sandbox::new(),
        format!("id,{}\n", ["a", "b", "c"].map(|name| name.repeat(100)).join(",")),
    );
    take(&sandbox, "a.csv", format!("{header}1,x,y,z\n"));
    take(&sandbox, "b.csv", format!("{header}2,x,y,z\n"));
    take(&sandbox, "a.csv", format!("{header}1,x,y,z\n3,x,y,z\n"));
    assert_eq!(sandbox.column("", "id"), ["3", "2", "1"]);
}

#[test]
fn an_array_goes_on_where_its_archive_was_cut() {
    let (sandbox, objects) = (Sandbox::new(), numbered(0..20_000).replace(",\"", ",\n    \""));
    let whole = gzip(format!("[\n  {}\n]", objects.trim_end().replace("}\n", "},\n  ")));
    sandbox.write("a.gz", &whole[..whole.len() / 2]);
    sandbox.run(&["ingest", "repo", "a.gz"]).failure(1, &["cut off"]);
    take(&sandbox, "a.gz", whole);
    assert_eq!(sandbox.rows("groupBy(#type)"), [json!({"#type": "json", "_count": 20_000})]);
}

#[test]
fn the_rest_of_a_line_that_was_taken_unfinished_is_not_lost() {
    let sandbox = Sandbox::new();
    take(&sandbox, "a.log", "one\ntw");
    take(&sandbox, "a.log", "one\ntwo");
    take(&sandbox, "a.log", "one\ntwo\nthree\n");
    assert_eq!(sandbox.run(&["export", "repo"]).text(), "one\ntw\no\nthree\n");
}

#[test]
fn ingests_at_once_take_each_file_once() {
    let sandbox = Sandbox::new();
    (0..12)
        .for_each(|n| sandbox.write(&format!("{n}.log"), numbered(n % 4 * 500..n % 4 * 500 + 500)));
    let start = |n| {
        sandbox
            .command(&["ingest", "repo", &format!("{n}.log")])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in (0..12).map(start).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert!(sandbox.run(&["export", "repo"]).text() == numbered(0..2_000));
}

#[test]
fn ingest_says_how_it_read_and_the_callers_zone_wins_over_the_repositorys() {
    let sandbox = Sandbox::new();
    sandbox.run(&["config", "repo", "timezone=Mars/Olympus"]).failure(2, &["no time zone"]);
    sandbox.run(&["config", "repo", "timezone=Europe/Berlin"]).success();
    let said = take(&sandbox, "a", "2026-03-04 06:06:07 a\n{\"ts\":1772600767}");
    let reading = "Format: json (1), text (1). Time from: line (1), ts (1). Zone: Europe/Berlin (1), own (1).";
    assert!(said.contains(reading), "{said}");
    sandbox.write("b", "2026-03-04 00:06:07 b");
    sandbox.run(&["ingest", "repo", "b", "--timezone", "-05:00"]).success();
    assert_eq!(sandbox.column("", "@timestamp"), [T; 3]);
}

#[test]
fn a_file_whose_dates_could_be_either_way_round_is_not_guessed_at() {
    let (sandbox, early) = (Sandbox::new(), "04/03/2026 05:06:07 up\n".repeat(250_000));
    sandbox.write("a.log", &early);
    sandbox
        .run(&["ingest", "repo", "a.log"])
        .failure(1, &["04/03/2026 05:06:07 up", "--date-order", "Nothing was stored"]);
    take(&sandbox, "a.log", format!("{early}13/03/2026 05:06:07 up"));
    sandbox.write("b.log", "03/04/2026 05:06:07 up");
    sandbox.run(&["ingest", "repo", "b.log", "--date-order", "mdy"]).success();
    assert_eq!(sandbox.count(&format!("@timestamp={T}")), 250_001);
}

#[test]
fn a_file_is_searched_without_a_repository() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a,b.log.gz", gzip("2026-03-04 06:06:07 ERROR n=1\n2026-03-04 06:06:08 INFO n=2"));
    let search = [
        "search",
        "a,b.log.gz",
        "level=ERROR | select([@timestamp, n])",
        "-o",
        "json",
        "--timezone",
        "CET",
    ];
    assert_eq!(
        sandbox.run(&search).success().text().trim(),
        json!({"@timestamp": T, "n": "1"}).to_string()
    );
    let stdin = std::fs::File::open(sandbox.path("a,b.log.gz")).unwrap();
    assert_eq!(
        Outcome::of(sandbox.command(&["search", "-", "sum(n)", "-o", "csv"]).stdin(stdin)).text(),
        "_sum\n3\n"
    );
    assert!(sandbox.run(&["fields", "a,b.log.gz"]).success().text().contains("level"));
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn lines_are_searchable_while_their_pipe_is_open() {
    let sandbox = Sandbox::with("");
    let mut child = sandbox
        .command(&["ingest", "repo", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    for (count, text) in [(1, "2026-03-04 05:06:07 ERROR boom\n\tat a.B\nhalf a "), (2, "line\n")] {
        pipe.write_all(text.as_bytes()).unwrap();
        assert!((0..2_000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            sandbox.count("*") == count
        }));
    }
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert_eq!(
        sandbox.column("", "@rawstring"),
        ["half a line", "2026-03-04 05:06:07 ERROR boom\n\tat a.B"]
    );
}
