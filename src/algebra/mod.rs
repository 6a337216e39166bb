//! Element types, operators, monoids and semirings.
//!
//! An operator is written once, as a body generic over [`Value`]. Run on numbers it is the CPU code;
//! run on symbols it prints the CUDA code.
//!
//! ```
//! use maskmul::algebra::{BinaryOp, Min, Semiring, Value};
//!
//! #[derive(Default)]
//! struct CappedSum;
//!
//! impl BinaryOp<f32> for CappedSum {
//!     fn apply<V: Value<Elem = f32>>(x: V, y: V) -> V {
//!         x.plus(y).smaller(V::lit(100.0))
//!     }
//! }
//!
//! let semiring = Semiring::new(Min, CappedSum);
//! assert_eq!(semiring.to_string(), "min_cappedsum");
//! ```

mod batch;
mod builtin;
mod complex;
mod element;
mod folding;
mod function;
mod fused;
mod math;
mod monoid;
mod number;
mod operator;
mod pod;
mod scalar;
mod semiring;
mod series;
mod side;
mod symbol;
mod typing;
mod unary;
mod value;

pub use builtin::*;
pub use element::{Dynamic, Element, Record, RecordType, Type};
pub use math::{Math, Math2};
pub use monoid::{IntoReducer, Monoid, Reducer, Terminal};
pub use num_complex::{Complex, Complex32, Complex64};
pub use number::{Float, Floating, Integer, Number, Numeric, Real};
pub use operator::{BinaryOp, IntoOperator, Operator, RecordOp};
pub use semiring::{IntoSemiring, Multiplier, Semiring};
pub use typing::ElementOrDynamic;
pub use unary::{Fixed, IndexOp, IntoUnary, Unary, UnaryOp};
pub use value::Value;

pub(crate) use function::Function;
pub(crate) use fused::{DenseRows, FullDots, Tile};
pub(crate) use monoid::DynMonoid;
pub(crate) use scalar::{Scalar, cast_each};
pub(crate) use semiring::DynSemiring;
pub(crate) use side::Side;
pub(crate) use symbol::cuda_literal;
pub(crate) use typing::implied_cast;
pub(crate) use unary::BoundOperator;
