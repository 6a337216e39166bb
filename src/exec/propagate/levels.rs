//! Propagation by a breadth-first search. If all seeds have one value and all edges another, every path of `k` edges
//! has the same value, so a vertex's value follows from its level. A search needs no arithmetic, visits each vertex
//! once, and can pull.

use super::Answer;
use super::problem::{Placed, Problem};
use crate::algebra::{DynSemiring, Scalar, Terminal, Type};
use crate::host::Items;
use crate::kernel::{Search, Searched};
use crate::plan::cost;
use crate::storage::{Array, DenseCore, Storage, Values};
use crate::{Result, burble};

/// The values along a path on which every edge is alike.
#[derive(Clone, Copy)]
struct Walk<'a> {
    semiring: &'a DynSemiring,
    seed: Scalar,
    weight: Scalar,
}

impl Problem<'_> {
    /// The answer, if a search can give it.
    pub(super) fn by_levels(&self, parent_type: Option<Type>) -> Result<Option<Answer>> {
        let (Some(seed), Some(weight)) = (self.seeds.core.values.iso(), self.matrix.storage.core.values.iso()) else {
            return Ok(None);
        };
        let ty = self.semiring.ty();
        let walk = Walk { semiring: &self.semiring, seed: seed.cast(ty), weight: weight.cast(ty) };
        if walk.table(0)?.is_none() {
            return Ok(None);
        }
        self.execute(cost::SEARCH_ENTRY, |placed| {
            burble::say!(
                "algorithm",
                "breadth-first search",
                "algorithm: breadth-first search (all edges are alike, and so are the seeds)"
            );
            let Searched { levels, parents, max_level } = placed.search(parent_type.is_some())?;
            let Some(values) = walk.values_of(placed, &levels.values, max_level)? else { return Ok(None) };
            let parents = match (parents, parent_type) {
                (Some(parents), Some(ty)) => Some(placed.parents(&levels, parents, ty)?),
                _ => None,
            };
            Ok(Some(Answer { values: placed.vector(DenseCore { values, ..levels })?, parents }))
        })
    }

    /// The parents, of type `ty`, that a search of the matrix's pattern gives.
    pub(super) fn search_tree(&self, ty: Type) -> Result<Storage> {
        self.execute(cost::SEARCH_ENTRY, |placed| {
            let Searched { levels, parents, .. } = placed.search(true)?;
            placed.parents(&levels, parents.expect("they were asked for"), ty)
        })
    }
}

impl Placed<'_> {
    fn search(&self, wants_parents: bool) -> Result<Searched> {
        self.context.kernels.search(&Search {
            edges: &self.by_row(false)?.pattern,
            transposed: self.by_column()?.as_ref(),
            seeds: &self.seeds()?.pattern.indices,
            target: self.target(),
            wants_parents,
            watch: &|progress| self.watch(progress),
        })
    }

    fn parents(&self, levels: &DenseCore, parents: Array, ty: Type) -> Result<Storage> {
        self.vector_of_indices(DenseCore { values: Values::Each(parents), ..levels.clone() }, ty)
    }
}

impl Walk<'_> {
    /// The value after each number of edges up to `max_level`. It is `None` unless each reaches a vertex, and a further
    /// edge improves none, as it does if an integer wraps.
    fn table(self, max_level: u32) -> Result<Option<Array>> {
        let DynSemiring { add, multiply, .. } = self.semiring;
        let ty = self.seed.ty;
        let len = max_level as usize + 1;
        let mut values = Items::zeroed(ty.size(), len + 1)?;
        let mut slots = values.bytes_mut().chunks_exact_mut(ty.size());
        let mut value = slots.next().expect("there are two or more");
        value.copy_from_slice(self.seed.bytes());
        let weight = self.weight.bytes();
        for next in slots {
            multiply.apply_each(next, value, weight);
            value = next;
        }

        let earlier = &values.bytes()[..len * ty.size()];
        let later = &values.bytes()[ty.size()..];
        let mut table = Items::zeroed(ty.size(), len)?;
        if add.terminal == Terminal::Always {
            table.bytes_mut().copy_from_slice(earlier);
            return Ok(Some(Array::new(ty, table)));
        }
        // Adding each value to the one before changes nothing, so all reach a vertex if the last does.
        add.function.apply_each(table.bytes_mut(), later, earlier);
        let last = Scalar::from_bytes(ty, &earlier[earlier.len() - ty.size()..]);
        let is_sound =
            table.bytes() == earlier && add.improves(last, add.identity) && add.improves(self.seed, add.identity);
        Ok(is_sound.then(|| Array::new(ty, table)))
    }

    /// The value of each of some levels, unless [`Self::table`] has none.
    fn values_of(self, placed: &Placed<'_>, levels: &Values, max_level: u32) -> Result<Option<Values>> {
        let Some(table) = self.table(max_level)? else { return Ok(None) };
        if table.ty() == Type::U32 && table.host::<u32>()?.iter().copied().eq(0..=max_level) {
            return Ok(Some(levels.clone()));
        }
        match Values::of(table)? {
            Values::Each(table) => levels.map(|levels| placed.context.kernels.gather(&table, levels)).map(Some),
            iso => Ok(Some(iso)),
        }
    }
}
