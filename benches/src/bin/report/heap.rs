//! Counts heap bytes on request.
//!
//! The usual counting allocators update shared counters on every call, which would slow the
//! baselines that allocate and so flatter shiwake. Outside a [`Meter`]'s life, this one only reads
//! a flag.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

static COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicIsize = AtomicIsize::new(0);

/// Counts on all threads while it lives. There is one at a time, and nothing is timed meanwhile.
pub(crate) struct Meter(());

impl Meter {
    pub(crate) fn start() -> Self {
        BYTES.store(0, Relaxed);
        COUNTING.store(true, Relaxed);
        Self(())
    }

    /// How much the heap has grown since the start.
    pub(crate) fn bytes(&self) -> usize {
        BYTES.load(Relaxed).max(0).cast_unsigned()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        COUNTING.store(false, Relaxed);
    }
}

fn record(taken: usize, returned: usize) {
    if COUNTING.load(Relaxed) {
        BYTES.fetch_add(taken.cast_signed() - returned.cast_signed(), Relaxed);
    }
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: each call goes to `System` unchanged, and `record` neither allocates nor unwinds.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(layout.size(), 0);
        // SAFETY: the caller has the same duties to `System` as to this method.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        record(layout.size(), 0);
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        record(size, layout.size());
        // SAFETY: as in `alloc`; `block` came from `System`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(0, layout.size());
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
