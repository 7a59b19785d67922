//! Zstandard frames of at most one chunk, without the magic number or a checksum.

use std::cell::RefCell;

use structured_zstd::decoding::FrameDecoder;
use structured_zstd::encoding::{
    CompressionLevel, CompressionParameters, FrameCompressor, LiteralCompressionMode,
};

use crate::chunk::CHUNK_BYTES;
use crate::error::{MALFORMED, Result, ensure};

/// How hard to look for bytes that repeat.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Search {
    /// Not at all: the bytes are only Huffman-coded, which is also the quickest to decode.
    Nothing,
    Quick,
    Thorough,
}

impl Search {
    fn parameters(self) -> CompressionParameters {
        let level = |level| CompressionParameters::builder(CompressionLevel::Level(level));
        let parameters = match self {
            // The target length is the step between the places that are tried.
            Self::Nothing => level(1)
                .target_length(CHUNK_BYTES as u32)
                .literal_compression(LiteralCompressionMode::Enable),
            Self::Quick => level(1),
            Self::Thorough => level(13),
        };
        parameters.build().expect("they are within zstd's bounds")
    }
}

/// Writes frames. Only a merge names the [`Encoder`], so a program that never merges is built without it.
pub(crate) trait Encode {
    /// `None` if the frame does not read back. The library is young, and compaction deletes the
    /// only other copy.
    fn compress(&self, data: &[u8], search: Search) -> Option<Vec<u8>>;
}

/// It takes no memory until it is used, and then a few megabytes at most.
#[derive(Default)]
pub(crate) struct Encoder(RefCell<Option<Box<FrameCompressor>>>);

impl Encode for Encoder {
    fn compress(&self, data: &[u8], search: Search) -> Option<Vec<u8>> {
        let new = || {
            let mut compressor = Box::new(FrameCompressor::new(CompressionLevel::Fastest));
            compressor.set_magicless(true);
            compressor.set_content_checksum(false);
            compressor
        };
        let mut compressor = self.0.borrow_mut();
        let compressor = compressor.get_or_insert_with(new);
        compressor.set_parameters(&search.parameters());
        let frame = compressor.compress_independent_frame(data);
        let mut read = vec![0; data.len()];
        (decompress(&frame, &mut read).is_ok() && read == data).then_some(frame)
    }
}

thread_local! {
    /// Setting up a decoder takes longer than decoding a small frame.
    static DECODER: RefCell<FrameDecoder> = {
        let mut decoder = FrameDecoder::new();
        decoder.set_magicless(true);
        // A frame says how much memory its decoder should take.
        decoder.set_max_window_size(CHUNK_BYTES as u64).expect("a chunk is a legal window");
        RefCell::new(decoder)
    };
}

/// Decompresses a frame that must fill `out` exactly.
pub(crate) fn decompress(frame: &[u8], out: &mut [u8]) -> Result<()> {
    let written = DECODER.with_borrow_mut(|decoder| decoder.decode_all(frame, out));
    ensure(written.map_err(|_| MALFORMED)? == out.len())
}

#[cfg(all(test, not(target_family = "wasm")))]
mod tests {
    use fastrand::Rng;

    use super::*;

    const MAGIC: [u8; 4] = 0xfd2f_b528u32.to_le_bytes();
    const SEARCHES: [Search; 3] = [Search::Nothing, Search::Quick, Search::Thorough];

    /// Skewed bytes, with runs and copies of earlier ones.
    fn sample(rng: &mut Rng, len: usize) -> Vec<u8> {
        let (most, copies) = (rng.u8(..) >> rng.u32(0..8), [0.0, 0.01, 0.3][rng.usize(..3)]);
        let mut data = vec![0];
        while data.len() < len {
            let back = rng.usize(1..=data.len());
            match rng.f64() < copies {
                true => (0..rng.usize(3..200)).for_each(|_| data.push(data[data.len() - back])),
                false => data.push(rng.u8(..=most).min(rng.u8(..=most))),
            }
        }
        data.truncate(len);
        data
    }

    #[test]
    fn frames_agree_with_the_reference_both_ways() {
        let encoder = Encoder::default();
        for seed in 0..120 {
            let mut rng = Rng::with_seed(seed);
            let len = [rng.usize(1..300), rng.usize(1..20_000), CHUNK_BYTES][rng.usize(..3)];
            let data = sample(&mut rng, len);
            for search in SEARCHES {
                let frame = [&MAGIC, &encoder.compress(&data, search).unwrap()[..]].concat();
                let read = ::zstd::bulk::decompress(&frame, len).unwrap();
                assert!(read == data, "seed {seed}, {search:?}");
                let held_bytes = encoder.0.borrow().as_ref().unwrap().heap_size();
                assert!(held_bytes < 4 << 20, "{held_bytes}");
            }
            let frame = ::zstd::bulk::compress(&data, rng.i32(1..17)).unwrap();
            let mut read = vec![0; len];
            assert_eq!(decompress(&frame[MAGIC.len()..], &mut read), Ok(()), "seed {seed}");
            assert!(read == data, "seed {seed}");
        }
    }

    #[test]
    fn a_damaged_frame_neither_panics_nor_takes_memory() {
        let encoder = Encoder::default();
        for seed in 0..60 {
            let mut rng = Rng::with_seed(seed);
            let mut data = sample(&mut rng, 3000);
            let frame = encoder.compress(&data, SEARCHES[rng.usize(..3)]).unwrap();
            for at in 0..frame.len().min(400) {
                let mut damaged = frame.clone();
                damaged[at] ^= rng.u8(1..);
                // It may well decode: it is the chunk's checksum that notices.
                _ = decompress(&damaged, &mut data);
                assert!(decompress(&frame[..at], &mut data).is_err(), "seed {seed}");
            }
            assert!(decompress(&frame, &mut [0; 2999]).is_err());
            assert!(decompress(&frame, &mut [0; 3001]).is_err());
            assert_eq!(decompress(&frame, &mut data), Ok(()));
        }
        assert!(DECODER.with_borrow(FrameDecoder::workspace_size) < 1 << 20);
    }
}
