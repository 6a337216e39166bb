//! A slice that many threads read and write at scattered positions.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::transmute_copy;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::{NoUninit, Pod};

use super::simd::{prefetch_address, prefetch_address_to_write};
use super::{typed, with_same_size_type};

/// A mutable slice that threads share. Reads and writes are relaxed atomics, which compile to plain moves.
#[derive(Clone, Copy)]
pub(crate) struct SharedSlice<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the slice is borrowed exclusively and is only ever accessed atomically.
unsafe impl<T: NoUninit> Send for SharedSlice<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: NoUninit> Sync for SharedSlice<'_, T> {}

/// Evaluates `$body` with `$atomic` as the atomic of `T`'s size at `$item`.
macro_rules! with_atomic {
    ($item:expr, $atomic:ident => $body:expr) => {
        with_atomic!($item, $atomic => $body, 1 AtomicU8 2 AtomicU16 4 AtomicU32 8 AtomicU64)
    };
    ($item:expr, $atomic:ident => $body:expr, $($size:literal $Atomic:ident)*) => {
        match size_of::<T>() {
            $($size => {
                let $atomic = $Atomic::from_ptr($item.cast());
                $body
            })*
            _ => unreachable!("no atomic is this wide"),
        }
    };
}

impl<'a, T: NoUninit> SharedSlice<'a, T> {
    pub(crate) fn new(slice: &'a mut [T]) -> Self {
        const { assert!(size_of::<T>() == align_of::<T>() || align_of::<T>() == 8) };
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// Sets consecutive items.
    #[inline]
    pub(crate) fn set_run(self, start: usize, values: &[T]) {
        // With this one check, the compiler drops that of each item.
        assert!(start < usize::MAX - values.len() && start + values.len() <= self.len);
        for (offset, &value) in values.iter().enumerate() {
            self.set(start + offset, value);
        }
    }

    #[inline]
    pub(crate) fn set(&self, position: usize, value: T) {
        assert!(position < self.len);
        // SAFETY: the item is in bounds, and the atomics chosen cover it and have its alignment.
        unsafe {
            let item = self.start.add(position);
            match size_of::<T>() {
                1 => AtomicU8::from_ptr(item.cast()).store(transmute_copy(&value), Relaxed),
                2 => AtomicU16::from_ptr(item.cast()).store(transmute_copy(&value), Relaxed),
                4 => AtomicU32::from_ptr(item.cast()).store(transmute_copy(&value), Relaxed),
                size => {
                    for word in 0..size / 8 {
                        let bits = (&raw const value).cast::<u64>().add(word).read();
                        AtomicU64::from_ptr(item.cast::<u64>().add(word)).store(bits, Relaxed);
                    }
                }
            }
        }
    }

    /// An item of at most 8 bytes.
    #[inline]
    pub(crate) fn get(&self, position: usize) -> T {
        assert!(position < self.len);
        // SAFETY: the item is in bounds, the atomic covers it and has its alignment, and only whole items are stored.
        unsafe { with_atomic!(self.start.add(position), atomic => transmute_copy(&atomic.load(Relaxed))) }
    }

    /// Sets an item of at most 8 bytes to `new` if it has the bits of `expected`. If not, the error is what it holds.
    #[inline]
    pub(crate) fn compare_exchange(&self, position: usize, expected: T, new: T) -> Result<(), T> {
        assert!(position < self.len);
        // SAFETY: as in `get`.
        unsafe {
            with_atomic!(self.start.add(position), atomic => {
                let outcome = atomic.compare_exchange(transmute_copy(&expected), transmute_copy(&new), Relaxed, Relaxed);
                outcome.map(drop).map_err(|held| transmute_copy(&held))
            })
        }
    }

    /// Starts taking an item's cache line from the other cores, so that an atomic on it need not wait for that.
    #[inline]
    pub(crate) fn prefetch_to_write(&self, position: usize) {
        prefetch_address_to_write(self.start.wrapping_add(position));
    }

    /// Starts loading an item into L2. The position may be out of bounds.
    #[inline]
    pub(crate) fn prefetch(&self, position: usize) {
        prefetch_address::<T, false>(self.start.wrapping_add(position));
    }
}

impl<'a> SharedSlice<'a, u8> {
    /// Sets the item of `size` bytes at each of `positions`. One slice is always used with one size.
    #[inline]
    pub(crate) fn scatter(self, size: usize, positions: impl Iterator<Item = usize>, items: &[u8]) {
        with_same_size_type!(size, C => {
            let target = self.cast::<C>();
            positions.zip(typed::<C>(items)).for_each(|(position, &item)| target.set(position, item));
        })
    }
}

impl<'a, T: Pod> SharedSlice<'a, T> {
    /// The same memory as items of another type. While threads share it, all must use items of one size.
    #[inline]
    pub(crate) fn cast<C: Pod>(self) -> SharedSlice<'a, C> {
        assert!(self.start.cast::<C>().is_aligned());
        SharedSlice { start: self.start.cast(), len: self.len * size_of::<T>() / size_of::<C>(), borrow: PhantomData }
    }
}
