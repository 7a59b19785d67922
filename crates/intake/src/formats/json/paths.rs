//! The tree of keys seen so far.
//!
//! Lines of one log mostly repeat their keys in one order. Each path remembers which key followed
//! it last time, so the usual cost of a key is one comparison: no hashing and no flattening.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use kerf_segment::{NameId, same, unescape_json};

use crate::draft::Draft;
use crate::names;
use crate::span::Span;
use crate::time::Rank;

/// A place in the tree.
pub type PathId = u32;
/// The line's outermost object. Nothing leads to it, so as a prediction it means "none".
pub const ROOT: PathId = 0;
/// Past this size the keys are evidently not repeating, and the tree starts afresh.
const MAX_HELD_BYTES: usize = 2 << 20;

#[derive(Default)]
struct Path {
    parent: PathId,
    /// Its last step in `Paths::steps`, as spelled: `"key"` with the quotes, or `[3]`.
    step: Range<u32>,
    /// About the length of its flattened name.
    name_bytes: u32,
    first_member: PathId,
    first_element: PathId,
    next_sibling: PathId,
    name: Option<NameId>,
    time_rank: Option<Rank>,
}

impl Path {
    fn step<'a>(&self, steps: &'a [u8]) -> &'a [u8] {
        &steps[self.step.start as usize..self.step.end as usize]
    }
}

/// Every path seen since the tree was last forgotten.
pub struct Paths {
    paths: Vec<Path>,
    steps: Vec<u8>,
    /// Members of objects, by parent and step.
    members: HashTable<PathId>,
}

impl Default for Paths {
    fn default() -> Self {
        Self { paths: vec![Path::default()], steps: Vec::new(), members: HashTable::new() }
    }
}

impl Paths {
    /// Keeps the tree bounded. Invalidates every [`PathId`].
    pub fn forget_if_large(&mut self) {
        if self.paths.len() * size_of::<Path>() + self.steps.len() > MAX_HELD_BYTES {
            *self = Self::default();
        }
    }

    /// The member of `parent` whose quoted key starts `text`, and that key's length.
    #[inline]
    pub fn member(
        &mut self,
        parent: PathId,
        previous: Option<PathId>,
        text: &[u8],
    ) -> Option<(PathId, usize)> {
        let predicted = *self.predicted_member(parent, previous);
        let step = self.paths[predicted as usize].step(&self.steps);
        if predicted != ROOT && text.get(..step.len()).is_some_and(|start| same(start, step)) {
            return Some((predicted, step.len()));
        }
        let key = Span::quoted(text, 1).filter(|_| text[0] == b'"')?;
        let path = self.find_or_add_member(parent, &text[..=key.end]);
        *self.predicted_member(parent, previous) = path;
        Some((path, key.end + 1))
    }

    /// Element `index` of `parent`, where `previous` is the element before it.
    pub fn element(&mut self, parent: PathId, previous: Option<PathId>, index: u32) -> PathId {
        if *self.next_element(parent, previous) == ROOT {
            let path =
                self.add(parent, &[b"[", itoa::Buffer::new().format(index).as_bytes(), b"]"]);
            *self.next_element(parent, previous) = path;
        }
        *self.next_element(parent, previous)
    }

    /// About the length of the path's flattened name.
    pub fn name_bytes(&self, path: PathId) -> usize {
        self.paths[path as usize].name_bytes as usize
    }

    /// How strongly its name says that it is the time, once [`name`](Self::name) has been asked.
    pub fn time_rank(&self, path: PathId) -> Option<Rank> {
        self.paths[path as usize].time_rank
    }

    /// The block's id for the path's flattened name.
    #[inline]
    pub fn name(&mut self, path: PathId, draft: &mut Draft) -> NameId {
        self.paths[path as usize].name.unwrap_or_else(|| self.register(path, draft))
    }

    #[cold]
    fn register(&mut self, path: PathId, draft: &mut Draft) -> NameId {
        let flattened = self.flattened("", path);
        self.paths[path as usize].time_rank = Rank::of(flattened.as_bytes());
        let name = draft.name(&names::unreserved(&flattened));
        *self.paths[path as usize].name.insert(name)
    }

    /// The path's name, after `prefix`.
    pub fn flattened(&self, prefix: &str, path: PathId) -> String {
        let mut name = Vec::with_capacity(prefix.len() + self.name_bytes(path));
        name.extend(prefix.bytes());
        self.flatten(path, &mut name);
        String::from_utf8_lossy(&name).into_owned()
    }

    fn flatten(&self, path: PathId, name: &mut Vec<u8>) {
        let path = &self.paths[path as usize];
        if path.parent != ROOT {
            self.flatten(path.parent, name);
        }
        match path.step(&self.steps) {
            [b'"', key @ .., b'"'] => {
                name.extend((path.parent != ROOT).then_some(b'.'));
                unescape_json(key, name);
            }
            index => name.extend_from_slice(index),
        }
    }

    fn predicted_member(&mut self, parent: PathId, previous: Option<PathId>) -> &mut PathId {
        match previous {
            Some(previous) => &mut self.paths[previous as usize].next_sibling,
            None => &mut self.paths[parent as usize].first_member,
        }
    }

    fn next_element(&mut self, parent: PathId, previous: Option<PathId>) -> &mut PathId {
        match previous {
            Some(previous) => &mut self.paths[previous as usize].next_sibling,
            None => &mut self.paths[parent as usize].first_element,
        }
    }

    fn find_or_add_member(&mut self, parent: PathId, step: &[u8]) -> PathId {
        let hash = |identity: (PathId, &[u8])| FixedState::default().hash_one(identity);
        let wanted = (parent, step);
        let is_wanted = |&path: &PathId| identity(&self.paths, &self.steps, path) == wanted;
        if let Some(&path) = self.members.find(hash(wanted), is_wanted) {
            return path;
        }
        let path = self.add(parent, &[step]);
        let rehash = |&path: &PathId| hash(identity(&self.paths, &self.steps, path));
        self.members.insert_unique(hash(wanted), path, rehash);
        path
    }

    fn add(&mut self, parent: PathId, step_pieces: &[&[u8]]) -> PathId {
        let start = self.steps.len() as u32;
        step_pieces.iter().for_each(|piece| self.steps.extend_from_slice(piece));
        let step = start..self.steps.len() as u32;
        let name_bytes = self.paths[parent as usize].name_bytes + step.len() as u32 - 1;
        self.paths.push(Path { parent, step, name_bytes, ..Path::default() });
        (self.paths.len() - 1) as PathId
    }
}

fn identity<'a>(paths: &[Path], steps: &'a [u8], path: PathId) -> (PathId, &'a [u8]) {
    let path = &paths[path as usize];
    (path.parent, path.step(steps))
}
