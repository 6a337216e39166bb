//! Runs programs on dense arrays: for `dense`, and for the products and reductions of full matrices.

mod bitmap;
mod formula;
mod lower;
mod program;

pub(super) use bitmap::{broadcast_bitmap, reduce_bitmap, suits_bitmap_pass};
pub(crate) use formula::{Elementwise, Formula, Product, Scales};
pub(crate) use program::Program;

use super::Context;
use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar, Type};
use crate::kernel::{Data, Kernels, StridedLayout, View};
use crate::plan::Workload;
use crate::storage::{Array, Core, Layout, Storage, Values};
use crate::{Engine, Result};

impl Engine {
    /// Calls `work` with the back end that suits a program.
    pub(crate) fn with_program<Out: Send>(
        &self,
        program: &Program,
        work: &mut (dyn FnMut(&dyn Kernels) -> Result<Out> + Send),
    ) -> Result<Out> {
        let cost = || Ok(program.cost());
        self.execute("dense", workload(program, &[], &cost), &mut |context| work(context.kernels))
    }

    /// Runs a program on `arrays`, to which any that it lacks are added.
    pub(crate) fn run_program(&self, program: &Program, arrays: &mut Vec<Array>) -> Result<()> {
        let cost = || Ok(program.cost());
        let given = arrays.len();
        self.execute("dense", workload(program, arrays, &cost), &mut |Context { kernels, .. }| {
            arrays.truncate(given);
            // The GPU writes to a copy of an array that the host has, and may fail only once that has been queued.
            let writes_a_copy = !kernels.traits().uses_host_memory;
            let original = arrays.first().filter(|target| writes_a_copy && target.is_on_host()).cloned();
            let outcome = program.allocate(kernels, arrays).and_then(|()| program.run(kernels, arrays));
            let outcome = outcome.and_then(|()| kernels.finish());
            if let (Err(_), Some(original)) = (&outcome, original) {
                arrays[0] = original;
            }
            outcome
        })
    }
}

/// Describes a program to the planner, which takes each array as a full matrix of one row.
fn workload<'a>(program: &Program, given: &[Array], cost: &'a (dyn Fn() -> Result<f64> + Sync)) -> Workload<'a> {
    let mut arrays = given.to_vec();
    for operand in program.steps.iter().flat_map(|step| step.job.operands()) {
        if let Data::Values(Values::Each(array)) = &operand.data {
            arrays.push(array.clone());
        }
    }
    let stored = arrays.into_iter().map(|array| Core::full(1, array.len(), Values::Each(array)));
    // A slot has no bytes to move yet, but its length still shows that the work is not tiny.
    let written = program.slots.iter().map(|slot| Core::full(1, slot.len, Values::Iso(Scalar::TRUE)));
    Workload::new(&stored.chain(written).collect::<Vec<_>>(), 0, cost)
}

fn compute(context: Context<'_>, formula: &Formula, ty: Type, shape: &[usize]) -> Result<Values> {
    let mut program = Program::default();
    let mut arrays = Vec::new();
    let result = program.compute(formula, ty, shape)?;
    program.allocate(context.kernels, &mut arrays)?;
    program.run(context.kernels, &mut arrays)?;
    Ok(result.values(&arrays))
}

/// The product of two full matrices, by row and in the semiring's own type.
pub(super) fn gemm(context: Context<'_>, a: &Storage, b: &Storage, semiring: &DynSemiring) -> Result<Storage> {
    let a = View::of_full_matrix(a)?;
    let b = View::of_full_matrix(b)?;
    let rows = a.shape()[0];
    let terms = a.shape()[1];
    let cols = b.shape()[1];
    let values = match semiring.constant_term(a.iso(), b.iso(), false) {
        Some(term) => Values::Iso(semiring.add.repeat(term, terms as u64)),
        None => {
            let batch_of_one = Product {
                a: a.repeated(&[1, rows, terms]),
                b: b.repeated(&[1, terms, cols]),
                semiring: DynSemiring { output: semiring.ty(), ..*semiring },
                scales: None,
            };
            compute(context, &Formula::Product(Box::new(batch_of_one)), semiring.ty(), &[rows, cols])?
        }
    };
    Storage::full((rows as u64, cols as u64), Layout::ByRow, values)
}

/// Each value of a full matrix combined with a full column's value for its row, if `layout` is by row, or else for its
/// column.
pub(super) fn broadcast(
    context: Context<'_>,
    matrix: &Storage,
    column: &Storage,
    layout: Layout,
    function: Function,
) -> Result<Storage> {
    let shape = [matrix.core.vectors, matrix.core.width];
    let column_shape = if layout == matrix.layout { [shape[0], 1] } else { [1, shape[1]] };
    let first = View::new(matrix.core.values.clone(), StridedLayout::packed(&shape)?);
    let second = View::new(column.core.values.clone(), StridedLayout::packed(&column_shape)?).repeated(&shape);
    let zip = Formula::Zip(Elementwise { first, second, function, flipxy: false });
    Storage::full(matrix.shape(), matrix.layout, compute(context, &zip, function.output, &shape)?)
}

/// The full matrix of `function(left[i], right[j])`, by row, for a full column and a full row.
pub(super) fn outer(context: Context<'_>, left: &Storage, right: &Storage, function: Function) -> Result<Storage> {
    let shape = [left.core.places(), right.core.places()];
    let first = View::new(left.core.values.clone(), StridedLayout::packed(&[shape[0], 1])?).repeated(&shape);
    let second = View::new(right.core.values.clone(), StridedLayout::packed(&[1, shape[1]])?).repeated(&shape);
    let zip = Formula::Zip(Elementwise { first, second, function, flipxy: false });
    Storage::full((shape[0] as u64, shape[1] as u64), Layout::ByRow, compute(context, &zip, function.output, &shape)?)
}

/// For a full matrix, the column with the reduction of each row if `layout` is by row, or else of each column.
pub(super) fn reduce_full(
    context: Context<'_>,
    matrix: &Storage,
    layout: Layout,
    monoid: &DynMonoid,
) -> Result<Storage> {
    let view = View::of_full_matrix(matrix)?;
    let (kept_axis, reduced_axis) = layout.order(0, 1);
    let len = view.shape()[kept_axis];
    let reduction = Formula::Reduce { values: view, axis: Some(reduced_axis), monoid: *monoid };
    let values = compute(context, &reduction, monoid.ty(), &[len])?;
    Storage::full((len as u64, 1), Layout::ByColumn, values)
}
