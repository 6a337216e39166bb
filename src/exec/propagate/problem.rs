//! The operands of a propagation: their checks, and their local indices, which rows, columns and seeds share.

use crate::algebra::{BoundOperator, DynSemiring, Scalar, Side, Type};
use crate::error::ensure;
use crate::exec::{Context, Placement};
use crate::expr::{Node, Step};
use crate::kernel::Progress;
use crate::plan::{Factor, Workload, cost};
use crate::storage::{
    Array, Axis, Compressed, Core, DenseCore, Layout, NO_LOCAL_INDEX, Origin, Pattern, Storage, Values,
};
use crate::{AnyMatrix, Backend, Engine, Error, Expr, Result};

/// A propagation, with no type known to the compiler.
#[derive(Clone)]
pub(super) struct Problem<'a> {
    /// One column.
    pub(super) seeds: Storage,
    pub(super) matrix: Factor,
    pub(super) semiring: DynSemiring,
    pub(super) target: Option<u64>,
    pub(super) report: &'a (dyn Fn(u64, u64) + Sync),
    pub(super) engine: &'a Engine,
}

/// A problem on a back end, over the local indices of one axis.
pub(super) struct Placed<'a> {
    pub(super) context: Context<'a>,
    pub(super) problem: &'a Problem<'a>,
    pub(super) axis: Axis,
    /// The cost of the whole problem.
    cost: f64,
}

impl Problem<'_> {
    pub(super) fn check(&self) -> Result<()> {
        let size = self.seeds.shape().0;
        if self.matrix.storage.shape() != (size, size) {
            let rule = "A must be square, with a row for each index of x";
            return Err(Error::shapes(("x", (1, size)), ("A", self.matrix.storage.shape()), rule));
        }
        if let Some(target) = self.target.filter(|&target| target >= size) {
            return Err(Error::IndexOutOfRange { index: target.into(), dimension: size });
        }
        let DynSemiring { add, multiply, output, .. } = &self.semiring;
        let ty = self.semiring.ty();
        ensure!(
            add.picks,
            Domain,
            "propagation needs a monoid that picks one of its terms, such as min, and not {add}"
        );
        ensure!(ty.is_real(), Domain, "propagation needs real or boolean values, and these are {ty}");
        ensure!(ty == *output, Domain, "{multiply} takes {ty} and gives {output}, so its terms cannot be passed on");
        self.seeds.ty().check_cast(ty)?;
        if multiply.reads.y { self.matrix.storage.ty().check_cast(ty) } else { Ok(()) }
    }

    /// Rewrites the problem for the kernels. A positional multiplier is replaced by values in the matrix, a sum of
    /// integers saturates, and the matrix becomes iso if its values are not read.
    pub(super) fn on_values(mut self) -> Result<Self> {
        let multiply = self.semiring.multiply;
        let positions = |matrix: Storage| -> Result<Storage> {
            let node = Node::stored(matrix).then(Step::Apply(BoundOperator::unary(multiply)));
            let positions: AnyMatrix = Expr::new(node, None).eval(self.engine)?;
            positions.storage().cloned()
        };
        let zero = Scalar::zero(self.semiring.ty());
        match multiply.side {
            Some(Side::Right) => self.matrix = positions(self.matrix.storage.clone())?.into(),
            // The column of x is the row of A, and the row of x is zero.
            Some(Side::Left) if multiply.reads.col => {
                self.matrix = positions(self.matrix.storage.transposed())?.transposed().into();
            }
            Some(Side::Left) => self.matrix.fill(multiply.apply(zero, zero)),
            None if !multiply.reads.y => self.matrix.fill(zero),
            None => {}
        }
        let semiring = match multiply.saturating() {
            Some(saturating) => DynSemiring::new(self.semiring.add, saturating),
            None => self.semiring.on_values(Side::Right),
        };
        Ok(Self { semiring, ..self })
    }

    /// Runs a job on the back end that suits it. `per_entry` is its cost for each entry of the matrix.
    pub(super) fn execute<Out: Send>(
        &self,
        per_entry: f64,
        job: impl Fn(&Placed<'_>) -> Result<Out> + Sync,
    ) -> Result<Out> {
        let matrix = &self.matrix.storage;
        let axis = matrix.major.union(&matrix.minor)?.union(self.seeds.row_axis())?;
        let cost = matrix.core.places() as f64 * per_entry + axis.local_len() as f64 * cost::PROPAGATE_VERTEX;
        let estimate = || Ok(cost);
        let cores = [matrix.core.clone(), self.seeds.core.clone()];
        let workload = Workload::new(&cores, (matrix.core.places() + axis.local_len()) as u64, &estimate);
        self.engine.execute("propagate", workload, &mut |context| {
            job(&Placed { context, problem: self, axis: axis.clone(), cost })
        })
    }
}

impl Placed<'_> {
    fn numbered(&self, matrix: &Storage, layout: Layout) -> Result<Compressed> {
        let compressed = self.context.compressed_in_layout(matrix, layout)?;
        Ok(self.context.renumber_compressed(&compressed, &self.axis, &self.axis)?.core)
    }

    /// The matrix, with a vector for each row. Its values are as they were given, unless `wants_values` is false.
    pub(super) fn by_row(&self, wants_values: bool) -> Result<Compressed> {
        let matrix = &self.problem.matrix;
        let mut storage = matrix.at_hand(Layout::ByRow).unwrap_or_else(|| matrix.storage.clone());
        if !wants_values {
            storage.core = storage.core.without_values();
        }
        self.numbered(&storage, Layout::ByRow)
    }

    /// The pattern with a vector for each column, if that is at hand.
    pub(super) fn by_column(&self) -> Result<Option<Pattern>> {
        let Some(storage) = self.problem.matrix.at_hand(Layout::ByColumn) else { return Ok(None) };
        Ok(Some(self.numbered(&storage.with_core(storage.core.without_values()), Layout::ByColumn)?.pattern))
    }

    pub(super) fn seeds(&self) -> Result<Compressed> {
        let seeds = self.context.compressed(&self.problem.seeds)?;
        Ok(self.context.renumber_compressed(&seeds, &Axis::plain(1), &self.axis)?.core)
    }

    /// The target's local index. A target that has none cannot be reached, so it is ignored and the search runs to its
    /// end.
    pub(super) fn target(&self) -> Option<u32> {
        let local = self.axis.local_index(self.problem.target?);
        Some(local).filter(|&local| local != NO_LOCAL_INDEX)
    }

    /// Reports progress. Under `auto` it also ends a job on the GPU whose steps are so small that the CPU, to which the
    /// job then falls, would have been done by now.
    pub(super) fn watch(&self, progress: Progress) -> Result<()> {
        let Problem { matrix, report, engine, .. } = self.problem;
        let nnz = matrix.storage.core.nnz() as u64;
        report(progress.terms.min(nnz), nnz);
        if matches!(self.context.placement, Placement::Cpu) || engine.backend() != Backend::Auto {
            return Ok(());
        }
        let spent = progress.steps as f64 * cost::GPU_STEP_SECONDS;
        let on_one_thread = cost::cpu_seconds(progress.terms.min(nnz) as f64 * cost::RELAX_ENTRY, 1);
        let is_too_narrow = spent > on_one_thread && spent > cost::cpu_seconds(self.cost, engine.threads());
        ensure!(!is_too_narrow, "{} steps on the GPU had only {} terms in all", progress.steps, progress.terms);
        Ok(())
    }

    /// The vector of a kernel's result, in the format that suits it.
    pub(super) fn vector(&self, core: DenseCore) -> Result<Storage> {
        let column = self.context.matrix_of(Layout::ByColumn, Axis::plain(1), self.axis.clone(), Core::from(core))?;
        self.context.conformed(&column, Origin::ComputedVector)
    }

    /// As [`Self::vector`], for values that are local indices. They become global ones of type `ty`.
    pub(super) fn vector_of_indices(&self, core: DenseCore, ty: Type) -> Result<Storage> {
        let mut vector = self.vector(core)?;
        if let Some(hyperlist) = &self.axis.hyperlist {
            let table = Array::from(hyperlist.to_vec());
            let local = self.context.kernels.expand_iso(&vector.core.values, vector.core.places())?;
            vector = vector.with_values(Values::Each(self.context.kernels.gather(&table, &local)?));
        }
        self.context.cast(&vector, ty)
    }
}
