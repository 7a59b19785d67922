//! Compression and UTF-16.

#![cfg(not(target_family = "wasm"))]

use std::io::Write;

use kerf_intake::{InflateError, Inflater, Transcoder};

fn text(seed: u64, lines: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..lines).flat_map(|n| format!("line {n} of {}\n", random.u32(..)).into_bytes()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder
        .include_checksum(true)
        .and_then(|()| encoder.write_all(bytes))
        .and_then(|()| encoder.finish())
        .unwrap()
}

fn inflate(
    mut inflater: Inflater,
    input: &[u8],
    piece_bytes: usize,
) -> (Vec<u8>, Option<InflateError>) {
    let mut out = Vec::new();
    for piece in input.chunks(piece_bytes).chain([&[][..]]) {
        inflater.push(piece);
        loop {
            match inflater.advance() {
                Ok(true) => out.extend_from_slice(inflater.piece()),
                Ok(false) => break,
                Err(error) => return (out, Some(error)),
            }
        }
    }
    (out, None)
}

fn new() -> Inflater {
    Inflater::new(8 << 20)
}

#[test]
fn members_follow_each_other_however_they_are_cut() {
    let (a, b) = (text(1, 20_000), text(2, 2));
    let skippable = b"\x50\x2a\x4d\x18\x03\0\0\0abc".to_vec();
    let both = [a.clone(), b.clone()].concat();
    for input in [
        [gzip(&a), gzip(b""), gzip(&b), vec![0; 40]].concat(),
        [skippable, zstd(&a), zstd(b""), zstd(&b)].concat(),
        both.clone(),
    ] {
        for piece_bytes in [1, 17, 70_000, usize::MAX] {
            assert!(inflate(new(), &input, piece_bytes) == (both.clone(), None), "{piece_bytes}");
        }
    }
    [&b""[..], b"(", b"P"]
        .into_iter()
        .for_each(|plain| assert_eq!(inflate(new(), plain, 1), (plain.to_vec(), None)));
}

#[test]
fn an_archive_that_is_cut_anywhere_says_so_and_gives_only_what_is_right() {
    let plain = text(3, 40);
    for whole in [gzip(&plain), zstd(&plain)] {
        for length in 4..whole.len() {
            let (out, error) = inflate(new(), &whole[..length], 100);
            assert!(plain.starts_with(&out));
            assert_eq!(
                error,
                Some(InflateError::Truncated {
                    read_bytes: length as u64,
                    inflated_bytes: out.len() as u64
                })
            );
        }
    }
}

#[test]
fn damage_and_too_large_a_window_are_refused() {
    for mut archive in [gzip(&text(4, 500)), zstd(&text(4, 500))] {
        *archive.last_mut().unwrap() ^= 1;
        assert!(matches!(inflate(new(), &archive, 1000).1, Some(InflateError::Damaged { .. })));
    }
    assert!(matches!(
        inflate(Inflater::new(1 << 17), &zstd(&text(5, 50_000)), 1000).1,
        Some(InflateError::Damaged { .. })
    ));
}

#[test]
fn deflate_is_read_with_or_without_its_wrapping() {
    let (plain, level) = (text(6, 100), flate2::Compression::fast());
    let (mut raw, mut wrapped) = (
        flate2::write::DeflateEncoder::new(Vec::new(), level),
        flate2::write::ZlibEncoder::new(Vec::new(), level),
    );
    raw.write_all(&plain).and_then(|()| wrapped.write_all(&plain)).unwrap();
    for input in [raw.finish().unwrap(), wrapped.finish().unwrap()] {
        assert_eq!(inflate(new().expecting_deflate(), &input, 7), (plain.clone(), None));
    }
}

#[test]
fn utf16_is_transcoded_a_byte_at_a_time() {
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let (bytes, mut transcoder) =
            ("\u{feff}é🚀\n".encode_utf16().flat_map(unit), Transcoder::default());
        let text: Vec<u8> =
            bytes.flat_map(|byte| transcoder.push(&[byte], false).into_owned()).collect();
        assert_eq!(text, "é🚀\n".as_bytes());
    }
}
