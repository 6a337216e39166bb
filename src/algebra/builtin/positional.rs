//! Operators on an entry's position. They read no value, so they serve a matrix of any type.

use crate::algebra::{
    BoundOperator, Function, IndexOp, IntoOperator, IntoUnary, Multiplier, Operator, Scalar, Side, Type, Unary, Value,
};

/// The function named `$name` that computes `$body` in `i64` and gives `$output`.
macro_rules! positional_function {
    ($name:ident, $output:expr, |$row:pat_param, $col:pat_param, $k:pat_param| $body:expr) => {{
        #[derive(Default)]
        struct Body;

        impl IndexOp<i64> for Body {
            #[inline]
            fn apply<V: Value<Elem = i64>>(_: V, $row: V::Index, $col: V::Index, $k: V) -> V {
                $body
            }
        }
        Function::indexed::<i64, Body>().renamed::<$name>($output)
    }};
}

/// One if `x <= y`, else zero. Positions are below 2^60, so their differences do not wrap.
fn at_most<V: Value<Elem = i64>>(x: V, y: V) -> V {
    V::lit(1).minus(y.below(x))
}

/// Defines GraphBLAS's index-unary operators. Each line has the name, the output type and the body, in which `k` is the
/// operator's parameter.
macro_rules! index_operators {
    ($($(#[$doc:meta])* $name:ident $output:ident |$row:pat_param, $col:pat_param, $k:pat_param| $body:expr;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug)]
            pub struct $name(pub i64);

            impl $name {
                fn function() -> Function {
                    positional_function!($name, <$output as crate::algebra::Element>::TYPE, |$row, $col, $k| $body)
                }
            }

            impl<A> IntoUnary<A> for $name {
                type Output = $output;

                fn into_unary(self) -> Unary<$output> {
                    Unary::new(BoundOperator::bind2nd(Self::function(), Scalar::of(self.0)))
                }
            }
        )*

        /// Every one of them, for entries of type `ty`.
        pub(super) fn index_operators(ty: Type) -> Vec<Function> {
            [$($name::function()),*].map(|function| narrowed(function, ty)).to_vec()
        }
    };
}

index_operators! {
    /// `row + k`. In a vector, the row is the index.
    RowIndex i64 |row, _, k| V::of_index(row).plus(k);
    /// `col + k`
    ColIndex i64 |_, col, k| V::of_index(col).plus(k);
    /// `col - row - k`
    DiagIndex i64 |row, col, k| V::of_index(col.minus(row)).minus(k);
    /// On or below diagonal `k`: `col <= row + k`.
    Tril bool |row, col, k| at_most(V::of_index(col.minus(row)), k);
    /// On or above diagonal `k`: `col >= row + k`.
    Triu bool |row, col, k| at_most(k, V::of_index(col.minus(row)));
    /// On diagonal `k`: `col == row + k`.
    Diag bool |row, col, k| V::of_index(col.minus(row)).equals(k);
    /// Off diagonal `k`: `col != row + k`.
    OffDiag bool |row, col, k| super::not(V::of_index(col.minus(row)).equals(k));
    /// `row <= k`
    RowLe bool |row, _, k| at_most(V::of_index(row), k);
    /// `row > k`
    RowGt bool |row, _, k| k.below(V::of_index(row));
    /// `col <= k`
    ColLe bool |_, col, k| at_most(V::of_index(col), k);
    /// `col > k`
    ColGt bool |_, col, k| k.below(V::of_index(col));
}

/// Defines the positional multipliers. Each line has the name, the operand whose position it reads, its documentation,
/// and its value in terms of that operand's row and column.
macro_rules! multipliers {
    ($($name:ident $side:ident $doc:literal |$row:pat_param, $col:pat_param| $index:ident + $offset:literal;)*) => {
        $(
            #[doc = concat!("In the term `A(i, k) * B(k, j)`, `", $doc, "`, as an `i64`.")]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;

            impl<A> IntoOperator<A> for $name {
                type Output = i64;

                fn into_operator(self) -> Operator<i64> {
                    let mut function =
                        positional_function!($name, Type::I64, |$row, $col, _| V::of_index($index).plus(V::lit($offset)));
                    function.side = Some(Side::$side);
                    Operator::new(function)
                }
            }

            impl Multiplier for $name {}
        )*

        /// Every one of them, if `ty` is a type that GraphBLAS gives indices in.
        pub(super) fn multipliers(ty: Type) -> Vec<Function> {
            if !matches!(ty, Type::I32 | Type::I64) {
                return Vec::new();
            }
            let all = [$(IntoOperator::<i64>::into_operator($name).function),*];
            all.map(|function| narrowed(function, ty)).to_vec()
        }
    };
}

multipliers! {
    FirstI Left "i" |row, _| row + 0;
    FirstI1 Left "i + 1" |row, _| row + 1;
    FirstJ Left "k" |_, col| col + 0;
    FirstJ1 Left "k + 1" |_, col| col + 1;
    SecondI Right "k" |row, _| row + 0;
    SecondI1 Right "k + 1" |row, _| row + 1;
    SecondJ Right "j" |_, col| col + 0;
    SecondJ1 Right "j + 1" |_, col| col + 1;
}

/// An operator that is looked up for `i32` gives its index in that type.
fn narrowed(function: Function, ty: Type) -> Function {
    if function.output == Type::I64 && ty == Type::I32 { function.with_output(ty) } else { function }
}
