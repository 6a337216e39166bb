//! Bytes seen as values.
//!
//! Only types of which any bits are a value can be seen so, which leaves out `bool`. Code that is generic over an element
//! type `T` works on `T::Pod`, and a bitmap is made of [`Flag`]s.

use bytemuck::{Pod, Zeroable};

/// The whole values in `bytes`, which must be aligned for `T`.
#[inline]
pub(crate) fn typed<T: Pod>(bytes: &[u8]) -> &[T] {
    let (misaligned, values, _) = bytemuck::pod_align_to(bytes);
    assert!(misaligned.is_empty());
    values
}

/// As [`typed`].
#[inline]
pub(crate) fn typed_mut<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    let (misaligned, values, _) = bytemuck::pod_align_to_mut(bytes);
    assert!(misaligned.is_empty());
    values
}

/// A truth value in a byte that a kernel wrote. Unlike a `bool`, it is valid whatever the byte holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Flag(u8);

impl Flag {
    pub(crate) const SET: Self = Self(1);

    #[inline(always)]
    pub(crate) fn is_set(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Flag {
    #[inline(always)]
    fn from(is_set: bool) -> Self {
        Self(is_set.into())
    }
}
