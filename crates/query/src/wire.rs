//! How an aggregate's state goes from one instance of the engine to another, which has compiled the same query.

use kerf_segment::Interner;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The outcome of writing or reading a state.
pub(crate) type Carried = postcard::Result<()>;

/// A state names its fields once, for both directions. One that has been read can only be merged into another,
/// since the tables that find its groups stay behind.
pub(crate) enum Wire<'a> {
    Out(&'a mut Vec<u8>),
    In(&'a [u8]),
}

impl Wire<'_> {
    /// Writes `value`, or replaces it with the one that was written.
    pub fn carry<T: Serialize + DeserializeOwned>(&mut self, value: &mut T) -> Carried {
        match self {
            Wire::Out(bytes) => **bytes = postcard::to_extend(value, std::mem::take(*bytes))?,
            Wire::In(bytes) => (*value, *bytes) = postcard::take_from_bytes(bytes)?,
        }
        Ok(())
    }

    pub fn carry_texts(&mut self, texts: &mut Interner) -> Carried {
        let mut count = texts.len() as u32;
        self.carry(&mut count)?;
        for at in 0..count {
            match self {
                Wire::Out(bytes) => {
                    **bytes = postcard::to_extend(texts.get(at), std::mem::take(*bytes))?;
                }
                Wire::In(bytes) => {
                    let text: &[u8];
                    (text, *bytes) = postcard::take_from_bytes(bytes)?;
                    texts.intern(text);
                }
            }
        }
        Ok(())
    }
}
