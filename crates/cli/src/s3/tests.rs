//! The store against scripted faults, and against a real server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};

use futures::executor::block_on;
use futures::future::try_join_all;

use super::*;

/// Closes the connection in place of a reply.
const DROP: String = String::new();

fn reply(status: u16, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\nETag: \"e\"\r\nContent-Range: bytes 0-0/1\r\n\
         Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    )
}

fn refusal(status: u16, code: &str) -> String {
    reply(status, &format!("<Error><Code>{code}</Code><Token>hunter2</Token></Error>"))
}

fn store_at(endpoint: &str, address: &str, id: &str, secret: &str) -> S3Store {
    let variables = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ACCESS_KEY_ID", id),
        ("AWS_SECRET_ACCESS_KEY", secret),
    ];
    S3Store::new(address, variables.map(|(name, value)| (name.into(), value.into())).into())
        .unwrap()
}

fn listen() -> (S3Store, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    (store_at(&endpoint, "bucket/logs", "id", "hunter2"), listener)
}

/// The next connection, and the head of its request.
fn receive(listener: &TcpListener) -> (TcpStream, String) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    stream.read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())]).unwrap();
    (stream.into_inner(), head)
}

/// A store that is past its probe, and the heads of the requests that it makes.
fn scripted(replies: Vec<String>) -> (S3Store, Receiver<String>) {
    let (store, listener) = listen();
    store.honours_conditions.set(true);
    let (sender, heads) = mpsc::channel();
    std::thread::spawn(move || {
        for reply in replies {
            let (mut stream, head) = receive(&listener);
            sender.send(head).unwrap();
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    (store, heads)
}

#[test]
#[ignore = "needs an S3 server: tests/s3 starts one and runs this"]
fn conforms() {
    let [endpoint, id, secret] = ["KERF_TEST_ENDPOINT", "KERF_TEST_KEY_ID", "KERF_TEST_SECRET"]
        .map(|name| std::env::var(name).expect(name));
    for address in ["conformance", "conformance/a b/ü+%41/"] {
        block_on(kerf_catalog::conformance::run(&store_at(&endpoint, address, &id, &secret)));
    }
}

#[test]
fn a_swap_is_sent_once_and_is_false_only_if_it_certainly_lost() {
    let throttled = Some(Err(StoreError::Throttled("head".into())));
    let cases = [
        (reply(200, ""), Some(Ok(true))),
        (refusal(412, "PreconditionFailed"), Some(Ok(false))),
        (refusal(409, "ConditionalRequestConflict"), Some(Ok(false))),
        (refusal(404, "NoSuchKey"), Some(Ok(false))),
        (refusal(429, "TooManyRequests"), throttled.clone()),
        (refusal(503, "SlowDown"), throttled),
        (refusal(404, "NoSuchBucket"), None),
        (refusal(500, "InternalError"), None),
        (reply(503, "<html>"), None),
        (DROP, None),
    ];
    for (answer, wanted) in cases {
        for expected in [None, Some(Version("\"e\"".into()))] {
            let exists = expected.as_ref().map(|_| reply(206, "x"));
            let puts = [answer.clone(), refusal(412, "PreconditionFailed")];
            let (store, heads) = scripted(exists.into_iter().chain(puts).collect());
            let known = match block_on(store.swap("head", expected.as_ref(), "new".into())) {
                Err(StoreError::Failed { .. }) => None,
                other => Some(other),
            };
            assert_eq!(known, wanted, "{answer}");
            assert_eq!(heads.try_iter().filter(|head| head.starts_with("PUT")).count(), 1);
        }
    }
}

#[test]
fn everything_else_is_retried() {
    let cut_short = reply(206, "x").trim_end_matches('x').to_owned();
    let (store, heads) = scripted(vec![
        cut_short,
        reply(206, "x"),
        refusal(503, "SlowDown"),
        reply(200, "x"),
        DROP,
        reply(200, ""),
        refusal(500, "InternalError"),
        reply(204, ""),
        refusal(429, "TooManyRequests"),
        reply(200, "<ListBucketResult/>"),
    ]);
    assert_eq!(block_on(store.read("a", 0..1)).unwrap(), "x");
    assert_eq!(block_on(store.load("a")).unwrap().unwrap().0, "x");
    assert_eq!(block_on(store.create("a", "x".into())), Ok(()));
    assert_eq!(block_on(store.delete("a")), Ok(()));
    assert_eq!(block_on(store.list("a", "", 1)), Ok(vec![]));
    assert_eq!(heads.try_iter().filter(|head| !head.contains("if-none-match")).count(), 10);
}

#[test]
fn reads_overlap() {
    let (store, listener) = listen();
    std::thread::spawn(move || {
        // None is answered until all have come.
        for (mut stream, _) in [(); 12].map(|()| receive(&listener)) {
            stream.write_all(reply(206, "x").as_bytes()).unwrap();
        }
    });
    assert_eq!(
        block_on(try_join_all([(); 12].map(|()| store.read("a", 0..1)))).unwrap(),
        ["x"; 12]
    );
}

#[test]
fn nothing_is_written_to_a_server_that_ignores_a_condition() {
    for first in [reply(200, ""), refusal(412, "PreconditionFailed")] {
        let (store, heads) = scripted(vec![first, reply(200, ""), reply(200, "")]);
        store.honours_conditions.set(false);
        let error = block_on(store.create("a", "x".into())).unwrap_err();
        assert!(error.to_string().contains("ignores If-Match"), "{error}");
        assert!(heads.try_iter().all(|head| head.starts_with("PUT /bucket/logs/probe ")));
    }
}

#[test]
fn a_refusal_gives_the_next_step_and_not_the_body() {
    let moved = reply(301, "").replace("ETag", "x-amz-bucket-region: eu-west-1\r\nETag");
    for (answer, words) in [
        (moved, "Set AWS_REGION to eu-west-1"),
        (refusal(403, "AccessDenied"), "s3:ListBucket"),
        (refusal(400, "ExpiredToken"), "AWS_SESSION_TOKEN"),
        (reply(404, "<html>hunter2"), "not S3's"),
    ] {
        let (store, _heads) = scripted(vec![answer]);
        let message = block_on(store.load("head")).unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
    }
}
