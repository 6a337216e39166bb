//! Arrays of items that are known only by their size, which is a power of two up to 32 bytes.

use std::ops::Range;

use bytemuck::{NoUninit, cast_slice, cast_slice_mut};

use super::allocate::assemble_items;
use super::simd::Cpu;
use super::{typed, typed_mut, zeroed};
use crate::Result;

/// Runs an expression with a type name bound to a plain type of `$size` bytes, so that code which only moves items
/// is compiled once for each size.
macro_rules! with_same_size_type {
    ($size:expr, $name:ident => $body:expr) => {
        $crate::host::with_same_size_type!(@arms $size, $name, $body, 1 => u8, 2 => u16, 4 => u32, 8 => u64, 16 => [u64; 2], _ => [u64; 4])
    };
    (@arms $size:expr, $name:ident, $body:expr, $($bytes:pat => $carrier:ty),*) => {
        match $size {
            $($bytes => {
                type $name = $carrier;
                $body
            })*
        }
    };
}
pub(crate) use with_same_size_type;

/// Items, aligned to their size or to 8 bytes.
pub(crate) enum Items {
    One(Vec<u8>),
    Two(Vec<u16>),
    Four(Vec<u32>),
    /// Items of any size in whole words, and how many of the bytes are theirs.
    Words(Vec<u64>, usize),
    /// Items that something else owns. They are only read.
    Lent(Box<dyn AsRef<[u8]> + Send + Sync>),
}

/// The allocation is taken over if `T` has the alignment that `Items` promises, and is copied otherwise.
impl<T: NoUninit> From<Vec<T>> for Items {
    fn from(items: Vec<T>) -> Self {
        fn adopt<T: NoUninit, Word: bytemuck::Pod>(items: Vec<T>) -> Vec<Word> {
            bytemuck::try_cast_vec(items).unwrap_or_else(|(_, items)| bytemuck::pod_collect_to_vec(&items))
        }
        match (size_of::<T>(), size_of_val(&items[..])) {
            (1, _) => Self::One(adopt(items)),
            (2, _) => Self::Two(adopt(items)),
            (4, _) => Self::Four(adopt(items)),
            (_, bytes) => Self::Words(adopt(items), bytes),
        }
    }
}

impl Items {
    /// As [`zeroed`].
    pub(crate) fn zeroed(size: usize, len: usize) -> Result<Self> {
        super::ensure_room(len as u128 * size as u128)?;
        Ok(match size {
            4 => Self::Four(zeroed(len)?),
            _ => Self::Words(zeroed((len * size).div_ceil(8))?, len * size),
        })
    }

    /// As [`cleared`](super::cleared).
    pub(crate) fn cleared(size: usize, len: usize) -> Result<Self> {
        let ([items], _) = Self::assemble([size], &super::piece_bounds(len), || (), |(), _, _| ())?;
        Ok(items)
    }

    /// Builds `N` arrays of equally many items in parallel. An item of array `n` has `sizes[n]` bytes, which may be zero.
    ///
    /// `write(workspace, k, parts)` gets each array's items from `bounds[k]` to `bounds[k + 1]` as zeros, and sets them.
    /// What it returns for each `k` is returned beside the arrays.
    pub(crate) fn assemble<const N: usize, Space: Send, Out: Send>(
        sizes: [usize; N],
        bounds: &[usize],
        workspace: impl Fn() -> Space + Sync,
        write: impl Fn(&mut Space, usize, [&mut [u8]; N]) -> Out + Sync,
    ) -> Result<([Self; N], Vec<Out>)> {
        assemble_items(sizes, bounds, workspace, write)
    }

    /// Gives up the allocation, if `Item` has its alignment. No items are then left.
    pub(crate) fn take_vec<Item: bytemuck::Pod>(&mut self) -> Option<Vec<Item>> {
        fn take<Word: bytemuck::Pod, Item: bytemuck::Pod>(words: &mut Vec<Word>) -> Option<Vec<Item>> {
            bytemuck::try_cast_vec(std::mem::take(words)).map_err(|(_, refused)| *words = refused).ok()
        }
        match self {
            Self::One(items) => take(items),
            Self::Two(items) => take(items),
            Self::Four(items) => take(items),
            Self::Words(words, bytes) => {
                let mut items = take(words)?;
                items.truncate(std::mem::take(bytes) / size_of::<Item>());
                Some(items)
            }
            Self::Lent(_) => None,
        }
    }

    /// Keeps the items in the first `bytes`.
    pub(crate) fn truncate(&mut self, bytes: usize) {
        match self {
            Self::One(items) => items.truncate(bytes),
            Self::Two(items) => items.truncate(bytes / 2),
            Self::Four(items) => items.truncate(bytes / 4),
            Self::Words(_, len) => *len = bytes,
            Self::Lent(_) => unreachable!("lent items are copied before they change"),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::One(items) => items,
            Self::Two(items) => cast_slice(items),
            Self::Four(items) => cast_slice(items),
            Self::Words(words, bytes) => &cast_slice(words)[..*bytes],
            Self::Lent(owner) => (**owner).as_ref(),
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::One(items) => items,
            Self::Two(items) => cast_slice_mut(items),
            Self::Four(items) => cast_slice_mut(items),
            Self::Words(words, bytes) => &mut cast_slice_mut(words)[..*bytes],
            Self::Lent(_) => unreachable!("lent items are copied before they change"),
        }
    }
}

/// Room for a batch of items, which grows as needed. Use each for one type only.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u64>);

impl Scratch {
    /// The first `bytes`, which are zero until they are written.
    #[inline]
    pub(crate) fn take(&mut self, bytes: usize) -> &mut [u8] {
        if self.capacity() < bytes {
            self.0.resize(bytes.div_ceil(8), 0);
        }
        &mut cast_slice_mut(&mut self.0)[..bytes]
    }

    /// The first `bytes`, which have been taken before.
    pub(crate) fn written(&self, bytes: usize) -> &[u8] {
        &cast_slice(&self.0)[..bytes]
    }

    pub(crate) fn capacity(&self) -> usize {
        8 * self.0.len()
    }
}

/// Fills `out` with the items at `positions`.
#[inline]
pub(crate) fn gather(size: usize, items: &[u8], positions: impl Iterator<Item = usize>, out: &mut [u8]) {
    with_same_size_type!(size, C => {
        let items = typed::<C>(items);
        typed_mut::<C>(out).iter_mut().zip(positions).for_each(|(place, position)| *place = items[position]);
    })
}

/// Moves the items whose flag is set to the front, with no branch on the flags, and returns their number.
pub(crate) fn retain_flagged(size: usize, items: &mut [u8], flags: &[bool]) -> usize {
    with_same_size_type!(size, C => {
        let items = &mut typed_mut::<C>(items)[..flags.len()];
        let mut kept = 0;
        for (k, &is_kept) in flags.iter().enumerate() {
            items[kept] = items[k];
            kept += usize::from(is_kept);
        }
        kept
    })
}

/// Fills `out` with copies of `item`.
pub(crate) fn fill(item: &[u8], out: &mut [u8]) {
    with_same_size_type!(item.len(), C => typed_mut::<C>(out).fill(bytemuck::pod_read_unaligned(item)))
}

/// Fills `out` with these runs of `items`, one after another.
///
/// A short run is copied in whole blocks, which needs no call of `memcpy`. The next run overwrites the excess.
#[inline(always)]
pub(crate) fn copy_runs(cpu: Cpu, runs: impl Iterator<Item = Range<usize>>, size: usize, items: &[u8], out: &mut [u8]) {
    const BLOCK: usize = 64;
    cpu.vectorised(
        #[inline(always)]
        || {
            let mut filled = 0;
            for run in runs {
                let start = run.start * size;
                let len = run.len() * size;
                match (items.get(start..start + len + BLOCK), out.get_mut(filled..filled + len + BLOCK)) {
                    (Some(from), Some(to)) if len <= 4 * BLOCK => {
                        to[..BLOCK].copy_from_slice(&from[..BLOCK]);
                        for at in (BLOCK..len).step_by(BLOCK) {
                            to[at..at + BLOCK].copy_from_slice(&from[at..at + BLOCK]);
                        }
                    }
                    _ => out[filled..filled + len].copy_from_slice(&items[start..start + len]),
                }
                filled += len;
            }
        },
    )
}

/// How many of the flags are set. Each is a byte that holds 0 or 1, and there are fewer than 2^32.
#[inline]
pub(crate) fn count_set(flags: &[u8]) -> usize {
    flags.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize
}

/// Fills `out` with every `step`-th of `items`. A step of zero repeats the first item.
#[inline]
pub(crate) fn copy_strided<C: Copy>(items: &[C], step: usize, out: &mut [C]) {
    match step {
        0 => out.fill(items[0]),
        1 => out.copy_from_slice(&items[..out.len()]),
        _ => out.iter_mut().enumerate().for_each(|(k, place)| *place = items[k * step]),
    }
}
