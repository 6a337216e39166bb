//! Trees of best paths, which searches find.
//!
//! The edge that last improved a value depends on the threads' timing. So parents are found afterwards, by a search of the
//! *tight* edges: those whose term equals the value at their end. That also keeps a cycle of equal values out of the tree.

use super::Answer;
use super::problem::Problem;
use crate::algebra::{DynMonoid, DynSemiring, Dynamic, Function, OffDiag, Operator, Scalar, Semiring, Side, Type};
use crate::kernel::{Chain, Combine, EwiseKind, EwiseOp, Link, Lookup};
use crate::plan::cost;
use crate::storage::{Core, Layout, Storage, Values};
use crate::{AnyMatrix, Error, Result, Vector};

/// If under one row in this many has a value, only those rows are read.
const FEW_REACHED: u64 = 16;

impl Problem<'_> {
    fn operator(&self, name: &str) -> Result<Operator<Dynamic>> {
        Operator::named(name, self.semiring.ty())
    }

    /// The parents, of type `ty`, of a relaxation's result.
    pub(super) fn parents_of(&self, values: &Storage, ty: Type) -> Result<Storage> {
        let values = Vector::<Dynamic>::wrap(values.clone());
        let reached_few = values.entries() < self.matrix.storage.core.vectors as u64 / FEW_REACHED;
        let tight = if reached_few { self.tight_edges_by_product(&values)? } else { self.tight_edges(&values)? };

        let seeds = Vector::<Dynamic>::wrap(self.seeds.clone());
        let is_kept = seeds.intersection(&values, self.operator("eq")?).eval(self.engine)?;
        let roots = is_kept.filled(true).mask(is_kept.values()).eval(self.engine)?;
        let on_tight = Problem { seeds: roots.storage()?.clone(), matrix: tight.into(), target: None, ..self.clone() };
        let parents = match roots.entries() {
            0 => Answer::empty(values.size(), ty, None)?.values,
            _ => on_tight.search_tree(ty)?,
        };
        if parents.core.nnz() as u64 == values.entries() {
            return Ok(parents);
        }
        let orphans = values.filled(true).mask(!Vector::<Dynamic>::wrap(parents).structure()).eval(self.engine)?;
        let index = orphans.iter()?.next().map_or(0, |(index, _)| index);
        Err(Error::Domain(format!(
            "index {index} has no parent, because its best value comes from going round a cycle"
        )))
    }

    /// The pattern of the tight edges, by one pass over the whole matrix.
    fn tight_edges(&self, values: &Vector<Dynamic>) -> Result<Storage> {
        let equal = self.operator("eq")?.function;
        self.execute(cost::STEP_ENTRY, |placed| {
            let matrix = placed.cast(placed.by_row(true)?)?.to_core();
            let domain = matrix.without_values();
            let mut tight = domain.clone();
            if matrix.nnz() > 0 && values.entries() > 0 {
                let values = Core::from(placed.context.dense_column(values.storage()?, &placed.axis)?);
                let step = |scanned, probed, kind, op| {
                    Link::Combine(Box::new(Combine { scanned, probed, kind, op: Some(op) }))
                };
                let weights = Link::Operand(matrix, Lookup::Same);
                let at_starts = Link::Operand(values.clone(), Lookup::BY_VECTOR);
                let at_ends = Link::Operand(values, Lookup::BY_INDEX);
                let multiply = EwiseOp { flipxy: true, ..EwiseOp::on_values(self.semiring.multiply) };
                let terms = step(weights, at_starts, EwiseKind::Intersection, multiply);
                let is_tight = step(terms, at_ends, EwiseKind::Intersection, EwiseOp::on_values(equal));
                let if_true = EwiseOp::on_values(Function::pick(Type::Bool, Side::Right));
                let edges = Link::Operand(domain.clone(), Lookup::Same);
                let result = step(edges, is_tight, EwiseKind::Filter { complemented: false }, if_true);
                tight = placed.context.kernels.chain(&Chain { domain, result })?;
            }
            Ok(Storage { layout: Layout::ByRow, major: placed.axis.clone(), minor: placed.axis.clone(), core: tight })
        })
    }

    /// As [`Self::tight_edges`], but by a product, which reads only the rows that have a value.
    fn tight_edges_by_product(&self, values: &Vector<Dynamic>) -> Result<Storage> {
        let matrix = AnyMatrix::wrap(self.matrix.storage.clone());
        let scaling =
            Semiring::<Dynamic>::of(DynSemiring::new(DynMonoid::any(self.semiring.ty()), self.semiring.multiply));
        let terms = values.as_diagonal(0).mxm(&matrix, scaling);
        let at_ends = values.outer(values, self.operator("second")?);
        let is_tight = terms.intersection(at_ends, self.operator("eq")?).eval(self.engine)?;
        is_tight.filled(true).mask(is_tight.values()).eval(self.engine)?.storage().cloned()
    }

    /// Under `any`, a vertex takes the term of its parent in a breadth-first search, so that the result repeats.
    pub(super) fn along_search_tree(&self, parent_type: Option<Type>) -> Result<Answer> {
        let parents = Vector::<u64>::wrap(self.search_tree(Type::U64)?);
        let from_parents = parents.one_hot(parents.size()).t().select(OffDiag(0)).eval(self.engine)?;
        let tree = AnyMatrix::wrap(self.matrix.storage.clone()).mask(from_parents.structure()).eval(self.engine)?;
        let on_tree = Problem { matrix: tree.storage()?.clone().into(), target: None, ..self.clone() };
        // The identity of `any` is zero, so a relaxation leaves out the zeros.
        let non_zeros = Vector::<Dynamic>::wrap(on_tree.by_relaxation()?);
        let zeros =
            Vector::<Dynamic>::wrap(parents.storage()?.with_values(Values::Iso(Scalar::zero(self.semiring.ty()))));
        let values = non_zeros.union(zeros, self.operator("first")?).eval(self.engine)?.storage()?.clone();
        let parents = parent_type.map(|ty| parents.cast_to(ty)?.storage().cloned()).transpose()?;
        Ok(Answer { values, parents })
    }
}
