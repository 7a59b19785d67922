//! Calls to a Digest, and the encoding of its messages and records.
//!
//! Each starts with a version, since two releases run side by side during a deployment and a queue
//! outlives one. A reply is a `Result` and then, for a tail, its items.

use bytes::Bytes;
use futures::future::LocalBoxFuture;
use kerf_catalog::{Change, Staged};
use serde::{Deserialize, Serialize};

use super::queue::Key;
use super::tail::TailRequest;
use crate::{Error, ErrorKind, Mark, Result};

const VERSION: u8 = 1;

/// The way to one repository's Digest.
pub trait Link {
    /// Hands `message` to [`Digest::serve`](crate::Digest::serve), and gives its reply. After a
    /// failure the call may have run, or may yet; and any call may run twice.
    fn send(&self, message: &[u8]) -> LocalBoxFuture<'_, Result<Bytes, NoReply>>;
}

/// Why a call got no reply.
#[derive(Debug)]
pub enum NoReply {
    /// The Digest has more calls than it can take, and trying again at once would add to them.
    Overloaded,
    /// Anything else.
    Failed(String),
}

/// What a Digest is asked.
#[derive(Debug, Serialize, Deserialize)]
pub enum Call {
    /// Store a request.
    Append(Upload),
    /// Give what is not in the store yet.
    Tail(TailRequest),
    /// Move all of the queue into the store.
    Flush {
        /// But only if its mini-segments come to more than this.
        above_bytes: Option<u64>,
    },
    /// Read `head` again.
    Sync,
    /// Commit this, unless `head` has this receipt.
    Commit(Change, u64),
    /// Give the marks of the requests that are not in the store yet.
    Marks,
}

/// A whole request's events.
#[derive(Debug, Serialize, Deserialize)]
pub struct Upload {
    /// The hash of the sender's key, or random if there was none.
    pub(crate) key: Key,
    pub(crate) has_senders_key: bool,
    /// A hash of the request, by which a retry is told from another request with the same key.
    pub(crate) fingerprint: u64,
    /// Drawn for each time that the request is sent, by which a retry is told from a repeated call.
    pub(crate) sending: u64,
    pub(crate) segments: Vec<Staged>,
    pub(crate) marks: Vec<Mark>,
    /// The bytes of its one mini-segment. Empty if its segments are in the store.
    pub(crate) body: Bytes,
}

impl Call {
    /// Reads a message that a [`Link`] has carried.
    pub fn decode(message: &[u8]) -> Result<Self> {
        Ok(decode(message)?.0)
    }
}

pub(super) fn encode(record: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(record, vec![VERSION]).expect("a Vec takes any length")
}

/// A record, and what follows it.
pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    match bytes.split_first() {
        Some((&VERSION, record)) => postcard::take_from_bytes(record).map_err(|_| {
            Error::Digest(ErrorKind::Damaged, "a record of the Digest is malformed.".into())
        }),
        _ => {
            let message = "a record of the Digest is from a newer Kerf. Try again, or upgrade.";
            Err(Error::Digest(ErrorKind::Unavailable, message.into()))
        }
    }
}

type Status = Result<(), (ErrorKind, String)>;

pub(super) fn success() -> Vec<u8> {
    encode(&Status::Ok(()))
}

/// The reply to a call that failed.
pub fn refusal(error: &Error) -> Vec<u8> {
    encode(&Status::Err((error.kind(), error.to_string())))
}

/// Makes a call, and gives what its reply has after the status. A call that gets no reply is made
/// once more, since a Digest that has been reset is back at once.
pub(crate) async fn call(link: &dyn Link, call: &Call) -> Result<Bytes> {
    let message = encode(call);
    let (reply, is_in_doubt) = match link.send(&message).await {
        Err(NoReply::Failed(_)) => (link.send(&message).await, matches!(call, Call::Append(_))),
        reply => (reply, false),
    };
    let answer = reply.map_err(|no_reply| match no_reply {
        NoReply::Overloaded => Error::Digest(
            ErrorKind::Busy,
            "the repository has too many requests. Try again.".into(),
        ),
        NoReply::Failed(reason) => Error::Digest(
            ErrorKind::Unavailable,
            format!("the repository's Digest did not answer ({reason})."),
        ),
    });
    let answer = answer.and_then(|reply| {
        let (status, rest): (Status, _) = decode(&reply)?;
        status.map_err(|(kind, message)| Error::Digest(kind, message))?;
        Ok(reply.slice_ref(rest))
    });
    answer.map_err(|error| match error.kind() {
        kind if !is_in_doubt || kind == ErrorKind::KeyReused => error,
        _ => Error::Digest(
            ErrorKind::Unconfirmed,
            format!("{error} The request may have been stored. With an Idempotency-Key it is safe to send again."),
        ),
    })
}

/// The marks that wait in the queue.
pub(crate) async fn queued_marks(link: &dyn Link) -> Result<Vec<Mark>> {
    Ok(decode(&call(link, &Call::Marks).await?)?.0)
}

/// Stores a request. Returns whether an earlier sending of it had been stored already.
pub(crate) async fn append(link: &dyn Link, upload: Upload) -> Result<bool> {
    Ok(decode(&call(link, &Call::Append(upload)).await?)?.0)
}
