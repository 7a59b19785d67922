//! A request's body as a bounded stream of decoded bytes. It ends cleanly only if all of it came.

mod socket;

use std::io::Write;
use std::ops::Range;

use flate2::write::MultiGzDecoder;
use serde::de::DeserializeOwned;
use worker::web_sys::Request;

use crate::error::ApiError;
pub use socket::Socket;

/// Each read crosses into JavaScript and back, so it waits for this much, or for the end.
const READ_BYTES: u64 = 256 << 10;
/// A body that takes longer over one read is given up, since it holds memory that others wait for.
const STALL_MILLIS: u64 = 30_000;

/// What a request's headers say of its body.
#[derive(Clone, Copy)]
pub struct Framing {
    length: Option<u64>,
    is_gzip: bool,
    limit_bytes: u64,
}

impl Framing {
    /// Refuses what the headers alone rule out. The limit holds for the body as sent and as decoded.
    pub fn of(request: &Request, limit_bytes: u64) -> Result<Self, ApiError> {
        let headers = request.headers();
        let encoding = headers.get("content-encoding")?.unwrap_or_default().to_ascii_lowercase();
        let is_gzip = match encoding.as_str() {
            "" | "identity" | "snappy" => false,
            "gzip" | "x-gzip" => true,
            _ => {
                return Err(ApiError::new(
                    415,
                    "unsupported_encoding",
                    "Content-Encoding must be gzip or identity",
                ));
            }
        };
        let length = headers.get("content-length")?.and_then(|length| length.parse().ok());
        let framing = Self { length, is_gzip, limit_bytes };
        framing.check_limit(length.unwrap_or(0))?;
        Ok(framing)
    }

    /// The most that the body can hold once it is decoded.
    pub fn max_decoded_bytes(&self) -> u64 {
        self.length.filter(|_| !self.is_gzip).unwrap_or(self.limit_bytes)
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

/// Inflates a little at a time, so that a small body cannot demand much memory.
struct Gunzip {
    decoder: MultiGzDecoder<Vec<u8>>,
    /// What is left of the wire's buffer.
    unread: Range<usize>,
    inflated_bytes: u64,
    is_finished: bool,
}

impl Gunzip {
    async fn read(&mut self, wire: &mut Wire) -> Result<&[u8], ApiError> {
        let invalid =
            |error| ApiError::bad_request(format!("the body is not whole, valid gzip: {error}"));
        self.decoder.get_mut().clear();
        while !self.is_finished && (self.decoder.get_ref().len() as u64) < READ_BYTES {
            if self.unread.is_empty() {
                self.unread = 0..wire.read().await?.len();
            }
            if self.unread.is_empty() {
                self.decoder.try_finish().map_err(invalid)?;
                self.is_finished = true;
            } else {
                self.unread.start +=
                    self.decoder.write(&wire.buffer[self.unread.clone()]).map_err(invalid)?;
            }
        }
        self.inflated_bytes += self.decoder.get_ref().len() as u64;
        wire.framing.check_limit(self.inflated_bytes)?;
        Ok(self.decoder.get_ref())
    }
}

/// A body being read.
pub struct Body {
    wire: Wire,
    gunzip: Option<Gunzip>,
}

impl Body {
    /// Allocates the buffers, and reads nothing yet.
    pub fn new(socket: Socket, framing: Framing) -> Self {
        let buffer = vec![0; framing.length.unwrap_or(READ_BYTES).clamp(1, READ_BYTES) as usize];
        let gunzip = framing.is_gzip.then(|| Gunzip {
            decoder: MultiGzDecoder::new(Vec::new()),
            unread: 0..0,
            inflated_bytes: 0,
            is_finished: false,
        });
        Self { wire: Wire { framing, socket, has_ended: false, buffer, received_bytes: 0 }, gunzip }
    }

    /// The next piece, or `None` once the whole body has been given.
    pub async fn next(&mut self) -> Result<Option<&[u8]>, ApiError> {
        let piece = match &mut self.gunzip {
            Some(gunzip) => gunzip.read(&mut self.wire).await?,
            None => self.wire.read().await?,
        };
        Ok(Some(piece).filter(|piece| !piece.is_empty()))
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
