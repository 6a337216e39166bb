//! The powers of a float that need no call of `pow`.

use super::{Minv, Pow};
use crate::algebra::{BoundOperator, Float, Function, Math, Numeric, Type, UnaryOp, Value};

#[derive(Default)]
struct Square;

impl<T: Float> UnaryOp<T> for Square {
    #[inline]
    fn apply<V: Value<Elem = T>>(x: V) -> V {
        x.times(x)
    }
}

/// The power 0.5. It is the square root, except that as with `pow`, -0 gives 0 and negative infinity gives infinity.
#[derive(Default)]
struct HalfPower;

impl<T: Float> UnaryOp<T> for HalfPower {
    #[inline]
    fn apply<V: Value<Elem = T>>(x: V) -> V {
        let is_negative_infinity = x.equals(V::lit(f64::NEG_INFINITY.cast()));
        is_negative_infinity.select(x, x.math(Math::Sqrt)).magnitude()
    }
}

impl BoundOperator {
    /// The same operator, or a quicker one if it raises floats to the power 2, 0.5 or -1.
    pub(crate) fn simplified(self) -> Self {
        if !self.function.is::<Pow>() || self.flipxy {
            return self;
        }
        let exponent = || self.scalar.cast(self.function.ty).cast(Type::F64).get();
        let function = match self.function.ty {
            Type::F32 => power::<f32>(exponent()),
            Type::F64 => power::<f64>(exponent()),
            _ => None,
        };
        function.map_or(self, |function| Self::unary(function.with_output(self.function.output)))
    }
}

fn power<T: Float>(exponent: f64) -> Option<Function> {
    match exponent {
        2.0 => Some(Function::unary::<T, Square>()),
        0.5 => Some(Function::unary::<T, HalfPower>()),
        -1.0 => Some(Function::unary::<T, Minv>()),
        _ => None,
    }
}
