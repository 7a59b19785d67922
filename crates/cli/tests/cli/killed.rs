//! A writer that gets SIGKILL leaves a folder whole.

use std::process::Stdio;
use std::time::Instant;

use crate::{Sandbox, numbered};

const EVENTS: u64 = 5_000;
const ROUNDS: u32 = 40;

#[test]
fn a_killed_writer_stores_all_of_its_events_or_none() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", numbered(0..EVENTS as i64));
    let started = Instant::now();
    sandbox.run(&["ingest", "repo", "a.log", "--force"]).success();
    let lifetime = started.elapsed();

    let (mut stored, mut lost_rounds) = (EVENTS, 0);
    for round in 0..ROUNDS {
        let mut ingest = sandbox.command(&["ingest", "repo", "a.log", "--force"]);
        let mut writer = ingest.stderr(Stdio::null()).spawn().unwrap();
        // From its start to a little past its usual end.
        std::thread::sleep(lifetime * round / (ROUNDS * 3 / 4));
        writer.kill().unwrap();
        let was_acknowledged = writer.wait().unwrap().success();
        let added = sandbox.count("") - stored;
        assert!(added == EVENTS || (added == 0 && !was_acknowledged), "{added} in round {round}");
        stored += added;
        lost_rounds += u32::from(added == 0);
    }
    assert!(lost_rounds > 0);
    sandbox.run(&["ingest", "repo", "a.log", "--force"]).success();
    sandbox.run(&["check", "repo"]).success();
    assert_eq!(sandbox.run(&["export", "repo"]).text().lines().count() as u64, stored + EVENTS);
}
