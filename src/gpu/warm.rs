//! Fills the kernel cache ahead of time.

use std::collections::HashSet;

use super::compact::Finish;
use super::prelude::Arithmetic;
use super::rows::light::Team;
use super::times_dense::Lanes;
use super::{
    dense, dot3, kronecker, map, pattern, reduce, rows, rule, select, strided, times_dense, transpose, union, visit,
};
use crate::Result;
use crate::algebra::{DynSemiring, Function, Scalar, Semiring, Side, Type};
use crate::device::{Compiler, KernelCache, Source, Template};
use crate::kernel::{EwiseKind, Lookup};
use crate::storage::{Array, Values};

/// Kernels for more than 2^32 entries are left out.
const OFFSET: Type = Type::U32;

impl KernelCache {
    /// Compiles the kernels that products over `semiring` use, with masks, reductions by its monoid and updates that
    /// accumulate by it, on matrices of its type that are not hypersparse and have under 2^32 entries. A sparse matrix
    /// times a full one of several columns is left out. It needs NVRTC but no GPU. `architecture` is a name such as
    /// `sm_90`. Returns how many kernels were not in the cache yet.
    pub fn warm<T>(&self, semiring: Semiring<T>, architecture: &str) -> Result<usize> {
        let compiler = Compiler::for_architecture(architecture)?;
        let semiring = semiring.semiring.on_values(semiring.semiring.multiply.side.unwrap_or(Side::Left));
        let capability = compiler.capability;
        let sources =
            [dot3::every_source(&semiring, capability), row_wise(&semiring, capability), around(&semiring)].concat();
        self.fill(&HashSet::<_>::from_iter(sources).into_iter().collect::<Vec<_>>(), &compiler)
    }
}

fn row_wise(semiring: &DynSemiring, capability: u32) -> Vec<Source> {
    let valued = [false, true].map(|flipxy| Arithmetic { semiring: *semiring, flipxy, iso: None });
    let mut sources =
        vec![rows::plan_source(OFFSET), pattern::source(Type::U64), map::cast_source(Type::U64, Type::U32)];
    sources.extend(strided::gemm_sources(semiring));
    let folding = [Side::Left, Side::Right].map(|side| Arithmetic {
        semiring: DynSemiring::new(semiring.add, Function::pick(semiring.ty(), side)),
        flipxy: false,
        iso: None,
    });
    sources.extend(rows::push::source(OFFSET, &folding[1]));
    sources.extend((0..6).map(|bits| times_dense::source(OFFSET, &folding[0], Lanes::of_one_column(1 << bits), false)));
    for arithmetic in valued.iter().chain([&Arithmetic::existence(Values::Iso(Scalar::TRUE))]) {
        sources.extend([Template::RowsCopy, Template::RowsHeavy].map(|template| arithmetic.source(template, OFFSET)));
        sources.extend(rows::push::source(OFFSET, arithmetic));
        let teams = [1, u32::MAX as usize].map(|width| Team::all(OFFSET, arithmetic, width, capability)).concat();
        sources.extend(teams.iter().map(|team| team.source(arithmetic)));
        for lanes in (0..6).map(|bits| Lanes::of_one_column(1 << bits)) {
            sources.extend([false, true].map(|holes| times_dense::source(OFFSET, arithmetic, lanes, holes)));
            sources.push(times_dense::pull_source(OFFSET, arithmetic, lanes));
        }
    }
    sources
}

/// What surrounds a product: masks, changes of form, selections, reductions and updates.
fn around(semiring: &DynSemiring) -> Vec<Source> {
    let (ty, add) = (semiring.ty(), &semiring.add);
    let mut sources =
        vec![pattern::source(OFFSET), select::source(OFFSET), kronecker::source(OFFSET), reduce::source(add)];
    sources.extend([Finish::repeat(OFFSET, add, add.identity).source(), Source::new(Template::Report)]);
    sources.extend(ty.is_real().then(|| select::top_source(OFFSET, ty)));
    for ty in [ty, Type::Bool, Type::U32] {
        let each = Values::Each(Array::new(ty, Vec::<u64>::new().into()));
        sources.extend([
            transpose::source(OFFSET, &each),
            Finish::copy(OFFSET, &each).source(),
            dense::source(OFFSET, ty),
        ]);
        sources.extend([map::move_source(ty), map::copy_source(ty)]);
    }
    let unplaced = |rule, types| rule::rule_prelude(rule, types, [false; 2]);
    let (truth, passing) = (Function::pick(Type::Bool, Side::Right), EwiseKind::Filter { complemented: false });
    let (plain, adding) = (unplaced(None, [Type::Bool; 2]), unplaced(Some((&add.function, false, ty)), [ty; 2]));
    let valued = ty.check_cast(Type::Bool).ok().map(|()| unplaced(Some((&truth, false, Type::Bool)), [Type::Bool, ty]));
    for (dense, lookup) in
        [(true, Lookup::Same), (false, Lookup::Same), (false, Lookup::Search), (false, Lookup::BY_VECTOR)]
    {
        for kinds in [[dense, false], [dense, lookup != Lookup::Search]] {
            sources
                .extend(valued.iter().chain([&plain]).map(|rule| visit::source(OFFSET, rule, kinds, lookup, passing)));
            sources.push(visit::source(OFFSET, &adding, kinds, lookup, EwiseKind::Intersection));
        }
    }
    sources
        .extend([false, true].map(|sure| visit::source(OFFSET, &adding, [true, sure], Lookup::Same, EwiseKind::Union)));
    let second = Function::pick(ty, Side::Right);
    let replacing = unplaced(Some((&second, false, ty)), [ty; 2]);
    sources.extend([&adding, &replacing].map(|rule| union::source(OFFSET, rule)));
    sources
}
