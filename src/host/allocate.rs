//! Vectors whose allocation can fail with an error, and vectors that threads fill in parts.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use super::{Items, ensure_room, map_each, map_each_with, split_by};
use crate::burble::Timer;
use crate::{Error, Result};

pub(super) const HUGE_PAGE: usize = 2 << 20;

fn bytes_of<T>(len: usize) -> u128 {
    len as u128 * size_of::<T>() as u128
}

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: bytes_of::<T>(len), available: "this process may have".into() }
}

/// A vector of zeros, or an error that states the size. Large ones cost nothing until they are touched.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let _timer = Timer::allocation("allocate", bytes_of::<T>(len));
    ensure_room(bytes_of::<T>(len))?;
    let mut zeros = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))?;
    prefer_huge_pages(&mut zeros);
    Ok(zeros)
}

/// An empty vector with room for `len` items, or an error that states the size.
pub(crate) fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let _timer = Timer::allocation("allocate", bytes_of::<T>(len));
    ensure_room(bytes_of::<T>(len))?;
    reserved_unchecked(len)
}

/// As [`reserved`], for a caller that has checked how much memory is free.
pub(super) fn reserved_unchecked<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
    prefer_huge_pages(items.spare_capacity_mut());
    Ok(items)
}

/// Makes room for `more` items in a vector that grows a little at a time. It grows by at least a quarter.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        let more = more.max(items.len() / 4);
        ensure_room(bytes_of::<T>(more))?;
        items.try_reserve_exact(more).map_err(|_| out_of_memory::<T>(items.len() + more))?;
    }
    Ok(())
}

/// Builds a vector in parallel. `write(k, part)` gets the items from `bounds[k]` to `bounds[k + 1]` as zeros, and sets
/// them. Each part is cleared just before it is written, so the vector goes to main memory only once.
pub(crate) fn assemble<T: Zeroable + Send>(
    bounds: &[usize],
    write: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<Vec<T>> {
    let len = bounds[bounds.len() - 1];
    let mut items = reserved::<T>(len)?;
    let parts = split_by(&mut items.spare_capacity_mut()[..len], bounds);
    assert_eq!(parts.iter().map(|part| part.len()).sum::<usize>(), len);
    map_each(parts.into_iter().enumerate(), |(k, part)| write(k, clear(part)));
    // SAFETY: the parts cover the first `len` items, and each was cleared.
    unsafe { items.set_len(len) };
    Ok(items)
}

/// As [`assemble`], for `N` arrays of equally many items at once. Array `n` has `sizes[n]` bytes for an item. It
/// also returns what `write` returned for each part.
pub(super) fn assemble_items<const N: usize, Space: Send, Out: Send>(
    sizes: [usize; N],
    bounds: &[usize],
    workspace: impl Fn() -> Space + Sync,
    write: impl Fn(&mut Space, usize, [&mut [u8]; N]) -> Out + Sync,
) -> Result<([Items; N], Vec<Out>)> {
    let len = bounds[bounds.len() - 1];
    assert!(bounds[0] == 0 && bounds.is_sorted());
    ensure_room(len as u128 * sizes.iter().sum::<usize>() as u128)?;
    let word_count = |bytes: usize| bytes.div_ceil(size_of::<u64>());

    let mut arrays = [const { Items::Words(Vec::new(), 0) }; N];
    let mut parts_of_arrays = Vec::new();
    for (array, size) in arrays.iter_mut().zip(sizes) {
        // Items of four bytes are allocated as such, so that a user can be given them as a `Vec<f32>` or a `Vec<u32>`.
        *array = match size {
            4 => Items::Four(reserved(len)?),
            _ => Items::Words(reserved(word_count(len * size))?, len * size),
        };
        let bytes = match array {
            Items::Four(items) => spare_bytes(items, len * size),
            Items::Words(words, _) => spare_bytes(words, len * size),
            Items::One(_) | Items::Two(_) | Items::Lent(_) => unreachable!("they are not made above"),
        };
        let byte_bounds: Vec<usize> = bounds.iter().map(|bound| bound * size).collect();
        parts_of_arrays.push(split_by(bytes, &byte_bounds).into_iter());
    }

    let mut next_parts = || std::array::from_fn::<_, N, _>(|array| parts_of_arrays[array].next().unwrap_or_default());
    let pieces = (0..bounds.len() - 1).map(|k| (k, next_parts()));
    let outs = map_each_with(pieces, workspace, |space, (k, parts)| write(space, k, parts.map(clear)));
    for array in &mut arrays {
        // SAFETY: the last word was written, and the parts, which cover every byte before it, were cleared.
        unsafe {
            match array {
                Items::Four(items) => items.set_len(len),
                Items::Words(words, bytes) => words.set_len(word_count(*bytes)),
                Items::One(_) | Items::Two(_) | Items::Lent(_) => {}
            }
        }
    }
    Ok((arrays, outs))
}

/// The first `len` bytes of a vector's unused room. They need not reach the end of their last word, so that is zeroed.
fn spare_bytes<Word: Zeroable>(words: &mut Vec<Word>, len: usize) -> &mut [MaybeUninit<u8>] {
    let spare = &mut words.spare_capacity_mut()[..len.div_ceil(size_of::<Word>())];
    if let Some(last) = spare.last_mut() {
        last.write(Word::zeroed());
    }
    // SAFETY: these are bytes of `spare`, and any byte may be uninitialised.
    unsafe { std::slice::from_raw_parts_mut(spare.as_mut_ptr().cast(), len) }
}

fn clear<T: Zeroable>(part: &mut [MaybeUninit<T>]) -> &mut [T] {
    // SAFETY: the part has room for `part.len()` items, and all zeros is a value of `T`.
    unsafe {
        part.as_mut_ptr().write_bytes(0, part.len());
        std::slice::from_raw_parts_mut(part.as_mut_ptr().cast(), part.len())
    }
}

/// Filling fresh memory through 4 KiB pages spends more time in page faults than in the kernel that fills it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(slice: &mut [T]) {
    use rustix::mm::{Advice, madvise};

    let start = slice.as_mut_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let len = size_of_val(slice).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies inside `slice`, and this advice does not change its content.
        let _ = unsafe { madvise(start.add(skip).cast(), len, Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}

/// Asks the system to back some pages with memory now. Other threads may be writing to them.
#[cfg(target_os = "linux")]
pub(super) fn populate(start: *mut u8, len: usize) {
    // SAFETY: this advice changes no byte, and merely fails for pages that are not mapped or a kernel that lacks it.
    let _ = unsafe { rustix::mm::madvise(start.cast(), len, rustix::mm::Advice::LinuxPopulateWrite) };
}

#[cfg(not(target_os = "linux"))]
pub(super) fn populate(_: *mut u8, _: usize) {}
