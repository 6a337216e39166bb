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

// The folders, in the order in which they build on each other.
//
// | Folder       | What it holds                                                                 |
// |--------------|-------------------------------------------------------------------------------|
// | `types/`     | The element types, casts and promotion                                        |
// | `value/`     | The primitives that an operator's body is written in                          |
// | `loops/`     | The CPU's loops, each compiled for one operator, monoid or semiring           |
// | `cuda/`      | The CUDA text of an operator                                                  |
// | `operators/` | Operators, monoids and semirings, as users write them and as kernels get them |
// | `builtin/`   | The operators and monoids that GraphBLAS defines                              |

mod builtin;
mod cuda;
mod loops;
mod operators;
mod types;
mod value;

pub use builtin::*;
pub use num_complex::{Complex, Complex32, Complex64};
pub use operators::binary::{BinaryOp, IntoOperator, Operator, RecordOp};
pub use operators::monoid::{IntoReducer, Monoid, Reducer, Terminal};
pub use operators::semiring::{IntoSemiring, Multiplier, Semiring};
pub use operators::unary::{Fixed, IndexOp, IntoUnary, Unary, UnaryOp};
pub use types::element::{Dynamic, Element, Record, RecordType, Type};
pub use types::number::{Float, Floating, Integer, Number, Numeric, Real};
pub use types::promotion::ElementOrDynamic;
pub use value::{Math, Math2, Value};

pub(crate) use builtin::SaturatingPlus;
pub(crate) use cuda::cuda_literal;
pub(crate) use loops::dense_rows::DenseRows;
pub(crate) use loops::full_dots::FullDots;
pub(crate) use loops::relax_rows::{Improvement, RelaxRow, RelaxRows, bits_of};
pub(crate) use loops::scattered_dots::{Code, ScatteredDots, ScatteredLoop};
pub(crate) use loops::sparse_row::{Slots, SparseRow, Touched};
pub(crate) use loops::spmv::Spmv;
pub(crate) use loops::stencil_rows::{NarrowMatrix, StencilRows};
pub(crate) use loops::tile::Tile;
pub(crate) use operators::bound::{BoundOperator, Diagonals};
pub(crate) use operators::dyn_monoid::DynMonoid;
pub(crate) use operators::dyn_semiring::DynSemiring;
pub(crate) use operators::function::Function;
pub(crate) use operators::operands::{Coordinates, Operands, Reads, Side};
pub(crate) use types::promotion::implied_cast;
pub(crate) use types::scalar::{Scalar, cast_each};
