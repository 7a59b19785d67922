use bytes::Bytes;

use crate::chunk::read_section;
use crate::error::{Error, Result};
use crate::{Footer, Pieces, SegmentMeta};

/// Checks a whole segment: its length, its version and every checksum.
pub fn verify(object: Bytes, meta: &SegmentMeta) -> Result<()> {
    let (pieces, footer) = open(object, meta, 0)?;
    if meta.filters.pack_parts().is_none() {
        meta.filters.verify(0, &pieces)?;
    }
    for block in 0..meta.blocks as usize {
        // A block's part of a stripe is sections end to end, and so is one section itself.
        for extent in footer.block(block)?.whole() {
            read_section(&pieces.slice(extent.range)?)?;
        }
    }
    Ok(())
}

/// Checks a whole segment's version and length, and reads its footer.
pub(crate) fn open(
    object: Bytes,
    meta: &SegmentMeta,
    first_sequence: u64,
) -> Result<(Pieces, Footer)> {
    meta.check_version()?;
    match (object.len() as u64).cmp(&meta.stored_bytes) {
        std::cmp::Ordering::Less => return Err(Error::Damaged("it is truncated")),
        std::cmp::Ordering::Greater => {
            return Err(Error::Damaged("it is longer than what was written"));
        }
        std::cmp::Ordering::Equal => {}
    }
    let pieces = Pieces::whole(object);
    let footer = Footer::read(&pieces.slice(meta.footer_range())?, meta, first_sequence)?;
    Ok((pieces, footer))
}
