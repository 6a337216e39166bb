//! Replaces each large operand of a pipeline by an excerpt of it, if the pipeline reads only a little of it.
//!
//! An *excerpt* is a matrix of the operand's shape, with its pending edits applied, that has only the vectors or the
//! entries that are read. So a query costs what it touches, while kernels know nothing of edits. An operand that is not
//! replaced has its edits merged when it is read.
//!
//! The choices here do not depend on whether some other reader has had the edits merged, so float results repeat.

mod factors;
pub(super) mod update;

use std::borrow::Cow;

use super::evaluate::Evaluator;
use crate::Result;
use crate::expr::{Source, Step};
use crate::plan::{Pipeline, Start};
use crate::storage::{Compressed, Storage, Stored};

/// An excerpt of an edited matrix may be at most its size divided by this. A larger one would save too little over
/// merging the edits, and every later operation can use a merge.
const EDITED_SHARE: usize = 8;
/// As [`EDITED_SHARE`], for a matrix that has no edits or an operation on the GPU, where a pass over the whole matrix
/// costs less.
const PASS_SHARE: usize = 64;
/// Looking up one entry costs as much as copying this many.
const ENTRIES_PER_LOOKUP: usize = 4;
/// A pass over a smaller matrix costs less than an excerpt does.
const MIN_UNEDITED_SIZE: usize = 4096;

impl<'a> Evaluator<'a> {
    /// A pipeline with the same result, whose operands are excerpts where that pays.
    pub(super) fn narrowed<'p>(self, pipeline: &'p Pipeline) -> Result<Cow<'p, Pipeline>> {
        let mut may_pay = false;
        pipeline.for_each(&mut |nested| {
            may_pay |= nested.may_read_too_much() || nested.steps.iter().any(is_limited_by_operand);
        });
        if !may_pay {
            return Ok(Cow::Borrowed(pipeline));
        }
        let mut narrowed = pipeline.clone();
        self.narrow(&mut narrowed, None)?;
        Ok(Cow::Owned(narrowed))
    }

    /// Replaces the pipeline's large operands by excerpts. If there is a `wanted`, the pipeline's reader uses only the
    /// positions at which that has entries.
    fn narrow(self, pipeline: &mut Pipeline, wanted: Option<&Stored>) -> Result<()> {
        let wanted = self.wanted_from_start(pipeline, wanted);
        let wanted = wanted.as_ref();
        match &mut pipeline.start {
            Start::Stored(stored) => {
                if let Some(wanted) = wanted
                    && self.suits_lookups(stored, wanted.nnz())
                {
                    look_up(stored, &wanted.storage()?.to_compressed()?)?;
                }
            }
            Start::Earlier(_) => {}
            Start::Source(source) => self.narrow_source(source, wanted)?,
        }
        for step in &mut pipeline.steps {
            if let Step::Intersect(other, _) = step
                && !other.is_at_hand()
            {
                self.narrow(other, None)?;
            }
        }
        self.narrow_step_operands(pipeline)
    }

    fn narrow_source(self, source: &mut Source<Pipeline>, wanted: Option<&Stored>) -> Result<()> {
        match source {
            Source::Transpose(input) => self.narrow(input, wanted.map(Stored::transposed).as_ref()),
            Source::Mxm(a, b, semiring) => self.narrow_factors(a, b, semiring, wanted),
            Source::Extract(input, submatrix) => self.narrow_to_submatrix(input, submatrix),
            Source::Union(a, b, _) => {
                self.narrow(a, wanted)?;
                self.narrow(b, wanted)
            }
            Source::Broadcast(matrix, column, ..) => {
                self.narrow(matrix, wanted)?;
                self.narrow(column, None)
            }
            Source::Reduce(input, ..)
            | Source::AsDiagonal(input, _)
            | Source::Diagonal(input, _)
            | Source::OneHot(input, _) => self.narrow(input, None),
            Source::Kronecker(..) => Ok(()),
        }
    }

    /// The smallest matrix whose pattern bounds the entries of the pipeline's source that can reach its reader. It may
    /// be a mask, the other operand of an intersection, or `wanted_from_result`.
    fn wanted_from_start(self, pipeline: &Pipeline, wanted_from_result: Option<&Stored>) -> Option<Stored> {
        let mut candidates = Vec::new();
        let mut wanted_from_result = wanted_from_result;
        for step in &pipeline.steps {
            match step {
                Step::Mask(mask) if !mask.complemented => candidates.push(Cow::Borrowed(&mask.stored)),
                Step::Intersect(other, _) => candidates.extend(self.at_hand(other)),
                _ if step.reads_whole_vectors().is_some() => {
                    wanted_from_result = None;
                    break;
                }
                _ => {}
            }
        }
        candidates.extend(wanted_from_result.map(Cow::Borrowed));
        candidates.retain(|candidate| !candidate.is_dense());
        candidates.into_iter().min_by_key(|candidate| candidate.nnz()).map(Cow::into_owned)
    }

    /// If a pipeline starts with few entries, computes those, and looks them up in each large operand of its steps.
    fn narrow_step_operands(self, pipeline: &mut Pipeline) -> Result<()> {
        let operands = pipeline.steps.iter_mut().filter_map(stored_operand);
        let Some(max_lookups) = operands.filter_map(|operand| self.max_lookups(operand)).max() else { return Ok(()) };
        if self.max_nnz_of_start(pipeline, max_lookups)?.is_none_or(|nnz| nnz > max_lookups) {
            return Ok(());
        }
        let start = self.start(pipeline, None)?;
        let positions = start.to_compressed()?;
        pipeline.start = Start::Stored(start.into());
        for operand in pipeline.steps.iter_mut().filter_map(stored_operand) {
            if self.suits_lookups(operand, positions.core.nnz()) {
                look_up(operand, &positions)?;
            }
        }
        Ok(())
    }

    /// About the most entries that a pipeline starts from, if it takes no more than `limit` steps to find that.
    fn max_nnz_of_start(self, pipeline: &Pipeline, limit: usize) -> Result<Option<usize>> {
        Ok(match &pipeline.start {
            Start::Stored(stored) => Some(stored.nnz()),
            Start::Earlier(task) => Some(self.result_of(*task).core.nnz()),
            Start::Source(source) => match &**source {
                Source::Transpose(input) | Source::Reduce(input, ..) => self.max_nnz_of_start(input, limit)?,
                Source::Extract(input, submatrix) => self.max_nnz_of_submatrix(input, submatrix, limit)?,
                Source::Mxm(a, b, _) => self.terms_of_small_product(a, b, limit)?,
                Source::Union(a, b, _) => match (self.max_nnz_of_start(a, limit)?, self.max_nnz_of_start(b, limit)?) {
                    (Some(first), Some(second)) => first.checked_add(second),
                    _ => None,
                },
                _ => None,
            },
        })
    }

    /// The most entries that an excerpt of a matrix should have, or `None` if none would pay.
    fn max_excerpt(self, stored: &Stored) -> Option<usize> {
        let is_on_cpu = self.context.kernels.traits().uses_host_memory;
        if stored.is_edited() {
            Some(stored.size() / if is_on_cpu { EDITED_SHARE } else { PASS_SHARE })
        } else {
            (is_on_cpu && !stored.is_dense() && stored.size() >= MIN_UNEDITED_SIZE).then(|| stored.size() / PASS_SHARE)
        }
    }

    /// The most entries that should be looked up one by one in a matrix.
    fn max_lookups(self, stored: &Stored) -> Option<usize> {
        let max_entries = self.max_excerpt(stored)?;
        if stored.is_edited() {
            return Some(max_entries / ENTRIES_PER_LOOKUP);
        }
        // A kernel would read no more entries than the lookups do, but would first have to match the axes.
        let Storage { major, minor, .. } = stored.storage().ok()?;
        let matched = major.local_len() + minor.hyperlist.as_ref().map_or(0, |hyperlist| hyperlist.len());
        Some(matched / PASS_SHARE / ENTRIES_PER_LOOKUP)
    }

    fn suits_lookups(self, stored: &Stored, lookups: usize) -> bool {
        self.max_lookups(stored).is_some_and(|max| lookups <= max)
    }

    /// The matrix of a pipeline that computes nothing.
    fn at_hand(self, pipeline: &Pipeline) -> Option<Cow<'_, Stored>> {
        match &pipeline.start {
            _ if !pipeline.steps.is_empty() => None,
            Start::Stored(stored) => Some(Cow::Borrowed(stored)),
            Start::Earlier(task) => Some(Cow::Owned(self.result_of(*task).clone().into())),
            Start::Source(_) => None,
        }
    }
}

impl Pipeline {
    /// True if all of an operand may be merged, cast or scanned for the sake of a few of its vectors.
    fn may_read_too_much(&self) -> bool {
        match &self.start {
            Start::Stored(stored) => stored.is_edited(),
            Start::Earlier(_) => false,
            Start::Source(source) => match &**source {
                Source::Mxm(a, b, semiring) => {
                    let multiply = &semiring.multiply;
                    let casts_a = multiply.reads.x && a.ty != multiply.ty;
                    let casts_b = multiply.reads.y && b.ty != multiply.ty;
                    casts_a || casts_b || multiply.is_positional()
                }
                source => matches!(source, Source::Extract(..)),
            },
        }
    }
}

fn is_limited_by_operand(step: &Step<Pipeline>) -> bool {
    match step {
        Step::Mask(mask) => !mask.complemented || mask.stored.is_edited(),
        _ => step.operand().is_some(),
    }
}

/// The stored matrix in which a step looks up its entries. A mask that has no edits is left out, because kernels read
/// only as much of it as they need.
fn stored_operand(step: &mut Step<Pipeline>) -> Option<&mut Stored> {
    match step {
        Step::Mask(mask) if mask.stored.is_edited() => Some(&mut mask.stored),
        Step::Intersect(Pipeline { start: Start::Stored(stored), steps, .. }, _) if steps.is_empty() => Some(stored),
        _ => None,
    }
}

/// Replaces a matrix that is on the host by its entries at some positions.
fn look_up(stored: &mut Stored, positions: &Storage<Compressed>) -> Result<()> {
    if let Some(reader) = stored.reader(stored.layout()) {
        *stored = Storage::from(reader.entries_at(positions)?).into();
    }
    Ok(())
}
