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
//! let ring = Semiring::new(Min, CappedSum);
//! assert_eq!(ring.to_string(), "min_cappedsum");
//! ```

mod builtin;
mod element;
mod monoid;
mod operator;
mod semiring;
mod symbol;
mod value;

pub use builtin::*;
pub use element::{Element, Integer, Number, Type};
pub use monoid::{Monoid, Reducer, Terminal};
pub use operator::{BinaryOp, Operator};
pub use semiring::{IntoSemiring, Semiring};
pub use value::Value;

pub(crate) use element::{from_word, to_word};
pub(crate) use monoid::fold_lanes;
pub(crate) use symbol::{Formula, cuda_literal};
