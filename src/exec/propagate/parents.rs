//! Trees of best paths, which searches find.
//!
//! The edge that last improved a value depends on the threads' timing. So parents are found afterwards, by a search of the
//! *tight* edges: those whose term equals the value at their end. That also keeps a cycle of equal values out of the tree.

use super::Answer;
use super::problem::Problem;
use crate::algebra::{DynMonoid, DynSemiring, Dynamic, OffDiag, Operator, Scalar, Semiring, Type};
use crate::storage::{Storage, Values};
use crate::{AnyMatrix, Error, Result, Vector};

impl Problem<'_> {
    fn operator(&self, name: &str) -> Result<Operator<Dynamic>> {
        Operator::named(name, self.semiring.ty())
    }

    /// The parents, of type `ty`, of a relaxation's result.
    pub(super) fn parents_of(&self, values: &Storage, ty: Type) -> Result<Storage> {
        let values = Vector::<Dynamic>::wrap(values.clone());
        let matrix = AnyMatrix::wrap(self.matrix.storage.clone());
        let scaling =
            Semiring::<Dynamic>::of(DynSemiring::new(DynMonoid::any(self.semiring.ty()), self.semiring.multiply));
        let terms = values.as_diagonal(0).mxm(&matrix, scaling);
        let at_ends = values.outer(&values, self.operator("second")?);
        let is_tight = terms.intersection(at_ends, self.operator("eq")?).eval(self.engine)?;
        let tight = is_tight.filled(true).mask(is_tight.values()).eval(self.engine)?;

        let seeds = Vector::<Dynamic>::wrap(self.seeds.clone());
        let is_kept = seeds.intersection(&values, self.operator("eq")?).eval(self.engine)?;
        let roots = is_kept.filled(true).mask(is_kept.values()).eval(self.engine)?;
        let on_tight = Problem {
            seeds: roots.storage()?.clone(),
            matrix: tight.storage()?.clone().into(),
            target: None,
            ..self.clone()
        };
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
