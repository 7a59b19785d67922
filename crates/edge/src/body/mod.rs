//! A request's body as a bounded stream of decoded bytes. It ends cleanly only if all of it came.

mod socket;

use std::rc::Rc;

use kerf_catalog::Host;
use kerf_engine::Limits;
use kerf_intake::{Archive, Inflater};
use serde::de::DeserializeOwned;
use worker::web_sys::Request;

use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::MIB;
pub use socket::Socket;

/// Each read crosses into JavaScript and back, so it waits for this much, or for the end.
const READ_BYTES: u64 = 256 << 10;
/// A body that takes longer over one read is given up, since it holds memory that others wait for.
const STALL_MILLIS: u64 = 30_000;
/// The lease of a body that turns out to need more than its headers showed: a zstd window beside the largest ingest.
const ARCHIVE_LEASE_BYTES: u64 = 68 * MIB;
/// How many bodies may wait for that at once, each holding one read that no lease covers.
const MAX_GROWING: usize = 8;

thread_local! {
    /// Each of those holds a clone.
    static GROWING: Rc<()> = Rc::default();
}

/// What `Content-Encoding` says. Which archive it is, the bytes say.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Identity,
    Archive,
    Deflate,
}

/// What a request's headers say of its body.
#[derive(Clone, Copy)]
pub struct Framing {
    length: Option<u64>,
    encoding: Encoding,
    limit_bytes: u64,
}

impl Framing {
    /// Refuses what the headers alone rule out. The limit holds for the body as sent and as decoded.
    pub fn of(request: &Request, limit_bytes: u64) -> Result<Self, ApiError> {
        let headers = request.headers();
        let encoding = headers.get("content-encoding")?.unwrap_or_default().to_ascii_lowercase();
        let encoding = match encoding.as_str() {
            // Loki's protobuf is in snappy, whether or not the header says so.
            "" | "identity" | "snappy" => Encoding::Identity,
            "gzip" | "x-gzip" | "zstd" => Encoding::Archive,
            "deflate" => Encoding::Deflate,
            _ => {
                return Err(ApiError::new(
                    415,
                    "unsupported_encoding",
                    "Content-Encoding must be gzip, zstd, deflate or identity",
                ));
            }
        };
        let length = headers.get("content-length")?.and_then(|length| length.parse().ok());
        let framing = Self { length, encoding, limit_bytes };
        framing.check_limit(length.unwrap_or(0))?;
        Ok(framing)
    }

    /// The most that the body can hold once it is decoded, unless it is an archive that does not say so.
    pub fn max_decoded_bytes(&self) -> u64 {
        self.length.filter(|_| self.encoding == Encoding::Identity).unwrap_or(self.limit_bytes)
    }

    fn check_limit(&self, bytes: u64) -> Result<(), ApiError> {
        if bytes > self.limit_bytes { Err(ApiError::too_large(self.limit_bytes)) } else { Ok(()) }
    }
}

/// The bytes as they were sent.
struct Wire {
    framing: Framing,
    socket: Socket,
    has_ended: bool,
    buffer: Vec<u8>,
    received_bytes: u64,
}

impl Wire {
    /// The next bytes, which stay in `buffer` until the next call. Empty at the end.
    async fn read(&mut self) -> Result<&[u8], ApiError> {
        let mut filled = 0;
        if !self.has_ended {
            let view = self.socket.fill(self.buffer.len(), STALL_MILLIS).await?;
            filled = view.length() as usize;
            view.copy_to(&mut self.buffer[..filled]);
        }
        self.received_bytes += filled as u64;
        self.framing.check_limit(self.received_bytes)?;
        if filled == 0 && self.framing.length.is_some_and(|length| length != self.received_bytes) {
            return Err(ApiError::cut_off());
        }
        self.has_ended = filled == 0 || self.framing.length == Some(self.received_bytes);
        Ok(&self.buffer[..filled])
    }
}

/// A body being read.
pub struct Body {
    wire: Wire,
    inflater: Inflater,
    has_ended: bool,
    decoded_bytes: u64,
}

impl Body {
    /// Allocates the buffers, and reads nothing yet.
    pub fn new(socket: Socket, framing: Framing) -> Self {
        let buffer = vec![0; framing.length.unwrap_or(READ_BYTES).clamp(1, READ_BYTES) as usize];
        let inflater = Inflater::new(Limits::WORKER.window_bytes);
        let inflater = if framing.encoding == Encoding::Deflate {
            inflater.expecting_deflate()
        } else {
            inflater
        };
        let wire = Wire { framing, socket, has_ended: false, buffer, received_bytes: 0 };
        Self { wire, inflater, has_ended: false, decoded_bytes: 0 }
    }

    /// The next piece, or `None` once the whole body has been given.
    pub async fn next(&mut self) -> Result<Option<&[u8]>, ApiError> {
        let invalid = |error| ApiError::bad_request(format!("{error}, and nothing was stored"));
        while !self.inflater.advance().map_err(invalid)? {
            if self.has_ended {
                return Ok(None);
            }
            let (is_first, encoding) = (self.wire.received_bytes == 0, self.wire.framing.encoding);
            let bytes = self.wire.read().await?;
            if is_first && !bytes.is_empty() {
                make_room(Archive::of(bytes), encoding).await?;
            }
            self.has_ended = bytes.is_empty();
            self.inflater.push(bytes);
        }
        self.decoded_bytes += self.inflater.piece().len() as u64;
        self.wire.framing.check_limit(self.decoded_bytes)?;
        Ok(Some(self.inflater.piece()))
    }

    /// All of it.
    pub async fn bytes(mut self) -> Result<Vec<u8>, ApiError> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.next().await? {
            bytes.extend_from_slice(piece);
        }
        Ok(bytes)
    }

    /// Parses the whole body. An empty one stands for `{}`.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T, ApiError> {
        let text = self.bytes().await?;
        let text = if text.is_empty() { b"{}" } else { text.trim_ascii_start() };
        // serde would fill a struct from an array too, by position.
        if !text.starts_with(b"{") {
            return Err(ApiError::bad_request("the body must be a JSON object"));
        }
        serde_json::from_slice(text)
            .map_err(|error| ApiError::bad_request(format!("bad JSON body: {error}")))
    }
}

/// Gets the lease that a body's first bytes call for.
async fn make_room(archive: Option<Archive>, encoding: Encoding) -> Result<(), ApiError> {
    match (archive, encoding) {
        (None, Encoding::Archive) => {
            Err(ApiError::bad_request("the body is not gzip or zstd, as Content-Encoding says"))
        }
        (None, _) | (Some(Archive::Gzip), Encoding::Archive) => Ok(()),
        (Some(_), _) => {
            let place = GROWING.with(Rc::clone);
            let has_room = Rc::strong_count(&place) <= MAX_GROWING + 1
                && WorkerHost.reserve(ARCHIVE_LEASE_BYTES).await;
            if has_room { Ok(()) } else { Err(ApiError::busy()) }
        }
    }
}
