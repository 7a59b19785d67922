use kerf_shippers::{Protocol, Task, logpush, route};

use super::*;

fn task(request: &str) -> Option<Task> {
    let (method, path) = request.split_once(' ').unwrap();
    route(method, path).map(|route| route.task)
}

#[test]
fn a_write_is_never_answered_with_a_200_that_stores_nothing() {
    let requests = [
        "POST /",
        "POST /ready",
        "POST /services/collector/health",
        "POST /services/collector/ack",
        "POST /v1/traces",
        "POST /_search/scroll",
        "POST /logs/_search",
        "POST /logs/events/_search",
        "POST /logs/_update/1",
        "POST /logs/search",
        "POST /api/v1/tokens",
        "POST /api/v1/repositories/logs/events",
        "PUT /api/v1/repositories/logs",
        "DELETE /logs",
        "GET /logs",
    ];
    for request in requests {
        assert_eq!(task(request), None, "{request}");
    }
    assert_eq!(task("GET /_bulk"), Some(Task::WrongMethod));
}

#[test]
fn a_path_may_name_an_index_or_a_repository() {
    let names = |path| route("POST", path).map(|route| (route.index, route.repository));
    for path in ["/web/_bulk", "/web/doc/_bulk", "/api/v1/ingest/elastic-bulk//web/_bulk"] {
        assert_eq!(route("PUT", path).unwrap().task, Task::Bulk);
        assert_eq!(names(path), Some((Some("web"), None)));
    }
    assert_eq!(names("/web/_doc/_id"), Some((Some("web"), None)));
    assert_eq!(names("/_bulk"), Some((None, None)));
    assert_eq!(names("/api/v1/dataspaces/web/ingest"), Some((None, Some("web"))));
}

#[test]
fn whatever_may_pass_is_a_503_that_every_client_retries() {
    use Protocol::*;
    for protocol in [Elasticsearch, Humio, Hec, Otlp, Loki, Logpush] {
        let status = |status| protocol.refuse(&Failure::new(status, "why"), false).status;
        assert_eq!([408, 429, 500, 503, 400, 413].map(status), [503, 503, 503, 503, 400, 413]);
        assert!(protocol.headers(503).any(|(name, _)| name == "retry-after"));
    }
    let busy = |protocol: Protocol| protocol.refuse(&Failure::new(429, "why"), false).body;
    assert_eq!(busy(Elasticsearch), b"why\n");
    assert_eq!(busy(Otlp), message(2, &[b"why"]));
    assert!(String::from_utf8(busy(Hec)).unwrap().contains(r#""code":9"#));
}

#[test]
fn only_the_test_upload_of_logpush_is_one() {
    assert!(logpush::is_test(b"{\"content\":\"tests\"}\n"));
    assert!(logpush::is_test(br#"{"content":"test","filename":"test.txt"}"#));
    assert!(!logpush::is_test(b"{\"content\":\"tests\"}\n{\"n\":1}"));
    assert!(!logpush::is_test(br#"{"content":"other"}"#));
}
