//! An operation on a handful of entries allocates little, whatever the dimension. This test is a program of its own,
//! because it counts the allocations of every thread.
#![allow(unsafe_code)]

#[path = "../benches/handful/cases.rs"]
mod cases;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cases::{CASES, Case, Operands};
use maskmul::{Backend, Engine, Format, Result};

/// A bit for each of the 50,000 vertices in use, beside what every operation needs, would pass this.
const MAX_BYTES: usize = 8 << 10;
/// A byte for each of them would pass this.
const MAX_PLANNED_BYTES: usize = 32 << 10;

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

/// Runs a case, and fails if it gives other than `entries` or allocates more than `max_bytes`.
fn check(&(name, entries, case): &(&str, u64, Case), operands: &mut Operands, engine: &Engine, max_bytes: usize) {
    let before = ALLOCATED_BYTES.load(Relaxed);
    assert_eq!(case(operands, engine).unwrap(), entries, "{name}");
    let bytes = ALLOCATED_BYTES.load(Relaxed) - before;
    assert!(bytes <= max_bytes, "{name} took {bytes} bytes on {engine:?}");
}

#[test]
fn a_handful_of_entries_allocates_nothing_that_follows_the_dimension() -> Result<()> {
    let default = Engine::new()?;
    let own_threads = Engine::builder().threads(2).build()?;
    let planned = Engine::builder().backend(Backend::Cpu).direct_limit(0).build()?;
    let graphs = [(10_000_000, Format::Sparse), (10_000_000, Format::Hypersparse), (1 << 40, Format::Hypersparse)];
    for (dimension, format) in graphs {
        println!("on a {format} graph of dimension {dimension}");
        let mut operands = Operands::new(dimension, format, &planned)?;
        for case in CASES {
            check(case, &mut operands, &default, MAX_BYTES);
            check(case, &mut operands, &own_threads, MAX_BYTES);
            // A frontier with more terms than this one's is pushed by a kernel.
            if case.0.starts_with("vxm") {
                check(case, &mut operands, &planned, MAX_PLANNED_BYTES);
            }
        }
    }
    Ok(())
}
