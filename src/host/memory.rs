//! Allocation that can fail, and slices that many threads write at scattered places.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::transmute_copy;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;

use crate::algebra::Element;
use crate::{Error, Result};

/// A vector of zeros, or an error that states the size. Large ones cost nothing until they are touched.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut zeros = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| refusal::<T>(len))?;
    prefer_huge_pages(&mut zeros);
    Ok(zeros)
}

/// The vector whose part from `bounds[k]` to `bounds[k + 1]` is what `write(k, part)` makes of zeros. The parts are
/// written in parallel, each cleared just before, so the vector goes to memory once.
pub(crate) fn assemble<T: Zeroable + Send>(
    bounds: &[usize],
    write: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<Vec<T>> {
    let (mut items, len) = (Vec::new(), bounds[bounds.len() - 1]);
    items.try_reserve_exact(len).map_err(|_| refusal::<T>(len))?;
    let room = &mut items.spare_capacity_mut()[..len];
    prefer_huge_pages(room);
    let parts = super::split_by(room, bounds);
    assert_eq!(parts.iter().map(|part| part.len()).sum::<usize>(), len);
    super::map_each(parts.into_iter().enumerate(), |(k, part)| {
        // SAFETY: the part is `part.len()` places for `T`, of which all zeros is a value.
        write(k, unsafe {
            part.as_mut_ptr().write_bytes(0, part.len());
            std::slice::from_raw_parts_mut(part.as_mut_ptr().cast(), part.len())
        });
    });
    // SAFETY: the parts cover the first `len` places, and each was cleared.
    unsafe { items.set_len(len) };
    Ok(items)
}

fn refusal<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len as u128 * size_of::<T>() as u128, available: "this machine's memory".into() }
}

/// Filling fresh memory through 4 KiB pages spends more time in page faults than in the kernel that fills it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(slice: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = slice.as_mut_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let len = size_of_val(slice).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies inside `slice`, and this advice does not change its content.
        unsafe { libc::madvise(start.add(skip).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}

/// A mutable slice that threads share. Accesses are relaxed atomics, which compile to plain moves.
#[derive(Clone, Copy)]
pub(crate) struct SharedSlice<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the slice is borrowed exclusively and is only ever accessed atomically.
unsafe impl<T: Element> Send for SharedSlice<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element> Sync for SharedSlice<'_, T> {}

impl<'a, T: Element> SharedSlice<'a, T> {
    pub(crate) fn new(slice: &'a mut [T]) -> Self {
        const { assert!(size_of::<T>() == align_of::<T>() && size_of::<T>() <= 8) };
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// Sets consecutive places.
    #[inline]
    pub(crate) fn set_run(self, start: usize, values: &[T]) {
        assert!(start < usize::MAX - values.len() && start + values.len() <= self.len);
        values.iter().enumerate().for_each(|(k, &value)| self.set(start + k, value));
    }

    #[inline]
    pub(crate) fn set(&self, index: usize, value: T) {
        assert!(index < self.len);
        // SAFETY: the place is in bounds, and the atomic chosen has the size and alignment of `T`.
        unsafe {
            let place = self.start.add(index);
            match size_of::<T>() {
                1 => AtomicU8::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                2 => AtomicU16::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                4 => AtomicU32::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                _ => AtomicU64::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
            }
        }
    }
}
