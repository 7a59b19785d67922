//! The HTTP client, against scripted replies that a healthy Worker does not give on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::{Outcome, Sandbox};

const TOKEN: &str = "secret-token";

struct Request {
    head: String,
    body: Vec<u8>,
}

/// Answers each request with the next status line, headers and body.
struct Server {
    url: String,
    requests: Receiver<Request>,
}

impl Server {
    fn new(replies: &[(&str, &[u8])]) -> Self {
        let replies: Vec<Vec<u8>> = (replies.iter())
            .map(|(head, body)| {
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                [head.as_bytes(), body].concat()
            })
            .collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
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
        });
        Self { url, requests }
    }

    fn run(&self, sandbox: &Sandbox, command: &str, rest: &[&str]) -> Outcome {
        let args = [&[command, &self.url], rest].concat();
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
        ("429 Busy\r\nRetry-After: 0", b""),
        ("200 OK", br#"{"accepted":1,"warnings":["mind this"]}"#),
    ]);
    let sandbox = Sandbox::new();
    sandbox.write("a&b.log", b"\xff line");
    let outcome = server.run(&sandbox, "ingest", &["a&b.log", "--tag", "env=x y"]).success();
    assert!(outcome.stderr.starts_with("warning: a&b.log: mind this\nIngested 1 event "));
    let Request { head, body } = server.requests.try_iter().nth(1).unwrap();
    assert!(
        head.starts_with("POST /api/v1/repositories/web/events?tag=env%3Dx%20y&source=a%26b.log ")
    );
    assert!(head.contains(&format!("Bearer {TOKEN}\r\n")));
    assert_eq!(body, b"\xff line");
}

#[test]
fn a_large_input_is_cut_between_events_and_a_failure_says_what_was_stored() {
    let server = Server::new(&[("200 OK", br#"{"accepted":7}"#), ("502 Bad Gateway", b"<html>")]);
    let event = format!(
        "2026-03-04 05:06:07 boom{}\n",
        "\n\tat a.rather.long.ClassName.method".repeat(999)
    );
    let logs = event.repeat((66 << 20) / event.len());
    let sandbox = Sandbox::new();
    sandbox.write("big.log", &logs);
    let outcome = server.run(&sandbox, "ingest", &["big.log"]);

    let bodies: Vec<Vec<u8>> = server.requests.try_iter().map(|request| request.body).collect();
    assert!(bodies.concat() == logs.as_bytes());
    assert_eq!((bodies.len(), bodies[0].len() % event.len()), (2, 0));
    let position = format!("before byte {} of big.log", bodies[0].len());
    outcome.failure(1, &["502", "7 events were stored", &position, "may have been"]);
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
