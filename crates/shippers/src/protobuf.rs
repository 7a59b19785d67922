//! The fields of a protobuf message, one at a time and in place.

use prost::encoding::decode_varint;

use crate::failure::Flaw;

const MALFORMED: Flaw = Flaw::Expected("a whole protobuf message");

/// A field's value. The default stands for a field that is absent.
#[derive(Clone, Copy, Default)]
pub struct Field<'a> {
    /// The bits of a varint or a fixed-width value.
    pub number: u64,
    /// A string or a message.
    pub bytes: &'a [u8],
}

/// Each field, with its number. It ends after an error.
pub fn fields(mut message: &[u8]) -> impl Iterator<Item = Result<(u64, Field<'_>), Flaw>> {
    std::iter::from_fn(move || {
        let mut rest = std::mem::take(&mut message);
        if rest.is_empty() {
            return None;
        }
        Some(next_field(&mut rest).inspect(|_| message = rest).ok_or(MALFORMED))
    })
}

/// The messages of a repeated field.
pub fn repeated(message: &[u8], wanted: u64) -> impl Iterator<Item = Result<&[u8], Flaw>> {
    fields(message).filter_map(move |field| {
        field.map(|(number, field)| (number == wanted).then_some(field.bytes)).transpose()
    })
}

/// The fields with these numbers.
pub fn pick<const N: usize>(message: &[u8], wanted: [u64; N]) -> Result<[Field<'_>; N], Flaw> {
    let mut picked = [Field::default(); N];
    for field in fields(message) {
        let (number, field) = field?;
        if let Some(at) = wanted.iter().position(|&own| own == number) {
            picked[at] = field;
        }
    }
    Ok(picked)
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = decode_varint(rest).ok().filter(|key| key >> 3 != 0)?;
    let mut field = Field::default();
    match key & 7 {
        0 => field.number = decode_varint(rest).ok()?,
        1 => field.number = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?),
        2 => {
            let length = usize::try_from(decode_varint(rest).ok()?).ok()?;
            field.bytes = rest.split_off(..length)?;
        }
        5 => field.number = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?).into(),
        _ => return None,
    }
    Some((key >> 3, field))
}
