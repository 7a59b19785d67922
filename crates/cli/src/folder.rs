//! Objects as files. Any number of processes may share one folder.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use kerf_catalog::{Store, StoreError, Version};
use rustix::buffer::spare_capacity;
use rustix::io::{pread, retry_on_intr};

/// Well under the smallest common limit on open files, macOS's 256.
const MAX_OPEN_FILES: usize = 128;

pub struct FolderStore {
    root: PathBuf,
    /// Immutable objects and their sizes, kept open so that a read is one system call.
    open: RefCell<HashMap<String, (File, u64)>>,
}

impl FolderStore {
    /// The folder is created by the first write.
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), open: RefCell::default() }
    }

    fn read_range(&self, key: &str, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut open = self.open.borrow_mut();
        if !open.contains_key(key) {
            if open.len() == MAX_OPEN_FILES {
                open.clear();
            }
            let file = File::open(self.root.join(key))?;
            let size = file.metadata()?.len();
            open.insert(key.to_owned(), (file, size));
        }
        let (file, size) = &open[key];
        if range.start > range.end || range.end > *size {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let length = (range.end - range.start) as usize;
        // Reading into spare capacity spares filling the buffer with zeros first.
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            let offset = range.start + bytes.len() as u64;
            if retry_on_intr(|| pread(file, spare_capacity(&mut bytes), offset))? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        bytes.truncate(length);
        Ok(bytes)
    }

    fn read_whole(&self, key: &str) -> io::Result<Option<(Bytes, Version)>> {
        let body = if_present(fs::read(self.root.join(key)))?;
        Ok(body.map(|body| {
            let version = Version::of_content(&body);
            (body.into(), version)
        }))
    }

    /// The drafts that killed writers left are among them, so that they get collected.
    fn keys_in(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut keys = Vec::new();
        for file in if_present(fs::read_dir(self.root.join(folder)))?.into_iter().flatten() {
            let file = file?;
            if if_present(file.file_type())?.is_some_and(|kind| !kind.is_dir()) {
                keys.push(format!("{folder}/{}", file.file_name().display()));
            }
        }
        Ok(keys)
    }

    /// Only one process at a time may write a given key.
    fn write_durably(&self, key: &str, body: &[u8]) -> io::Result<()> {
        let path = self.root.join(key);
        let draft = path.with_added_extension("tmp");
        create_folder_durably(parent(&path))?;
        let written = File::create(&draft).and_then(|mut file| {
            file.write_all(body)?;
            file.sync_all()?;
            fs::rename(&draft, &path)
        });
        if written.is_err() {
            let _ = fs::remove_file(&draft);
        }
        written.and_then(|()| File::open(parent(&path))?.sync_all())
    }

    fn swap_under_lock(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: &[u8],
    ) -> io::Result<bool> {
        let path = self.root.join(key);
        create_folder_durably(parent(&path))?;
        // The system releases the lock when its holder dies, so none is ever left stale.
        let lock = File::create(path.with_added_extension("lock"))?;
        lock.lock()?;
        if self.read_whole(key)?.map(|(_, version)| version).as_ref() != expected {
            return Ok(false);
        }
        self.write_durably(key, body).map(|()| true)
    }
}

impl Store for FolderStore {
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        self.read_range(key, range).map(Bytes::from).map_err(|error| match error.kind() {
            ErrorKind::NotFound => StoreError::Missing(key.to_owned()),
            ErrorKind::UnexpectedEof => StoreError::Truncated(key.to_owned()),
            _ => StoreError::failed(key, error),
        })
    }

    async fn load(&self, key: &str) -> Result<Option<(Bytes, Version)>, StoreError> {
        self.read_whole(key).map_err(|error| StoreError::failed(key, error))
    }

    async fn create(&self, key: &str, body: Bytes) -> Result<(), StoreError> {
        self.write_durably(key, &body).map_err(|error| StoreError::failed(key, error))
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&Version>,
        body: Bytes,
    ) -> Result<bool, StoreError> {
        self.swap_under_lock(key, expected, &body).map_err(|error| StoreError::failed(key, error))
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.open.borrow_mut().remove(key);
        let removed = if_present(fs::remove_file(self.root.join(key)));
        removed.map(drop).map_err(|error| StoreError::failed(key, error))
    }

    async fn list(
        &self,
        folder: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let mut keys = self.keys_in(folder).map_err(|error| StoreError::failed(folder, error))?;
        keys.retain(|key| key.as_str() > after);
        keys.sort_unstable();
        keys.truncate(limit);
        Ok(keys)
    }

    fn read_cost_bytes(&self) -> u64 {
        4096
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// A new folder survives a crash only once the folder that lists it is synced.
fn create_folder_durably(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|it| *it != Path::new("") && !it.exists());
    let missing: Vec<&Path> = missing.collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(|created| File::open(parent(created))?.sync_all())
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn conforms() {
        let folder = tempfile::tempdir().unwrap();
        block_on(kerf_catalog::conformance::run(&FolderStore::new(&folder.path().join("a/b"))));
    }

    #[test]
    fn reads_more_objects_than_it_keeps_open() {
        let folder = tempfile::tempdir().unwrap();
        let store = FolderStore::new(folder.path());
        for number in 0..MAX_OPEN_FILES + 10 {
            let key = format!("{number:04}");
            fs::write(folder.path().join(&key), &key).unwrap();
            assert_eq!(block_on(store.read(&key, 0..4)).unwrap(), key);
            assert!(store.open.borrow().len() <= MAX_OPEN_FILES);
        }
    }
}
