//! Scripted stories without faults, for what a storm never does: an operator's hand on `head`, and
//! a sender's mistakes.

use std::rc::Rc;

use bytes::Bytes;
use kerf_catalog::{Change, HEAD_KEY, Host, Store};
use kerf_engine::{ErrorKind, IngestReport, Pace, Result, SearchRequest, maintain};

use crate::actors::HOUR;
use crate::client::{AMPLE_BYTES, Client};
use crate::executor::{Executor, failure_of};
use crate::scenario::{Kind, TINY, client};
use crate::world::World;

/// Too many for a mini-segment.
const STAGED: usize = 40;

fn story(kind: Kind, script: impl AsyncFnOnce(Client) + 'static) {
    let mut executor = Executor::new();
    let client = client(&World::new(0, executor.clock.clone(), Rc::default()), kind, TINY, None);
    let run = || executor.run(async move { script(client).await });
    assert_eq!(failure_of(run), None);
}

impl Client {
    fn announce(&self, lines: usize) -> usize {
        self.oracle.announce(std::iter::repeat_n(self.world.now(), lines))
    }

    async fn send_whole(&self, request: usize, key: Option<&str>) -> Result<IngestReport> {
        self.send(request, key).await.expect("the body is taken")
    }

    async fn store_lines(&self, lines: usize) {
        self.send_whole(self.announce(lines), None).await.unwrap();
    }

    async fn flush(&self) {
        self.repository().flush().await.unwrap();
    }

    /// How many events of each request are found. They must be numbered from 1 without a gap.
    async fn found(&self) -> Vec<usize> {
        let answer = self.search(SearchRequest::default(), AMPLE_BYTES).await.unwrap();
        let mut sequences: Vec<u64> = answer.events().map(|(_, id)| id.sequence).collect();
        sequences.sort_unstable();
        assert_eq!(sequences, Vec::from_iter(1..=sequences.len() as u64));
        let count = |request| answer.events().filter(|(line, _)| line.0 == request).count();
        (0..self.oracle.requests()).map(count).collect()
    }

    /// The request for all but the newest event.
    async fn second_page(&self) -> SearchRequest {
        let first = SearchRequest { limit: Some(1), ..SearchRequest::default() };
        let cursor = self.search(first, AMPLE_BYTES).await.unwrap().cursor;
        assert!(cursor.is_some());
        SearchRequest { cursor, ..SearchRequest::default() }
    }

    async fn refusal_of(&self, request: SearchRequest) -> Option<ErrorKind> {
        self.search(request, AMPLE_BYTES).await.err().map(|error| error.kind())
    }

    async fn copy_head(&self) -> Bytes {
        self.store.load(HEAD_KEY).await.unwrap().unwrap().0
    }

    async fn restore_head(&self, copy: Bytes) {
        self.store.bucket.is_claimed.set(false);
        // Newer segments become orphans, with no grace.
        self.store.bucket.listed_until.take();
        self.store.bucket.objects.create(HEAD_KEY, copy).await.unwrap();
    }

    async fn adopt(&self) {
        self.store.bucket.is_claimed.set(false);
        let claim = Change::Claim { by_digest: false, incarnation: Some(self.world.random()) };
        self.direct().repository().commit(&self.world, claim).await.unwrap();
    }
}

#[test]
fn the_queue_is_renumbered_after_a_restored_head() {
    for flush_notices in [false, true] {
        story(Kind::Digest, async move |client| {
            client.store_lines(2).await;
            client.flush().await;
            let backup = client.copy_head().await;
            client.store_lines(3).await;
            client.flush().await;
            client.store_lines(4).await;
            client.store_lines(STAGED).await;
            let old_page = client.second_page().await;

            client.restore_head(backup).await;
            if flush_notices {
                client.flush().await;
            }
            assert_eq!(client.found().await, [2, 0, 4, STAGED]);
            // So that the old snapshot's number exists again, and only its incarnation is wrong.
            client.store_lines(5).await;
            assert_eq!(client.refusal_of(old_page).await, Some(ErrorKind::BadRequest));
            client.flush().await;
            assert_eq!(client.direct().found().await, [2, 0, 4, STAGED, 5]);
        });
    }
}

#[test]
fn the_queue_is_renumbered_after_what_an_adopter_wrote() {
    story(Kind::Digest, async |client| {
        client.store_lines(2).await;
        client.flush().await;
        client.store_lines(3).await;
        client.store_lines(STAGED).await;
        let old_page = client.second_page().await;

        client.adopt().await;
        // As many as the first in the queue, so the watermark looks as if that had been flushed.
        client.direct().store_lines(3).await;
        assert_eq!(client.found().await, [2, 3, STAGED, 3]);
        assert_eq!(client.refusal_of(old_page).await, Some(ErrorKind::BadRequest));
        client.flush().await;
        assert_eq!(client.direct().found().await, [2, 3, STAGED, 3]);
        let direct = client.direct().send_whole(client.announce(0), None).await;
        assert!(direct.unwrap_err().to_string().contains("a Worker owns"));
    });
}

#[test]
fn a_lost_head_is_an_error_and_nothing_is_lost_with_it() {
    for kind in [Kind::Digest, Kind::Bucket] {
        story(kind, async move |client| {
            client.store_lines(2).await;
            client.flush().await;
            client.store_lines(3).await;
            let (backup, objects) = (client.copy_head().await, &client.store.bucket.objects);
            objects.delete(HEAD_KEY).await.unwrap();
            let keys = objects.keys();

            client.world.wait(HOUR).await;
            let expected = match kind {
                Kind::Digest => ErrorKind::Damaged,
                _ => ErrorKind::NoRepository,
            };
            assert_eq!(client.refusal_of(SearchRequest::default()).await, Some(expected));
            let write = match kind {
                Kind::Digest => client.repository().flush().await,
                _ => client.send_whole(client.announce(0), None).await.map(drop),
            };
            assert_eq!(write.unwrap_err().kind(), ErrorKind::Damaged);
            let step = maintain(client.repository(), &client.world, TINY, Pace::Scheduled).await;
            assert!(step.is_err());
            assert_eq!(objects.keys(), keys);

            client.restore_head(backup).await;
            client.flush().await;
            assert_eq!(client.direct().found().await[..2], [2, 3]);
        });
    }
}

#[test]
fn a_full_queue_refuses_until_it_is_flushed() {
    story(Kind::Digest, async |client| {
        let (refused, error) = loop {
            let request = client.announce(1);
            assert!(request < 100, "the queue has no bound");
            if let Err(error) = client.send_whole(request, Some(&request.to_string())).await {
                break (request, error);
            }
        };
        assert_eq!(error.kind(), ErrorKind::Busy);
        assert_eq!(client.found().await, [vec![1; refused], vec![0]].concat());
        assert!(client.send_whole(0, Some("0")).await.unwrap().replayed, "a retry needs no room");

        client.flush().await;
        assert!(!client.send_whole(refused, Some(&refused.to_string())).await.unwrap().replayed);
        assert_eq!(client.found().await, vec![1; refused + 1]);
    });
}

#[test]
fn a_key_is_refused_for_another_body() {
    story(Kind::Digest, async |client| {
        client.send_whole(client.announce(2), Some("key")).await.unwrap();
        // It has the tags of the first, so only the bodies differ.
        let (_, other) = (client.announce(0), client.announce(2));
        let refusal = client.send_whole(other, Some("key")).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::KeyReused);
        assert_eq!(client.found().await, [2, 0, 0]);
    });
}

#[test]
fn a_retry_23_hours_later_adds_nothing() {
    for lines in [2, STAGED] {
        story(Kind::Digest, async move |client| {
            let request = client.announce(lines);
            assert!(!client.send_whole(request, Some("key")).await.unwrap().replayed);
            client.world.wait(23 * HOUR).await;
            // A flush is when receipts expire.
            client.flush().await;
            client.link.as_ref().unwrap().reset();
            assert!(client.send_whole(request, Some("key")).await.unwrap().replayed);
            assert_eq!(client.found().await, [lines]);
            let bucket = &client.store.bucket;
            assert_eq!(bucket.objects.keys(), Vec::from_iter(bucket.listed_keys()));
        });
    }
}
