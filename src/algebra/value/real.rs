//! The primitives on integers, floats and `bool`. These are an operator's code on the CPU.

use std::cmp::Ordering;

use super::{FloatFunctions, Math, Math2, Value, unreachable_methods};
use crate::algebra::Numeric;

/// The items of [`Value`] that are the same for every real type.
macro_rules! common_items {
    () => {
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
    };
}

/// Defines binary primitives, each written as `name(x, y) => body;`.
macro_rules! binary_methods {
    ($($method:ident($x:pat_param, $y:ident) => $body:expr;)*) => {$(
        #[inline]
        fn $method(self, $y: Self) -> Self {
            let $x = self;
            $body
        }
    )*};
}

macro_rules! integer_values {
    ($($rust:ident)*) => {$(
        impl Value for $rust {
            common_items!();

            binary_methods! {
                plus(x, y) => x.wrapping_add(y);
                minus(x, y) => x.wrapping_sub(y);
                times(x, y) => x.wrapping_mul(y);
                smaller(x, y) => x.min(y);
                larger(x, y) => x.max(y);
                bit_and(x, y) => x & y;
                bit_xor(x, y) => x ^ y;
            }

            #[inline]
            fn over(self, divisor: Self) -> Self {
                match (self.cmp(&0), divisor) {
                    (Ordering::Less, 0) => Self::MIN,
                    (Ordering::Equal, _) => 0,
                    (Ordering::Greater, 0) => Self::MAX,
                    _ => self.wrapping_div(divisor),
                }
            }

            #[inline]
            fn power(self, exponent: Self) -> Self {
                // Below zero or past 64, an exponent matters only by its parity.
                let parity = exponent & 1;
                if exponent.cmp(&0).is_lt() {
                    Self::ONE.over(self.saturating_pow(2 - parity.cast::<u32>()))
                } else {
                    self.saturating_pow(exponent.min(64 + parity).cast())
                }
            }

            #[inline]
            fn shift(self, places: Self) -> Self {
                let places = places as i8;
                let distance = u32::from(places.unsigned_abs());
                if places >= 0 { self.unbounded_shl(distance) } else { self.unbounded_shr(distance) }
            }

            #[inline]
            fn magnitude(self) -> Self {
                if self.cmp(&0).is_lt() { self.wrapping_neg() } else { self }
            }

            unreachable_methods!(math(Math), math2(Math2, Self));
        }
    )*};
}

integer_values!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! float_values {
    ($($rust:ident)*) => {$(
        impl Value for $rust {
            common_items!();

            binary_methods! {
                plus(x, y) => x + y;
                minus(x, y) => x - y;
                times(x, y) => x * y;
                over(x, y) => x / y;
                power(x, y) => if x.is_nan() || y.is_nan() { Self::NAN } else { x.powf(y) };
                smaller(x, y) => if x < y || y.is_nan() { x } else { y };
                larger(x, y) => if x > y || y.is_nan() { x } else { y };
            }

            #[inline]
            fn magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn math(self, function: Math) -> Self {
                self.unary(function)
            }

            #[inline(always)]
            fn math2(self, function: Math2, other: Self) -> Self {
                self.binary(function, other)
            }

            unreachable_methods!(bit_and(Self), bit_xor(Self), shift(Self));
        }
    )*};
}

float_values!(f32 f64);

impl Value for bool {
    common_items!();

    binary_methods! {
        plus(x, y) => x | y;
        minus(x, y) => x ^ y;
        times(x, y) => x & y;
        over(x, _y) => x;
        power(x, y) => x | !y;
        smaller(x, y) => x & y;
        larger(x, y) => x | y;
    }

    #[inline]
    fn magnitude(self) -> Self {
        self
    }

    unreachable_methods!(bit_and(Self), bit_xor(Self), shift(Self), math(Math), math2(Math2, Self));
}
