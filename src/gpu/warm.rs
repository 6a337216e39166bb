//! Fills the kernel cache ahead of time.
//!
//! This file says which jobs are covered. Each launcher's module says which sources such a job may need, by putting a
//! range of inputs to the same functions that choose its kernels when it runs.

use std::collections::HashSet;

use super::common::{Arithmetic, Compaction, PatternKernels};
use super::{
    components, convert, dot3, ewise, kronecker, propagate, reduce, saxpy, spmm, strided, topk, transpose, walk,
};
use crate::Result;
use crate::algebra::{DynSemiring, Function, Scalar, Semiring, Side, Terminal, Type};
use crate::device::{Compiler, KernelCache, Source, report_source};
use crate::storage::Values;

/// Kernels for more than 2^32 entries are left out.
const OFFSET: Type = Type::U32;

impl KernelCache {
    /// Compiles the kernels that products over `semiring` use, with masks, reductions by its monoid and updates that
    /// accumulate by it, on matrices of its type that are not hypersparse and have under 2^32 entries. A sparse matrix
    /// times a full one of several columns is left out. It needs NVRTC but no GPU. `architecture` is a name such as
    /// `sm_90`. Returns how many kernels were not in the cache yet.
    pub fn warm<T>(&self, semiring: Semiring<T>, architecture: &str) -> Result<usize> {
        let compiler = Compiler::for_architecture(architecture)?;
        // Kernels see a positional multiplier as one that picks an operand, whose values are its positions.
        let semiring = semiring.semiring.on_values(semiring.semiring.multiply.side.unwrap_or(Side::Left));
        let mut sources = HashSet::new();
        sources.extend(products(&semiring, compiler.capability));
        sources.extend(reductions(&semiring));
        sources.extend(ewise::sources(OFFSET, &semiring.add));
        if semiring.add.picks && semiring.ty().is_real() {
            sources.extend([false, true].map(|wants_parents| propagate::search_source(OFFSET, wants_parents)));
            let multiply = semiring.multiply.saturating().unwrap_or(semiring.multiply);
            sources.insert(propagate::relax_source(
                OFFSET,
                &DynSemiring { multiply, ..semiring },
                semiring.add.terminal != Terminal::Always,
            ));
        }
        sources.extend(rearrangements(semiring.ty()));
        sources.insert(components::source(OFFSET));
        sources.insert(walk::source(OFFSET, Type::F64, 1));
        self.fill(sources, &compiler)
    }
}

fn products(semiring: &DynSemiring, capability: u32) -> Vec<Source> {
    let mut sources = dot3::sources(OFFSET, semiring, capability);
    sources.extend(strided::gemm_sources(OFFSET, semiring));
    let arithmetics = [
        Arithmetic { semiring: *semiring, flipxy: false, iso: None },
        Arithmetic { semiring: *semiring, flipxy: true, iso: None },
        Arithmetic::pattern_only(Values::Iso(Scalar::TRUE)),
    ];
    for arithmetic in &arithmetics {
        sources.extend(saxpy::sources(OFFSET, arithmetic, capability));
        sources.extend(spmm::spmv_sources(OFFSET, arithmetic));
    }
    sources
}

/// A reduction along the vectors, or across them, is a product with a full vector whose values are not read.
fn reductions(semiring: &DynSemiring) -> Vec<Source> {
    let picking = |side| {
        let semiring = DynSemiring::new(semiring.add, Function::pick(semiring.ty(), side));
        Arithmetic { semiring, flipxy: false, iso: None }
    };
    let mut sources = vec![reduce::source(&semiring.add)];
    sources.extend(reduce::across_source(&semiring.add));
    sources.extend(spmm::reduction_sources(OFFSET, &picking(Side::Left)));
    sources.extend(saxpy::push_source(OFFSET, &picking(Side::Right)));
    sources
}

/// The kernels that move or select entries, for values of one type and for the flags and indices beside them.
fn rearrangements(ty: Type) -> Vec<Source> {
    let mut sources = vec![report_source(), PatternKernels::source(OFFSET), kronecker::source(OFFSET)];
    sources.extend(topk::sources(OFFSET, ty));
    for ty in [ty, Type::Bool, Type::U32] {
        sources.push(Compaction::copying(OFFSET, Some(ty)).source);
        sources.extend(convert::sources(OFFSET, ty));
        sources.extend(transpose::sources(OFFSET, ty));
    }
    sources
}
