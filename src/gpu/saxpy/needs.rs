//! The kernels that a row-wise product may need.

use super::filter::DeviceFilter;
use super::light::Team;
use super::{copy, heavy, plan, push, scale, tasks};
use crate::algebra::Type;
use crate::device::{Needs, Source};
use crate::gpu::common::{Arithmetic, PatternKernels, needs_to_keep_marked, widest_offset};
use crate::gpu::convert::cast_source;
use crate::gpu::{topk, transpose};
use crate::kernel::{RowFilter, Saxpy, TopK};
use crate::storage::offset_type;

/// A vector with more terms than this is likely to go to a hash table or a bitmap, and not to a team that sorts them.
const MAX_TEAM_TERMS: usize = 256;
const MAX_FORESEEN_TEAMS: usize = 4;

/// Everything that decides which kernels a product needs, apart from the lengths of its vectors.
pub(in crate::gpu) struct Outline {
    pub(super) offset: Type,
    pub(super) arithmetic: Arithmetic,
    filter: RowFilter,
    width: usize,
    is_one_vector: bool,
    /// True if the left operand has so few entries that it may be a selection, and the right one a diagonal.
    may_copy: bool,
    may_scale: bool,
    /// The terms of a vector, if all have the mean lengths.
    mean_terms: usize,
}

impl Outline {
    pub(in crate::gpu) fn of(job: &Saxpy) -> Self {
        let Saxpy { left, right, .. } = job;
        let mask_pattern = job.mask.as_ref().and_then(|mask| mask.core.pattern());
        let offset = widest_offset(&[
            left.pattern.offsets.ty(),
            right.pattern.offsets.ty(),
            mask_pattern.map_or(Type::U32, |pattern| pattern.offsets.ty()),
            // A vector has no more terms than the right operand has entries.
            offset_type(right.nnz() + heavy::BATCH_TERMS),
        ]);
        // A filter looks at values, so they are computed even if they are all the same.
        let arithmetic = match DeviceFilter::new(&job.filter).keeps_all() {
            true => Arithmetic::of(job),
            false => Arithmetic { semiring: job.semiring, flipxy: job.flipxy, iso: None },
        };
        Self {
            offset,
            arithmetic,
            filter: job.filter.clone(),
            width: right.width,
            is_one_vector: left.vectors() == 1,
            may_copy: left.nnz() <= left.vectors(),
            may_scale: right.nnz() <= right.width,
            mean_terms: (left.nnz() / left.vectors()).saturating_mul(right.nnz() / right.vectors()),
        }
    }

    pub(in crate::gpu) fn needs(&self, capability: u32) -> Needs {
        let Self { offset, ref arithmetic, .. } = *self;
        let mut needs = Needs::from(needs_to_count(offset));
        if self.is_one_vector
            && let Some(push) = push::source(offset, arithmetic)
        {
            needs.certain.extend([push, PatternKernels::source(offset)]);
            return needs;
        }
        needs.certain.push(cast_source(Type::U64, offset));
        needs.certain.extend(self.may_copy.then(|| copy::source(offset, arithmetic)));
        needs.certain.extend(self.may_scale.then(|| scale::source(offset, arithmetic)));

        let filter = DeviceFilter::new(&self.filter);
        let ty = arithmetic.iso.is_none().then(|| arithmetic.semiring.ty());
        let for_tasks = if self.mean_terms > MAX_TEAM_TERMS { &mut needs.certain } else { &mut needs.possible };
        for_tasks.extend(tasks::sources(offset, arithmetic, &filter));
        needs.possible.extend(transpose::needs_to_sort(offset, ty));
        // The plan soon shows which teams have work, and those compile in less time than the accumulators.
        let teams = Team::all(offset, arithmetic, &filter, self.width, capability);
        let for_teams = if teams.len() <= MAX_FORESEEN_TEAMS { &mut needs.possible } else { &mut needs.unlikely };
        for_teams.extend(teams.iter().map(|team| team.source(arithmetic, &filter)));
        needs.possible.extend(needs_to_keep_marked(heavy::source(offset, arithmetic), offset, ty));
        if filter.top().is_some() {
            needs.possible.extend(topk::needs(offset, arithmetic.semiring.ty(), ty));
        }
        needs
    }
}

/// The kernels that count terms.
pub(in crate::gpu) fn needs_to_count(offset: Type) -> Vec<Source> {
    vec![plan::source(offset), PatternKernels::source(Type::U64)]
}

/// The sources for products of any operands, with no filter or with only a top-k. Some repeat.
pub(in crate::gpu) fn sources(offset: Type, arithmetic: &Arithmetic, capability: u32) -> Vec<Source> {
    let mut sources = vec![
        plan::source(offset),
        PatternKernels::source(Type::U64),
        cast_source(Type::U64, offset),
        copy::source(offset, arithmetic),
        scale::source(offset, arithmetic),
        heavy::source(offset, arithmetic),
    ];
    sources.extend(push::source(offset, arithmetic));
    let mut filters = vec![RowFilter::default()];
    if arithmetic.iso.is_none() && arithmetic.semiring.ty().is_real() {
        filters.push(RowFilter { predicates: Vec::new(), top: Some(TopK { count: 1, largest: true }) });
    }
    for filter in filters.iter().map(DeviceFilter::new) {
        sources.extend(tasks::sources(offset, arithmetic, &filter));
        for width in [1, u32::MAX as usize] {
            let teams = Team::all(offset, arithmetic, &filter, width, capability);
            sources.extend(teams.iter().map(|team| team.source(arithmetic, &filter)));
        }
    }
    sources
}
