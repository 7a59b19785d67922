//! The system's allocator, which empties the cache before it reports failure.
//!
//! Leases bound the bytes in use, but not the gaps between them. Cached ranges are long-lived and
//! scattered, so they can leave no single gap wide enough for an allocation that fits the budget.

#![expect(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};

use super::cache;

#[global_allocator]
static ALLOCATOR: EvictingAllocator = EvictingAllocator;

struct EvictingAllocator;

#[inline]
fn or_after_evicting(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let pointer = allocate();
    if !pointer.is_null() {
        return pointer;
    }
    cache::clear();
    allocate()
}

// SAFETY: every call goes to `System` with the caller's own arguments. One that fails changes
// nothing, so it may be made again, and `cache::clear` runs outside `System` and does not panic.
unsafe impl GlobalAlloc for EvictingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_after_evicting(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_after_evicting(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        or_after_evicting(|| unsafe { System.realloc(pointer, layout, new_size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn an_allocation_that_fails_empties_the_cache() {
        cache::resize(1 << 20);
        let (visit, key) = (cache::Visit::start(), ("object".to_owned(), 0..5));
        visit.offer(key.clone(), &"bytes".into());
        assert!(visit.get(&key).is_some());

        let mut buffer = Vec::<u8>::new();
        assert!(black_box(&mut buffer).try_reserve(isize::MAX as usize).is_err());
        assert!(visit.get(&key).is_none());
    }
}
