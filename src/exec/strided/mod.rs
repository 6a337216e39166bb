//! Runs programs on dense arrays: for `dense`, and for the products and reductions of full matrices.

mod program;

pub(crate) use program::{Formula, Program};

use super::context::Context;
use super::placement::Demand;
use super::runner::Runner;
use crate::algebra::{DynMonoid, DynSemiring, Scalar, Type};
use crate::kernel::Data;
use crate::storage::{Array, Core, Layout, Storage, Values};
use crate::{Engine, Result};

impl Engine {
    /// Calls `work` with the back end that suits a program, whose first arrays are given.
    pub(crate) fn with_program<Out: Send>(
        &self,
        program: &Program,
        given: &[Array],
        work: &mut (dyn FnMut(Runner<'_>) -> Result<Out> + Send),
    ) -> Result<Out> {
        let seconds = || Ok(program.core_seconds());
        self.execute("dense", demand(program, given, &seconds), &mut |context| work(context.runner))
    }

    /// Runs a program on `arrays`, to which any that it lacks are added.
    pub(crate) fn run_program(&self, program: &Program, arrays: &mut Vec<Array>) -> Result<()> {
        let (seconds, given) = (|| Ok(program.core_seconds()), arrays.len());
        self.execute("dense", demand(program, arrays, &seconds), &mut |context| {
            arrays.truncate(given);
            // The GPU writes to a copy of an array that the host has, and may fail only once that has been queued.
            let on_gpu = matches!(context.runner, Runner::Gpu(_));
            let kept = arrays.first().filter(|target| on_gpu && target.is_on_host()).cloned();
            let outcome = program.allocate(context.runner, arrays).and_then(|()| program.run(context.runner, arrays));
            outcome.and_then(|()| context.finish()).inspect_err(|_| kept.into_iter().for_each(|old| arrays[0] = old))
        })
    }
}

fn demand<'a>(program: &Program, given: &[Array], seconds: &'a (dyn Fn() -> Result<f64> + Sync)) -> Demand<'a> {
    let operands = program.steps.iter().flat_map(|step| step.operands());
    let read = operands.filter_map(|view| if let Data::Values(values) = &view.data { values.each() } else { None });
    let held = read.chain(given).map(|array| Core::full(1, array.len(), Values::Each(array.clone())));
    let written = program.slots.iter().map(|&(_, len)| Core::full(1, len, Values::Iso(Scalar::TRUE)));
    Demand::of(&held.chain(written).collect::<Vec<_>>(), seconds)
}

impl Context<'_> {
    fn computed(self, formula: &Formula, ty: Type, shape: &[usize]) -> Result<Values> {
        let (mut program, mut arrays) = (Program::default(), Vec::new());
        let result = program.computed(formula, ty, shape)?;
        program.allocate(self.runner, &mut arrays)?;
        program.run(self.runner, &mut arrays).map(|()| result.values(&arrays))
    }

    /// The product of two full matrices, by row and in the semiring's own type.
    pub(super) fn gemm(self, operands: &[Storage; 2], semiring: &DynSemiring) -> Result<Storage> {
        let [a, b] = [operands[0].view()?, operands[1].view()?];
        let ([rows, terms], cols) = ([a.frame.shape[0], a.frame.shape[1]], b.frame.shape[1]);
        let batched = [(&a, [1, rows, terms]), (&b, [1, terms, cols])].map(|(view, shape)| view.repeated(&shape));
        let values = match a.iso().zip(b.iso()) {
            Some(pair) => Values::Iso(semiring.add.repeat(semiring.term(pair.into(), false), terms as u64)),
            None => self.computed(
                &Formula::Product(batched, Box::new(DynSemiring { output: semiring.ty(), ..*semiring }), None),
                semiring.ty(),
                &[rows, cols],
            )?,
        };
        Storage::full((rows as u64, cols as u64), Layout::ByRow, values)
    }

    /// For a full matrix, the column with the fold of each row if `layout` is by row, or else of each column.
    pub(super) fn fold_full(self, matrix: &Storage, layout: Layout, monoid: &DynMonoid) -> Result<Storage> {
        let (view, (kept, folded)) = (matrix.view()?, layout.order(0, 1));
        let len = view.frame.shape[kept];
        let values = self.computed(&Formula::Reduce(view, Some(folded), *monoid), monoid.ty(), &[len])?;
        Storage::full((len as u64, 1), Layout::ByColumn, values)
    }
}
