//! The built-in operators and monoids, and the lists in which their names are looked up.

mod binary;
mod monoids;
mod positional;
mod unary;

pub use binary::*;
pub use positional::*;
pub use unary::*;

pub(super) use binary::binaries;
pub(super) use monoids::{monoids, on_truth_values};
pub(super) use unary::unaries;

use super::{Numeric, Value};

fn truth<V: Value>(x: V) -> V {
    x.select(V::lit(Numeric::ONE), V::lit(Numeric::ZERO))
}

fn not<V: Value>(x: V) -> V {
    x.equals(V::lit(Numeric::ZERO))
}

/// The list that `$list` makes for `$type` bound to `T`, if that type is of the class, and else an empty one.
macro_rules! of_class {
    (Numeric, $($rest:tt)*) => { of_class!([Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 C32 C64], $($rest)*) };
    (Real, $($rest:tt)*) => { of_class!([Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64], $($rest)*) };
    (Integer, $($rest:tt)*) => { of_class!([I8 I16 I32 I64 U8 U16 U32 U64], $($rest)*) };
    (Floating, $($rest:tt)*) => { of_class!([F32 F64 C32 C64], $($rest)*) };
    (Float, $($rest:tt)*) => { of_class!([F32 F64], $($rest)*) };
    ([$($variant:ident)*], $type:expr, $name:ident => $list:expr) => {
        $crate::with_type!($type, $name in [$($variant)*] => Vec::from($list), else Vec::new())
    };
}
use of_class;
