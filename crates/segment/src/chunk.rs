//! Chunks: the unit of compression and of checksums. A *section* is any number of them, end to end.
//!
//! ```text
//! checksum: u32   of the rest of the chunk
//! varint          payload length × 4, plus 0 if it is stored as it is, 1 for LZ4, or 2 for zstd
//! varint          the decompressed length, if it is compressed
//! payload
//! ```

use std::borrow::Cow;

use bytes::Bytes;

use crate::codec::{Reader, put_varint};
use crate::compressor::Compressor;
use crate::error::{Error, MALFORMED, Result, ensure};
use crate::zstd::{self, Search};

/// The most that a chunk holds once decompressed.
pub(crate) const CHUNK_BYTES: usize = 128 << 10;
pub(crate) const CHECKSUM_BYTES: usize = 4;
pub(crate) const BAD_CHECKSUM: Error = Error::Damaged("a chunk failed its checksum");

const STORED: usize = 0;
const LZ4: usize = 1;
const ZSTD: usize = 2;
const METHODS: usize = 4;

pub(crate) fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (xxhash_rust::xxh3::xxh3_64(bytes) as u32).to_le_bytes()
}

/// Appends `data` as a section.
pub(crate) fn put_section(data: &[u8], compressor: Compressor, out: &mut Vec<u8>) {
    for chunk in data.chunks(CHUNK_BYTES) {
        let start = out.len();
        out.extend([0; CHECKSUM_BYTES]);
        let (method, payload) = compress(chunk, compressor);
        put_varint((payload.len() * METHODS + method) as u64, out);
        if method != STORED {
            put_varint(chunk.len() as u64, out);
        }
        out.extend_from_slice(&payload);
        let sum = checksum(&out[start + CHECKSUM_BYTES..]);
        out[start..][..CHECKSUM_BYTES].copy_from_slice(&sum);
    }
}

fn compress<'a>(chunk: &'a [u8], compressor: Compressor) -> (usize, Cow<'a, [u8]>) {
    let lz4 = lz4_flex::block::compress(chunk);
    // A chunk left as it is can be scanned in place, which is worth a few percent.
    let quick: (_, Cow<_>) = match lz4.len() + 2 < chunk.len() - chunk.len() / 16 {
        true => (LZ4, lz4.into()),
        false => (STORED, chunk.into()),
    };
    let limit = compressor.chunk_bytes_to_beat(quick.1.len());
    // A thorough search is slow, and seldom saves more than a tenth beyond a quick one.
    let is_promising = |frame: Vec<u8>| {
        frame.len() - frame.len() / 8 < limit && frame.len() < chunk.len() - chunk.len() / 32
    };
    if limit == 0 || !compressor.frame(chunk, Search::Quick).is_some_and(is_promising) {
        return quick;
    }
    let frame = compressor.frame(chunk, Search::Thorough).filter(|frame| frame.len() + 2 < limit);
    frame.map_or(quick, |frame| (ZSTD, frame.into()))
}

/// Checks and decompresses a section.
pub(crate) fn read_section(section: &Bytes) -> Result<Bytes> {
    let mut reader = Reader::new(section);
    let mut chunks = Vec::new();
    while !reader.rest().is_empty() {
        chunks.push(Chunk::next(&mut reader).map_err(|_| BAD_CHECKSUM)?);
    }
    if let [Chunk { payload, method: STORED, .. }] = chunks[..] {
        return Ok(section.slice_ref(payload));
    }
    let mut data = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len).sum());
    for Chunk { payload, method, len } in chunks {
        if method == STORED {
            data.extend_from_slice(payload);
            continue;
        }
        let start = data.len();
        data.resize(start + len, 0);
        let out = &mut data[start..];
        match method {
            LZ4 => {
                ensure(lz4_flex::block::decompress_into(payload, out).is_ok_and(|it| it == len))?
            }
            ZSTD => zstd::decompress(payload, out)?,
            _ => return Err(MALFORMED),
        }
    }
    Ok(data.into())
}

struct Chunk<'a> {
    payload: &'a [u8],
    method: usize,
    len: usize,
}

impl<'a> Chunk<'a> {
    fn next(reader: &mut Reader<'a>) -> Result<Self> {
        let sum = reader.take(CHECKSUM_BYTES)?;
        let summed = reader.rest();
        let header = reader.size()?;
        let (payload_len, method) = (header / METHODS, header % METHODS);
        let len = if method == STORED { payload_len } else { reader.size()? };
        let payload = reader.take(payload_len)?;
        ensure(
            len <= CHUNK_BYTES && sum == checksum(&summed[..summed.len() - reader.rest().len()]),
        )?;
        Ok(Self { payload, method, len })
    }
}
