//! Chunks: the unit of compression and of checksums. A *section* is any number of them, end to end.
//!
//! ```text
//! checksum: u32   of the rest of the chunk
//! varint          payload length × 2, plus 1 if the payload is LZ4
//! varint          the decompressed length, for LZ4 only
//! payload
//! ```

use bytes::Bytes;

use crate::codec::{Reader, put_varint};
use crate::error::{Error, MALFORMED, Result, ensure};

/// The most that a chunk holds once decompressed.
const CHUNK_BYTES: usize = 128 << 10;
pub(crate) const CHECKSUM_BYTES: usize = 4;
pub(crate) const BAD_CHECKSUM: Error = Error::Damaged("a chunk failed its checksum");

/// Which way compaction leans.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// Towards quick searches.
    Fast,
    /// Towards small segments.
    #[default]
    High,
}

pub(crate) fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (xxhash_rust::xxh3::xxh3_64(bytes) as u32).to_le_bytes()
}

/// Appends `data` as a section.
pub(crate) fn put_section(data: &[u8], out: &mut Vec<u8>) {
    for chunk in data.chunks(CHUNK_BYTES) {
        let start = out.len();
        out.extend([0; CHECKSUM_BYTES]);
        let compressed = lz4_flex::block::compress(chunk);
        // A chunk left as it is can be scanned in place, which is worth a few percent.
        if compressed.len() + 2 < chunk.len() - chunk.len() / 16 {
            put_varint(compressed.len() as u64 * 2 + 1, out);
            put_varint(chunk.len() as u64, out);
            out.extend_from_slice(&compressed);
        } else {
            put_varint(chunk.len() as u64 * 2, out);
            out.extend_from_slice(chunk);
        }
        let sum = checksum(&out[start + CHECKSUM_BYTES..]);
        out[start..][..CHECKSUM_BYTES].copy_from_slice(&sum);
    }
}

/// Checks and decompresses a section.
pub(crate) fn read_section(section: &Bytes) -> Result<Bytes> {
    let mut reader = Reader::new(section);
    let mut chunks = Vec::new();
    while !reader.rest().is_empty() {
        chunks.push(Chunk::next(&mut reader).map_err(|_| BAD_CHECKSUM)?);
    }
    if let [Chunk { payload, compressed: false, .. }] = chunks[..] {
        return Ok(section.slice_ref(payload));
    }
    let mut data = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len).sum());
    for Chunk { payload, compressed, len } in chunks {
        if compressed {
            let start = data.len();
            data.resize(start + len, 0);
            let written = lz4_flex::block::decompress_into(payload, &mut data[start..]);
            ensure(written.map_err(|_| MALFORMED)? == len)?;
        } else {
            data.extend_from_slice(payload);
        }
    }
    Ok(data.into())
}

struct Chunk<'a> {
    payload: &'a [u8],
    compressed: bool,
    len: usize,
}

impl<'a> Chunk<'a> {
    fn next(reader: &mut Reader<'a>) -> Result<Self> {
        let sum = reader.take(CHECKSUM_BYTES)?;
        let summed = reader.rest();
        let header = reader.size()?;
        let compressed = header % 2 == 1;
        let len = if compressed { reader.size()? } else { header / 2 };
        let payload = reader.take(header / 2)?;
        ensure(
            len <= CHUNK_BYTES && sum == checksum(&summed[..summed.len() - reader.rest().len()]),
        )?;
        Ok(Self { payload, compressed, len })
    }
}
