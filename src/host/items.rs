//! Arrays of items that are known only by their size, which is a power of two up to 32 bytes.

use bytemuck::{NoUninit, cast_slice, cast_slice_mut};

use super::{assemble, typed, typed_mut, zeroed};
use crate::Result;

/// Runs an expression with a type name bound to a plain type of `$size` bytes, so that code which only moves items
/// is compiled once for each size.
macro_rules! with_carrier {
    ($size:expr, $name:ident => $body:expr) => {
        $crate::host::with_carrier!(@arms $size, $name, $body, 1 => u8, 2 => u16, 4 => u32, 8 => u64, 16 => [u64; 2], _ => [u64; 4])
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
pub(crate) use with_carrier;

/// Owned items, aligned to their size or to 8 bytes.
#[derive(Clone)]
pub(crate) enum Items {
    One(Vec<u8>),
    Two(Vec<u16>),
    Four(Vec<u32>),
    Wider(Vec<u64>),
}

/// The [`Items`] of `$size` bytes that `$make` gives as a vector of words, `$scale` to an item.
macro_rules! of_size {
    ($size:expr, |$scale:pat_param| $make:expr) => {{
        let $scale = 1.max($size / 8);
        match $size {
            1 => Items::One($make),
            2 => Items::Two($make),
            4 => Items::Four($make),
            _ => Items::Wider($make),
        }
    }};
}

/// Nothing is copied unless `T` is aligned more loosely than that.
impl<T: NoUninit> From<Vec<T>> for Items {
    fn from(items: Vec<T>) -> Self {
        let copy = |(_, items): (_, Vec<T>)| items;
        of_size!(size_of::<T>(), |_| bytemuck::try_cast_vec(items)
            .unwrap_or_else(|refusal| bytemuck::pod_collect_to_vec(&copy(refusal))))
    }
}

impl Items {
    /// As [`zeroed`].
    pub(crate) fn zeroed(size: usize, len: usize) -> Result<Self> {
        super::ensure_room(len as u128 * size as u128)?;
        Ok(of_size!(size, |scale| zeroed(len * scale)?))
    }

    /// As [`assemble`].
    pub(crate) fn assemble(size: usize, bounds: &[usize], write: &(dyn Fn(usize, &mut [u8]) + Sync)) -> Result<Self> {
        super::ensure_room(bounds[bounds.len() - 1] as u128 * size as u128)?;
        let scaled = |scale| bounds.iter().map(|bound| bound * scale).collect::<Vec<_>>();
        Ok(of_size!(size, |scale| assemble(&scaled(scale), &|k, part| write(k, cast_slice_mut(part)))?))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::One(items) => items,
            Self::Two(items) => cast_slice(items),
            Self::Four(items) => cast_slice(items),
            Self::Wider(items) => cast_slice(items),
        }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::One(items) => items,
            Self::Two(items) => cast_slice_mut(items),
            Self::Four(items) => cast_slice_mut(items),
            Self::Wider(items) => cast_slice_mut(items),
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

    pub(crate) fn capacity(&self) -> usize {
        8 * self.0.len()
    }
}

/// Fills `out` with the items at `positions`.
#[inline]
pub(crate) fn gather(size: usize, items: &[u8], positions: impl Iterator<Item = usize>, out: &mut [u8]) {
    with_carrier!(size, C => {
        let items = typed::<C>(items);
        typed_mut::<C>(out).iter_mut().zip(positions).for_each(|(place, position)| *place = items[position]);
    })
}

/// Fills `out` with copies of `item`.
pub(crate) fn fill(item: &[u8], out: &mut [u8]) {
    with_carrier!(item.len(), C => typed_mut::<C>(out).fill(bytemuck::pod_read_unaligned(item)))
}
