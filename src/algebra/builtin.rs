//! The built-in operators and monoids.

use super::{BinaryOp, Element, Integer, Monoid, Operator, Reducer, Terminal, Value};

fn truth<V: Value>(x: V) -> V {
    x.select(V::lit(Element::ONE), V::lit(Element::ZERO))
}

fn not<V: Value>(x: V) -> V {
    x.equals(V::lit(Element::ZERO))
}

macro_rules! operators {
    ($bound:ident: $($(#[$doc:meta])* $name:ident $commutes:literal |$x:pat_param, $y:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl<T: $bound> BinaryOp<T> for $name {
            const COMMUTES: bool = $commutes;

            #[inline]
            fn apply<V: Value<Elem = T>>($x: V, $y: V) -> V {
                $body
            }
        }
    )*};
}

operators! { Element:
    /// `x`
    First false |x, _| x;
    /// `y`
    Second false |_, y| y;
    /// As a multiplier `y`; as a monoid any one of the terms.
    Any false |_, y| y;
    /// One, whatever the operands.
    Pair true |_, _| V::lit(T::ONE);
    /// `x + y`
    Plus true |x, y| x.plus(y);
    /// `x - y`
    Minus false |x, y| x.minus(y);
    /// `y - x`
    Rminus false |x, y| y.minus(x);
    /// `x * y`
    Times true |x, y| x.times(y);
    /// `x / y`
    Div false |x, y| x.over(y);
    /// `y / x`
    Rdiv false |x, y| y.over(x);
    /// The smaller operand.
    Min true |x, y| x.smaller(y);
    /// The larger operand.
    Max true |x, y| x.larger(y);
    /// `x == y`, as one or zero.
    IsEq true |x, y| x.equals(y);
    /// `x != y`, as one or zero.
    IsNe true |x, y| not(x.equals(y));
    /// `x > y`, as one or zero.
    IsGt false |x, y| y.below(x);
    /// `x < y`, as one or zero.
    IsLt false |x, y| x.below(y);
    /// `x >= y`, as one or zero.
    IsGe false |x, y| y.below(x).larger(x.equals(y));
    /// `x <= y`, as one or zero.
    IsLe false |x, y| x.below(y).larger(x.equals(y));
    /// Logical or, as one or zero.
    Lor true |x, y| truth(x).larger(truth(y));
    /// Logical and, as one or zero.
    Land true |x, y| truth(x).smaller(truth(y));
    /// Logical exclusive or, as one or zero.
    Lxor true |x, y| not(truth(x).equals(truth(y)));
    /// Logical equivalence, as one or zero.
    Lxnor true |x, y| truth(x).equals(truth(y));
}

operators! { Integer:
    /// `x | y`
    Bor true |x, y| x.bit_xor(y).bit_xor(x.bit_and(y));
    /// `x & y`
    Band true |x, y| x.bit_and(y);
    /// `x ^ y`
    Bxor true |x, y| x.bit_xor(y);
    /// `!(x ^ y)`
    Bxnor true |x, y| x.bit_xor(y).bit_xor(V::lit(T::ALL_BITS));
}

/// Floats have no terminal value: NaN follows zero under `times`, and `min` must see every term to pass over NaN.
const fn unless_float<T: Element>(value: T) -> Terminal<T> {
    if T::TYPE.is_float() { Terminal::Never } else { Terminal::At(value) }
}

macro_rules! monoids {
    ($(impl$(<$param:ident: $bound:ident>)? $name:ident for $type:ty: $identity:expr, $terminal:expr;)*) => {$(
        impl$(<$param: $bound>)? Monoid<$type> for $name {
            const IDENTITY: $type = $identity;
            const TERMINAL: Terminal<$type> = $terminal;
            const EXACT: bool = !<$type>::TYPE.is_float();
        }
    )*};
}

monoids! {
    impl<T: Element> Plus for T: T::ZERO, if matches!(T::TYPE, super::Type::Bool) { Terminal::At(T::ONE) } else { Terminal::Never };
    impl<T: Element> Times for T: T::ONE, unless_float(T::ZERO);
    impl<T: Element> Min for T: T::HIGHEST, unless_float(T::LOWEST);
    impl<T: Element> Max for T: T::LOWEST, unless_float(T::HIGHEST);
    impl Lor for bool: false, Terminal::At(true);
    impl Land for bool: true, Terminal::At(false);
    impl Lxor for bool: false, Terminal::Never;
    impl Lxnor for bool: true, Terminal::Never;
    impl<T: Integer> Bor for T: T::ZERO, Terminal::At(T::ALL_BITS);
    impl<T: Integer> Band for T: T::ALL_BITS, Terminal::At(T::ZERO);
    impl<T: Integer> Bxor for T: T::ZERO, Terminal::Never;
    impl<T: Integer> Bxnor for T: T::ALL_BITS, Terminal::Never;
}

impl<T: Element> Monoid<T> for Any {
    const IDENTITY: T = T::ZERO;
    const TERMINAL: Terminal<T> = Terminal::Always;
}

macro_rules! list {
    ($($name:ident)*) => { [$($name.into()),*] };
}

pub(super) fn operators<T: Element>() -> Vec<Operator<T>> {
    list!(Times Plus Pair First Second Any Minus Rminus Div Rdiv Min Max IsEq IsNe IsGt IsLt IsGe IsLe Lor Land Lxor Lxnor).to_vec()
}

pub(super) fn monoids<T: Element>() -> Vec<Reducer<T>> {
    list!(Plus Times Min Max Any).to_vec()
}

pub(super) fn logical_monoids() -> [Reducer<bool>; 4] {
    list!(Lor Land Lxor Lxnor)
}

pub(super) fn bitwise_monoids<T: Integer>() -> [Reducer<T>; 4] {
    list!(Bor Band Bxor Bxnor)
}
