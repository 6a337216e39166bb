//! The built-in operators and monoids, and the lists in which their names are looked up.

mod binary;
mod monoids;
mod positional;
mod powers;
mod saturating;
mod unary;

pub use binary::*;
pub use positional::*;
pub use unary::*;

pub(super) use binary::binaries;
pub(super) use monoids::{monoids, on_truth_values};
pub(crate) use saturating::SaturatingPlus;
pub(super) use unary::unaries;

use super::{Numeric, Value};

/// One if `x` is not zero, else zero.
fn truth<V: Value>(x: V) -> V {
    x.select(V::lit(Numeric::ONE), V::lit(Numeric::ZERO))
}

/// One if `x` is zero, else zero.
fn not<V: Value>(x: V) -> V {
    x.equals(V::lit(Numeric::ZERO))
}

/// `list_if_in_class!(Class, ty, T => [..])` is that array as a `Vec`, with `T` bound to the type that `ty` names. It
/// is empty if that type does not implement the trait `Class`.
macro_rules! list_if_in_class {
    (Numeric, $($rest:tt)*) => { list_if_in_class!([Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 C32 C64], $($rest)*) };
    (Real, $($rest:tt)*) => { list_if_in_class!([Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64], $($rest)*) };
    (Integer, $($rest:tt)*) => { list_if_in_class!([I8 I16 I32 I64 U8 U16 U32 U64], $($rest)*) };
    (Floating, $($rest:tt)*) => { list_if_in_class!([F32 F64 C32 C64], $($rest)*) };
    (Float, $($rest:tt)*) => { list_if_in_class!([F32 F64], $($rest)*) };
    ([$($variant:ident)*], $type:expr, $name:ident => $list:expr) => {
        $crate::with_type!($type, $name in [$($variant)*] => Vec::from($list), else Vec::new())
    };
}
use list_if_in_class;
