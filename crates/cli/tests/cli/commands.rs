//! Arguments, exit statuses and round trips on a folder.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Sandbox, numbered};

#[test]
fn export_gives_back_what_was_ingested_whatever_the_threads() {
    let logs = numbered(0..100_000);
    for threads in ["1", "3"] {
        let sandbox = Sandbox::new();
        sandbox.write("app.log", &logs);
        let ingest = sandbox.run(&["ingest", "repo", "app.log", "--threads", threads]).success();
        assert!(ingest.stdout.is_empty() && ingest.stderr.starts_with("Ingested 100,000 events"));
        assert!(sandbox.run(&["export", "repo", "--threads", threads]).success().text() == logs);
        assert!(sandbox.run(&["check", "repo"]).success().text().contains("100,000 events"));
    }
}

#[test]
fn any_bytes_come_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut logs = Vec::new();
    for _ in 0..2_000 {
        logs.extend((0..random.usize(1..200)).map(|_| random.u8(..)).filter(|byte| *byte != b'\n'));
        logs.extend(b".\n");
    }
    assert!(Sandbox::with(&logs).run(&["export", "repo"]).success().stdout == logs);
}

#[test]
fn a_folder_is_read_by_name_with_sources_and_tags() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "2026-03-04 05:06:07 first");
    sandbox.write("b/c.log", "not a continuation");
    sandbox.write(".hidden/d.log", "left out");
    std::os::unix::fs::symlink("a.log", sandbox.path("link.log")).unwrap();
    sandbox.ingest("");
    sandbox.run(&["ingest", "repo", ".", "--tag", "env=dev", "--tag", "env=prod=1"]).success();
    assert_eq!(
        sandbox.rows("head() | select([@source, #env])"),
        [
            json!({"@source": "./a.log", "#env": "prod=1"}),
            json!({"@source": "./b/c.log", "#env": "prod=1"})
        ]
    );
}

#[test]
fn one_bad_input_stores_nothing() {
    let sandbox = Sandbox::with("kept");
    sandbox.write("good.log", numbered(0..10));
    sandbox.write("old.gz", b"\x1f\x8b\x08\0 is not followed by what it should be");
    sandbox.run(&["ingest", "repo", "good.log", "absent.log"]).failure(1, &["absent.log"]);
    let words = ["old.gz", "cannot be read", "Nothing was stored"];
    sandbox.run(&["ingest", "repo", "good.log", "old.gz"]).failure(1, &words);
    assert_eq!((sandbox.count("*"), sandbox.segments().len()), (1, 1));
}

#[test]
fn an_empty_repository_and_an_empty_result_are_no_failure() {
    let sandbox = Sandbox::with("");
    assert_eq!(sandbox.count("*"), 0);
    sandbox.run(&["check", "repo"]).success();
    sandbox.ingest("a");
    let outcome = sandbox.run(&["search", "repo", "b"]).success();
    assert_eq!((outcome.text(), outcome.stderr), (String::new(), String::new()));
}

#[test]
fn a_missing_repository_fails_and_is_not_created() {
    let sandbox = Sandbox::new();
    for args in [&["search", "nowhere", "x"][..], &["export", "nowhere"], &["check", "nowhere"]] {
        sandbox.run(args).failure(1, &["nowhere", "no such repository"]);
    }
    assert!(!sandbox.path("nowhere").exists());
}

#[test]
fn a_bad_command_line_or_query_exits_with_2() {
    let sandbox = Sandbox::with("a=1");
    sandbox.run(&["search", "repo", "a=1 | count("]).failure(2, &["a=1 | count(", "^", "expected"]);
    sandbox.run(&["search", "repo", "a", "--start", "soon"]).failure(2, &["--start", "soon"]);
    sandbox.run(&["search", "repo", "a", "-o", "xml"]).failure(2, &["xml"]);
    sandbox.run(&["search", "repo", "count()", "-o", "raw"]).failure(2, &["-o json"]);
    sandbox.run(&["search", "ftp://x", "a"]).failure(2, &["ftp://", "s3://BUCKET"]);
    sandbox.run(&["search", "s3://", "a"]).failure(2, &["s3://BUCKET/PREFIX"]);
    sandbox.run(&["export", "repo", "--snapshot", "x"]).failure(2, &["snapshot"]);
    sandbox.run(&["ingest", "repo", "--tag", "host"]).failure(2, &["KEY=VALUE"]);
    sandbox.run(&["ingest", "repo", "--tag", "type=x"]).failure(2, &["parser"]);
    sandbox.run(&["ingest", "repo", "--threads", "0"]).failure(2, &["--threads"]);
}

#[test]
fn search_is_newest_first_and_export_oldest_first() {
    let sandbox = Sandbox::with(numbered(0..500));
    assert_eq!(sandbox.search("", &["-o", "raw"]).lines().count(), 500);
    assert_eq!(sandbox.search("", &["-o", "raw", "--limit", "1"]), numbered(499..500));
    assert_eq!(sandbox.run(&["export", "repo", "n>4", "--limit", "2"]).text(), numbered(5..7));
    assert_eq!(sandbox.search("groupBy(k)", &["-o", "json", "--limit", "2"]).lines().count(), 2);
}

#[test]
fn stats_end_standard_error_and_give_a_snapshot() {
    let sandbox = Sandbox::with(numbered(0..9));
    let stderr = sandbox.run(&["search", "repo", "k=v0", "--stats"]).success().stderr;
    let stats: Value = serde_json::from_str(stderr.lines().last().unwrap()).unwrap();
    assert_eq!((&stats["events_matched"], &stats["segments"]), (&json!(3), &json!(1)));

    sandbox.ingest(numbered(9..20));
    let export =
        sandbox.run(&["export", "repo", "--snapshot", stats["snapshot"].as_str().unwrap()]);
    assert_eq!(export.success().text(), numbered(0..9));
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    let sandbox = Sandbox::with(numbered(0..50_000));
    let mut export = sandbox.command(&["export", "repo"]);
    let mut child = export.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));

    #[cfg(target_os = "linux")]
    crate::Outcome::of(export.stdout(std::fs::File::create("/dev/full").unwrap()))
        .failure(1, &["cannot write"]);
}

#[test]
fn concurrent_writers_all_succeed() {
    let sandbox = Sandbox::new();
    let start = |writer: i64| {
        let name = format!("{writer}.log");
        sandbox.write(&name, numbered(writer * 100..(writer + 1) * 100));
        sandbox.command(&["ingest", "repo", &name]).stderr(Stdio::null()).spawn().unwrap()
    };
    let writers: Vec<_> = (0..24).map(start).collect();
    let statuses: Vec<_> = writers.into_iter().map(|mut writer| writer.wait().unwrap()).collect();
    assert!(statuses.iter().all(|status| status.success()));
    assert!(sandbox.run(&["export", "repo"]).success().text() == numbered(0..2_400));
}
