//! Complex arithmetic, written in the primitives of its parts, so that one text serves both back ends.
//!
//! A part may be a symbol, so nothing here can branch on a value. Both sides of a choice are computed, and `select`
//! takes the first where its condition is not zero.

mod functions;

use super::unreachable_methods;
use crate::algebra::{Complex, Float, Math, Math2, Numeric, Value};

fn constant<V: Value>(x: f64) -> V {
    V::lit(x.cast())
}

fn from_real<V: Value>(x: V) -> Complex<V> {
    Complex::new(x, constant(0.0))
}

/// `-x`. Subtracting from minus zero gives zeros the right sign too.
fn negate<V: Value>(x: V) -> V {
    constant::<V>(-0.0).minus(x)
}

/// `iz`.
fn times_i<V: Value>(z: Complex<V>) -> Complex<V> {
    Complex::new(negate(z.im), z.re)
}

/// `-iz`.
fn over_i<V: Value>(z: Complex<V>) -> Complex<V> {
    Complex::new(z.im, negate(z.re))
}

fn map_parts<V: Copy>(z: Complex<V>, function: impl Fn(V) -> V) -> Complex<V> {
    Complex::new(function(z.re), function(z.im))
}

/// `then` if the real `condition` is not zero, else `otherwise`.
fn choose<V: Value>(condition: V, then: Complex<V>, otherwise: Complex<V>) -> Complex<V> {
    Complex::new(condition.select(then.re, otherwise.re), condition.select(then.im, otherwise.im))
}

/// A value that is not zero if either of two is not.
fn either<V: Value>(x: V, y: V) -> V {
    x.select(constant(1.0), y)
}

impl<V: Value<Elem: Float>> Value for Complex<V> {
    type Elem = Complex<V::Elem>;
    type Index = V::Index;

    #[inline]
    fn lit(value: Self::Elem) -> Self {
        Self::new(V::lit(value.re), V::lit(value.im))
    }

    #[inline]
    fn of_index(index: V::Index) -> Self {
        from_real(V::of_index(index))
    }

    #[inline]
    fn to_index(self) -> V::Index {
        self.re.to_index()
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        Self::new(self.re.plus(other.re), self.im.plus(other.im))
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        Self::new(self.re.minus(other.re), self.im.minus(other.im))
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        let re = self.re.times(other.re).minus(self.im.times(other.im));
        let im = self.re.times(other.im).plus(self.im.times(other.re));
        Self::new(re, im)
    }

    /// Smith's method, which divides by the larger part first, so that no square overflows.
    fn over(self, other: Self) -> Self {
        // Dividing both by `i` keeps the quotient, and makes the divisor's real part the larger.
        let is_steep = other.re.magnitude().below(other.im.magnitude());
        let x = choose(is_steep, over_i(self), self);
        let y = choose(is_steep, over_i(other), other);

        let ratio = y.im.over(y.re);
        let numerator = Self::new(x.re.plus(x.im.times(ratio)), x.im.minus(x.re.times(ratio)));
        let denominator = y.re.plus(y.im.times(ratio));
        let by_complex = map_parts(numerator, |part| part.over(denominator));
        let by_real = map_parts(x, |part| part.over(y.re));
        choose(y.im, by_complex, by_real)
    }

    /// `exp(log(self) * exponent)`. Real operands whose power is real, and an exponent of one, give exact results.
    fn power(self, exponent: Self) -> Self {
        let general = self.math(Math::Log).times(exponent).math(Math::Exp);
        let is_whole = exponent.re.equals(exponent.re.math(Math::Trunc));
        let has_real_value = self.re.below(constant(0.0)).select(is_whole, constant(1.0));
        let of_reals = choose(has_real_value, from_real(self.re.power(exponent.re)), general);
        let result = choose(either(self.im, exponent.im), general, of_reals);
        let is_first_power = exponent.equals(from_real(constant(1.0))).re;
        choose(is_first_power, self, result)
    }

    fn magnitude(self) -> Self {
        from_real(self.re.math2(Math2::Hypot, self.im))
    }

    #[inline]
    fn equals(self, other: Self) -> Self {
        from_real(self.re.equals(other.re).times(self.im.equals(other.im)))
    }

    #[inline]
    fn select(self, then: Self, otherwise: Self) -> Self {
        choose(either(self.re, self.im), then, otherwise)
    }

    fn math(self, function: Math) -> Self {
        functions::apply(function, self)
    }

    fn math2(self, function: Math2, other: Self) -> Self {
        match function {
            Math2::Cmplx => Self::new(self.re, other.re),
            _ => from_real(self.re.math2(function, other.re)),
        }
    }

    unreachable_methods!(smaller(Self), larger(Self), below(Self), bit_and(Self), bit_xor(Self), shift(Self));
}
