//! Values whose type is known at run time. Kernels handle them as bytes, so each is compiled once for all types.

use crate::algebra::{Element, Numeric, Type};
use crate::host::{typed, typed_mut};
use crate::with_type;

/// One value of any type. Two are equal if they have the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub(crate) ty: Type,
    /// The bytes of the value, and then zeros.
    pub(crate) words: [u64; 4],
}

impl Scalar {
    pub(crate) const TRUE: Self = Self { ty: Type::Bool, words: [1_u64.to_le(), 0, 0, 0] };

    pub(crate) fn of<T: Element>(value: T) -> Self {
        Self::from_bytes(T::TYPE, bytemuck::bytes_of(&value))
    }

    pub(crate) fn zero(ty: Type) -> Self {
        Self { ty, words: [0; 4] }
    }

    /// The first value in `bytes`.
    pub(crate) fn from_bytes(ty: Type, bytes: &[u8]) -> Self {
        Self::written(ty, |place| place.copy_from_slice(&bytes[..ty.size()]))
    }

    pub(crate) fn written(ty: Type, write: impl FnOnce(&mut [u8])) -> Self {
        let mut scalar = Self::zero(ty);
        write(&mut bytemuck::bytes_of_mut(&mut scalar.words)[..ty.size()]);
        scalar
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.ty.size()]
    }

    /// The value, which must be of type `T`.
    pub(crate) fn get<T: Element>(&self) -> T {
        T::from_pod(typed(self.bytes())[0])
    }

    /// [`Type::check_cast`] must allow it.
    pub(crate) fn cast(&self, ty: Type) -> Self {
        Self::written(ty, |place| cast_each(self.bytes(), self.ty, place, ty))
    }

    /// True if a cast to `ty` keeps this value, or if `ty` rounds, keeps it but for rounding.
    pub(crate) fn fits_in(&self, ty: Type) -> bool {
        if self.ty == ty || (ty.rounds() && (self.ty.is_real() || ty.is_complex())) {
            return true;
        }
        let as_complex = |value: Self| value.cast(Type::C64).get::<crate::algebra::Complex64>();
        let cast = self.cast(ty);
        as_complex(cast) == as_complex(*self) && (self.ty.rounds() || cast.cast(self.ty) == *self)
    }

    pub(crate) fn is_true(&self) -> bool {
        self.cast(Type::Bool) == Self::TRUE
    }
}

/// Fills `out` with the cast of as many `items`. [`Type::check_cast`] must allow it.
pub(crate) fn cast_each(items: &[u8], from: Type, out: &mut [u8], to: Type) {
    fn each<From: Numeric, To: Numeric>(items: &[u8], out: &mut [u8]) {
        let pairs = typed_mut::<To::Pod>(out).iter_mut().zip(typed::<From::Pod>(items));
        pairs.for_each(|(place, &item)| *place = From::from_pod(item).cast::<To>().to_pod());
    }
    if from == to {
        return out.copy_from_slice(&items[..out.len()]);
    }
    with_type!(from, From => with_type!(to, To => each::<From, To>(items, out)))
}
