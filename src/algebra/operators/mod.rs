//! Operators, monoids and semirings. Each has three forms:
//!
//! | The type that a user writes | As a run-time value | As kernels take it |
//! |-----------------------------|---------------------|--------------------|
//! | `BinaryOp`                  | `Operator<T>`       | `Function`         |
//! | `UnaryOp`, `IndexOp`        | `Unary<T>`          | `BoundOperator`    |
//! | `Monoid`                    | `Reducer<T>`        | `DynMonoid`        |
//! | `(monoid, multiplier)`      | `Semiring<T>`       | `DynSemiring`      |

pub(super) mod binary;
pub(super) mod bound;
pub(super) mod dyn_monoid;
pub(super) mod dyn_semiring;
pub(super) mod function;
pub(super) mod monoid;
pub(super) mod operands;
pub(super) mod semiring;
pub(super) mod unary;

/// Implements `Clone`, `Copy`, `Display` and `Debug` for a typed wrapper of `$field`. Deriving them would demand the
/// same traits of its type parameter.
macro_rules! impl_wrapper_traits {
    ($name:ident, $field:ident) => {
        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> std::fmt::Display for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.$field, f)
            }
        }

        impl<T> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
use impl_wrapper_traits;
