//! Values whose type is known at run time. Kernels handle them as bytes, so each is compiled once for all types.

use crate::algebra::{Complex64, Element, Numeric, Type};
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
        Self::written(ty, |out| out.copy_from_slice(&bytes[..ty.size()]))
    }

    /// The value whose bytes `write` fills in.
    pub(crate) fn written(ty: Type, write: impl FnOnce(&mut [u8])) -> Self {
        let mut scalar = Self::zero(ty);
        write(scalar.bytes_mut());
        scalar
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.words)[..self.ty.size()]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::bytes_of_mut(&mut self.words)[..self.ty.size()]
    }

    /// The value, which must be of type `T`.
    pub(crate) fn get<T: Element>(&self) -> T {
        T::from_pod(typed(self.bytes())[0])
    }

    /// The value in another type. [`Type::check_cast`] must allow the cast.
    #[inline]
    pub(crate) fn cast(&self, ty: Type) -> Self {
        if ty == self.ty {
            return *self;
        }
        Self::written(ty, |out| cast_each(self.bytes(), self.ty, out, ty))
    }

    /// True if a cast to `ty` keeps this value. If `ty` is a float or complex type, the value may be rounded.
    pub(crate) fn fits_in(&self, ty: Type) -> bool {
        let only_rounds = ty.rounds() && (self.ty.is_real() || ty.is_complex());
        if self.ty == ty || only_rounds {
            return true;
        }
        let cast = self.cast(ty);
        let as_complex = |value: Self| value.cast(Type::C64).get::<Complex64>();
        // The comparison of complex values catches a lost sign, fraction or imaginary part. The round trip catches the
        // low bits of a large integer, which `f64` does not hold.
        as_complex(cast) == as_complex(*self) && (self.ty.rounds() || cast.cast(self.ty) == *self)
    }

    pub(crate) fn is_true(&self) -> bool {
        self.cast(Type::Bool) == Self::TRUE
    }
}

/// Fills `out`, of type `to`, with as many `items` of type `from`. [`Type::check_cast`] must allow the cast.
pub(crate) fn cast_each(items: &[u8], from: Type, out: &mut [u8], to: Type) {
    if from == to {
        return out.copy_from_slice(&items[..out.len()]);
    }
    with_type!(from, From => with_type!(to, To => cast_loop::<From, To>(items, out)))
}

fn cast_loop<From: Numeric, To: Numeric>(items: &[u8], out: &mut [u8]) {
    for (result, &item) in typed_mut::<To::Pod>(out).iter_mut().zip(typed::<From::Pod>(items)) {
        *result = From::from_pod(item).cast::<To>().to_pod();
    }
}
