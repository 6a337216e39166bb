//! The [`Math`] functions of a complex number, in terms of the real ones.
//!
//! The inverse functions follow Kahan, "Branch cuts for complex elementary functions", 1987.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::{choose, constant, from_real, map_parts, negate, over_i, times_i};
use crate::algebra::Math::{self, *};
use crate::algebra::{Complex, Float, Math2, Value};

pub(super) fn apply<V: Value<Elem: Float>>(function: Math, z: Complex<V>) -> Complex<V> {
    let Complex { re, im } = z;
    match function {
        Sqrt => sqrt(z),
        Exp => exp(z),
        Exp2 => exp(scale(z, LN_2)),
        Expm1 => expm1(z),
        Log => log(z),
        Log2 => scale(log(z), LOG2_E),
        Log10 => scale(log(z), LOG10_E),
        Log1p => log1p(z),
        Sin => sin(z),
        Cos => cos(z),
        Tan => over_i(tanh(times_i(z))),
        Asin => asin(z),
        Acos => acos(z),
        Atan => over_i(atanh(times_i(z))),
        Sinh => over_i(sin(times_i(z))),
        Cosh => cos(times_i(z)),
        Tanh => tanh(z),
        Asinh => over_i(asin(times_i(z))),
        Acosh => acosh(z),
        Atanh => atanh(z),
        Ceil | Floor | Round | Trunc => map_parts(z, |part| part.math(function)),
        Signum => {
            let magnitude = z.magnitude().re;
            z.select(map_parts(z, |part| part.over(magnitude)), z)
        }
        IsInf | IsNan => from_real(re.math(function).larger(im.math(function))),
        IsFinite => from_real(re.math(function).smaller(im.math(function))),
        Conj => conjugate(z),
        Cimag => from_real(im),
        Carg => from_real(atan2(im, re)),
        Creal | Cbrt | Lgamma | Tgamma | Erf | Erfc | Frexpx | Frexpe => from_real(re.math(function)),
    }
}

fn scale<V: Value>(z: Complex<V>, factor: f64) -> Complex<V> {
    map_parts(z, |part| part.times(constant(factor)))
}

fn conjugate<V: Value>(z: Complex<V>) -> Complex<V> {
    Complex::new(z.re, negate(z.im))
}

/// `1 + z`, with the sign of a zero imaginary part kept. It decides on which side of a branch cut `z` lies.
fn one_plus<V: Value>(z: Complex<V>) -> Complex<V> {
    Complex::new(constant::<V>(1.0).plus(z.re), z.im)
}

/// `1 - z`, with the sign of a zero imaginary part reversed.
fn one_minus<V: Value>(z: Complex<V>) -> Complex<V> {
    Complex::new(constant::<V>(1.0).minus(z.re), negate(z.im))
}

fn atan2<V: Value<Elem: Float>>(y: V, x: V) -> V {
    y.math2(Math2::Atan2, x)
}

/// The larger part of the root is found first, because no digits cancel in it.
fn sqrt<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let two = constant(2.0);
    let larger = z.re.magnitude().over(two).plus(z.magnitude().re.over(two)).math(Sqrt);
    let smaller = larger.select(z.im.over(larger.times(two)), z.im);
    let in_left_half = Complex::new(smaller.magnitude(), larger.math2(Math2::Copysign, z.im));
    choose(z.re.below(constant(0.0)), in_left_half, Complex::new(larger, smaller))
}

fn exp<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let radius = z.re.math(Exp);
    // A real argument has a real result, even if the radius is infinite.
    let im = z.im.select(radius.times(z.im.math(Sin)), z.im);
    Complex::new(radius.times(z.im.math(Cos)), im)
}

/// It uses `cos(y) - 1 = -2 sin(y / 2)^2`, which loses no digits near zero.
fn expm1<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let two: V = constant(2.0);
    let sin_of_half = z.im.over(two).math(Sin);
    let re = z.re.math(Expm1).times(z.im.math(Cos)).minus(two.times(sin_of_half).times(sin_of_half));
    Complex::new(re, exp(z).im)
}

fn log<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    Complex::new(z.magnitude().re.math(Log), atan2(z.im, z.re))
}

/// Near zero, the real part is computed from `|1 + z|^2 - 1`, which loses no digits.
fn log1p<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let two: V = constant(2.0);
    let plain = log(one_plus(z));
    let near_zero = z.re.times(two.plus(z.re)).plus(z.im.times(z.im)).math(Log1p).over(two);
    let is_near_zero = z.magnitude().re.below(constant(0.5));
    Complex::new(is_near_zero.select(near_zero, plain.re), plain.im)
}

fn sin<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    Complex::new(z.re.math(Sin).times(z.im.math(Cosh)), z.re.math(Cos).times(z.im.math(Sinh)))
}

fn cos<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    Complex::new(z.re.math(Cos).times(z.im.math(Cosh)), negate(z.re.math(Sin).times(z.im.math(Sinh))))
}

/// The addition formula, which unlike a quotient of exponentials does not overflow.
fn tanh<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let tanh_re = z.re.math(Tanh);
    let tan_im = z.im.math(Tan);
    Complex::new(tanh_re, tan_im).over(Complex::new(constant(1.0), tanh_re.times(tan_im)))
}

fn asin<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let root_minus = sqrt(one_minus(z));
    let root_plus = sqrt(one_plus(z));
    let re = atan2(z.re, root_minus.times(root_plus).re);
    let im = conjugate(root_minus).times(root_plus).im.math(Asinh);
    Complex::new(re, im)
}

fn acos<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let root_minus = sqrt(one_minus(z));
    let root_plus = sqrt(one_plus(z));
    let re = constant::<V>(2.0).times(atan2(root_minus.re, root_plus.re));
    let im = conjugate(root_plus).times(root_minus).im.math(Asinh);
    Complex::new(re, im)
}

fn acosh<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    let root_minus = sqrt(Complex::new(z.re.minus(constant(1.0)), z.im));
    let root_plus = sqrt(one_plus(z));
    let re = conjugate(root_minus).times(root_plus).re.math(Asinh);
    let im = constant::<V>(2.0).times(atan2(root_minus.im, root_plus.re));
    Complex::new(re, im)
}

fn atanh<V: Value<Elem: Float>>(z: Complex<V>) -> Complex<V> {
    scale(log1p(z).minus(log1p(map_parts(z, negate))), 0.5)
}
