//! Fills the kernel cache ahead of time.

use std::collections::HashSet;

use super::compact::Finish;
use super::{dense, dot3, map, pattern, reduce, select, transpose};
use crate::Result;
use crate::algebra::{Element, Semiring, Type};
use crate::device::KernelCache;
use crate::error::ensure;

impl KernelCache {
    /// Compiles the kernels that products over `ring`, and reductions by its monoid, use on matrices of type `T`
    /// that are not hypersparse and have under 2^32 entries. It needs NVRTC but no GPU. `architecture` is a name
    /// such as `sm_90`. Returns how many kernels were not in the cache yet.
    pub fn warm<T: Element>(&self, ring: Semiring<T>, architecture: &str) -> Result<usize> {
        let capability = architecture.strip_prefix("sm_").and_then(|digits| digits.parse::<u32>().ok());
        ensure!(
            capability >= Some(75),
            "the architecture {architecture:?} is not sm_75 or later; write it as in sm_90"
        );
        let offset = Type::U32;
        let mut sources = dot3::every_source(ring, capability.unwrap_or_default());
        sources.extend([
            pattern::source(offset),
            reduce::source(offset, &ring.add),
            map::source(T::TYPE, T::TYPE),
            Finish::repeat(offset, &ring.add, T::ONE).source(),
        ]);
        for ty in [T::TYPE, Type::Bool, Type::U32] {
            sources.extend([
                select::source(offset, ty),
                transpose::source(offset, ty),
                Finish::copy(offset, ty).source(),
            ]);
            sources.push(dense::source(offset, ty));
            sources.push(map::source(super::prelude::carrier(ty), super::prelude::carrier(ty)));
        }
        self.fill(&HashSet::<_>::from_iter(sources).into_iter().collect::<Vec<_>>(), architecture)
    }
}
