//! The primitives that operators are written in. `jit_templates/value.cuh` gives them to the GPU.

use super::{Element, Integer};

/// A number, or a symbol that stands for one while CUDA code is being written.
///
/// Nothing here panics. On `bool`, `plus` and `larger` are or, `times` and `smaller` are and, `minus` is
/// exclusive or, and `over` is its left operand.
pub trait Value: Copy {
    /// The element type being computed with.
    type Elem: Element;

    /// A constant.
    fn lit(value: Self::Elem) -> Self;
    /// The sum; integers wrap.
    fn plus(self, other: Self) -> Self;
    /// The difference; integers wrap.
    fn minus(self, other: Self) -> Self;
    /// The product; integers wrap.
    fn times(self, other: Self) -> Self;
    /// The quotient. An integer over zero saturates by its sign, and 0/0 is 0.
    fn over(self, other: Self) -> Self;
    /// The minimum. A NaN loses to a number.
    fn smaller(self, other: Self) -> Self;
    /// The maximum. A NaN loses to a number.
    fn larger(self, other: Self) -> Self;
    /// One if the two are equal, else zero.
    fn equals(self, other: Self) -> Self;
    /// One if `self < other`, else zero.
    fn below(self, other: Self) -> Self;
    /// `then` if `self` is not zero, else `otherwise`.
    fn select(self, then: Self, otherwise: Self) -> Self;
    /// Bitwise and.
    fn bit_and(self, other: Self) -> Self
    where
        Self::Elem: Integer;
    /// Bitwise exclusive or.
    fn bit_xor(self, other: Self) -> Self
    where
        Self::Elem: Integer;
}

macro_rules! values {
    ($($rust:ident)*: |$x:ident, $y:ident| { $($method:ident => $body:expr,)* }) => {
        values!(@each [$($rust)*] {
            $(
                #[inline]
                fn $method(self, $y: Self) -> Self {
                    let $x = self;
                    $body
                }
            )*
        });
    };
    (@each [$($rust:ident)*] $methods:tt) => { $(values!(@one $rust $methods);)* };
    (@one $rust:ident { $($methods:tt)* }) => {
        impl Value for $rust {
            type Elem = Self;

            #[inline]
            fn lit(value: Self) -> Self {
                value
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
        (std::cmp::Ordering::Less, 0) => Self::MIN,
        (std::cmp::Ordering::Equal, _) => 0,
        (std::cmp::Ordering::Greater, 0) => Self::MAX,
        _ => x.wrapping_div(y),
    },
    smaller => x.min(y),
    larger => x.max(y),
    bit_and => x & y,
    bit_xor => x ^ y,
});

values!(f32 f64: |x, y| {
    plus => x + y,
    minus => x - y,
    times => x * y,
    over => x / y,
    smaller => if x < y || y.is_nan() { x } else { y },
    larger => if x > y || y.is_nan() { x } else { y },
    bit_and => Self::from_bits(x.to_bits() & y.to_bits()),
    bit_xor => Self::from_bits(x.to_bits() ^ y.to_bits()),
});

values!(bool: |x, _y| {
    plus => x | _y,
    minus => x ^ _y,
    times => x & _y,
    over => x,
    smaller => x & _y,
    larger => x | _y,
    bit_and => x & _y,
    bit_xor => x ^ _y,
});
