//! The built-in monoids.

use super::{Any, Band, Bor, Bxnor, Bxor, Land, Lor, Lxnor, Lxor, Max, Min, Plus, Times, list_if_in_class};
use crate::algebra::{DynMonoid, Element, Integer, Monoid, Numeric, Real, Scalar, Terminal, Type};
use crate::with_type;

/// Floats have no terminal value: NaN follows zero under `times`, and `min` must see every term to pass over NaN.
const fn terminal_unless_float<T: Numeric>(value: T) -> Terminal<T> {
    if T::TYPE.rounds() { Terminal::Never } else { Terminal::At(value) }
}

/// On `bool`, `plus` is logical or. No other sum has a terminal value.
const fn terminal_of_plus<T: Numeric>() -> Terminal<T> {
    if matches!(T::TYPE, Type::Bool) { Terminal::At(T::ONE) } else { Terminal::Never }
}

/// Implements [`Monoid`] from lines of the form `impl Operator for type: identity, terminal, picks;`.
macro_rules! monoids {
    ($(impl$(<$param:ident: $bound:ident>)? $name:ident for $type:ty: $identity:expr, $terminal:expr, $picks:expr;)*) => {$(
        impl$(<$param: $bound>)? Monoid<$type> for $name {
            const IDENTITY: $type = $identity;
            const TERMINAL: Terminal<$type> = $terminal;
            const EXACT: bool = !<$type>::TYPE.rounds();
            const PICKS: bool = $picks;
        }
    )*};
}

monoids! {
    impl<T: Numeric> Plus for T: T::ZERO, terminal_of_plus(), matches!(T::TYPE, Type::Bool);
    impl<T: Numeric> Times for T: T::ONE, terminal_unless_float(T::ZERO), matches!(T::TYPE, Type::Bool);
    impl<T: Real> Min for T: T::HIGHEST, terminal_unless_float(T::LOWEST), true;
    impl<T: Real> Max for T: T::LOWEST, terminal_unless_float(T::HIGHEST), true;
    impl Lor for bool: false, Terminal::At(true), true;
    impl Land for bool: true, Terminal::At(false), true;
    impl Lxor for bool: false, Terminal::Never, false;
    impl Lxnor for bool: true, Terminal::Never, false;
    impl<T: Integer> Bor for T: T::ZERO, Terminal::At(T::ALL_BITS), false;
    impl<T: Integer> Band for T: T::ALL_BITS, Terminal::At(T::ZERO), false;
    impl<T: Integer> Bxor for T: T::ZERO, Terminal::Never, false;
    impl<T: Integer> Bxnor for T: T::ALL_BITS, Terminal::Never, false;
}

impl<T: Numeric> Monoid<T> for Any {
    const IDENTITY: T = T::ZERO;
    const TERMINAL: Terminal<T> = Terminal::Always;
    const PICKS: bool = true;
}

/// Every built-in monoid on `ty`.
pub(in crate::algebra) fn monoids(ty: Type) -> Vec<DynMonoid> {
    macro_rules! list {
        ($class:tt: $($name:ident)*) => { list_if_in_class!($class, ty, T => [$(DynMonoid::of::<T, $name>()),*]) };
    }
    let arithmetic = list!(Numeric: Plus Times);
    let ordering = list!(Real: Min Max);
    let logical = list!([Bool]: Lor Land Lxor Lxnor);
    let bitwise = list!(Integer: Bor Band Bxor Bxnor);
    [arithmetic, ordering, vec![DynMonoid::any(ty)], logical, bitwise].concat()
}

/// The monoid that does to ones and zeros of type `ty` what `logical` does to `bool`s.
///
/// Besides [`Any`] there are only four monoids on `bool`. They differ in their identity, and in whether the other value
/// is terminal.
pub(in crate::algebra) fn on_truth_values(logical: &DynMonoid, ty: Type) -> DynMonoid {
    if logical.terminal == Terminal::Always {
        return DynMonoid::any(ty);
    }
    let identity = logical.identity.is_true();
    let other_value = Scalar::of(!identity);
    let has_terminal = logical.absorbs(other_value);
    let mut monoid = with_type!(ty, T => match (identity, has_terminal) {
        (false, true) => DynMonoid::of_operator::<T, Lor>(T::ZERO),
        (true, true) => DynMonoid::of_operator::<T, Land>(T::ONE),
        (false, false) => DynMonoid::of_operator::<T, Lxor>(T::ZERO),
        (true, false) => DynMonoid::of_operator::<T, Lxnor>(T::ONE),
    });
    if has_terminal {
        monoid.terminal = Terminal::At(other_value.cast(ty));
    }
    monoid
}
