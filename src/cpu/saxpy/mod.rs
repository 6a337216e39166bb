//! The row-wise product of two compressed cores (Gustavson, 1978).
//!
//! Vector `v` of the result is the sum, over the entries `left(v, k)`, of that entry times vector `k` of `right`. The
//! positions of that vector in `right` are called a *span*, and each of its entries gives one *term*. There is no
//! symbolic pass, so each term is visited once. `pieces` shares the vectors among threads, and a `worker` picks an
//! accumulator for each:
//!
//! | Accumulator | For a vector |
//! |---|---|
//! | `stencil` | With few entries, that resembles its neighbours, as in multigrid |
//! | `short` | With few terms, or short spans. Its terms, and often its neighbours', are handled as one list |
//! | `dense` | Whose terms are close enough together for a sum at every index |
//! | `hash` | Whose terms are far apart |
//! | `masked` | Under a compressed mask, not complemented, that is not much longer than its terms |
//! | `best` | That suits `dense`, and of which only the top k are wanted |
//!
//! `filter` then applies the mask, the selects and the top-k while the vector is still in the cache. Every accumulator
//! adds an entry's terms in the order of the left operand, so the choice changes no bit of the result.
//!
//! Three kinds of product need no accumulator for each vector: one with a `diagonal` operand, which scales the other;
//! one that only selects vectors of `right`, which is a `copy`; and one of a single vector with many terms, which
//! `spread` adds up in a dense result.

mod best;
mod copy;
mod count;
mod dense;
mod diagonal;
mod filter;
mod hash;
mod mask;
mod masked;
mod output;
mod pieces;
mod rank;
mod short;
mod sort;
mod spread;
mod stencil;
mod sums;
mod terms;
mod windows;
mod worker;

use std::ops::Range;

pub(super) use count::{count_terms, terms_before};
use mask::Mask;

use crate::host::simd::{Cpu, prefetch_range};
use crate::host::{GRAIN, Items};
use crate::kernel::{Kernels, Product, Saxpy};
use crate::storage::{Array, Core, HostValues, Offsets, PatternView, Values};
use crate::{Result, burble};

/// A product of a single vector is added up in a dense result if it has at least one term for this many indices.
const PLACES_PER_SPREAD_TERM: usize = 8;
/// The first cache lines of a span are prefetched this many spans before it is read.
const LOOK_AHEAD: usize = 8;

pub(super) fn saxpy(cpu: Cpu, job: &Saxpy) -> Result<Core> {
    let operands = Operands::new(cpu, job)?;
    let keeps_all = job.mask.is_none() && !operands.has_filter();
    if keeps_all && let Some(side) = diagonal::find(&operands)? {
        return burble::timed("scale", job.left.nnz().max(job.right.nnz()), "entries", || {
            diagonal::scale(&operands, side)
        });
    }

    let before = burble::timed("count terms", job.left.nnz(), "entries", || {
        terms_before(&job.left.pattern, &job.right.pattern)
    })?;
    let vectors = job.left.vectors();
    let terms = before[vectors];
    if vectors == 1 && terms >= GRAIN.min(operands.width).max(operands.width / PLACES_PER_SPREAD_TERM) {
        let sums = burble::timed("spread", terms, "terms", || spread::spread(&operands, terms))?;
        return (&cpu as &dyn Kernels).filter_rows(sums, &job.filter);
    }
    if keeps_all && copy::applies(&operands) {
        return burble::timed("copy vectors", terms, "terms", || copy::copy(&operands, &before));
    }
    burble::timed("accumulate", terms, "terms", || pieces::multiply(&operands, &before))
}

/// A job, with its arrays on the host.
struct Operands<'a> {
    cpu: Cpu,
    job: &'a Saxpy,
    left: PatternView<'a>,
    right: PatternView<'a>,
    left_values: HostValues<'a>,
    right_values: HostValues<'a>,
    mask: Option<Mask<'a>>,
    width: usize,
    /// The result's values if it is iso, and so only its pattern is computed.
    iso_result: Option<Values>,
    /// The size of a sum in bytes. It is zero for an iso result, which needs no sums.
    size: usize,
}

/// The terms of one vector of the result, or those of them that lie in a window of indices.
#[derive(Clone, Copy)]
struct Row<'a> {
    vector: usize,
    /// The position in the left operand of the entry that goes with the first span.
    first_entry: usize,
    /// For each entry of the left vector, the positions of the right operand's entries that it multiplies.
    spans: &'a [Range<usize>],
    terms: usize,
    /// `later[k]` is the span to prefetch while `spans[k]` is read. The list may be shorter than `spans`.
    later: &'a [Range<usize>],
}

impl<'a> Row<'a> {
    /// The row of the first `len` of some spans. The others belong to the rows that follow.
    fn new(vector: usize, first_entry: usize, spans: &'a [Range<usize>], len: usize, terms: usize) -> Self {
        Self { vector, first_entry, spans: &spans[..len], terms, later: spans.get(LOOK_AHEAD..).unwrap_or_default() }
    }

    /// Starts loading from `items` the span that comes soon after span `k`.
    #[inline(always)]
    fn prefetch<T>(&self, k: usize, items: &[T]) {
        if let Some(later) = self.later.get(k) {
            prefetch_range(items, later);
        }
    }
}

impl<'a> Operands<'a> {
    fn new(cpu: Cpu, job: &'a Saxpy) -> Result<Self> {
        let iso_result = job.iso_result();
        Ok(Self {
            cpu,
            job,
            left: job.left.pattern.host()?,
            right: job.right.pattern.host()?,
            left_values: job.left.values.host()?,
            right_values: job.right.values.host()?,
            mask: job.mask.as_ref().map(Mask::new).transpose()?,
            width: job.right.width,
            size: if iso_result.is_some() { 0 } else { job.semiring.ty().size() },
            iso_result,
        })
    }

    fn has_filter(&self) -> bool {
        !self.job.filter.predicates.is_empty() || self.job.filter.top.is_some()
    }

    /// Fills `spans` with the span of each of these entries of the left operand.
    fn list_spans(&self, entries: Range<usize>, spans: &mut Vec<Range<usize>>) {
        let inner = self.left.indices[entries].iter().map(|&inner| inner as usize);
        spans.clear();
        match self.right.offsets {
            Offsets::Narrow(offsets) => spans.extend(inner.map(|inner| {
                let end = offsets[inner + 1];
                offsets[inner] as usize..end as usize
            })),
            Offsets::Wide(_) => spans.extend(inner.map(|inner| self.right.range(inner))),
        }
    }

    /// The left operand's entries in some of its vectors.
    fn entries_of(&self, vectors: &Range<usize>) -> Range<usize> {
        self.left.offset(vectors.start)..self.left.offset(vectors.end)
    }

    /// The result's values, given its sums.
    fn values_of(&self, sums: Items) -> Values {
        match &self.iso_result {
            Some(iso) => iso.clone(),
            None => Values::Each(Array::new(self.job.semiring.ty(), sums)),
        }
    }
}
