//! `compact`, `config` and `info` on a folder, with other processes at work.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use serde_json::Value;

use crate::{Sandbox, numbered};

fn info(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.run(&["info", "repo", "-o", "json"]).success().text()).unwrap()
}

#[test]
fn compact_merges_and_removes_what_it_replaced() {
    let sandbox = Sandbox::new();
    (0..10).for_each(|batch| drop(sandbox.ingest(numbered(batch * 100..batch * 100 + 100))));
    let (before, exported) = (info(&sandbox), sandbox.run(&["export", "repo"]).text());
    assert_eq!((&before["segments"], &before["last_maintenance"]), (&10.into(), &Value::Null));

    let compacted = sandbox.run(&["compact", "repo"]).success();
    assert!(compacted.stderr.contains("10 segments") && compacted.stderr.contains("to 1 segment "));
    let on_disk: u64 = (sandbox.segments().iter())
        .map(|key| fs::metadata(sandbox.path(&format!("repo/{key}"))).unwrap().len())
        .sum();
    let after = info(&sandbox);
    assert_eq!((&after["events"], &after["stored_bytes"]), (&1000.into(), &on_disk.into()));
    assert!(after["last_maintenance"]["time"].is_i64());
    assert_eq!(sandbox.run(&["export", "repo"]).text(), exported);
}

#[test]
fn config_changes_only_what_it_names_and_nothing_if_one_is_wrong() {
    let sandbox = Sandbox::new();
    sandbox.run(&["config", "repo", "retention=30d", "retention-size=2GiB"]).success();
    sandbox
        .run(&["config", "repo", "compression=fast", "retention=30"])
        .failure(2, &["such as 30d"]);
    sandbox.run(&["config", "repo", "retention"]).failure(2, &["NAME=VALUE"]);
    let shown = sandbox.run(&["config", "repo", "retention_size=off"]).success().text();
    let words: Vec<&str> = shown.split_whitespace().skip(1).step_by(2).collect();
    assert_eq!(words, ["30d", "off", "high", "30s", "50000", "UTC"]);
    for command in ["info", "compact", "adopt"] {
        sandbox.run(&[command, "nowhere"]).failure(1, &["no such repository"]);
    }
    assert!(!sandbox.path("nowhere").exists());
}

#[test]
fn a_folder_whose_head_is_lost_is_not_started_afresh() {
    let sandbox = Sandbox::with("kept");
    fs::remove_file(sandbox.path("repo/head")).unwrap();
    sandbox.write("a.log", "more");
    sandbox
        .run(&["ingest", "repo", "a.log", "--force"])
        .failure(1, &["`head` is missing", "Nothing was stored"]);
    assert_eq!(sandbox.segments().len(), 1);
}

#[test]
fn searches_are_exact_while_others_write_and_compact() {
    let sandbox = Sandbox::with("");
    sandbox.write("a.log", numbered(0..100));
    let (acknowledged, is_writing) = (AtomicU64::new(0), AtomicBool::new(true));
    let write = || {
        for _ in 0..25 {
            sandbox.run(&["ingest", "repo", "a.log", "--force"]).success();
            acknowledged.fetch_add(100, Ordering::SeqCst);
        }
    };
    let compact = || {
        while is_writing.load(Ordering::SeqCst) {
            sandbox.run(&["compact", "repo"]).success();
        }
    };
    let search = || {
        while is_writing.load(Ordering::SeqCst) {
            let least = acknowledged.load(Ordering::SeqCst);
            let found = sandbox.run(&["export", "repo"]).success().text().lines().count() as u64;
            let most = acknowledged.load(Ordering::SeqCst) + 200;
            assert!(found.is_multiple_of(100) && (least..=most).contains(&found), "{found}");
            sandbox.run(&["check", "repo"]).success();
        }
    };
    std::thread::scope(|scope| {
        let _others = [scope.spawn(compact), scope.spawn(compact), scope.spawn(search)];
        let outcomes = [scope.spawn(write), scope.spawn(write)].map(|writer| writer.join());
        is_writing.store(false, Ordering::SeqCst);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    assert_eq!(sandbox.count(""), 5000);
}

#[test]
fn a_killed_compaction_leaves_the_folder_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", numbered(0..3000));
    let add = || {
        (0..2).for_each(|_| drop(sandbox.run(&["ingest", "repo", "a.log", "--force"]).success()))
    };
    add();
    let started = Instant::now();
    sandbox.run(&["compact", "repo"]).success();
    let lifetime = started.elapsed();
    for round in 1..=20 {
        add();
        let mut compaction =
            sandbox.command(&["compact", "repo"]).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(lifetime * round / 8);
        compaction.kill().unwrap();
        compaction.wait().unwrap();
        assert_eq!(sandbox.count(""), u64::from(round + 1) * 6000);
        sandbox.run(&["check", "repo"]).success();
    }
}
