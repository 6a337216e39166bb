//! The sum that propagation uses for integers. One that wrapped would make a long path look like a short one.

use crate::algebra::{BinaryOp, Function, Integer, Plus, Value};
use crate::with_type;

/// `x + y`, or the end of the type's range that the sum would pass.
#[derive(Default)]
pub(crate) struct SaturatingPlus;

impl<T: Integer> BinaryOp<T> for SaturatingPlus {
    const COMMUTES: bool = true;

    #[inline]
    fn apply<V: Value<Elem = T>>(x: V, y: V) -> V {
        let sum = x.plus(y);
        let if_falling = x.below(sum).select(V::lit(T::LOWEST), sum);
        let if_rising = sum.below(x).select(V::lit(T::HIGHEST), sum);
        y.below(V::lit(T::ZERO)).select(if_falling, if_rising)
    }
}

impl Function {
    /// [`SaturatingPlus`], if this is [`Plus`] on integers.
    pub(crate) fn saturating(&self) -> Option<Self> {
        let saturating = with_type!(self.ty, T in [I8 I16 I32 I64 U8 U16 U32 U64] => Some(Self::binary::<T, SaturatingPlus>()), else None);
        saturating.filter(|_| self.is::<Plus>())
    }
}
