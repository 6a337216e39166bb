//! Complex arithmetic, written on the primitives of its parts, so that one text serves both back ends.
//!
//! The inverse functions follow Kahan, "Branch cuts for complex elementary functions", 1987.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use crate::algebra::value::barred;
use crate::algebra::{Complex, Float, Math, Math2, Numeric, Value};

fn number<V: Value>(x: f64) -> V {
    V::lit(x.cast())
}

fn real<V: Value>(x: V) -> Complex<V> {
    Complex::new(x, number(0.0))
}

fn negated<V: Value>(x: V) -> V {
    number::<V>(-0.0).minus(x)
}

fn each<V: Copy>(z: Complex<V>, change: impl Fn(V) -> V) -> Complex<V> {
    Complex::new(change(z.re), change(z.im))
}

fn choose<V: Value>(condition: V, then: Complex<V>, otherwise: Complex<V>) -> Complex<V> {
    Complex::new(condition.select(then.re, otherwise.re), condition.select(then.im, otherwise.im))
}

/// `-i f(iz)`, which turns a circular function into its hyperbolic form, and back.
fn turned<V: Value<Elem: Float>>(z: Complex<V>, function: Math) -> Complex<V> {
    let result = Complex::new(negated(z.im), z.re).math(function);
    Complex::new(result.im, negated(result.re))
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
        real(V::of_index(index))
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
        let (Self { re: a, im: b }, Self { re: c, im: d }) = (self, other);
        Self::new(a.times(c).minus(b.times(d)), a.times(d).plus(b.times(c)))
    }

    /// Smith's method, which divides by the larger part first, so that no square overflows.
    fn over(self, other: Self) -> Self {
        let steep = other.re.magnitude().below(other.im.magnitude());
        let [x, y] = [self, other].map(|z| choose(steep, Self::new(z.im, negated(z.re)), z));
        let ratio = y.im.over(y.re);
        let general = Self::new(x.re.plus(x.im.times(ratio)), x.im.minus(x.re.times(ratio)));
        let general = each(general, |part| part.over(y.re.plus(y.im.times(ratio))));
        choose(y.im, general, each(x, |part| part.over(y.re)))
    }

    fn power(self, exponent: Self) -> Self {
        let general = self.math(Math::Log).times(exponent).math(Math::Exp);
        let whole = exponent.re.equals(exponent.re.math(Math::Trunc));
        let has_real_value = self.re.below(number(0.0)).select(whole, number(1.0));
        let of_reals = choose(has_real_value, real(self.re.power(exponent.re)), general);
        let result = choose(self.im.select(number(1.0), exponent.im), general, of_reals);
        choose(exponent.equals(real(number(1.0))).re, self, result)
    }

    fn magnitude(self) -> Self {
        real(self.re.math2(Math2::Hypot, self.im))
    }

    #[inline]
    fn equals(self, other: Self) -> Self {
        real(self.re.equals(other.re).times(self.im.equals(other.im)))
    }

    #[inline]
    fn select(self, then: Self, otherwise: Self) -> Self {
        choose(self.re.select(number(1.0), self.im), then, otherwise)
    }

    barred!(smaller(Self) larger(Self) below(Self) bit_and(Self) bit_xor(Self) shift(Self));

    fn math(self, function: Math) -> Self {
        use Math::*;
        let (Self { re, im }, [one, two]) = (self, [1.0, 2.0].map(number::<V>));
        let scaled = |z: Self, factor: f64| each(z, |part| part.times(number(factor)));
        let angle = |y: V, x: V| y.math2(Math2::Atan2, x);
        let roots = |below: Self| [below, Self::new(one.plus(re), im)].map(|z| z.math(Sqrt));
        let one_less = Self::new(one.minus(re), negated(im));
        match function {
            Sqrt => {
                let large = re.magnitude().over(two).plus(self.magnitude().re.over(two)).math(Sqrt);
                let small = large.select(im.over(large.times(two)), im);
                let left = Self::new(small.magnitude(), large.math2(Math2::Copysign, im));
                choose(re.below(number(0.0)), left, Self::new(large, small))
            }
            Exp => Self::new(re.math(Exp).times(im.math(Cos)), im.select(re.math(Exp).times(im.math(Sin)), im)),
            Exp2 => scaled(self, LN_2).math(Exp),
            Expm1 => {
                let half = im.over(two).math(Sin);
                Self::new(re.math(Expm1).times(im.math(Cos)).minus(two.times(half).times(half)), self.math(Exp).im)
            }
            Log => Self::new(self.magnitude().re.math(Log), angle(im, re)),
            Log2 => scaled(self.math(Log), LOG2_E),
            Log10 => scaled(self.math(Log), LOG10_E),
            Log1p => {
                let plain = Self::new(one.plus(re), im).math(Log);
                let careful = re.times(two.plus(re)).plus(im.times(im)).math(Log1p).over(two);
                Self::new(self.magnitude().re.below(number(0.5)).select(careful, plain.re), plain.im)
            }
            Sin => Self::new(re.math(Sin).times(im.math(Cosh)), re.math(Cos).times(im.math(Sinh))),
            Cos => Self::new(re.math(Cos).times(im.math(Cosh)), negated(re.math(Sin).times(im.math(Sinh)))),
            Cosh => Self::new(negated(im), re).math(Cos),
            Tanh => {
                let (x, y) = (re.math(Tanh), im.math(Tan));
                Self::new(x, y).over(Self::new(one, x.times(y)))
            }
            Asin => {
                let [a, b] = roots(one_less);
                Self::new(angle(re, a.times(b).re), a.math(Conj).times(b).im.math(Asinh))
            }
            Acos => {
                let [a, b] = roots(one_less);
                Self::new(two.times(angle(a.re, b.re)), b.math(Conj).times(a).im.math(Asinh))
            }
            Acosh => {
                let [a, b] = roots(Self::new(re.minus(one), im));
                Self::new(a.math(Conj).times(b).re.math(Asinh), two.times(angle(a.im, b.re)))
            }
            Atanh => scaled(self.math(Log1p).minus(each(self, negated).math(Log1p)), 0.5),
            Sinh => turned(self, Sin),
            Tan => turned(self, Tanh),
            Asinh => turned(self, Asin),
            Atan => turned(self, Atanh),
            Ceil | Floor | Round | Trunc => each(self, |part| part.math(function)),
            Signum => self.select(each(self, |part| part.over(self.magnitude().re)), self),
            IsInf | IsNan => real(re.math(function).larger(im.math(function))),
            IsFinite => real(re.math(function).smaller(im.math(function))),
            Conj => Self::new(re, negated(im)),
            Cimag => real(im),
            Carg => real(angle(im, re)),
            Creal | Cbrt | Lgamma | Tgamma | Erf | Erfc | Frexpx | Frexpe => real(re.math(function)),
        }
    }

    fn math2(self, function: Math2, other: Self) -> Self {
        if function == Math2::Cmplx { Self::new(self.re, other.re) } else { real(self.re.math2(function, other.re)) }
    }
}
