//! The built-in monoids.

use super::{Any, Band, Bor, Bxnor, Bxor, Land, Lor, Lxnor, Lxor, Max, Min, Plus, Times, of_class};
use crate::algebra::{DynMonoid, Element, Integer, Monoid, Numeric, Real, Scalar, Terminal, Type};
use crate::with_type;

/// Floats have no terminal value: NaN follows zero under `times`, and `min` must see every term to pass over NaN.
const fn unless_float<T: Numeric>(value: T) -> Terminal<T> {
    if T::TYPE.rounds() { Terminal::Never } else { Terminal::At(value) }
}

macro_rules! monoids {
    ($(impl$(<$param:ident: $bound:ident>)? $name:ident for $type:ty: $identity:expr, $terminal:expr;)*) => {$(
        impl$(<$param: $bound>)? Monoid<$type> for $name {
            const IDENTITY: $type = $identity;
            const TERMINAL: Terminal<$type> = $terminal;
            const EXACT: bool = !<$type>::TYPE.rounds();
        }
    )*};
}

monoids! {
    impl<T: Numeric> Plus for T: T::ZERO, if matches!(T::TYPE, Type::Bool) { Terminal::At(T::ONE) } else { Terminal::Never };
    impl<T: Numeric> Times for T: T::ONE, unless_float(T::ZERO);
    impl<T: Real> Min for T: T::HIGHEST, unless_float(T::LOWEST);
    impl<T: Real> Max for T: T::LOWEST, unless_float(T::HIGHEST);
    impl Lor for bool: false, Terminal::At(true);
    impl Land for bool: true, Terminal::At(false);
    impl Lxor for bool: false, Terminal::Never;
    impl Lxnor for bool: true, Terminal::Never;
    impl<T: Integer> Bor for T: T::ZERO, Terminal::At(T::ALL_BITS);
    impl<T: Integer> Band for T: T::ALL_BITS, Terminal::At(T::ZERO);
    impl<T: Integer> Bxor for T: T::ZERO, Terminal::Never;
    impl<T: Integer> Bxnor for T: T::ALL_BITS, Terminal::Never;
}

impl<T: Numeric> Monoid<T> for Any {
    const IDENTITY: T = T::ZERO;
    const TERMINAL: Terminal<T> = Terminal::Always;
}

pub(in crate::algebra) fn monoids(ty: Type) -> Vec<DynMonoid> {
    macro_rules! list {
        ($class:tt: $($name:ident)*) => { of_class!($class, ty, T => [$(DynMonoid::of::<T, $name>()),*]) };
    }
    let (logical, bitwise) = (list!([Bool]: Lor Land Lxor Lxnor), list!(Integer: Bor Band Bxor Bxnor));
    [list!(Numeric: Plus Times), list!(Real: Min Max), vec![DynMonoid::any(ty)], logical, bitwise].concat()
}

/// The monoid that does to ones and zeros of type `ty` what `logical` does to `bool`s. Besides [`Any`] there are only
/// four of those, which its identity and one sum tell apart.
pub(in crate::algebra) fn on_truth_values(logical: &DynMonoid, ty: Type) -> DynMonoid {
    if logical.terminal == Terminal::Always {
        return DynMonoid::any(ty);
    }
    let identity = logical.identity.is_true();
    let ends = logical.absorbs(Scalar::of(!identity));
    let mut fold = with_type!(ty, T => match (identity, ends) {
        (false, true) => DynMonoid::of_operator::<T, Lor>(T::ZERO),
        (true, true) => DynMonoid::of_operator::<T, Land>(T::ONE),
        (false, false) => DynMonoid::of_operator::<T, Lxor>(T::ZERO),
        (true, false) => DynMonoid::of_operator::<T, Lxnor>(T::ONE),
    });
    fold.terminal = if ends { Terminal::At(Scalar::of(!identity).cast(ty)) } else { Terminal::Never };
    fold
}
