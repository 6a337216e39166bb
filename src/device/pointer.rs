//! Typed pointers into device memory, as kernels take them. Each borrows what keeps its memory allocated.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::{Buffer, Device};
use crate::Result;

/// Stands for the template's `Offset`, which is `u32` or `u64`, as what a pointer points to.
pub(crate) enum Offset {}

/// Stands for a type that only the prelude knows, such as that of a matrix's values, as what a pointer points to.
pub(crate) enum Untyped {}

/// `const T*` in a kernel.
#[repr(transparent)]
pub(crate) struct Ptr<'a, T> {
    address: u64,
    owner: PhantomData<&'a T>,
}

/// `T*` in a kernel. It comes from a shared borrow, because the order of a stream, and not Rust, keeps writes apart.
#[repr(transparent)]
pub(crate) struct PtrMut<'a, T>(Ptr<'a, T>);

impl<T> Clone for Ptr<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Ptr<'_, T> {}

impl<T> Clone for PtrMut<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for PtrMut<'_, T> {}

impl<'a, T> Ptr<'a, T> {
    pub(crate) const NULL: Self = Self::at(0);

    /// The caller chooses a lifetime for which the memory stays allocated.
    pub(super) const fn at(address: u64) -> Self {
        Self { address, owner: PhantomData }
    }

    pub(super) fn address(self) -> u64 {
        self.address
    }

    pub(crate) fn cast<U>(self) -> Ptr<'a, U> {
        Ptr::at(self.address)
    }

    pub(crate) fn cast_mut(self) -> PtrMut<'a, T> {
        PtrMut(self)
    }

    pub(crate) fn byte_add(self, bytes: usize) -> Self {
        Self::at(self.address + bytes as u64)
    }

    /// The pointer `count` items on.
    pub(crate) fn add(self, count: usize) -> Self
    where
        T: Pod,
    {
        self.byte_add(count * size_of::<T>())
    }
}

impl<'a, T> PtrMut<'a, T> {
    pub(crate) const NULL: Self = Self(Ptr::NULL);

    pub(crate) fn cast_const(self) -> Ptr<'a, T> {
        self.0
    }

    pub(crate) fn cast<U>(self) -> PtrMut<'a, U> {
        PtrMut(self.0.cast())
    }

    pub(crate) fn byte_add(self, bytes: usize) -> Self {
        Self(self.0.byte_add(bytes))
    }
}

impl Buffer {
    /// A pointer to the start, for items whose size is known only at run time.
    pub(crate) fn ptr<T>(&self) -> Ptr<'_, T> {
        Ptr::at(self.address())
    }

    pub(crate) fn ptr_mut<T>(&self) -> PtrMut<'_, T> {
        self.ptr().cast_mut()
    }
}

/// A launcher's own array on the device, such as counts or marks.
pub(crate) struct Scratch<T> {
    buffer: Buffer,
    items: PhantomData<T>,
}

impl Device {
    /// Room for `len` items, with unspecified content.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<Scratch<T>> {
        Ok(Scratch { buffer: self.allocate(len, size_of::<T>())?, items: PhantomData })
    }

    /// Room for `len` items, all zero.
    pub(crate) fn zeroed_scratch<T: Pod>(&self, len: usize) -> Result<Scratch<T>> {
        Ok(Scratch { buffer: self.allocate_zeroed(len, size_of::<T>())?, items: PhantomData })
    }
}

impl<T: Pod> Scratch<T> {
    pub(crate) fn ptr(&self) -> Ptr<'_, T> {
        self.buffer.ptr()
    }

    pub(crate) fn ptr_mut(&self) -> PtrMut<'_, T> {
        self.buffer.ptr_mut()
    }

    /// Some of the items, once every queued kernel has run.
    pub(crate) fn read(&self, device: &Device, range: Range<usize>) -> Result<Vec<T>> {
        device.read(&self.buffer, range.start, range.len())
    }

    /// The first item, once every queued kernel has run.
    pub(crate) fn read_first(&self, device: &Device) -> Result<T> {
        Ok(self.read(device, 0..1)?[0])
    }
}
