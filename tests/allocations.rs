//! An operation on a handful of entries allocates little, whatever the dimension. This test is a program of its own,
//! because it counts the allocations of every thread.
#![allow(unsafe_code)]

#[path = "../benches/handful/cases.rs"]
mod cases;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cases::{CASES, Operands};
use maskmul::{Engine, Format, Result};

/// A bit for each of the 50,000 vertices in use, beside what every operation needs, would pass this.
const MAX_BYTES: usize = 8 << 10;

static ALLOCATED_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is handed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the memory came from the system's allocator.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_handful_of_entries_allocates_nothing_that_follows_the_dimension() -> Result<()> {
    let engines = [Engine::new()?, Engine::builder().threads(2).build()?];
    let host = Engine::builder().backend(maskmul::Backend::Cpu).build()?;
    let graphs = [(10_000_000, Format::Sparse), (10_000_000, Format::Hypersparse), (1 << 40, Format::Hypersparse)];
    for (dimension, format) in graphs {
        let mut operands = Operands::new(dimension, format, &host)?;
        for engine in &engines {
            for &(name, entries, case) in CASES {
                let before = ALLOCATED_BYTES.load(Relaxed);
                assert_eq!(case(&mut operands, engine)?, entries, "{name}");
                let bytes = ALLOCATED_BYTES.load(Relaxed) - before;
                assert!(bytes <= MAX_BYTES, "{name} on a {format} graph of dimension {dimension} took {bytes} bytes");
            }
        }
    }
    Ok(())
}
