//! The HTTP client, against scripted replies that a healthy Worker does not give on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{Outcome, Sandbox};

const TOKEN: &str = "secret-token";

/// Closes the connection in place of a reply.
const DROP: (&str, &[u8]) = ("", b"");
const ACCEPTED: (&str, &[u8]) = ("200 OK", br#"{"accepted":1}"#);

struct Request {
    head: String,
    body: Vec<u8>,
}

impl Request {
    fn key(&self) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix("idempotency-key: ")).unwrap()
    }
}

/// Answers each request with the next status line, headers and body.
struct Server {
    url: String,
    requests: Receiver<Request>,
}

impl Server {
    fn new(replies: &[(&str, &[u8])]) -> Self {
        Self::at("127.0.0.1:0", replies)
    }

    fn at(address: &str, replies: &[(&str, &[u8])]) -> Self {
        let replies: Vec<Vec<u8>> = (replies.iter())
            .map(|(head, body)| {
                if (*head, *body) == DROP {
                    return Vec::new();
                }
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                [head.as_bytes(), body].concat()
            })
            .collect();
        let listener = TcpListener::bind(address).unwrap();
        let url = format!("http://{}/web", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for reply in replies {
                let mut stream = BufReader::new(listener.accept().unwrap().0);
                let mut head = String::new();
                while stream.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.unwrap().parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                sender.send(Request { head, body }).unwrap();
                stream.get_mut().write_all(&reply).unwrap();
            }
            drop(listener);
        });
        Self { url, requests }
    }

    fn run(&self, sandbox: &Sandbox, command: &str, rest: &[&str]) -> Outcome {
        // A forced ingest does not ask first what the repository has.
        let forced: &[&str] = if command == "ingest" { &["--force"] } else { &[] };
        let args = [&[command, &self.url], rest, forced].concat();
        let outcome = Outcome::of(sandbox.command(&args).env("KERF_TOKEN", TOKEN));
        assert!(!outcome.stderr.contains(TOKEN));
        outcome
    }

    fn json_requests(&self) -> Vec<Value> {
        self.requests
            .try_iter()
            .map(|request| serde_json::from_slice(&request.body).unwrap())
            .collect()
    }
}

#[test]
fn ingest_waits_out_a_429_and_sends_its_source_and_tags() {
    let server = Server::new(&[
        ("429 Busy\r\nRetry-After: 2", b""),
        ("200 OK", br#"{"accepted":1,"warnings":["mind this"]}"#),
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("a&b.log", b"\xff line");
    let started = Instant::now();
    let outcome = server.run(&sandbox, "ingest", &["a&b.log", "--tag", "env=x y"]).success();
    assert!(started.elapsed() >= Duration::from_secs(2));
    assert!(
        outcome
            .stderr
            .contains("; retrying in 2.0 s\nwarning: a&b.log: mind this\nIngested 1 event ")
    );
    let Request { head, body } = server.requests.try_iter().nth(1).unwrap();
    assert!(head.starts_with(
        "POST /api/v1/repositories/web/events?tag=env%3Dx%20y&source=a%26b.log&mark="
    ));
    assert!(head.contains(&format!("Bearer {TOKEN}\r\n")));
    assert_eq!(body, b"\xff line\r\n");
}

#[test]
fn a_large_input_is_cut_between_events_and_a_failure_says_what_was_stored() {
    let server = Server::new(&[
        ("200 OK", br#"{"accepted":7}"#),
        ("500 No", br#"{"error":{"code":"damaged","message":"head"}}"#),
    ]);
    let event = format!(
        "2026-03-04 05:06:07 boom{}\n",
        "\n\tat a.rather.long.ClassName.method".repeat(999)
    );
    let logs = event.repeat((66 << 20) / event.len());
    let sandbox = Sandbox::new();
    sandbox.write("big.log", &logs);
    let outcome = server.run(&sandbox, "ingest", &["big.log"]);

    let bodies: Vec<Vec<u8>> = server.requests.try_iter().map(|request| request.body).collect();
    assert!(bodies.concat().iter().filter(|&&byte| byte != b'\r').eq(logs.as_bytes()));
    assert_eq!((bodies.len(), bodies[0].len() % (event.len() + 1)), (2, 0));
    outcome.failure(1, &["damaged", "7 events were stored", "may have been", "only the rest"]);
}

#[test]
fn ingest_repeats_a_body_under_one_key_and_the_next_under_another() {
    let internal = br#"{"error":{"code":"internal","message":"oops"}}"#;
    let server = Server::new(&[
        DROP,
        ("502 Bad Gateway", b"<html>"),
        ACCEPTED,
        ("408 Slow", b""),
        ("500 No", internal),
        ACCEPTED,
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "line");
    let stderr = server.run(&sandbox, "ingest", &["a.log", "a.log"]).success().stderr;
    assert!(
        stderr.matches("retrying in").count() == 4 && stderr.contains("Ingested 2 "),
        "{stderr}"
    );
    let requests: Vec<Request> = server.requests.try_iter().collect();
    assert!(requests.iter().all(|request| request.body == b"line\r\n"));
    let runs = requests.chunk_by(|a, b| a.key() == b.key()).map(<[_]>::len);
    assert_eq!(runs.collect::<Vec<_>>(), [3, 3]);
}

#[test]
fn ingest_does_not_repeat_what_cannot_succeed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "line");
    for (head, code) in
        [("500 No", "damaged"), ("500 No", "newer_version"), ("422 No", "key_reused")]
    {
        let body = json!({"error": {"code": code, "message": "no"}}).to_string();
        let server = Server::new(&[(head, body.as_bytes()), ACCEPTED]);
        server.run(&sandbox, "ingest", &["a.log"]).failure(1, &[code]);
    }
}

#[test]
fn a_refusal_does_not_clear_the_doubt_of_an_earlier_try() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "line");
    for (first, words) in
        [(DROP, "may have been stored"), (("408 Slow", b""), "Nothing was stored")]
    {
        let server = Server::new(&[first, ("401 No", b"")]);
        server.run(&sandbox, "ingest", &["a.log"]).failure(1, &["KERF_TOKEN", words]);
    }
}

#[test]
fn ingest_outlasts_a_restart() {
    let (server, sandbox) = (Server::new(&[DROP]), Sandbox::new());
    sandbox.write("a.log", "line");
    let address = server.url.split('/').nth(2).unwrap().to_owned();
    let restart = std::thread::spawn(move || {
        // Longer than a server that was never reached is given.
        std::thread::sleep(Duration::from_secs(4));
        Server::at(&address, &[ACCEPTED])
    });
    let stderr = server.run(&sandbox, "ingest", &["a.log"]).success().stderr;
    assert!(stderr.contains("refused"), "{stderr}");
    let [first, last] = [server, restart.join().unwrap()].map(|it| it.requests.recv().unwrap());
    assert_eq!(first.key(), last.key());
}

#[test]
fn ingest_soon_gives_up_on_a_server_that_was_never_there() {
    let (server, sandbox) = (Server::new(&[]), Sandbox::new());
    // The channel closes when the server has stopped.
    assert!(server.requests.recv().is_err());
    sandbox.write("a.log", "line");
    let started = Instant::now();
    server.run(&sandbox, "ingest", &["a.log"]).failure(1, &["refused", "Nothing was stored"]);
    assert!(started.elapsed() < Duration::from_secs(6));
}

#[test]
fn a_streamed_search_gives_its_last_record_or_fails() {
    const HEAD: &str = "200 OK\r\nContent-Type: application/json-seq";
    let partial =
        "\x1e{\"partial\":true,\"done\":1,\"total\":2,\"rows\":[{\"n\":1}],\"columns\":[\"n\"]}\n";
    let answer =
        "\x1e{\"rows\":[\n{\"n\":2}\n],\"columns\":[\"n\"],\"stats\":{},\"warnings\":[]}\n";
    let busy = "\x1e{\"error\":{\"code\":\"busy\",\"message\":\"no\"},\"status\":429}\n";
    let search = |endings: &[&str]| {
        let bodies: Vec<_> = endings.iter().map(|last| [partial, partial, last].concat()).collect();
        let replies: Vec<_> = bodies.iter().map(|body| (HEAD, body.as_bytes())).collect();
        Server::new(&replies).run(&Sandbox::new(), "search", &["q", "-o", "json"])
    };
    assert_eq!(search(&[busy, answer]).success().stdout, b"{\"n\":2}\n");
    search(&[""]).failure(1, &["cut off"]);
    search(&[&answer[..20]]).failure(1, &["EOF"]);
}

#[test]
fn search_follows_cursors_and_keeps_order_and_digits() {
    let first = br#"{"rows":[{"z":"a","n":18446744073709551617}],"columns":["z","n"],"cursor":"c1","stats":{"bytes_read":2,"segments":3},"warnings":[]}"#;
    let last = br#"{"rows":[{"z":"b","n":0.1}],"columns":["z","n"],"cursor":null,"stats":{"bytes_read":5,"segments":3},"warnings":[],"snapshot":"s"}"#;
    let server = Server::new(&[("200 OK", first), ("200 OK", last)]);
    let options = ["q", "-o", "json", "--stats", "--start", "1h", "--limit", "5"];
    let outcome = server.run(&Sandbox::new(), "search", &options).success();
    assert_eq!(
        outcome.text(),
        "{\"z\":\"a\",\"n\":18446744073709551617}\n{\"z\":\"b\",\"n\":0.1}\n"
    );
    let stats: Value = serde_json::from_str(&outcome.stderr).unwrap();
    assert_eq!(stats, json!({"bytes_read": 7, "segments": 3, "snapshot": "s"}));

    let requests = server.json_requests();
    assert_eq!((&requests[1]["cursor"], &requests[1]["limit"]), (&json!("c1"), &json!(4)));
    assert!(requests[0]["start"].is_string() && requests[0]["start"] == requests[1]["start"]);
}

#[test]
fn a_chart_starts_at_an_age_so_that_it_runs_to_the_present() {
    let server = Server::new(&[("200 OK", br#"{"rows":[],"stats":{},"warnings":[]}"#)]);
    server.run(&Sandbox::new(), "search", &["timeChart()", "--start", "1h"]).success();
    assert_eq!(server.json_requests()[0]["start"], "3600000ms");
}

#[test]
fn raw_export_passes_bytes_through() {
    let server = Server::new(&[
        ("200 OK\r\nKerf-Events: 1\r\nKerf-Stats: {}\r\nKerf-Cursor: c1", b"\xff\x1b\n"),
        ("200 OK\r\nKerf-Events: 1\r\nKerf-Stats: {}", b"two\nlines\n"),
    ]);
    assert_eq!(
        server.run(&Sandbox::new(), "export", &[]).success().stdout,
        b"\xff\x1b\ntwo\nlines\n"
    );
    assert_eq!(server.json_requests()[1]["cursor"], "c1");
}

#[test]
fn refusals_have_their_exit_status_and_cannot_drive_the_terminal() {
    let replies: [(&str, &[u8], i32, &str); 4] = [
        (
            "400 Bad",
            br#"{"error":{"code":"bad_query","message":"no\u001b[2J"}}"#,
            2,
            "no\\u001b[2J",
        ),
        ("401 No", b"", 1, "KERF_TOKEN"),
        ("404 No", br#"{"error":{"code":"not_found","message":"gone"}}"#, 1, "gone"),
        ("200 OK", b"<html>", 1, "not Kerf's"),
    ];
    for (head, body, status, words) in replies {
        Server::new(&[(head, body)])
            .run(&Sandbox::new(), "search", &["q"])
            .failure(status, &[words]);
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let target = Server::new(&[("200 OK", b"{}")]);
    let server = Server::new(&[(&format!("302 Found\r\nLocation: {}", target.url), b"")]);
    server.run(&Sandbox::new(), "check", &[]).failure(1, &["redirects to", &target.url]);
    assert_eq!(target.requests.try_iter().count(), 0);
}

#[test]
fn a_missing_token_or_a_malformed_address_is_explained() {
    let (server, sandbox) = (Server::new(&[("200 OK", b"{}")]), Sandbox::new());
    sandbox.run(&["check", &server.url]).failure(1, &["KERF_TOKEN"]);
    let with_password = server.url.replace("://", "://me:hunter2@");
    for url in [server.url.trim_end_matches("web"), &format!("{}/more", server.url), &with_password]
    {
        let outcome = sandbox.run(&["check", url]).failure(2, &["HOST/NAME"]);
        assert!(!outcome.stderr.contains("hunter2"));
    }
}
