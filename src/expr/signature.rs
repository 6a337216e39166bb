//! The shape and type of an operation's result, and the rules that its operands must keep.

use std::ops::Range;

use super::{Node, Operation, Outcome, Source, Step};
use crate::algebra::{BoundOperator, Function, Type};
use crate::error::ensure;
use crate::matrix::Mask;
use crate::storage::{MAX_DIMENSION, ensure_shape};
use crate::{Error, Result};

/// What is known of a result before it is computed.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub(crate) shape: (u64, u64),
    pub(crate) ty: Type,
    /// No result on the way to this one, and no product among them, has more entries or terms than this.
    pub(crate) max_work: u64,
}

impl Signature {
    /// Checks an operation whose operands are valid.
    pub(super) fn of(operation: &Operation) -> Result<Self> {
        match operation {
            Operation::Stored(stored) => {
                Ok(Self { shape: stored.shape(), ty: stored.ty(), max_work: stored.nnz() as u64 })
            }
            Operation::Source(source) => of_source(source),
            Operation::Step(input, step) => after_step(input.signature()?, step),
        }
    }
}

fn of_source(source: &Source<Node>) -> Result<Signature> {
    let pairs = |a: Signature, b: Signature| a.max_work.max(1).saturating_mul(b.max_work.max(1));
    Ok(match source {
        Source::Transpose(a) => {
            let a = a.signature()?;
            Signature { shape: (a.shape.1, a.shape.0), ..a }
        }
        Source::Mxm(a, b, semiring) => {
            let (a, b) = (a.signature()?, b.signature()?);
            if a.shape.1 != b.shape.0 {
                return Err(Error::shapes(("A", a.shape), ("B", b.shape), "A must have as many columns as B has rows"));
            }
            check_operands(&semiring.multiply, a.ty, b.ty)?;
            Signature { shape: (a.shape.0, b.shape.1), ty: semiring.output, max_work: pairs(a, b) }
        }
        Source::Union(a, b, function) => {
            let (a, b) = (a.signature()?, b.signature()?);
            check_same_shape(("A", a.shape), ("B", b.shape))?;
            check_operands(function, a.ty, b.ty)?;
            a.ty.check_cast(function.output)?;
            b.ty.check_cast(function.output)?;
            Signature { shape: a.shape, ty: function.output, max_work: a.max_work.saturating_add(b.max_work) }
        }
        Source::Kronecker(a, b, function) => {
            let (a, b) = (a.signature()?, b.signature()?);
            let shape = (a.shape.0.saturating_mul(b.shape.0), a.shape.1.saturating_mul(b.shape.1));
            if shape.0.max(shape.1) > MAX_DIMENSION {
                let rule = "their product's dimensions are at most 2^60";
                return Err(Error::shapes(("A", a.shape), ("B", b.shape), rule));
            }
            check_operands(function, a.ty, b.ty)?;
            Signature { shape, ty: function.output, max_work: pairs(a, b) }
        }
        Source::Broadcast(a, vector, layout, function) => {
            let (a, vector) = (a.signature()?, vector.signature()?);
            if vector.shape.0 != layout.major(a.shape.0, a.shape.1) {
                let rule = layout.major("it needs an index for each row", "it needs an index for each column");
                return Err(Error::shapes(("A", a.shape), ("the vector", vector.shape), rule));
            }
            check_operands(function, a.ty, vector.ty)?;
            Signature { shape: a.shape, ty: function.output, max_work: a.max_work.max(vector.max_work) }
        }
        Source::Reduce(a, layout, monoid) => {
            let a = a.signature()?;
            a.ty.check_cast(monoid.ty())?;
            let (kept, _) = layout.order(a.shape.0, a.shape.1);
            Signature { shape: (kept, 1), ty: monoid.ty(), ..a }
        }
        Source::Extract(a, submatrix) => {
            let a = a.signature()?;
            let max_work = a.max_work.max(1).saturating_mul(submatrix.max_copies());
            Signature { shape: submatrix.shape(a.shape)?, ty: a.ty, max_work }
        }
        Source::AsDiagonal(a, k) => {
            let a = a.signature()?;
            let size = a.shape.0 + k.unsigned_abs();
            ensure_shape((size, size))?;
            Signature { shape: (size, size), ..a }
        }
        Source::Diagonal(a, k) => {
            let a = a.signature()?;
            let rows = diagonal_rows(a.shape, *k);
            Signature { shape: (rows.end - rows.start, 1), ..a }
        }
        Source::OneHot(a, width) => {
            let a = a.signature()?;
            ensure_shape((a.shape.0, *width))?;
            Signature { shape: (a.shape.0, *width), ty: Type::Bool, ..a }
        }
    })
}

fn after_step(input: Signature, step: &Step<Node>) -> Result<Signature> {
    let Signature { shape, mut ty, mut max_work } = input;
    match step {
        Step::Apply(operator) => {
            check_bound_operator(operator, ty)?;
            ty = operator.function.output;
        }
        Step::Select(operator) => {
            check_bound_operator(operator, ty)?;
            operator.function.output.check_cast(Type::Bool)?;
        }
        Step::Closure(closure) => {
            if let Outcome::Values(output) = closure.outcome {
                ty = output;
            }
        }
        Step::Mask(mask) => check_mask(mask, ("the result", shape))?,
        Step::Intersect(other, function) => {
            let other = other.signature()?;
            check_same_shape(("A", shape), ("B", other.shape))?;
            check_operands(function, ty, other.ty)?;
            ty = function.output;
            max_work = max_work.max(other.max_work);
        }
        Step::Top(..) => {
            ensure!(ty.is_real(), Domain, "values of type {ty} have no order, so none of them is the largest");
        }
        Step::Cast(to) => {
            ty.check_cast(*to)?;
            ty = *to;
        }
        Step::Widen(to) => {
            ty.check_widening(*to)?;
            ty = *to;
        }
        Step::Layout(_) => {}
    }
    Ok(Signature { shape, ty, max_work })
}

/// The rows in which a matrix has a place on diagonal `k`.
pub(crate) fn diagonal_rows((rows, cols): (u64, u64), k: i64) -> Range<u64> {
    let clamp = |row: i128| row.clamp(0, rows.into()) as u64;
    clamp(-i128::from(k))..clamp(i128::from(cols) - i128::from(k))
}

/// Checks that the operands which a function reads can be cast to its type.
pub(crate) fn check_operands(function: &Function, x: Type, y: Type) -> Result<()> {
    for (ty, is_read) in [(x, function.reads.x), (y, function.reads.y)] {
        if is_read {
            ty.check_cast(function.ty)?;
        }
    }
    Ok(())
}

fn check_bound_operator(operator: &BoundOperator, entry: Type) -> Result<()> {
    if operator.flipxy {
        check_operands(&operator.function, operator.scalar.ty, entry)
    } else {
        check_operands(&operator.function, entry, operator.scalar.ty)
    }
}

/// A shape, with what an error calls its matrix.
type NamedShape = (&'static str, (u64, u64));

pub(super) fn check_mask(mask: &Mask, masked: NamedShape) -> Result<()> {
    check_same_shape(("the mask", mask.stored.shape()), masked)?;
    mask.stored.ty().check_cast(Type::Bool)
}

pub(super) fn check_same_shape(left: NamedShape, right: NamedShape) -> Result<()> {
    if left.1 == right.1 { Ok(()) } else { Err(Error::shapes(left, right, "they must have the same shape")) }
}
