//! The types a matrix can hold.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use crate::algebra::types::pod::{Sealed, own_pod};
use crate::algebra::{Complex32, Complex64};
use crate::{Error, Result};

/// A type that a matrix can hold: a [`Numeric`](crate::algebra::Numeric) one, or a [`Record`].
pub trait Element: Sealed + Debug + Send + Sync + bytemuck::NoUninit + bytemuck::Zeroable {
    /// This type as a run-time value.
    const TYPE: Type;
}

/// A struct of your own as an element type. Its operators are [`RecordOp`](crate::algebra::RecordOp)s.
///
/// It must be `#[repr(C)]`, of 1, 2, 4, 8, 16 or 32 bytes, and aligned to at most 8. It casts to no other type.
pub trait Record: bytemuck::Pod + Debug + Send + Sync {
    /// What messages call it.
    const NAME: &'static str;
    /// Its fields in CUDA C++, such as `"double distance, count;"`.
    const CUDA_FIELDS: &'static str;
}

impl<T: Record> Sealed for T {
    own_pod!();
}

impl<T: Record> Element for T {
    const TYPE: Type = {
        let size = size_of::<T>();
        assert!(size.is_power_of_two() && size <= 32, "pad a record to 1, 2, 4, 8, 16 or 32 bytes");
        assert!(align_of::<T>() <= 8, "a record is aligned to at most 8 bytes");
        Type::Record(&RecordType { name: T::NAME, size: size_of::<T>(), cuda_fields: T::CUDA_FIELDS })
    };
}

/// What [`Type`] knows of a [`Record`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RecordType {
    name: &'static str,
    size: usize,
    pub(crate) cuda_fields: &'static str,
}

/// Stands for an element type that is known only at run time, as in [`AnyMatrix`](crate::AnyMatrix).
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {}

/// Defines [`Type`] from a table. Each line has the variant, the Rust type, the name that users write, and the CUDA
/// type.
macro_rules! types {
    ($($variant:ident $rust:ident $name:literal $cuda:literal,)*) => {
        /// An element type as a run-time value. It parses from and prints as its name, such as `f32` or `c64`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $(#[doc = concat!("[`", stringify!($rust), "`], named `", $name, "`")] $variant,)*
            /// A [`Record`].
            Record(&'static RecordType),
        }

        impl Type {
            /// Every built-in type.
            pub const ALL: [Self; 13] = [$(Self::$variant),*];

            /// The name.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Record(record) => record.name }
            }

            /// Bytes in one value.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* Self::Record(record) => record.size }
            }

            /// The type in CUDA C++.
            pub(crate) const fn cuda(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* Self::Record(_) => "Record" }
            }
        }
    };
}

types! {
    Bool bool "bool" "bool",
    I8 i8 "i8" "signed char",
    I16 i16 "i16" "short",
    I32 i32 "i32" "int",
    I64 i64 "i64" "long long",
    U8 u8 "u8" "unsigned char",
    U16 u16 "u16" "unsigned short",
    U32 u32 "u32" "unsigned",
    U64 u64 "u64" "unsigned long long",
    F32 f32 "f32" "float",
    F64 f64 "f64" "double",
    C32 Complex32 "c32" "Complex<float>",
    C64 Complex64 "c64" "Complex<double>",
}

/// Runs an expression with a type name bound to the built-in type that a [`Type`] value names. It panics on a record.
///
/// ```
/// use maskmul::{algebra::Type, with_type};
///
/// assert_eq!(with_type!(Type::I16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_type {
    ($type:expr, $name:ident => $body:expr) => {
        $crate::with_type!($type, $name in [Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 C32 C64] => $body,
            else panic!("a record is not a built-in type"))
    };
    ($type:expr, $name:ident in [$($variant:ident)*] => $body:expr, else $otherwise:expr) => {
        match $type {
            $($crate::algebra::Type::$variant => {
                type $name = $crate::with_type!(@rust $variant);
                $body
            })*
            _ => $otherwise,
        }
    };
    (@rust Bool) => { bool };
    (@rust I8) => { i8 };
    (@rust I16) => { i16 };
    (@rust I32) => { i32 };
    (@rust I64) => { i64 };
    (@rust U8) => { u8 };
    (@rust U16) => { u16 };
    (@rust U32) => { u32 };
    (@rust U64) => { u64 };
    (@rust F32) => { f32 };
    (@rust F64) => { f64 };
    (@rust C32) => { $crate::algebra::Complex32 };
    (@rust C64) => { $crate::algebra::Complex64 };
}

impl Type {
    /// True if this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// True if this is `c32` or `c64`.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// True if this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// True if values of this type have an order: it is neither complex nor a record.
    pub const fn is_real(self) -> bool {
        !matches!(self, Self::C32 | Self::C64 | Self::Record(_))
    }

    /// True if arithmetic in this type rounds.
    pub(crate) const fn rounds(self) -> bool {
        self.is_float() || self.is_complex()
    }

    /// The type of a complex type's parts. Any other type gives itself.
    pub const fn part(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            _ => self,
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Error::choose("type", name, Self::ALL)
    }
}
