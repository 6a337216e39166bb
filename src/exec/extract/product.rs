//! Computes only the part of a product that an extraction or a diagonal takes, on the CPU.
//!
//! `(A*B)(I, J)` is `A(I, :) * B(:, J)`, and a diagonal of a product is the product under a mask of that diagonal.

use super::extract;
use crate::algebra::Scalar;
use crate::exec::Placement;
use crate::exec::evaluate::Evaluator;
use crate::expr::{Indices, Source, Step, Submatrix, diagonal_rows};
use crate::matrix::Mask;
use crate::plan::{Pipeline, Start};
use crate::storage::{Axis, Layout, Storage, Values};
use crate::{Result, host};

impl Evaluator<'_> {
    /// The entries of a pipeline's result that lie in a submatrix.
    pub(in crate::exec) fn extract(self, input: &Pipeline, submatrix: &Submatrix) -> Result<Storage> {
        let (rows, cols) = submatrix.shape(input.shape)?;
        let is_smaller = rows <= input.shape.0 && cols <= input.shape.1 && (rows, cols) != input.shape;
        if is_smaller && matches!(self.context.placement, Placement::Cpu) && can_take_part(input, submatrix) {
            return self.evaluate(&*self.narrowed(&self.part_of(input, submatrix)?)?);
        }
        extract(self.context, &self.evaluate(input)?, submatrix)
    }

    /// The pipeline that gives a submatrix of a product, if it [`can_take_part`].
    fn part_of(self, pipeline: &Pipeline, submatrix: &Submatrix) -> Result<Pipeline> {
        let Submatrix { rows, cols } = submatrix.clone();
        let source = match pipeline.source() {
            Some(Source::Transpose(input)) => Source::Transpose(self.part_of(input, &Submatrix::new(cols, rows))?),
            Some(Source::Mxm(a, b, semiring)) => {
                let a = extraction(a, Submatrix::new(rows, ..))?;
                Source::Mxm(a, extraction(b, Submatrix::new(.., cols))?, semiring.clone())
            }
            _ => unreachable!("the pipeline starts from a product"),
        };
        let mut part = Pipeline::new(Start::Source(Box::new(source)), submatrix.shape(pipeline.shape)?, pipeline.ty);
        for step in &pipeline.steps {
            part.steps.push(match step {
                Step::Mask(Mask { stored, complemented }) => {
                    let whole = Pipeline::new(Start::Stored(stored.clone()), pipeline.shape, stored.ty());
                    let stored = self.evaluate(&*self.narrowed(&extraction(&whole, submatrix.clone())?)?)?.into();
                    Step::Mask(Mask { stored, complemented: *complemented })
                }
                Step::Intersect(other, function) => Step::Intersect(extraction(other, submatrix.clone())?, *function),
                _ => step.clone(),
            });
        }
        Ok(part)
    }

    /// A mask that allows all that diagonal `k` of a pipeline can have, if that spares a product or a pass over a dense
    /// matrix.
    pub(in crate::exec) fn mask_of_diagonal(self, pipeline: &Pipeline, k: i64) -> Result<Option<Mask>> {
        if !matches!(self.context.placement, Placement::Cpu) {
            return Ok(None);
        }
        let used_rows = match (pipeline.source(), &pipeline.start) {
            (Some(Source::Mxm(a, ..)), _) => rows_in_use(&self.evaluate(a)?)?,
            (_, Start::Stored(stored)) if stored.is_dense() => Axis::plain(pipeline.shape.0),
            _ => return Ok(None),
        };
        let (_, locals) = used_rows.window(&diagonal_rows(pipeline.shape, k));
        let rows = host::tabulate(locals.len(), |entry| used_rows.global_index(locals.start + entry))?;
        let cols = host::tabulate(rows.len(), |entry| rows[entry].wrapping_add_signed(k))?;
        let diagonal = Storage::build(pipeline.shape, Layout::ByRow, rows, cols, Values::Iso(Scalar::TRUE), None)?;
        Ok(Some(Mask { stored: diagonal.into(), complemented: false }))
    }
}

/// An axis with a local index for each row that has entries, and with no more of them than the matrix has entries.
fn rows_in_use(matrix: &Storage) -> Result<Axis> {
    match matrix.as_compressed() {
        Some(compressed) if compressed.core.nnz() < matrix.row_axis().local_len() => {
            Ok(compressed.with_used_axis(Layout::ByRow)?.row_axis().clone())
        }
        _ => Ok(matrix.row_axis().clone()),
    }
}

/// True if a pipeline is a product, or the transpose of one, and gives the same entries when it is cut to a submatrix
/// first. It does not if it reads positions, or takes the best of a vector that is cut.
fn can_take_part(pipeline: &Pipeline, submatrix: &Submatrix) -> bool {
    let (rows, cols) = pipeline.shape;
    let allows = |step: &Step<Pipeline>| match step {
        Step::Apply(operator) | Step::Select(operator) => !operator.function.is_positional(),
        Step::Intersect(_, function) => !function.is_positional(),
        Step::Closure(_) => false,
        Step::Top(layout, _) => layout.major(is_all(&submatrix.cols, cols), is_all(&submatrix.rows, rows)),
        Step::Mask(_) | Step::Cast(_) | Step::Widen(_) | Step::Layout(_) => true,
    };
    let source_allows = match pipeline.source() {
        Some(Source::Mxm(.., semiring)) => !semiring.multiply.is_positional(),
        Some(Source::Transpose(input)) => {
            can_take_part(input, &Submatrix::new(submatrix.cols.clone(), submatrix.rows.clone()))
        }
        _ => false,
    };
    source_allows && pipeline.steps.iter().all(allows)
}

/// The pipeline that extracts a submatrix. If that is all of `input`, it is `input`, which keeps its second layout.
fn extraction(input: &Pipeline, submatrix: Submatrix) -> Result<Pipeline> {
    if is_all(&submatrix.rows, input.shape.0) && is_all(&submatrix.cols, input.shape.1) {
        return Ok(input.clone());
    }
    let shape = submatrix.shape(input.shape)?;
    Ok(Pipeline::new(Start::Source(Box::new(Source::Extract(input.clone(), submatrix))), shape, input.ty))
}

fn is_all(indices: &Indices, len: u64) -> bool {
    indices.as_range(len) == Some(0..len)
}
