//! A broken object is an error that names it, never a panic or a smaller answer.

use std::fs;

use crate::{Sandbox, numbered};

/// A repository of two segments, and the key and bytes of one.
fn two_segments() -> (Sandbox, String, Vec<u8>) {
    let sandbox = Sandbox::with(numbered(0..300));
    sandbox.ingest(numbered(0..300));
    let key = sandbox.segments().remove(0);
    let bytes = fs::read(sandbox.path("repo").join(&key)).unwrap();
    (sandbox, key, bytes)
}

#[track_caller]
fn assert_unreadable(sandbox: &Sandbox, words: &[&str]) {
    sandbox.run(&["check", "repo"]).failure(1, words);
    sandbox.run(&["search", "repo", "k=v1 | sum(n)"]).failure(1, words);
    sandbox.run(&["export", "repo"]).failure(1, words);
}

#[test]
fn a_missing_segment() {
    let (sandbox, key, _) = two_segments();
    fs::remove_file(sandbox.path("repo").join(&key)).unwrap();
    assert_unreadable(&sandbox, &[&key, "missing"]);
}

#[test]
fn a_truncated_segment() {
    let (sandbox, key, bytes) = two_segments();
    for length in [0, bytes.len() / 2, bytes.len() - 1] {
        sandbox.write(&format!("repo/{key}"), &bytes[..length]);
        assert_unreadable(&sandbox, &[&key]);
    }
}

#[test]
fn a_flipped_bit_anywhere_is_caught_or_changes_no_answer() {
    let (sandbox, key, bytes) = two_segments();
    let intact = sandbox.run(&["export", "repo"]).success().stdout;
    for at in (0..bytes.len()).step_by(bytes.len() / 60).chain([bytes.len() - 1]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 4;
        sandbox.write(&format!("repo/{key}"), damaged);
        sandbox.run(&["check", "repo"]).failure(1, &[&key, "1 of 2 segments"]);
        let export = sandbox.run(&["export", "repo"]);
        if export.status != 0 || export.stdout != intact {
            export.failure(1, &[&key]);
        }
    }
}

#[test]
fn a_segment_of_a_newer_version() {
    let sandbox = Sandbox::with(numbered(0..10));
    let mut head =
        kerf_catalog::Head::decode(&fs::read(sandbox.path("repo/head")).unwrap()).unwrap();
    head.entries[0].meta.version += 1;
    sandbox.write("repo/head", head.encode());
    assert_unreadable(&sandbox, &[&head.entries[0].key(), "Upgrade Kerf"]);
}

#[test]
fn a_damaged_head_is_not_overwritten() {
    let sandbox = Sandbox::with("a");
    sandbox.write("repo/head", "not a catalog, but someone's file");
    assert_unreadable(&sandbox, &["`head` is damaged"]);
    sandbox.run(&["ingest", "repo", "-"]).failure(1, &["`head` is damaged"]);
    assert_eq!(fs::read(sandbox.path("repo/head")).unwrap(), b"not a catalog, but someone's file");
}
