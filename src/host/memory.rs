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
    let mut zeros = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory {
        bytes: len as u128 * size_of::<T>() as u128,
        available: "this machine's memory".into(),
    })?;
    prefer_huge_pages(&mut zeros);
    Ok(zeros)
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

    #[inline]
    pub(crate) fn get(&self, index: usize) -> T {
        assert!(index < self.len);
        // SAFETY: as in `set`; the bits read are those of a `T`.
        unsafe {
            let place = self.start.add(index);
            match size_of::<T>() {
                1 => transmute_copy(&AtomicU8::from_ptr(place.cast()).load(Relaxed)),
                2 => transmute_copy(&AtomicU16::from_ptr(place.cast()).load(Relaxed)),
                4 => transmute_copy(&AtomicU32::from_ptr(place.cast()).load(Relaxed)),
                _ => transmute_copy(&AtomicU64::from_ptr(place.cast()).load(Relaxed)),
            }
        }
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
