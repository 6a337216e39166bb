//! Bytes seen as values.
#![allow(unsafe_code)]

use bytemuck::{NoUninit, Zeroable};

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
