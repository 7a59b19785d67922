//! `urlDecode` and `base64Decode`

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use kerf_intake::from_utf16;
use percent_encoding::percent_decode;

use super::{Build, Function, each_text};
use crate::batch::Kind;

pub(super) const URL_DECODE: Function = Function {
    name: "urlDecode",
    help: "undoes a field's `%` escapes, and reads `+` as a space",
    example: "urlDecode(url)",
    parameters: &["field!", "as=_urldecode"],
    build: Build::Transform(|arguments, scope| {
        each_text(arguments, Kind::Text, scope, |text, out| {
            if memchr::memchr2(b'%', b'+', text).is_none() {
                out.extend_from_slice(text);
                return Some(());
            }
            for (at, part) in text.split(|&byte| byte == b'+').enumerate() {
                out.extend((at > 0).then_some(b' ').into_iter().chain(percent_decode(part)));
            }
            Some(())
        })
    }),
};

/// Logs cut the padding off, and use either alphabet.
const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_padding_mode(DecodePaddingMode::Indifferent)
    .with_decode_allow_trailing_bits(true);
static ALPHABETS: [GeneralPurpose; 2] = [
    GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT),
    GeneralPurpose::new(&base64::alphabet::URL_SAFE, LENIENT),
];

pub(super) const BASE64_DECODE: Function = Function {
    name: "base64Decode",
    help: "decodes a field from Base64, as UTF-8, UTF-16LE, UTF-16BE or ISO-8859-1",
    example: "token := \"aGVsbG8=\" | base64Decode(token)",
    parameters: &["field!", "charset=UTF-8", "as=_base64Decode"],
    build: Build::Transform(|arguments, scope| {
        let charset = arguments
            .choice("charset", &["UTF-8", "UTF-16LE", "UTF-16BE", "UTF-16", "ISO-8859-1"])?;
        each_text(arguments, Kind::Text, scope, move |text, out| {
            ALPHABETS.iter().find(|alphabet| {
                out.clear();
                alphabet.decode_vec(text.trim_ascii(), out).is_ok()
            })?;
            *out = match (charset, &out[..]) {
                ("UTF-8", _) => return Some(()),
                ("ISO-8859-1", bytes) => encoding_rs::mem::decode_latin1(bytes).into_owned().into(),
                ("UTF-16LE", bytes) | ("UTF-16", [0xff, 0xfe, bytes @ ..]) => {
                    from_utf16(bytes, u16::from_le_bytes)
                }
                ("UTF-16", [0xfe, 0xff, bytes @ ..]) | (_, bytes) => {
                    from_utf16(bytes, u16::from_be_bytes)
                }
            };
            Some(())
        })
    }),
};
