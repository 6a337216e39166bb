//! The built-in element types, by what can be done with them, and the casts between them.

use crate::algebra::cuda::Formula;
use crate::algebra::types::pod::{Sealed, own_pod};
use crate::algebra::{Complex, Element, IndexOp, Type, Value};

/// A value of any built-in type, widened without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// From a signed integer.
    Signed(i64),
    /// From an unsigned integer or a `bool`.
    Unsigned(u64),
    /// From a float.
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

/// A built-in element type: `bool`, an integer, a float or a complex float.
pub trait Numeric: Element + Value<Elem = Self, Index = i64> + PartialEq {
    /// Zero, or `false`.
    const ZERO: Self;
    /// One, or `true`.
    const ONE: Self;

    /// Widens without loss.
    fn to_number(self) -> Number;

    /// Narrows as [`cast`](Self::cast) does.
    fn from_number(number: Number) -> Self;

    /// Converts as Rust's `as` does. To `bool`, everything but zero is `true`; to any other real type, a complex value
    /// gives its real part.
    #[inline]
    fn cast<U: Numeric>(self) -> U {
        U::from_number(self.to_number())
    }

    /// An operator's CUDA text for this type. A complex type overrides it.
    #[doc(hidden)]
    fn formula<Op: IndexOp<Self>>(blank: Formula) -> Formula {
        Formula::of_real::<Self, Op>(blank)
    }
}

/// The types that have an order: `bool`, the integers and the floats.
pub trait Real: Numeric + PartialOrd {
    /// The smallest value; minus infinity for floats.
    const LOWEST: Self;
    /// The largest value; infinity for floats.
    const HIGHEST: Self;
}

/// The types that have bitwise operators.
pub trait Integer: Real {
    /// The value with every bit set.
    const ALL_BITS: Self;
}

/// The types that have the functions of [`Math`](crate::algebra::Math): the floats and the complex floats.
pub trait Floating: Numeric + bytemuck::Pod {
    /// The type of the real part.
    type Part: Float;
}

/// `f32` and `f64`.
pub trait Float: Real + Floating<Part = Self> {}

/// Implements the traits above for integers and floats. Each line has the Rust type, its variants of [`Type`] and of
/// [`Number`], its constants for the lowest and the highest value, and its class.
macro_rules! reals {
    ($($rust:ident $variant:ident $wide:ident $lowest:ident $highest:ident $class:tt)*) => {$(
        impl Sealed for $rust {
            own_pod!();
        }

        impl Element for $rust {
            const TYPE: Type = Type::$variant;
        }

        impl Numeric for $rust {
            const ZERO: Self = 0 as $rust;
            const ONE: Self = 1 as $rust;

            #[inline]
            fn to_number(self) -> Number {
                Number::$wide(self.into())
            }

            #[inline]
            fn from_number(number: Number) -> Self {
                match number {
                    Number::Signed(x) => x as $rust,
                    Number::Unsigned(x) => x as $rust,
                    Number::Float(x) | Number::Complex(x, _) => x as $rust,
                }
            }
        }

        impl Real for $rust {
            const LOWEST: Self = $rust::$lowest;
            const HIGHEST: Self = $rust::$highest;
        }

        reals!(@$class $rust);
    )*};
    (@integer $rust:ident) => {
        impl Integer for $rust {
            const ALL_BITS: Self = !0;
        }
    };
    (@float $rust:ident) => {
        impl Floating for $rust {
            type Part = Self;
        }

        impl Float for $rust {}
    };
}

reals! {
    i8 I8 Signed MIN MAX integer
    i16 I16 Signed MIN MAX integer
    i32 I32 Signed MIN MAX integer
    i64 I64 Signed MIN MAX integer
    u8 U8 Unsigned MIN MAX integer
    u16 U16 Unsigned MIN MAX integer
    u32 U32 Unsigned MIN MAX integer
    u64 U64 Unsigned MIN MAX integer
    f32 F32 Float NEG_INFINITY INFINITY float
    f64 F64 Float NEG_INFINITY INFINITY float
}

impl Element for bool {
    const TYPE: Type = Type::Bool;
}

impl Numeric for bool {
    const ZERO: Self = false;
    const ONE: Self = true;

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
            Number::Complex(re, im) => re != 0.0 || im != 0.0,
        }
    }
}

impl Real for bool {
    const LOWEST: Self = false;
    const HIGHEST: Self = true;
}

impl<F: Float> Sealed for Complex<F> {
    own_pod!();
}

impl<F: Float> Element for Complex<F> {
    const TYPE: Type = if matches!(F::TYPE, Type::F32) { Type::C32 } else { Type::C64 };
}

impl<F: Float> Numeric for Complex<F> {
    const ZERO: Self = Self::new(F::ZERO, F::ZERO);
    const ONE: Self = Self::new(F::ONE, F::ZERO);

    #[inline]
    fn to_number(self) -> Number {
        Number::Complex(self.re.cast(), self.im.cast())
    }

    #[inline]
    fn from_number(number: Number) -> Self {
        let im = match number {
            Number::Complex(_, im) => im.cast(),
            _ => F::ZERO,
        };
        Self::new(F::from_number(number), im)
    }

    fn formula<Op: IndexOp<Self>>(blank: Formula) -> Formula {
        Formula::of_complex::<F, Op>(blank)
    }
}

impl<F: Float> Floating for Complex<F> {
    type Part = F;
}
