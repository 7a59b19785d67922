/// Why part of a segment could not be read. The caller knows the object's name and adds it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes are not what was written.
    #[error("{0}")]
    Damaged(&'static str),
    /// A later release wrote the segment.
    #[error("it has format version {0}, and this release reads up to {max}", max = crate::VERSION)]
    NewerVersion(u32),
    /// The answer needs a column that the caller did not supply: fetch the whole block and ask again.
    #[error("a column was needed that had not been read")]
    NotFetched,
}

/// The result of reading a segment.
pub type Result<T> = std::result::Result<T, Error>;

/// Bytes that passed their checksum, yet contradict themselves.
pub(crate) const MALFORMED: Error = Error::Damaged("its contents are malformed");

pub(crate) fn ensure(well_formed: bool) -> Result<()> {
    if well_formed { Ok(()) } else { Err(MALFORMED) }
}

/// `OnceLock::get_or_try_init`, which is not stable.
pub(crate) fn lazily<T>(
    cell: &std::sync::OnceLock<T>,
    make: impl FnOnce() -> Result<T>,
) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}
