//! Allocation that can fail, bytes as values, and slices that many threads write at scattered places.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute_copy};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::{NoUninit, Pod, Zeroable};

use super::with_same_size_type;
use crate::{Error, Result};

/// Asking the system how much memory is free takes about as long as filling a thousandth of this.
const CHECKED_BYTES: u128 = 256 << 20;

/// Refuses a size that the system would promise, and then end the process for using.
pub(crate) fn ensure_room(bytes: u128) -> Result<()> {
    if bytes < CHECKED_BYTES {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let free = match system.available_memory().min(in_container.unwrap_or(u64::MAX)) {
        _ if system.total_memory() == 0 => isize::MAX as u64,
        memory => memory + system.free_swap(),
    };
    match bytes <= free.into() {
        true => Ok(()),
        false => Err(Error::OutOfMemory { bytes, available: format!("the {free} that are free on this machine") }),
    }
}

fn refusal<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len as u128 * size_of::<T>() as u128, available: "this process may have".into() }
}

/// A vector of zeros, or an error that states the size. Large ones cost nothing until they are touched.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    ensure_room(len as u128 * size_of::<T>() as u128)?;
    let mut zeros = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| refusal::<T>(len))?;
    prefer_huge_pages(&mut zeros);
    Ok(zeros)
}

/// An empty vector with room for `len` items, or an error that states the size.
pub(crate) fn reserved<T>(len: usize) -> Result<Vec<T>> {
    ensure_room(len as u128 * size_of::<T>() as u128)?;
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| refusal::<T>(len))?;
    prefer_huge_pages(items.spare_capacity_mut());
    Ok(items)
}

/// Makes room for `more` items in a vector that grows a little at a time.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        let more = more.max(items.len() / 4);
        ensure_room(more as u128 * size_of::<T>() as u128)?;
        items.try_reserve_exact(more).map_err(|_| refusal::<T>(items.len() + more))?;
    }
    Ok(())
}

/// The vector whose part from `bounds[k]` to `bounds[k + 1]` is what `write(k, part)` makes of zeros. The parts are
/// written in parallel, each cleared just before, so the vector goes to memory once.
pub(crate) fn assemble<T: Zeroable + Send>(
    bounds: &[usize],
    write: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<Vec<T>> {
    let len = bounds[bounds.len() - 1];
    let mut items = reserved::<T>(len)?;
    let parts = super::split_by(&mut items.spare_capacity_mut()[..len], bounds);
    assert_eq!(parts.iter().map(|part| part.len()).sum::<usize>(), len);
    super::map_each(parts.into_iter().enumerate(), |(k, part)| write(k, clear(part)));
    // SAFETY: the parts cover the first `len` places, and each was cleared.
    unsafe { items.set_len(len) };
    Ok(items)
}

/// What [`Items::assemble`](super::Items::assemble) makes, as words.
pub(super) fn assemble_columns<const N: usize, Space: Send, Out: Send>(
    sizes: [usize; N],
    bounds: &[usize],
    workspace: impl Fn() -> Space + Sync,
    write: impl Fn(&mut Space, usize, [&mut [u8]; N]) -> Out + Sync,
) -> Result<([Vec<u64>; N], Vec<Out>)> {
    let len = bounds[bounds.len() - 1];
    assert!(bounds[0] == 0 && bounds.is_sorted());
    ensure_room(len as u128 * sizes.iter().sum::<usize>() as u128)?;
    let mut columns = [const { Vec::<u64>::new() }; N];
    for (column, size) in columns.iter_mut().zip(sizes) {
        *column = reserved((len * size).div_ceil(8))?;
    }
    let mut parts = Vec::new();
    for (column, size) in columns.iter_mut().zip(sizes) {
        let words = &mut column.spare_capacity_mut()[..(len * size).div_ceil(8)];
        words.last_mut().map(|last| last.write(0));
        // SAFETY: the words have that many bytes.
        let bytes = unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast::<MaybeUninit<u8>>(), len * size) };
        parts.push(super::split_by(bytes, &bounds.iter().map(|bound| bound * size).collect::<Vec<_>>()).into_iter());
    }
    let pieces = (1..bounds.len()).map(|_| std::array::from_fn::<_, N, _>(|k| parts[k].next().unwrap_or_default()));
    let outs =
        super::map_each_with(pieces.enumerate(), workspace, |space, (k, parts)| write(space, k, parts.map(clear)));
    // SAFETY: each last word was written, and the parts, which cover every byte before it, were cleared.
    columns.iter_mut().zip(sizes).for_each(|(column, size)| unsafe { column.set_len((len * size).div_ceil(8)) });
    Ok((columns, outs))
}

fn clear<T: Zeroable>(part: &mut [MaybeUninit<T>]) -> &mut [T] {
    // SAFETY: the part is `part.len()` places for `T`, of which all zeros is a value.
    unsafe {
        part.as_mut_ptr().write_bytes(0, part.len());
        std::slice::from_raw_parts_mut(part.as_mut_ptr().cast(), part.len())
    }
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

/// Aligned bytes as values. `T` is an element type or a carrier, so any bits are a value unless it is `bool`; and
/// bytes are read as `bool` only where they were written as that, or are zero.
#[inline]
pub(crate) fn typed<T: NoUninit + Zeroable>(bytes: &[u8]) -> &[T] {
    // SAFETY: see above.
    let (head, values, _) = unsafe { bytes.align_to() };
    assert!(head.is_empty());
    values
}

/// As [`typed`].
#[inline]
pub(crate) fn typed_mut<T: NoUninit + Zeroable>(bytes: &mut [u8]) -> &mut [T] {
    // SAFETY: as for `typed`, and `T` has no padding to write.
    let (head, values, _) = unsafe { bytes.align_to_mut() };
    assert!(head.is_empty());
    values
}

/// A mutable slice that threads share. Accesses are relaxed atomics, which compile to plain moves.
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

impl<'a, T: NoUninit> SharedSlice<'a, T> {
    pub(crate) fn new(slice: &'a mut [T]) -> Self {
        const { assert!(size_of::<T>() == align_of::<T>() || align_of::<T>() == 8) };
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
        // SAFETY: the place is in bounds, and the atomics chosen cover it and have its alignment.
        unsafe {
            let place = self.start.add(index);
            match size_of::<T>() {
                1 => AtomicU8::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                2 => AtomicU16::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                4 => AtomicU32::from_ptr(place.cast()).store(transmute_copy(&value), Relaxed),
                size => (0..size / 8).for_each(|word| {
                    let bits = (&raw const value).cast::<u64>().add(word).read();
                    AtomicU64::from_ptr(place.cast::<u64>().add(word)).store(bits, Relaxed)
                }),
            }
        }
    }

    /// Starts loading a place, which need not exist.
    #[inline]
    pub(crate) fn prefetch(&self, index: usize) {
        super::simd::prefetch_address::<T, false>(self.start.wrapping_add(index));
    }
}

impl<'a> SharedSlice<'a, u8> {
    /// Sets the item of `size` bytes at each of `positions`. One slice is always used with one size.
    #[inline]
    pub(crate) fn scatter(self, size: usize, positions: impl Iterator<Item = usize>, items: &[u8]) {
        with_same_size_type!(size, C => {
            let places = self.cast::<C>();
            positions.zip(typed::<C>(items)).for_each(|(position, &item)| places.set(position, item));
        })
    }

    pub(super) fn cast<C: Pod>(self) -> SharedSlice<'a, C> {
        assert!(self.start.cast::<C>().is_aligned());
        SharedSlice { start: self.start.cast(), len: self.len / size_of::<C>(), borrow: PhantomData }
    }
}
