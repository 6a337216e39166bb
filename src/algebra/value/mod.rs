//! The primitives that operators are written in. `jit_templates/value.cuh` gives them to the GPU.

mod complex;
mod math;

use std::cmp::Ordering;

pub(in crate::algebra) use math::Functions;
pub use math::{Math, Math2};

use crate::algebra::{Floating, Integer, Numeric, Real};

/// A number, or a symbol that stands for one while CUDA code is being written.
///
/// Nothing here panics. On `bool`, `plus` and `larger` are or, `times` and `smaller` are and, `minus` is
/// exclusive or, `over` is its left operand, and `power` is `x || !y`.
pub trait Value: Copy {
    /// The element type being computed with.
    type Elem: Numeric;
    /// What stands for a row or a column beside this.
    type Index: Value<Elem = i64, Index = Self::Index>;

    /// A constant.
    fn lit(value: Self::Elem) -> Self;
    /// An index, cast to the element type.
    fn of_index(index: Self::Index) -> Self;
    /// This value, cast to an index.
    fn to_index(self) -> Self::Index;
    /// The sum; integers wrap.
    fn plus(self, other: Self) -> Self;
    /// The difference; integers wrap.
    fn minus(self, other: Self) -> Self;
    /// The product; integers wrap.
    fn times(self, other: Self) -> Self;
    /// The quotient. An integer over zero saturates by its sign, and 0/0 is 0.
    fn over(self, other: Self) -> Self;
    /// The power. For integers it is exact until it saturates; for floats any NaN gives NaN.
    fn power(self, exponent: Self) -> Self;
    /// The absolute value; the lowest integer gives itself.
    fn magnitude(self) -> Self;
    /// One if the two are equal, else zero.
    fn equals(self, other: Self) -> Self;
    /// `then` if `self` is not zero, else `otherwise`.
    fn select(self, then: Self, otherwise: Self) -> Self;

    /// The minimum. A NaN loses to a number.
    fn smaller(self, other: Self) -> Self
    where
        Self::Elem: Real;
    /// The maximum. A NaN loses to a number.
    fn larger(self, other: Self) -> Self
    where
        Self::Elem: Real;
    /// One if `self < other`, else zero.
    fn below(self, other: Self) -> Self
    where
        Self::Elem: Real;

    /// Bitwise and.
    fn bit_and(self, other: Self) -> Self
    where
        Self::Elem: Integer;
    /// Bitwise exclusive or.
    fn bit_xor(self, other: Self) -> Self
    where
        Self::Elem: Integer;
    /// Shifts left by `places` as an `i8`, or right if that is negative, filling with the sign.
    fn shift(self, places: Self) -> Self
    where
        Self::Elem: Integer;

    /// A function of this value.
    fn math(self, function: Math) -> Self
    where
        Self::Elem: Floating;
    /// A function of this value and another.
    fn math2(self, function: Math2, other: Self) -> Self
    where
        Self::Elem: Floating;
}

/// Defines methods that a type's bounds let nobody call.
macro_rules! barred {
    ($($method:ident($($parameter:ty),*))*) => {$(
        fn $method(self, $(_: $parameter),*) -> Self {
            unreachable!("the method's bound excludes this type")
        }
    )*};
}
pub(in crate::algebra) use barred;

macro_rules! values {
    ($($rust:ident)*: |$x:ident, $y:ident| { $($method:ident => $body:expr,)* } $($more:tt)*) => {
        values!(@each [$($rust)*] {
            $(
                #[inline]
                fn $method(self, $y: Self) -> Self {
                    let $x = self;
                    $body
                }
            )*
            $($more)*
        });
    };
    (@each [$($rust:ident)*] $methods:tt) => { $(values!(@one $rust $methods);)* };
    (@one $rust:ident { $($methods:tt)* }) => {
        impl Value for $rust {
            type Elem = Self;
            type Index = i64;

            #[inline]
            fn lit(value: Self) -> Self {
                value
            }
            #[inline]
            fn of_index(index: i64) -> Self {
                index.cast()
            }
            #[inline]
            fn to_index(self) -> i64 {
                self.cast()
            }
            #[inline]
            fn equals(self, other: Self) -> Self {
                self.eq(&other).cast()
            }
            #[inline]
            fn below(self, other: Self) -> Self {
                self.lt(&other).cast()
            }
            #[inline]
            fn select(self, then: Self, otherwise: Self) -> Self {
                if self.cast() { then } else { otherwise }
            }
            $($methods)*
        }
    };
}

values!(i8 i16 i32 i64 u8 u16 u32 u64: |x, y| {
    plus => x.wrapping_add(y),
    minus => x.wrapping_sub(y),
    times => x.wrapping_mul(y),
    over => match (x.cmp(&0), y) {
        (Ordering::Less, 0) => Self::MIN,
        (Ordering::Equal, _) => 0,
        (Ordering::Greater, 0) => Self::MAX,
        _ => x.wrapping_div(y),
    },
    // Past 64 an exponent matters only by its parity.
    power => match (y.cmp(&0), y & 1) {
        (Ordering::Less, odd) => Self::ONE.over(x.saturating_pow(2 - odd.cast::<u32>())),
        (_, odd) => x.saturating_pow(y.min(64 + odd).cast()),
    },
    smaller => x.min(y),
    larger => x.max(y),
    bit_and => x & y,
    bit_xor => x ^ y,
    shift => match u32::from((y as i8).unsigned_abs()) {
        places if y as i8 >= 0 => x.unbounded_shl(places),
        places => x.unbounded_shr(places),
    },
}
    #[inline]
    fn magnitude(self) -> Self {
        if self.cmp(&0).is_lt() { self.wrapping_neg() } else { self }
    }
    barred!(math(Math) math2(Math2, Self));
);

values!(f32 f64: |x, y| {
    plus => x + y,
    minus => x - y,
    times => x * y,
    over => x / y,
    power => if x.is_nan() || y.is_nan() { Self::NAN } else { x.powf(y) },
    smaller => if x < y || y.is_nan() { x } else { y },
    larger => if x > y || y.is_nan() { x } else { y },
}
    #[inline]
    fn magnitude(self) -> Self {
        self.abs()
    }
    #[inline(always)]
    fn math(self, function: Math) -> Self {
        crate::algebra::value::Functions::one(self, function)
    }
    #[inline(always)]
    fn math2(self, function: Math2, other: Self) -> Self {
        crate::algebra::value::Functions::two(self, function, other)
    }
    barred!(bit_and(Self) bit_xor(Self) shift(Self));
);

values!(bool: |x, _y| {
    plus => x | _y,
    minus => x ^ _y,
    times => x & _y,
    over => x,
    power => x | !_y,
    smaller => x & _y,
    larger => x | _y,
}
    #[inline]
    fn magnitude(self) -> Self {
        self
    }
    barred!(bit_and(Self) bit_xor(Self) shift(Self) math(Math) math2(Math2, Self));
);
