//! The types a matrix can hold, and the casts between them.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use super::{Operator, Reducer, Value, builtin};
use crate::Error;

/// A value of any element type, widened without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// From a signed integer.
    Signed(i64),
    /// From an unsigned integer or a `bool`.
    Unsigned(u64),
    /// From a float.
    Float(f64),
}

impl Number {
    /// Whether the two are of one kind and have the same bits, so that every cast treats them alike.
    pub(crate) fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Float(x), Self::Float(y)) => x.to_bits() == y.to_bits(),
            _ => self == other,
        }
    }
}

/// The bits of `value` in the low end of a word, as `to_bits` in `value.cuh` gives them.
pub(crate) fn to_word<T: Element>(value: T) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    u64::from_le_bytes(bytes)
}

/// Undoes [`to_word`].
pub(crate) fn from_word<T: Element>(word: u64) -> T {
    match T::TYPE {
        Type::F32 => f32::from_bits(word as u32).cast(),
        Type::F64 => f64::from_bits(word).cast(),
        _ => word.cast(),
    }
}

/// A type that a matrix can hold: `bool`, the eight integer types, `f32` or `f64`.
pub trait Element:
    sealed::Sealed
    + Value<Elem = Self>
    + PartialOrd
    + Debug
    + Display
    + Send
    + Sync
    + bytemuck::NoUninit
    + bytemuck::Zeroable
{
    /// This type as a run-time value.
    const TYPE: Type;
    /// Zero, or `false`.
    const ZERO: Self;
    /// One, or `true`.
    const ONE: Self;
    /// The smallest value; minus infinity for floats.
    const LOWEST: Self;
    /// The largest value; infinity for floats.
    const HIGHEST: Self;

    /// Widens without loss.
    fn to_number(self) -> Number;

    /// Narrows as Rust's `as` does; to `bool`, everything but zero is `true`.
    fn from_number(number: Number) -> Self;

    /// Converts as Rust's `as` does; to `bool`, everything but zero is `true`.
    #[inline]
    fn cast<U: Element>(self) -> U {
        U::from_number(self.to_number())
    }
}

/// The element types that have bitwise operators.
pub trait Integer: Element {
    /// The value with every bit set.
    const ALL_BITS: Self;
}

mod sealed {
    use super::{Operator, Reducer};

    pub trait Sealed: Sized {
        /// The built-in operators that only some types have.
        fn own_operators() -> Vec<Operator<Self>> {
            Vec::new()
        }
        /// The built-in monoids that only some types have.
        fn own_monoids() -> Vec<Reducer<Self>> {
            Vec::new()
        }
    }
}

macro_rules! types {
    ($($variant:ident $rust:ident $cuda:literal,)*) => {
        /// An element type as a run-time value. It parses from and prints as its Rust name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Type {
            $(#[doc = concat!("`", stringify!($rust), "`")] $variant,)*
        }

        impl Type {
            /// Every element type.
            pub const ALL: [Self; 11] = [$(Self::$variant),*];

            /// The Rust name.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($rust),)* }
            }

            /// Bytes in one value.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            pub(crate) const fn cuda(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* }
            }
        }
    };
}

types! {
    Bool bool "bool",
    I8 i8 "signed char",
    I16 i16 "short",
    I32 i32 "int",
    I64 i64 "long long",
    U8 u8 "unsigned char",
    U16 u16 "unsigned short",
    U32 u32 "unsigned",
    U64 u64 "unsigned long long",
    F32 f32 "float",
    F64 f64 "double",
}

/// Runs an expression with a type name bound to the element type that a [`Type`] value names.
///
/// ```
/// use maskmul::{algebra::Type, with_type};
///
/// assert_eq!(with_type!(Type::I16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_type {
    ($type:expr, $name:ident => $body:expr) => {
        $crate::with_type!(@arms $type, $name, $body,
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64)
    };
    (@arms $type:expr, $name:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $type {
            $($crate::algebra::Type::$variant => {
                type $name = $rust;
                $body
            })*
        }
    };
}

impl Type {
    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The narrowest type that holds the values of both, or `f64` if none does.
    pub fn promote(self, other: Self) -> Self {
        let holds = |wide: Self, narrow: Self| match narrow {
            _ if wide == narrow => true,
            Self::Bool => true,
            _ if narrow.is_float() && !wide.is_float() => false,
            _ => wide.size() > narrow.size() && (wide.is_float() || wide.is_signed() || !narrow.is_signed()),
        };
        let fitting = Self::ALL.into_iter().filter(|&wide| holds(wide, self) && holds(wide, other));
        fitting.min_by_key(|wide| (wide.is_float(), wide.size(), wide.is_signed())).unwrap_or(Self::F64)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|ty| ty.name().eq_ignore_ascii_case(name)).ok_or_else(|| Error::UnknownName {
            kind: "type",
            name: name.into(),
            choices: format!("use one of {}", Self::ALL.map(Self::name).join(", ")),
        })
    }
}

macro_rules! numeric_element {
    ($rust:ident $variant:ident $wide:ident, $lowest:ident $highest:ident) => {
        impl Element for $rust {
            const TYPE: Type = Type::$variant;
            const ZERO: Self = 0 as $rust;
            const ONE: Self = 1 as $rust;
            const LOWEST: Self = $rust::$lowest;
            const HIGHEST: Self = $rust::$highest;

            #[inline]
            fn to_number(self) -> Number {
                Number::$wide(self.into())
            }

            #[inline]
            fn from_number(number: Number) -> Self {
                match number {
                    Number::Signed(x) => x as $rust,
                    Number::Unsigned(x) => x as $rust,
                    Number::Float(x) => x as $rust,
                }
            }
        }
    };
}

macro_rules! integer_elements {
    ($($rust:ident $variant:ident $wide:ident),*) => {$(
        numeric_element!($rust $variant $wide, MIN MAX);

        impl Integer for $rust {
            const ALL_BITS: Self = !0;
        }

        impl sealed::Sealed for $rust {
            fn own_operators() -> Vec<Operator<Self>> {
                builtin::bitwise_monoids().iter().map(|monoid| monoid.operator).collect()
            }
            fn own_monoids() -> Vec<Reducer<Self>> {
                builtin::bitwise_monoids().to_vec()
            }
        }
    )*};
}

integer_elements!(i8 I8 Signed, i16 I16 Signed, i32 I32 Signed, i64 I64 Signed);
integer_elements!(u8 U8 Unsigned, u16 U16 Unsigned, u32 U32 Unsigned, u64 U64 Unsigned);
numeric_element!(f32 F32 Float, NEG_INFINITY INFINITY);
numeric_element!(f64 F64 Float, NEG_INFINITY INFINITY);

impl sealed::Sealed for f32 {}
impl sealed::Sealed for f64 {}

impl sealed::Sealed for bool {
    fn own_monoids() -> Vec<Reducer<Self>> {
        builtin::logical_monoids().to_vec()
    }
}

impl Element for bool {
    const TYPE: Type = Type::Bool;
    const ZERO: Self = false;
    const ONE: Self = true;
    const LOWEST: Self = false;
    const HIGHEST: Self = true;

    #[inline]
    fn to_number(self) -> Number {
        Number::Unsigned(self.into())
    }

    #[inline]
    fn from_number(number: Number) -> Self {
        match number {
            Number::Signed(x) => x != 0,
            Number::Unsigned(x) => x != 0,
            Number::Float(x) => x != 0.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Type::*;

    #[test]
    fn promotion_keeps_every_value_where_a_type_can() {
        let cases = [
            (Bool, U8, U8),
            (I8, U8, I16),
            (U8, U16, U16),
            (I16, F32, F32),
            (I32, F32, F64),
            (I64, U64, F64),
            (I64, I64, I64),
        ];
        for (left, right, both) in cases {
            assert_eq!((left.promote(right), right.promote(left)), (both, both));
        }
    }
}
