//! Turns arrays and values into the parameters of kernels.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::device::{Device, Offset, Ptr, PtrMut, Untyped, parameters};
use crate::storage::{Array, Values};

/// What a pointer into an [`Array`] may point to.
pub(in crate::gpu) trait Item {
    fn admits(ty: Type) -> bool;
}

macro_rules! items {
    ($($item:ty => $types:pat,)*) => {$(
        impl Item for $item {
            fn admits(ty: Type) -> bool {
                matches!(ty, $types)
            }
        }
    )*};
}

items! {
    bool => Type::Bool,
    u32 => Type::U32,
    u64 => Type::U64,
    f64 => Type::F64,
    Offset => Type::U32 | Type::U64,
    Untyped => _,
}

/// Pointers to arrays, which are uploaded if they are not on the device yet. `None` gives a null pointer.
pub(in crate::gpu) trait Pointers {
    /// For an array that a kernel reads.
    fn input<'a, T: Item>(&'a self, array: impl Into<Option<&'a Array>>) -> Result<Ptr<'a, T>>;

    /// For an array that a kernel writes. It must be on the device alone, and nothing else may hold it.
    fn output<'a, T: Item>(&'a self, array: impl Into<Option<&'a Array>>) -> Result<PtrMut<'a, T>> {
        Ok(self.input(array)?.cast_mut())
    }
}

impl Pointers for Device {
    fn input<'a, T: Item>(&'a self, array: impl Into<Option<&'a Array>>) -> Result<Ptr<'a, T>> {
        let Some(array) = array.into() else { return Ok(Ptr::NULL) };
        assert!(T::admits(array.ty()), "a kernel was given an array of {}", array.ty());
        Ok(array.on_device(self)?.cast())
    }
}

parameters! {
    /// `Literal` in `common/value.cuh`.
    pub(in crate::gpu) struct Literal { words: [u64; 4] }

    /// `Values` in `common/value.cuh`.
    pub(in crate::gpu) struct ValuesParam<'a> { each: Ptr<'a, Untyped>, iso: Literal }
}

impl Literal {
    pub(in crate::gpu) const ZERO: Self = Self { words: [0; 4] };
}

impl From<Scalar> for Literal {
    fn from(value: Scalar) -> Self {
        Self { words: value.words }
    }
}

impl<'a> ValuesParam<'a> {
    /// For values that the kernel does not use, and that therefore need not be uploaded.
    pub(in crate::gpu) const UNREAD: Self = Self { each: Ptr::NULL, iso: Literal::ZERO };

    pub(in crate::gpu) fn new(device: &'a Device, values: &'a Values) -> Result<Self> {
        Ok(match values {
            Values::Each(array) => Self { each: device.input(array)?, iso: Literal::ZERO },
            Values::Iso(value) => Self::iso(*value),
        })
    }

    pub(in crate::gpu) fn iso(value: Scalar) -> Self {
        Self { each: Ptr::NULL, iso: value.into() }
    }
}
