//! Recognises, by its first bytes, input that would be stored as garbage.

/// The input is compressed or in an encoding that is not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the input is {what}, not log text. Pass it through `{remedy}` first.")]
pub struct NotText {
    what: &'static str,
    remedy: &'static str,
}

/// Refuses a stream that starts with `start`.
pub fn require_text(start: &[u8]) -> Result<(), NotText> {
    let (what, remedy) = match start {
        [0x1f, 0x8b, 0x08, ..] => ("gzip data inside an archive", "gzip -dc"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("zstd data inside an archive", "zstd -dc"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz data", "xz -dc"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => ("bzip2 data", "bzip2 -dc"),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("LZ4 data", "lz4 -dc"),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", "unzip -p"),
        _ if start.get(257..262) == Some(b"ustar") => ("a tar archive", "tar -xO"),
        _ if is_ascii_in_utf16(start, u16::from_le_bytes) => {
            ("UTF-16 without a byte order mark", "iconv -f UTF-16LE -t UTF-8")
        }
        _ if is_ascii_in_utf16(start, u16::from_be_bytes) => {
            ("UTF-16 without a byte order mark", "iconv -f UTF-16BE -t UTF-8")
        }
        _ => return Ok(()),
    };
    Err(NotText { what, remedy })
}

fn is_ascii_in_utf16(start: &[u8], unit: fn([u8; 2]) -> u16) -> bool {
    let (units, _) = start[..start.len().min(64)].as_chunks();
    units.len() >= 6 && units.iter().all(|pair| (1..128).contains(&unit(*pair)))
}
